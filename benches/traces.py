"""The traces that are measured. Each is made once, and kept."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COUNTERS_AND_RANGES = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    INSERT INTO rocpd_info_pmc{0} (id, nid, pid, agent_id, name, symbol)
    SELECT n.id, k.nid, k.pid, k.agent_id, 'COUNTER_' || n.id, 'COUNTER_' || n.id
    FROM rocpd_kernel_dispatch{0} k, rocpd_kernel_dispatch{0} n WHERE k.id = 1 AND n.id <= 10;
    INSERT INTO rocpd_pmc_event{0} (event_id, pmc_id, value)
    SELECT k.event_id, c.id, (k."end" - k.start) * c.id
    FROM rocpd_kernel_dispatch{0} k CROSS JOIN rocpd_info_pmc{0} c;

    CREATE TEMP TABLE model AS SELECT * FROM regions WHERE name LIKE 'roctx%' LIMIT 1;
    INSERT INTO rocpd_region{0} (nid, pid, tid, start, "end", name_id, event_id)
    SELECT m.nid, m.pid, m.tid, first.start, last."end", m.name_id, m.event_id
    FROM rocpd_region{0} m, rocpd_region{0} first JOIN rocpd_region{0} last ON last.id = first.id + 15
    WHERE m.id = (SELECT id FROM model) AND first.id % 16 = 1 AND first.start < last."end";
"""


@dataclass(frozen=True)
class Traces:
    directory: Path
    simulator: Path
    # The size of the standard trace, at 100 kernels a step.
    steps: int

    def simulated(self, steps: int, *flags: str) -> Path:
        """`flags` are those of the simulator, such as `--fill-gpu`."""
        return self.kept(
            f"steps-{steps}{''.join(flags)}.db", lambda path: self._simulate(path, steps, *flags)
        )

    def standard(self) -> Path:
        return self.simulated(self.steps)

    def counted(self, steps: int) -> Path:
        """A trace with ten counter values for each kernel, and a range around every 16 calls."""

        def make(path: Path) -> None:
            shutil.copy(self.simulated(steps), path)
            db = sqlite3.connect(path)
            db.executescript(COUNTERS_AND_RANGES.format(suffix(db)))
            db.close()

        return self.kept(f"steps-{steps}-counted.db", make)

    def ranks(self, count: int) -> Path:
        """A directory of small traces that differ in their guids alone, and add up to the standard one."""

        def make(path: Path) -> None:
            for rank in range(count):
                self._simulate(path / f"{rank}.db", max(1, round(self.steps / count)))

        return self.kept(f"steps-{self.steps}-in-{count}", make)

    def _simulate(self, path: Path, steps: int, *flags: str) -> None:
        # Only schema 3 has been seen in real files.
        schema = [] if "--schema" in flags else ["--schema", "3"]
        subprocess.run([self.simulator, path, "--steps", str(steps), *schema, *flags], check=True)

    def kept(self, name: str, make: Callable[[Path], None]) -> Path:
        """The file or directory of this name, which `make` writes if no earlier run has."""
        path, unfinished = self.directory / name, self.directory / f"{name}.unfinished"
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.unlink(missing_ok=True)
            make(unfinished)
            unfinished.rename(path)
            os.sync()
        return path


def suffix(db: sqlite3.Connection) -> str:
    sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_region_*'"
    return str(db.execute(sql).fetchone()[0]).removeprefix("rocpd_region")
