"""Traces whose shape, and not their size, can make a command slow."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import Benchmark
from measure import duration, heading, once, row, usage
from traces import suffix

QUEUES = THREADS = 5_000
JOINS = {
    "each kernel to its ranges": "markers m ON k.guid = m.guid AND k.start >= m.start AND k.end <= m.end",
    "on `IS`": "regions r ON r.stack_id IS k.stack_id",
    "of text with integers": "rocpd_arg a ON a.value = k.dispatch_id",
}
# A range for each kernel, and one around them all.
NESTED = """
    INSERT OR IGNORE INTO rocpd_string{0} (string) VALUES ('MARKER_CORE_RANGE_API');
    INSERT INTO rocpd_event{0} (id, category_id, extdata)
        SELECT -1, id, '{{"message": "range"}}' FROM rocpd_string{0} WHERE string = 'MARKER_CORE_RANGE_API';
    INSERT INTO rocpd_region{0} (nid, pid, tid, start, end, name_id, event_id)
        SELECT nid, pid, tid, start, end, 1, -1 FROM rocpd_kernel_dispatch{0}
        UNION ALL SELECT nid, pid, tid, min(start), max(end), 1, -1 FROM rocpd_kernel_dispatch{0}"""
MANY_QUEUES = f"""
    INSERT INTO rocpd_info_queue{{0}} (id, nid, pid)
        SELECT DISTINCT 1000 + id % {QUEUES}, nid, pid FROM rocpd_kernel_dispatch{{0}};
    UPDATE rocpd_kernel_dispatch{{0}} SET queue_id = 1000 + id % {QUEUES}"""
MANY_THREADS = f"""
    UPDATE rocpd_region{{0}} SET tid = 1000000 + id % {THREADS};
    INSERT INTO rocpd_info_thread{{0}} (id, nid, pid, tid)
        SELECT DISTINCT tid, nid, pid, tid FROM rocpd_region{{0}}"""


def run(bench: Benchmark) -> None:
    def edited(name: str, steps: int, script: str) -> Path:
        def make(path: Path) -> None:
            shutil.copy(bench.traces.simulated(steps), path)
            with closing(sqlite3.connect(path)) as db:
                db.executescript(script.format(suffix(db)))

        return bench.traces.kept(f"{name}.db", make)

    heading("Awkward shapes", "Job", "Time", "Peak memory", "Cores busy")
    nested = edited("nested-ranges", 1_000, NESTED)
    for title, join in JOINS.items():
        # CROSS JOIN makes the second table the one that is searched.
        sql = f"SELECT count(*) FROM kernels k CROSS JOIN {join}"
        [cost] = bench.in_turns(partial(once, [bench.rocpd, "query", "-i", nested, "--query", sql]))
        row(f"a join {title}, 100,000 kernels", duration(cost.seconds), *usage(cost))
    queues = edited("many-queues", 500, MANY_QUEUES)
    [cost] = bench.in_turns(partial(once, [bench.rocpd, "analyze", "idle", "-i", queues]))
    row(f"`analyze idle`, 50,000 kernels on {QUEUES:,} queues", duration(cost.seconds), *usage(cost))
    threads = edited("many-threads", 500, MANY_THREADS)
    [cost] = bench.in_turns(bench.job("convert -f otf2 --memory-limit 200M", threads))
    row(f"OTF2 of {THREADS:,} threads under a limit of 200M", duration(cost.seconds), *usage(cost))
