"""Times commands, and prints the results as Markdown tables."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
# The status with which `timeout` says so.
TIMED_OUT = 124


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    user_seconds: float
    resident_mb: float


def once(*commands: Command) -> Cost:
    """Runs the commands side by side, with their results thrown away."""
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        children = [
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) for command in commands
        ]
        ended = [os.wait4(child.pid, 0) for child in children]
        seconds = time.perf_counter() - began
        if any(os.waitstatus_to_exitcode(status) == TIMED_OUT for _, status, _ in ended):
            raise TimeoutError(commands)
        if any(status != 0 for _, status, _ in ended):
            errors.seek(0)
            raise SystemExit(f"{commands} failed:\n{errors.read().decode()}")
    user_seconds = sum(usage.ru_utime for _, _, usage in ended)
    cpu_seconds = user_seconds + sum(usage.ru_stime for _, _, usage in ended)
    return Cost(seconds, cpu_seconds, user_seconds, max(usage.ru_maxrss for _, _, usage in ended) / 1024)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" + "|---:" * (len(columns) - 1) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def times(costs: list[Cost]) -> list[str]:
    return [duration(cost.seconds) for cost in costs]


def usage(cost: Cost) -> tuple[str, str]:
    return f"{cost.resident_mb:.0f} MB", f"{cost.cpu_seconds / cost.seconds:.1f}"
