"""Life inside an interpreter: signals, threads, forks, and Python's own SQLite."""

import ctypes
import gzip
import os
import shutil
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import rocpd

from conftest import SAMPLE, python, run

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n"


@contextmanager
def ctrl_c_when(is_time):
    """Signals from a Python thread, which only gets its turn if the call has let go of the GIL."""
    over = threading.Event()

    def watch():
        while not over.wait(0.02):
            if is_time():
                return os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    watcher = threading.Thread(target=watch)
    try:
        with pytest.raises(KeyboardInterrupt):
            watcher.start()
            yield
    finally:
        over.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_a_query_and_the_trace_goes_on(sample):
    kernels = sample.sql("SELECT * FROM kernels")
    with ctrl_c_when(lambda: True):
        sample.sql(ENDLESS)
    assert sample.sql("SELECT * FROM kernels") == kernels


def test_ctrl_c_stops_a_conversion_and_leaves_nothing(rank_files):
    trace = rocpd.open(rank_files[:64])
    with ctrl_c_when(Path("out").exists):
        trace.to_dataset("out", "run")
    assert not Path("out").exists()


def test_ctrl_c_does_not_spoil_the_analysis(rank_files):
    trace = rocpd.open(rank_files[:32])
    trace.sql("SELECT 1")
    with ctrl_c_when(lambda: True):
        trace.sql(f"SELECT COUNT(*) FROM critical_path; {ENDLESS}")
    assert len(set(trace.table("critical_path", "guid")["guid"].to_pylist())) == 32


def test_threads_share_a_trace(sample):
    def read(_):
        return sample.table("kernels").num_rows, sample.sql("SELECT id FROM kernels").num_rows

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(read, range(16))) == {(sample.count("kernels"),) * 2}


def test_a_fork_works_before_the_first_use_and_is_refused_after_it():
    script = f"""
import multiprocessing, rocpd
def span(_):
    try:
        return rocpd.open({str(SAMPLE)!r}).span is not None
    except rocpd.Error as error:
        return str(error)
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply(span, [0]))
    span(0)
"""
    before, after = python("-c", script).stdout.splitlines()
    assert before == "True" and "spawn" in after


def test_an_unpacked_input_is_removed_at_exit(tmp_path):
    Path("sample.db.gz").write_bytes(gzip.compress(SAMPLE.read_bytes(), 1))
    Path("tmp").mkdir()
    script = """
import ctypes, os, rocpd
ctypes.pythonapi.Py_IncRef(ctypes.py_object(rocpd.open("sample.db.gz")))
print(len(os.listdir("tmp")))
"""
    assert python("-c", script, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}).stdout == "1\n"
    assert os.listdir("tmp") == []


def test_the_extension_neither_exports_nor_imports_sqlite():
    symbols = run("nm", "--dynamic", rocpd._native.__file__).stdout
    assert "sqlite" not in symbols.lower()
    assert [line.split()[-1] for line in symbols.splitlines() if " T " in line] == ["PyInit__native"]


def test_pythons_sqlite_reads_the_same_file_in_turns():
    import _sqlite3

    # As AMD's module does, which would make its SQLite stand in for any that is looked up by name.
    ctypes.CDLL(getattr(_sqlite3, "__file__", None), mode=ctypes.RTLD_GLOBAL)
    trace, query = rocpd.open(shutil.copy(SAMPLE, "copy.db")), "SELECT duration FROM kernels WHERE id = ?"
    with closing(sqlite3.connect("copy.db")) as db:
        for number, duration in db.execute("SELECT id, duration FROM kernels LIMIT 20"):
            assert trace.sql(query, [number])["duration"].to_pylist() == [duration]
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
