"""What a small window and a small file cost."""

from harness import JOBS, ROOT, Benchmark
from measure import heading, row, times


def run(bench: Benchmark) -> None:
    trace, sample = bench.traces.standard(), ROOT / "examples/sample.db"
    heading("Less than the whole", "Job", "Whole trace", "A 1% window", "`examples/sample.db`")
    for job, _, _ in JOBS:
        window = bench.job(f"{job} --start 50% --end 51%", trace)
        row(f"`{job}`", *times(bench.in_turns(bench.job(job, trace), window, bench.job(job, sample))))
