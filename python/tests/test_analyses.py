"""Summaries, analyses and converters give what the command line gives, in the types declared."""

import json
import types
import typing
from pathlib import Path

import pytest

import rocpd
from rocpd import results

from conftest import SAMPLE, SLOWER, cli, contents, lack


def assert_is(value, kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind):
        fields = typing.get_type_hints(kind)
        assert value.keys() == fields.keys(), kind
        for name, field in fields.items():
            assert_is(value[name], field)
    elif origin is list:
        for item in value:
            assert_is(item, arguments[0])
    elif origin is typing.Literal:
        assert value in arguments
    elif origin in (types.UnionType, typing.Union):
        if value is not None:
            assert_is(value, arguments[0])
    else:
        assert type(value) is kind


def test_summary(sample):
    flags = "--summary-by-rank --domain-summary --truncate-kernels --region-categories KERNEL HIP"
    cli("summary", "-i", SAMPLE, "-f", "json", "-d", "out", *flags.split())
    tables = sample.summary(
        by_rank=True, domains=True, kernel_names="truncated", categories=["KERNEL", "HIP"]
    )
    expected = {name: json.loads(text) for name, text in contents("out").items()}
    assert {f"out_{name}.json": table.to_pylist() for name, table in tables.items()} == expected


def test_overviews(sample):
    [overview] = sample.overviews()
    assert_is(overview, results.Overview)
    assert overview["kernels"] == sample.count("kernels") and overview["waits"] and overview["advice"]
    assert sum(sample.table("critical_path")["duration"].to_pylist()) == overview["elapsed_ns"]


def test_what_if(rank_files):
    # Rank 0 runs four gemms of 400 us, one after another on the critical path.
    prediction = rocpd.open(rank_files[0]).what_if({"gemm*": 0.5})
    assert_is(prediction, results.WhatIf)
    assert prediction["measured_ns"] - prediction["predicted_ns"] == 4 * 200_000
    with pytest.warns(rocpd.Notice, match="an untraced run gains less"):
        assert rocpd.open(rank_files[0]).what_if(launch_overhead=False)["speedup"] > 1
    with pytest.raises(rocpd.Error, match="no kernel or copy matches"):
        rocpd.open(rank_files[0]).what_if({"conv*": 0.5})


def test_ranks(rank_files):
    with pytest.warns(rocpd.Notice, match="there is no trace of ranks 0, 1"):
        found = rocpd.open(rank_files[72:80]).ranks("step")
    assert_is(found, results.Ranks)
    assert (found["ranks"][found["straggler"]]["rank"], found["matched_collectives"]) == ("77", 4)


def test_thin_evidence_is_told_once_the_analysis_is_read(shared):
    trace = rocpd.open(shared / "traces/kernels-only.db")
    trace.table("kernels")
    with pytest.warns(rocpd.Notice):
        trace.table("critical_path")
    trace.table("idle_gaps")


@pytest.mark.parametrize(
    ("format", "options", "flags"),
    [
        ("csv", {}, ""),
        ("csv", {"split_regions": True, "analysis": True}, "--split-regions --analysis"),
        (
            "csv",
            {"extra_columns": True, "agent_index": "absolute"},
            "--extra-columns --agent-index-value absolute",
        ),
        ("parquet", {"analysis": True}, "--analysis"),
        ("arrow", {}, ""),
        ("perfetto", {}, ""),
        ("perfetto", {"annotate_args": True, "dependencies": False}, "--annotate-args --no-dependencies"),
        ("perfetto", {"analysis": True, "compress": True}, "--analysis --compress"),
    ],
)
def test_converters(sample, tmp_path, format, options, flags):
    paths = getattr(sample, f"to_{format}")(tmp_path / "ours", "run", **options)
    cli("convert", "-i", SAMPLE, "-f", format, "-d", "theirs", "-o", "run", *flags.split())
    assert contents("ours") == contents("theirs")
    assert sorted(paths) == sorted((tmp_path / "ours").iterdir()) != []


def test_otf2(sample):
    try:
        paths = sample.to_otf2("ours")
    except rocpd.Error as error:
        assert "libotf2" in str(error)
        lack("the OTF2 library")
    cli("convert", "-i", SAMPLE, "-f", "otf2", "-d", "theirs")
    assert "out_results.otf2" in [path.name for path in paths]
    assert contents("ours")["out_results.def"] == contents("theirs")["out_results.def"]


def test_a_guarded_formula_is_told(traces):
    with pytest.warns(rocpd.Notice, match="raw_text"):
        rocpd.open(traces / "odd.db").to_csv("guarded")
    rocpd.open(traces / "odd.db").to_csv("raw", raw_text=True)
    assert b"\"'=SUM" in contents("guarded")["out_kernel_trace.csv"]
    assert b'"=SUM' in contents("raw")["out_kernel_trace.csv"]


@pytest.mark.parametrize("format", ["console", "md", "json", "junit"])
def test_diff(sample, format):
    flags = "--threshold 10% --warmup 2 --step step"
    expected = cli(
        "diff", "--base", SAMPLE, "--new", SLOWER, "--format", format, *flags.split(), status=3
    ).stdout
    comparison = rocpd.diff(sample, SLOWER, threshold=0.1, warmup=2, step="step")
    assert comparison.regressed and comparison.render(format) == expected
    assert comparison.to_dict() == json.loads(comparison.render("json"))


def test_a_diff_passes_within_its_budget(sample, tmp_path):
    assert not rocpd.diff(sample, sample).regressed
    (tmp_path / "budgets.toml").write_text('threshold = "90%"')
    assert not rocpd.diff(sample, SLOWER, budgets=tmp_path / "budgets.toml").regressed
    with pytest.raises(rocpd.InputNotFoundError, match="absent.toml"):
        rocpd.diff(sample, SLOWER, budgets="absent.toml")


def test_a_graph_is_built_once_whatever_is_asked(sample):
    copy = Path("copy.db")
    copy.write_bytes(SAMPLE.read_bytes())
    trace = rocpd.open(copy)
    overviews = trace.overviews()
    # Without its file, no second graph could be built.
    copy.unlink()
    assert trace.overviews() == overviews
    assert trace.what_if({"gemm*": 0.5}) == sample.what_if({"gemm*": 0.5})
    assert trace.table("critical_path") == sample.table("critical_path")


def test_info_is_that_of_the_command(sample):
    assert sample.info().to_pylist() == json.loads(cli("info", "-i", SAMPLE, "-f", "json").stdout)
