import json
from datetime import datetime, timezone

import pytest

import rocpd

from conftest import SAMPLE, SLOWER, cli


@pytest.fixture
def history():
    history = rocpd.History()
    for commit in "abc":
        history.add(SAMPLE, commit=commit, branch="main", labels={"gpu": "mi300x"})
    return history


def test_a_check_is_that_of_the_command(history):
    assert history.check().outcome == "too_few_samples"
    run = history.add(rocpd.open(SLOWER), branch="topic", labels={"gpu": "mi300x"})
    check = history.check(run, against="main")
    flags = ["--run", run, "--against", "main", "-f", "json"]
    assert check.regressed and check.to_dict() == json.loads(cli("history", "check", *flags, status=3).stdout)
    assert history.check(threshold=0.5).outcome == "pass"
    assert "<html" in check.render("html")


def test_runs_and_metrics_are_tables(history):
    history.add(SLOWER, commit="first", time=datetime(2020, 1, 1, tzinfo=timezone.utc))
    assert history.runs().to_pylist() == json.loads(cli("history", "list", "-f", "json").stdout)
    assert history.runs()["commit"].to_pylist() == ["first", "a", "b", "c"]
    steps = [row["value_ns"] for row in history.metrics(branch="main").to_pylist() if row["metric"] == "step"]
    assert steps == history.runs(branch="main")["step_ns"].to_pylist()


def test_a_folder_without_runs_is_named():
    with pytest.raises(rocpd.Error, match="absent holds no history"):
        rocpd.History("absent").check()
