"""A trace with many counter values and marker ranges."""

from harness import Benchmark
from measure import heading, row, times, usage

COUNTER_JOBS = [
    "convert -f csv",
    "convert -f parquet",
    "convert -f pftrace --annotate-args",
    "analyze steps",
]


def run(bench: Benchmark) -> None:
    small, trace = (bench.traces.counted(bench.traces.steps // share) for share in (10, 1))
    heading("Counters and ranges", "Job", "A tenth", "Time", "Peak memory", "With `--memory-limit 256M`")
    for job in COUNTER_JOBS:
        costs = bench.in_turns(bench.job(job, small), bench.job(job, trace))
        row(f"`{job}`", *times(costs), usage(costs[1])[0], bench.limited(job, trace))
