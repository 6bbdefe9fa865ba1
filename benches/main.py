"""Measures rocpd beside a baseline that works as AMD's converter does, and beside the sqlite3 shell."""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import Command, Cost, duration, heading, in_turns, once, row
from traces import Traces, suffix

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
SHELL_PATIENCE = 15
RECORDS = ["rocpd_kernel_dispatch", "rocpd_region", "rocpd_event", "rocpd_memory_copy"]

# Each job, how many times faster than the baseline it has to be, and the base tables that it reads.
JOBS = [
    ("convert -f csv", 20, RECORDS),
    ("convert -f parquet", 20, [*RECORDS, "rocpd_arg"]),
    ("convert -f pftrace", 12, [*RECORDS, "rocpd_arg"]),
    ("summary", 30, RECORDS),
    ("analyze critical-path", 10, [*RECORDS, "rocpd_arg"]),
]


COUNTER_JOBS = [
    "convert -f csv",
    "convert -f parquet",
    "convert -f pftrace --annotate-args",
    "analyze steps",
]


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        options.directory.mkdir(parents=True, exist_ok=True)
        self.rocpd: Path = options.rocpd
        self.tools: Path = options.shared / "tools"
        self.output: Path = options.directory / "output"
        self.traces = Traces(options.directory, self.tools, options.steps)

    def writing(self, command: Command) -> Cost:
        """Runs a command, and removes its output for the next."""
        cost = once(command)
        shutil.rmtree(self.output, ignore_errors=True)
        return cost

    def job(self, job: str, trace: Path) -> Callable[[], Cost]:
        place: Command = ["-d", self.output] if job.startswith("convert") else []
        return partial(self.writing, [self.rocpd, *job.split(), "-i", trace, *place])

    def jobs(self) -> None:
        trace = self.traces.standard()
        baseline, *others = in_turns(
            partial(self.writing, [sys.executable, self.tools / "baseline.py", trace, self.output]),
            *(self.job(job, trace) for job, _, _ in JOBS),
            *(partial(once, *bare_scan(trace, tables)) for _, _, tables in JOBS),
        )
        heading("Jobs", "Job", "Time", "Times faster", "Target", "Peak memory", "Cores busy", "Floor")
        row("baseline", duration(baseline.seconds), "1", "", *usage(baseline), "")
        for (job, target, _), cost, floor in zip(JOBS, others, others[len(JOBS) :], strict=False):
            gain = f"{baseline.seconds / cost.seconds:.0f}"
            row(f"`{job}`", duration(cost.seconds), gain, str(target), *usage(cost), duration(floor.seconds))

    def queries(self) -> None:
        trace = self.traces.standard()
        heading("Queries", "Query", "`rocpd query`", "`sqlite3`")
        for entry in (ROOT / "benches/queries.sql").read_text().split("-- ")[1:]:
            title, sql = entry.split("\n", 1)
            ours = partial(
                once, [self.rocpd, "query", "-i", trace, "--format", "csv", "-o", "-", "--query", sql]
            )
            shell = partial(
                once, ["timeout", str(SHELL_PATIENCE), "sqlite3", "-readonly", "-csv", trace, sql]
            )
            # It joins two views by comparing every pair of rows.
            try:
                row(title, *times(in_turns(ours, shell)))
            except TimeoutError:
                row(title, *times(in_turns(ours)), f"stopped after {SHELL_PATIENCE} s")

    def small(self) -> None:
        trace, sample = self.traces.standard(), ROOT / "examples/sample.db"
        heading("Less than the whole", "Job", "Whole trace", "A 1% window", "`examples/sample.db`")
        for job, _, _ in JOBS:
            window = self.job(f"{job} --start 50% --end 51%", trace)
            row(f"`{job}`", *times(in_turns(self.job(job, trace), window, self.job(job, sample))))

    def files(self) -> None:
        ranks = self.traces.ranks(1024)
        heading("The same records in 1,024 files", "Job", "Time", "Peak memory", "Cores busy")
        for job, _, _ in JOBS:
            [cost] = in_turns(self.job(job, ranks))
            row(f"`{job}`", duration(cost.seconds), *usage(cost))

    def large(self) -> None:
        trace, tenfold = self.traces.standard(), self.traces.tenfold()
        columns = "Time", "Growth", "Growth of user time", "Peak memory", "With `--memory-limit 256M`"
        heading("Ten times the size", "Job", *columns)
        for job, _, _ in JOBS:
            before, after = in_turns(self.job(job, trace), self.job(job, tenfold))
            growth = (
                f"{after.seconds / before.seconds:.1f}",
                f"{after.user_seconds / before.user_seconds:.1f}",
            )
            row(f"`{job}`", duration(after.seconds), *growth, usage(after)[0], self.limited(job, tenfold))

    def counters(self) -> None:
        tenth = Traces(self.traces.directory, self.tools, self.traces.steps // 10)
        small, trace = tenth.counted(), self.traces.counted()
        heading("Counters and ranges", "Job", "A tenth", "Time", "Peak memory", "With `--memory-limit 256M`")
        for job in COUNTER_JOBS:
            costs = in_turns(self.job(job, small), self.job(job, trace))
            row(f"`{job}`", *times(costs), usage(costs[1])[0], self.limited(job, trace))

    def limited(self, job: str, trace: Path) -> str:
        cost = self.job(f"{job} --memory-limit 256M", trace)()
        return f"{duration(cost.seconds)}, {usage(cost)[0]}"

    def capture(self) -> None:
        print("\n### Capture\n", flush=True)
        subprocess.run([ROOT / "benches/capture"], env={**os.environ, "ROCPD": str(self.rocpd)}, check=True)


def times(costs: list[Cost]) -> list[str]:
    return [duration(cost.seconds) for cost in costs]


def usage(cost: Cost) -> tuple[str, str]:
    return f"{cost.resident_mb:.0f} MB", f"{cost.cpu_seconds / cost.seconds:.1f}"


def bare_scan(trace: Path, tables: list[str]) -> list[Command]:
    """A sqlite3 shell per core, each of which reads every column of its share of the tables' rows."""
    db = sqlite3.connect(f"{trace.resolve().as_uri()}?mode=ro", uri=True)
    scripts = [""] * CORES
    for stored in (table + suffix(db) for table in tables):
        counts = ", ".join(f'count("{column[1]}")' for column in db.execute(f"PRAGMA table_info({stored})"))
        share = db.execute(f"SELECT max(id) FROM {stored}").fetchone()[0] // CORES + 1
        for core in range(CORES):
            scripts[core] += (
                f"SELECT {counts} FROM {stored} WHERE id >= {core * share} AND id < {(core + 1) * share};"
            )
    return [["sqlite3", "-readonly", trace, script] for script in scripts]


def main() -> None:
    parts = ["jobs", "queries", "small", "files", "large", "counters", "capture"]
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=parts, metavar="PART", help=f"of {', '.join(parts)}; default all"
    )
    parser.add_argument(
        "--steps", type=int, default=10_000, help="the size of the trace, at 100 kernels a step"
    )
    parser.add_argument("--rocpd", type=Path, default=ROOT / "target/release/rocpd")
    parser.add_argument(
        "--directory", type=Path, default=ROOT / "target/bench", help="needs 20 GB for all parts"
    )
    parser.add_argument(
        "--shared",
        type=Path,
        default=os.environ.get("ROCPD_SHARED", ROOT.parent / "shared"),
        help="where tools/make_trace.py and tools/baseline.py are",
    )
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    if not (options.shared / "tools/baseline.py").exists():
        parser.error(f"{options.shared} has no tools/baseline.py; name the directory with --shared")
    benchmark = Benchmark(options)
    for part in options.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
