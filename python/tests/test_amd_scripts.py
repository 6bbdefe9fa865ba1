"""Scripts written for AMD's module."""

import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest

import rocpd
from rocpd.importer import RocpdImportData, execute_statement
from rocpd.output_config import output_config

from conftest import SAMPLE, SLOWER, cli, contents


@pytest.fixture
def data():
    return rocpd.connect([str(SAMPLE)])


def use_cursors(db):
    cursor = db.execute("SELECT name, COUNT(*) AS calls, AVG(duration) FROM kernels GROUP BY 1 ORDER BY 1")
    yield cursor.description, cursor.fetchone(), cursor.fetchmany(), cursor.fetchmany(2), cursor.fetchall()
    yield cursor.fetchone(), cursor.fetchall()
    yield list(db.cursor().execute("SELECT id FROM kernels WHERE id < :most ORDER BY 1", {"most": 4}))
    yield db.execute("SELECT id, id FROM kernels WHERE 0").description
    yield repr(db.execute("VALUES (1), (2.0), ('3'), (NULL)").fetchall())

    db.executescript("CREATE TEMP TABLE mine (a, b); INSERT INTO mine VALUES (1, ';');")
    yield db.executemany("INSERT INTO mine VALUES (?, ?)", [(2, None), (3, 0.5)]).description
    db.commit()
    with pytest.raises(sqlite3.OperationalError), db:
        db.execute("BEGIN")
        db.execute("DELETE FROM mine")
        db.execute("SELECT * FROM absent")
    yield db.execute("SELECT * FROM mine").fetchall()

    db.row_factory = sqlite3.Row
    row = db.execute("SELECT * FROM mine").fetchone()
    yield row["A"], row[1], dict(row), list(row)
    db.row_factory = lambda cursor, values: (cursor.description[0][0], *values)
    yield db.execute("SELECT * FROM mine").fetchall()
    db.close()
    with pytest.raises(sqlite3.ProgrammingError):
        db.execute("SELECT 1")


def test_the_connection_behaves_as_sqlite3s_does(data):
    with closing(sqlite3.connect(f"file:{SAMPLE}?mode=ro", uri=True)) as db:
        assert list(use_cursors(data.connection)) == list(use_cursors(db))


def test_execute_spans_all_inputs():
    with rocpd.connect([str(SAMPLE), str(SLOWER)], automerge_limit=8) as data:
        assert data.databases == [str(SAMPLE), str(SLOWER)]
        assert data.schema_version.startswith("3")
        query = "SELECT COUNT(DISTINCT guid) FROM rocpd_kernel_dispatch WHERE id > ?"
        assert rocpd.execute(data, query, (0,)).fetchone() == data.execute(query, [0]).fetchone() == (2,)
        execute_statement(data, "CREATE TEMPORARY VIEW one AS SELECT 1; SELECT 2", is_script=True)
        assert RocpdImportData(data).execute("SELECT * FROM one").fetchall() == [(1,)]
    assert os.listdir() == []


def test_a_long_result_is_fetched_whole(traces):
    cursor = rocpd.connect(traces / "counters.db").execute("SELECT id FROM kernels ORDER BY 1")
    assert cursor.fetchmany(9_000) + cursor.fetchall() == [(number + 1,) for number in range(12_000)]


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_from_the_connection(data, sample):
    frame = pd.read_sql_query("SELECT name, duration FROM kernels", data.connection)
    assert frame.to_dict("list") == sample.table("kernels", ["name", "duration"]).to_pydict()


def test_write_csv_gives_amds_files(shared):
    data = rocpd.connect(str(shared / "traces/kernels-only.db"))
    assert rocpd.write_csv(data, output_path="out", output_file="out") is True
    expected = contents(shared / "expected/kernels-only")
    assert contents("out")["out_kernel_trace.csv"] == expected["out_kernel_trace.csv"]


@pytest.mark.parametrize(("write", "format"), [(rocpd.write_csv, "csv"), (rocpd.write_perfetto, "pftrace")])
def test_a_config_and_a_window_act_as_the_flags_do(data, write, format):
    rocpd.time_window.apply_time_window(data, start="30%", end="70%", inclusive=False)
    config = output_config(output_path="ours", agent_index_value="type-relative", perfetto_buffer_size=1)
    config.group_by_queue = True
    assert write(data, config, output_file="run", unheard_of=1)
    flags = "--start 30% --end 70% --inclusive false --agent-index-value type-relative --group-by-queue"
    cli("convert", "-i", SAMPLE, "-f", format, "-d", "theirs", "-o", "run", *flags.split())
    assert contents("ours") == contents("theirs") != {}
    assert data.execute("SELECT COUNT(*) FROM kernels").fetchone() == (data.trace.count("kernels"),)


def test_files_are_named_by_host_and_pid_unless_told_otherwise(data):
    rocpd.write_csv(data)
    assert f"{socket.gethostname()}/{os.getpid()}_kernel_trace.csv" in contents(".")
    with pytest.raises(KeyError):
        output_config(strict=True, unheard_of=1)


def test_records_have_amds_attributes(rank_files):
    data = rocpd.connect(rank_files[9])
    [gpu] = rocpd.read_agents(data, "WHERE type = 'GPU'")
    assert (gpu.name, gpu.node_id, gpu.logical_node_id, gpu.gpu_index) == ("gfx90a", 1, 1, 0)
    [node], [process], [thread] = rocpd.read_nodes(data), rocpd.read_processes(data), rocpd.read_threads(data)
    assert (node.hostname, node.nid, process.pid, thread.tid) == ("node1", process.nid, 101, 101)


def test_calls_take_and_return_what_amds_do():
    data = rocpd.connect(str(SAMPLE), cache_disassembly=False)
    assert rocpd.time_window.apply_time_window(data, start="50%") is data
    assert rocpd.format_path("%tag%/{tag}_%pid%", "50%p") == f"50%p/50%p_{os.getpid()}"
    assert rocpd.format_path("%argt%", tag="app").startswith("app")


@pytest.mark.parametrize(
    ("module", "command", "flags"),
    [
        ("csv", ["convert", "-f", "csv"], []),
        ("pftrace", ["convert", "-f", "pftrace"], []),
        ("query", ["query"], ["--query", "SELECT * FROM top", "--format", "csv"]),
        ("summary", ["summary"], ["-f", "csv"]),
    ],
)
def test_amds_modules_run_as_the_commands_do(module, command, flags):
    flags = ["-i", str(SAMPLE), *flags, "--no-cache-disassembly", "-d"]
    subprocess.run([sys.executable, "-m", f"rocpd.{module}", *flags, "ours"], check=True)
    cli(*command, *flags, "theirs")
    assert contents("ours") == contents("theirs") != {}


def test_a_module_exits_as_its_command_does():
    assert subprocess.run([sys.executable, "-m", "rocpd.otf2", "-i", "absent.db"]).returncode == 2
