"""The traces that are measured. Each is made once, and kept."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

# For each table that grows with a trace: the columns that hold an id, and those that hold a time.
GROWING = {
    "rocpd_event": (["id", "stack_id", "parent_stack_id"], []),
    "rocpd_arg": (["id", "event_id"], []),
    "rocpd_region": (["id", "event_id"], ["start", "end"]),
    "rocpd_kernel_dispatch": (["id", "dispatch_id", "event_id"], ["start", "end"]),
    "rocpd_memory_copy": (["id", "event_id"], ["start", "end"]),
}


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


class Traces:
    def __init__(self, directory: Path, tools: Path, steps: int) -> None:
        self.directory, self.tools, self.steps = directory, tools, steps

    def simulated(self, steps: int) -> Path:
        def make(path: Path) -> None:
            flags = ["--steps", str(steps), "--schema", "3"]
            subprocess.run([sys.executable, self.tools / "make_trace.py", *flags, path], check=True)

        return self._kept(f"steps-{steps}.db", make)

    def standard(self) -> Path:
        return self.simulated(self.steps)

    def tenfold(self) -> Path:
        """The standard trace ten times over, end to end. Simulating it anew takes a quarter of an hour."""

        def make(path: Path) -> None:
            shutil.copy(self.standard(), path)
            db = sqlite3.connect(path)
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            db.execute("ATTACH ? AS once", [str(self.standard())])
            (span,) = db.execute('SELECT max("end") - min(start) + 1000 FROM once.rocpd_region').fetchone()
            for table, (ids, times) in GROWING.items():
                stored = table + suffix(db)
                for copy in range(1, 10):
                    values = []
                    for _, name, *_ in db.execute(f"PRAGMA table_info({stored})").fetchall():
                        step = last_id(db, table, name) if name in ids else span if name in times else 0
                        values.append(f'iif("{name}", "{name}" + {step * copy}, 0)' if step else f'"{name}"')
                    db.execute(f"INSERT INTO main.{stored} SELECT {', '.join(values)} FROM once.{stored}")
            db.commit()
            db.close()

        return self._kept(f"steps-{self.steps}-tenfold.db", make)

    def counted(self) -> Path:
        """The standard trace, with ten counter values for each kernel and a range around every 16 calls."""

        def make(path: Path) -> None:
            shutil.copy(self.standard(), path)
            db = sqlite3.connect(path)
            db.executescript(COUNTERS_AND_RANGES.format(suffix(db)))
            db.close()

        return self._kept(f"steps-{self.steps}-counted.db", make)

    def ranks(self, count: int) -> Path:
        """A directory of small traces that differ in their guids alone, and add up to the standard one."""

        def make(path: Path) -> None:
            seed = self.simulated(max(1, round(self.steps / count)))
            head = suffix(sqlite3.connect(seed))[1:10].encode()
            content = seed.read_bytes()
            path.mkdir()
            for rank in range(count):
                renamed = content.replace(head, b"%08x_" % rank).replace(head[:8] + b"-", b"%08x-" % rank)
                (path / f"{rank}.db").write_bytes(renamed)

        return self._kept(f"steps-{self.steps}-in-{count}", make)

    def _kept(self, name: str, make: Callable[[Path], None]) -> Path:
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


def last_id(db: sqlite3.Connection, table: str, column: str) -> int:
    """The largest id, in the trace that is being repeated, of what `column` counts or refers to."""
    owner = "rocpd_event" if column == "event_id" else "rocpd_region" if "stack" in column else table
    return int(db.execute(f"SELECT max(id) FROM once.{owner}{suffix(db)}").fetchone()[0])
