"""PyTorch's JSON traces: beside Python's parser and HolisticTraceAnalysis, and at sizes up to 2 GB."""

import gzip
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from harness import ROOT, Benchmark
from measure import duration, heading, once, row, usage

EXAMPLE = ROOT / "examples/pytorch-upload.json.gz"
# Four ranks of ResNet on AMD GPUs, 48 MB of JSON, from amd/HPCTrainingExamples.
JOB = Path(os.environ.get("ROCPD_SHARED", ROOT.parent / "shared")) / "traces/pytorch/ddp4"
CORRELATIONS = ["correlation", "External id", "wait_on_cuda_event_record_corr_id"]

JSON_LOAD = """
import json, pathlib, sys
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    with open(path) as file:
        json.load(file)
"""

# It finds one path for a range of steps, so this asks for all the steps that it has kept.
HOLISTIC = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
for rank in analysis.t.traces:
    steps = (0, len(analysis.t.get_iterations(rank)) - 1)
    _, found = analysis.critical_path_analysis(rank=rank, annotation="ProfilerStep", instance_id=steps)
    assert found
"""


def run(bench: Benchmark) -> None:
    if JOB.is_dir():
        beside_others(bench)
    else:
        print(f"\nSkipped the comparison with other tools: {JOB} is missing.")
    at_size(bench)
    by_ranks(bench)


def beside_others(bench: Benchmark) -> None:
    # It needs an older pandas than the baseline does.
    venv = ROOT / "target/bench-holistic"
    subprocess.run([ROOT / "scripts/python-setup", venv, ROOT / "benches/holistic.txt"], check=True)
    unpacked = bench.traces.kept("ddp4-json", unpack_job)
    ours, loading, holistic = bench.in_turns(
        bench.job("analyze", JOB),
        partial(once, [sys.executable, "-c", JSON_LOAD, unpacked]),
        partial(once, [venv / "bin/python", "-c", HOLISTIC, JOB]),
    )
    heading("Four ranks of PyTorch JSON", "Tool", "Time", "Peak memory", "Cores busy", "Times ours", "Target")
    for name, cost, target in [
        ("`rocpd analyze`", ours, ""),
        ("`json.load`, of files already unpacked", loading, "2"),
        ("HolisticTraceAnalysis: load, and critical paths", holistic, "10"),
    ]:
        row(name, duration(cost.seconds), *usage(cost), f"{cost.seconds / ours.seconds:.1f}", target)


def unpack_job(directory: Path) -> None:
    directory.mkdir()
    for path in JOB.glob("*.gz"):
        (directory / path.stem).write_bytes(gzip.decompress(path.read_bytes()))


def at_size(bench: Benchmark) -> None:
    heading("One PyTorch trace, by size", "Job", "Time", "Peak memory", "Cores busy", "MB/s")
    largest_mb = max(bench.traces.steps // 5, 10)
    for size_mb in (largest_mb // 10, largest_mb):
        trace = bench.traces.kept(f"pytorch-{size_mb}MB.json", partial(repeat_example, size_mb * 10**6))
        for job in ("summary", "analyze"):
            [cost] = bench.in_turns(bench.job(job, trace))
            row(
                f"`{job}`, {size_mb} MB",
                duration(cost.seconds),
                *usage(cost),
                f"{size_mb / cost.seconds:.0f}",
            )


def by_ranks(bench: Benchmark) -> None:
    heading("Many PyTorch traces", "`summary` of", "Time", "Peak memory", "Cores busy")
    for ranks in (8, 64):
        for title, make in (("files", write_ranks), ("ranks in one file", write_fused)):
            trace = bench.traces.kept(f"pytorch-{ranks}-{make.__name__}", partial(make, ranks))
            [cost] = bench.in_turns(bench.job("summary", trace))
            row(f"{ranks} {title}", duration(cost.seconds), *usage(cost))


def example() -> Any:
    return json.loads(gzip.decompress(EXAMPLE.read_bytes()))


def write_ranks(ranks: int, directory: Path) -> None:
    directory.mkdir()
    trace = example()
    for rank in range(ranks):
        (directory / f"{rank}.json").write_text(json.dumps({**trace, "distributedInfo": {"rank": rank}}))


def write_fused(ranks: int, path: Path) -> None:
    """Each event names its rank, as in the files that TraceLens fuses."""
    trace = example()
    events = [
        {**event, "args": {**event.get("args", {}), "rank": rank}}
        for rank in range(ranks)
        for event in trace["traceEvents"]
    ]
    path.write_text(json.dumps({**trace, "traceEvents": events}))


def repeat_example(size: int, path: Path) -> None:
    """Writes the example's events again and again, each time later and with new correlations."""
    trace = example()
    events = [event for event in trace.pop("traceEvents") if event["ph"] == "X" and event["cat"] != "Trace"]
    period_us = int(max(it["ts"] + it["dur"] for it in events) - min(it["ts"] for it in events)) + 1
    stride = max(event["args"].get(key, 0) for event in events for key in CORRELATIONS)
    with open(path, "w") as file:
        written, separator = file.write(json.dumps(trace)[:-1] + ', "traceEvents": ['), ""
        while written < size:
            written += file.write(separator + json.dumps(events)[1:-1])
            separator = ",\n"
            for event in events:
                event["ts"] = round(event["ts"] + period_us, 3)
                for key in CORRELATIONS:
                    if event["args"].get(key, 0) > 0:
                        event["args"][key] += stride
        file.write("]}")
