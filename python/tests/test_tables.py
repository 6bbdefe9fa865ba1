"""Tables, SQL and time windows."""

import gc
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import rocpd

from conftest import SAMPLE, SLOWER


def rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


@pytest.mark.parametrize("view", ["kernels", "regions", "memory_copies"])
def test_a_table_equals_the_view_stored_in_the_file(sample, view):
    with closing(sqlite3.connect(f"file:{SAMPLE}?mode=ro", uri=True)) as db:
        cursor = db.execute(f"SELECT * FROM {view} ORDER BY id")
        names, expected = [column[0] for column in cursor.description], cursor.fetchall()
    assert expected
    assert rows(sample.table(view, names).sort_by("id")) == expected


@pytest.mark.filterwarnings("ignore::rocpd.Notice")
def test_every_table_is_valid_in_every_library(shared):
    trace = rocpd.open([SAMPLE, shared / "traces/versions", shared / "traces/systems-transpose.db"])
    assert {"kernels", "top_kernels", "critical_path", "dependencies", "rocpd_region"} <= trace.tables.keys()
    for name in trace.tables:
        table = trace.table(name)
        table.validate(full=True)
        assert table.shape == table.to_pandas().shape == pl.from_arrow(table).shape, name


def test_a_table_stays_in_the_memory_that_rust_made_and_outlives_its_trace():
    before = pa.total_allocated_bytes()
    table = rocpd.open(SAMPLE).table("kernels")
    gc.collect()
    assert pa.total_allocated_bytes() - before < table.nbytes / 4
    assert sum(table["duration"].to_numpy()) == sum(table["end"].to_numpy() - table["start"].to_numpy()) > 0


def test_counters_arrive_typed_and_can_be_grouped_and_sorted(traces):
    table = rocpd.open(traces / "counters.db").table(
        "counters_collection", ["kernel_name", "counter_name", "value"]
    )
    text = pa.dictionary(pa.int32(), pa.string())
    assert table.schema.types == [text, text, pa.float64()]
    sums = dict(rows(table.group_by("counter_name").aggregate([("value", "sum")])))
    assert sums == {"SQ_WAVES": sum(range(12_000)), "GRBM_COUNT": 6_000, "FETCH_SIZE": 24_000}
    names = table.to_pandas()["kernel_name"]
    assert list(names[::3]) == [f"kernel_{11 - number // 1000}" for number in range(12_000)]
    assert list(names.sort_values()) == sorted(names)


def test_batches_stream_the_rows_of_the_table():
    trace = rocpd.open([SAMPLE, SLOWER])
    batches = list(trace.batches("kernels", sort=True))
    assert len(batches) > 1
    assert [row for batch in batches for row in rows(batch)] == rows(trace.table("kernels", sort=True))
    assert sum(len(batch.to_pandas()) for batch in batches) == trace.count("kernels")
    kernels = trace.batches("kernels", "name")
    assert duckdb.from_arrow(kernels).count("*").fetchall() == [(trace.count("kernels"),)]


def test_a_table_without_rows_keeps_its_columns(sample):
    table = sample.table("spm_counters")
    assert table.num_rows == 0 and table.num_columns > 0
    assert sample.batches("spm_counters").read_all().schema == table.schema
    assert sample.sql("SELECT name, duration FROM kernels WHERE 0").schema.types[1] == pa.int64()


def test_parameters_are_values_and_never_sql(sample):
    values = [2**62, 0.5, "'; DROP TABLE kernels; --", None]
    assert rows(sample.sql("SELECT ?, ?, ?, ?", values)) == [tuple(values)]
    assert rows(sample.sql("SELECT :a, :b", {"b": np.float32(1.5), "a": np.int64(3)})) == [(3, 1.5)]
    with pytest.raises(TypeError, match="not list"):
        sample.sql("SELECT ?", [[1]])
    with pytest.raises(TypeError):
        sample.sql("SELECT ?", "a")


def test_a_column_takes_the_type_that_holds_all_its_values(sample):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)"
    column = sample.sql(f"{numbers} SELECT IIF(i < 9000, i, 0.5) FROM n").column(0)
    assert column.to_pylist() == [*map(float, range(1, 9000)), 0.5]


def test_views_last_from_one_statement_to_the_next(sample):
    assert sample.sql("CREATE VIEW few AS SELECT * FROM kernels LIMIT 3").shape == (0, 0)
    assert rows(sample.sql("SELECT COUNT(*) FROM few")) == [(3,)]


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"start": 2_500, "end": 4_500}, [3_000]),
        ({"start": np.int64(1_500), "end": 6e3, "inclusive": False}, [1_000, 3_000, 5_000]),
        ({"start": "50%"}, [5_000]),
        ({"end_marker": "middle"}, [1_000, 3_000]),
        ({"start_marker": "middle", "end": "100%"}, [3_000, 5_000]),
    ],
)
def test_a_window_applies_to_tables_and_sql(traces, window, expected):
    trace = rocpd.open(traces / "odd.db", **window)
    assert trace.table("kernels", sort=True)["start"].to_pylist() == expected
    assert trace.sql("SELECT start FROM kernels ORDER BY 1")["start"].to_pylist() == expected


def test_a_window_leaves_its_trace_alone_and_warns_at_the_callers_line(traces):
    trace = rocpd.open(traces / "odd.db")
    with pytest.warns(rocpd.Notice, match="clamped") as caught:
        assert trace.window(2_000, 10**9).span == (2_000, 9_000)
    assert [warning.filename for warning in caught] == [__file__]
    assert trace.span == (1_000, 9_000)
    with pytest.raises(ValueError, match="not both"):
        trace.window(start=1, start_marker="middle")


def test_a_trace_survives_a_change_of_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(SAMPLE.parent)
    trace = rocpd.open("sample.db")
    monkeypatch.chdir(tmp_path)
    assert trace.count("kernels") > 0
