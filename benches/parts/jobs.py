"""The headline figures: each job beside the baseline, and beside a bare scan by the sqlite3 shell."""

import os
import sqlite3
import sys
from functools import partial
from pathlib import Path

from harness import JOBS, ROOT, Benchmark
from measure import Command, duration, heading, once, row, usage
from traces import suffix

CORES = len(os.sched_getaffinity(0))


def run(bench: Benchmark) -> None:
    trace = bench.traces.standard()
    baseline, *others = bench.in_turns(
        partial(bench.writing, [sys.executable, ROOT / "benches/baseline.py", trace, bench.output]),
        *(bench.job(job, trace) for job, _, _ in JOBS),
        *(partial(once, *bare_scan(trace, tables)) for _, _, tables in JOBS),
    )
    heading("Jobs", "Job", "Time", "Times faster", "Target", "Peak memory", "Cores busy", "Floor")
    row("baseline", duration(baseline.seconds), "1", "", *usage(baseline), "")
    for (job, target, _), cost, floor in zip(JOBS, others, others[len(JOBS) :], strict=False):
        gain = f"{baseline.seconds / cost.seconds:.0f}"
        row(f"`{job}`", duration(cost.seconds), gain, str(target), *usage(cost), duration(floor.seconds))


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
