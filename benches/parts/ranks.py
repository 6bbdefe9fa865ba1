"""What joining the ranks of a large job costs."""

import subprocess
from pathlib import Path

from harness import Benchmark
from measure import duration, heading, row, usage

# 1,024 ranks, of which one is slow. Only timing tells which kernels make up a collective.
SHAPE = "--tensor 8 --stages 4 --replicas 32 --ranks-per-node 8 --only 700 --scale gemm*=1.2"
# A step has 67.75 kernels a rank, so this gives ten times the kernels of the standard trace.
STEPS_PER_STANDARD_STEP = 0.0145


def run(bench: Benchmark) -> None:
    steps = max(4, round(bench.traces.steps * STEPS_PER_STANDARD_STEP))
    simulator = bench.traces.simulator.with_name("simulate-job")

    def make(path: Path) -> None:
        subprocess.run([simulator, path, "--steps", str(steps), *SHAPE.split()], check=True)

    job = bench.traces.kept(f"job-of-1024-steps-{steps}", make)
    heading(f"A job of 1,024 ranks and {steps} steps", "Job", "Time", "Peak memory", "Cores busy")
    for command in ["analyze ranks", "analyze"]:
        [cost] = bench.in_turns(bench.job(command, job))
        row(f"`{command}`", duration(cost.seconds), *usage(cost))
