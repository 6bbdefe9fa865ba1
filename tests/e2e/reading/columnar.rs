//! Parquet and Arrow, read back by pyarrow and DuckDB.

use rocpd_tests::TraceOptions;

use super::{alter, multiply_kernels, one_kernel, python, varied, words};
use crate::sandbox::Sandbox;

#[test]
fn each_view_with_rows_gets_a_file_that_equals_its_sql() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    alter(
        &sandbox.path("a.db"),
        r#"UPDATE rocpd_kernel_dispatch{} SET start = start + (1 << 60), "end" = "end" + (1 << 60), tid = nullif(tid, tid * (id % 2))"#,
    );
    sandbox.ok(&words("convert -i a.db -f parquet arrow -d ."));
    let script = r#"
import duckdb, glob, pyarrow.ipc, pyarrow.parquet, sqlite3
db, views = sqlite3.connect("a.db"), []
for path in sorted(glob.glob("out_*.parquet")):
    view = path[len("out_"):-len(".parquet")]
    views.append(view)
    table = pyarrow.parquet.read_table(path)
    table.validate(full=True)
    rows = [tuple(row.values()) for row in table.to_pylist()]
    assert duckdb.sql(f"FROM '{path}'").fetchall() == rows, view
    assert pyarrow.ipc.open_file(f"out_{view}.arrow").read_all().to_pylist() == table.to_pylist(), view
    if view != "kernel_counters":
        stored = db.execute(f"SELECT * FROM {view}")
        assert [column[0] for column in stored.description] == table.column_names, view
        assert sorted(stored, key=repr) == sorted(rows, key=repr), view
print(*views)
"#;
    let Some(views) = python(&sandbox, script) else { return };
    let expected = "agents args code_objects counters_collection hip_events kernel_counters kernel_symbols kernels markers \
        memory_allocations memory_copies metrics pmc_events pmc_info processes regions samples threads\n";
    assert_eq!(views, expected);
}

#[test]
fn files_are_typed_compressed_and_described() {
    let sandbox = Sandbox::new();
    one_kernel(&sandbox.path("a.db"), TraceOptions::default(), "k", 1000);
    multiply_kernels(&sandbox.path("a.db"), 18);
    alter(
        &sandbox.path("a.db"),
        "UPDATE rocpd_kernel_dispatch{} SET kernel_id = 99, group_segment_size = NULL WHERE id % 1000 = 0",
    );
    sandbox.ok(&words("convert -i a.db -f parquet arrow -d ."));
    let script = r#"
import duckdb, json, pyarrow as pa, pyarrow.ipc, pyarrow.parquet
file = pyarrow.parquet.ParquetFile("out_kernels.parquet")
for schema in file.schema_arrow, pyarrow.ipc.open_file("out_kernels.arrow").schema:
    assert schema.field("start").type == schema.field("agent_abs_index").type == pa.int64()
    assert pa.types.is_dictionary(schema.field("name").type)
    assert schema.field("duration").metadata[b"unit"] == b"ns"
    assert json.loads(schema.metadata[b"rocpd.units"])["lds_size"] == "bytes"
    assert json.loads(schema.metadata[b"rocpd.source"])[0]["file"] == "a.db"
assert file.num_row_groups > 1
for group in range(file.num_row_groups):
    rows = file.read_row_group(group)
    for name in "start", "name", "lds_size":
        chunk = file.metadata.row_group(group).column(rows.column_names.index(name))
        values = rows[name].drop_null().to_pylist()
        found = chunk.statistics.min, chunk.statistics.max, chunk.statistics.null_count, chunk.compression
        assert found == (min(values), max(values), rows[name].null_count, "ZSTD"), found
        assert ("RLE_DICTIONARY" in chunk.encodings) or name != "name"
arrow = pyarrow.ipc.open_file("out_kernels.arrow").read_all()
for source in "'out_kernels.parquet'", "arrow":
    print(*duckdb.sql(f"SELECT count(*), count(name), count(lds_size), max(start) FROM {source}").fetchall()[0])
"#;
    let Some(found) = python(&sandbox, script) else { return };
    assert_eq!(found, "262144 261882 261882 524287000\n".repeat(2));
}

#[test]
fn a_querys_columns_take_the_type_that_holds_all_their_values() {
    let sandbox = super::with_sample();
    let sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        SELECT i, iif(i < 20000, i, 0.5) AS widened, iif(i < 9000, NULL, 'name ' || i) AS late, iif(i % 2, i, 'x') AS mixed, NULL AS i FROM n";
    for format in ["parquet", "arrow"] {
        sandbox.ok(&["query", "-i", "a.db", "--format", format, "-d", ".", "--query", sql]);
    }
    let script = r#"
import pyarrow.ipc, pyarrow.parquet
for table in pyarrow.parquet.read_table("out.parquet"), pyarrow.ipc.open_file("out.arrow").read_all():
    print(table.num_rows, table.slice(0, 1).to_pylist()[0], *table.slice(19999).to_pylist()[0].values())
"#;
    let Some(found) = python(&sandbox, script) else { return };
    let line = "20000 {'i': 1, 'widened': 1.0, 'late': None, 'mixed': '1', 'i:1': None} 20000 0.5 name 20000 x None\n";
    assert_eq!(found, line.repeat(2));
}
