"""Errors are exceptions with the command line's messages."""

import pickle
import shutil
from pathlib import Path

import pytest

import rocpd

from conftest import SAMPLE, cli


def message_of(*args, status=1):
    return cli(*args, status=status).stderr.splitlines()[-1].removeprefix("error: ")


def test_a_missing_input():
    with pytest.raises(FileNotFoundError) as caught:
        rocpd.open("absent.db")
    assert isinstance(caught.value, rocpd.InputError)
    assert str(caught.value) == message_of("info", "-i", "absent.db", status=2)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("content", [b"", b"not a database" * 20, SAMPLE.read_bytes()[:50_000]], ids=len)
def test_a_damaged_input(content):
    Path("bad.db").write_bytes(content)
    with pytest.raises(rocpd.InputError) as caught:
        rocpd.open("bad.db")
    assert str(caught.value) == message_of("info", "-i", "bad.db")


def test_a_wrong_name(sample):
    with pytest.raises(rocpd.QueryError) as caught:
        sample.sql("SELECT duraton FROM kernels")
    assert str(caught.value) == message_of("query", "-i", SAMPLE, "--query", "SELECT duraton FROM kernels")
    for read in sample.table, sample.batches:
        with pytest.raises(rocpd.QueryError, match="did you mean kernels"):
            read("kernel")


def test_a_wrong_window():
    with pytest.raises(rocpd.Error) as caught:
        rocpd.open(SAMPLE, start_marker="step")
    assert str(caught.value) == message_of("summary", "-i", SAMPLE, "--start-marker", "step")


def test_an_output_that_cannot_be_written(sample):
    Path("file").touch()
    with pytest.raises(rocpd.OutputError) as caught:
        sample.to_csv("file/below")
    assert str(caught.value) == message_of("convert", "-i", SAMPLE, "-f", "csv", "-d", "file/below")


def test_an_input_that_changes_under_a_stream_fails_it():
    trace = rocpd.open(shutil.copy(SAMPLE, "copy.db"))
    Path("copy.db").write_bytes(b"")
    with pytest.raises(rocpd.InputError, match="copy.db"):
        trace.batches("kernels").read_all()


def test_a_wrong_choice_lists_the_right_ones(sample):
    with pytest.raises(ValueError, match="mangled"):
        sample.summary(kernel_names="short")
    with pytest.raises(rocpd.Error, match="type-relative"):
        sample.to_csv(".", agent_index="first")
