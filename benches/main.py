"""Measures rocpd beside a baseline that works as AMD's converter does, and beside the sqlite3 shell."""

import argparse
import importlib
from pathlib import Path

from harness import ROOT, Benchmark
from traces import Traces

# The modules of parts/, in the order in which they run.
PARTS = [
    "jobs",
    "queries",
    "small",
    "files",
    "shapes",
    "large",
    "counters",
    "analysis",
    "ranks",
    "imports",
    "capture",
]


def main() -> None:
    built = ROOT / "target/release"
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default all")
    parser.add_argument("--steps", type=int, help="steps of 100 kernels in the trace; default 10,000")
    parser.add_argument("--rounds", type=int, help="the runs of which the best counts; default 3")
    parser.add_argument("--quick", action="store_true", help="a tenth of the size, and one round")
    parser.add_argument("--rocpd", type=Path, default=built / "rocpd")
    parser.add_argument("--simulator", type=Path, default=built / "simulate")
    parser.add_argument(
        "--directory", type=Path, default=ROOT / "target/bench", help="keeps the traces; 20 GB for all parts"
    )
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    steps, rounds = (1_000, 1) if options.quick else (10_000, 3)
    options.directory.mkdir(parents=True, exist_ok=True)
    traces = Traces(options.directory, options.simulator, options.steps or steps)
    bench = Benchmark(options.rocpd, traces, options.directory / "output", options.rounds or rounds)
    for part in options.parts or PARTS:
        importlib.import_module(f"parts.{part}").run(bench)


if __name__ == "__main__":
    main()
