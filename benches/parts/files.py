"""What many files cost."""

from harness import JOBS, Benchmark
from measure import duration, heading, row, usage


def run(bench: Benchmark) -> None:
    ranks = bench.traces.ranks(1024)
    heading("The same records in 1,024 files", "Job", "Time", "Peak memory", "Cores busy")
    for job, _, _ in JOBS:
        [cost] = bench.in_turns(bench.job(job, ranks))
        row(f"`{job}`", duration(cost.seconds), *usage(cost))
