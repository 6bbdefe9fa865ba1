"""What the whole analysis costs, also where every kernel competes with others for the GPU."""

from harness import Benchmark
from measure import duration, heading, row, usage


def run(bench: Benchmark) -> None:
    plain, competing = bench.traces.standard(), bench.traces.simulated(bench.traces.steps, "--fill-gpu")
    columns = "Time", "Peak memory", "Cores busy"
    heading("The analysis", "Job", *columns, "With competing kernels", *columns[1:])
    for job in ["analyze", "analyze critical-path", "analyze what-if --scale gemm*=0.5"]:
        costs = bench.in_turns(bench.job(job, plain), bench.job(job, competing))
        row(f"`{job}`", *(cell for cost in costs for cell in (duration(cost.seconds), *usage(cost))))
