"""What every part of the benchmark is given."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import Command, Cost, duration, once, usage
from traces import Traces

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ["rocpd_kernel_dispatch", "rocpd_region", "rocpd_event", "rocpd_memory_copy"]

# Each job, how many times faster than the baseline it has to be, and the base tables that it reads.
JOBS = [
    ("convert -f csv", 50, RECORDS),
    ("convert -f parquet", 40, [*RECORDS, "rocpd_arg"]),
    ("convert -f pftrace", 24, [*RECORDS, "rocpd_arg"]),
    ("summary", 120, RECORDS),
    ("analyze critical-path", 20, [*RECORDS, "rocpd_arg"]),
]


@dataclass(frozen=True)
class Benchmark:
    rocpd: Path
    traces: Traces
    # A directory for results, which is removed after each run.
    output: Path
    rounds: int

    def in_turns(self, *measures: Callable[[], Cost]) -> list[Cost]:
        """The best round of each. They take turns, so that a machine whose speed drifts treats all alike."""
        rounds = [[measure() for measure in measures] for _ in range(self.rounds)]
        return [min(costs) for costs in zip(*rounds, strict=True)]

    def writing(self, command: Command) -> Cost:
        """Runs a command, and removes its output for the next."""
        cost = once(command)
        shutil.rmtree(self.output, ignore_errors=True)
        return cost

    def job(self, job: str, trace: Path) -> Callable[[], Cost]:
        """A measure of `rocpd JOB -i TRACE`."""
        place: Command = ["-d", self.output] if job.startswith("convert") else []
        return partial(self.writing, [self.rocpd, *job.split(), "-i", trace, *place])

    def limited(self, job: str, trace: Path) -> str:
        """The time and memory of one run under a low memory limit."""
        cost = self.job(f"{job} --memory-limit 256M", trace)()
        return f"{duration(cost.seconds)}, {usage(cost)[0]}"
