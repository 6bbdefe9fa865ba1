"""How time and memory grow with the trace."""

from harness import JOBS, Benchmark
from measure import duration, heading, row, usage


def run(bench: Benchmark) -> None:
    trace, tenfold = bench.traces.standard(), bench.traces.simulated(10 * bench.traces.steps)
    columns = "Time", "Growth", "Growth of user time", "Peak memory", "With `--memory-limit 256M`"
    heading("Ten times the size", "Job", *columns)
    for job, _, _ in JOBS:
        before, after = bench.in_turns(bench.job(job, trace), bench.job(job, tenfold))
        growth = (
            f"{after.seconds / before.seconds:.1f}",
            f"{after.user_seconds / max(before.user_seconds, 0.001):.1f}",
        )
        row(f"`{job}`", duration(after.seconds), *growth, usage(after)[0], bench.limited(job, tenfold))
