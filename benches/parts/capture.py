"""The agent and the collector, which benches/capture measures."""

import os
import subprocess

from harness import ROOT, Benchmark


def run(bench: Benchmark) -> None:
    print("\n### Capture\n", flush=True)
    subprocess.run([ROOT / "benches/capture"], env={**os.environ, "ROCPD": str(bench.rocpd)}, check=True)
