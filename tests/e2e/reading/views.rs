//! A view is declared once. Its scan and its SQL have to agree, whatever the rows and however they are stored.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rocpd_query::{Cells, Scan, Session, Trace, Value};
use rocpd_schema::{Kind, SchemaVersion, records, views};
use rocpd_tests::{Kernel, TraceOptions};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::json;

use super::{alter, multiply_kernels, varied};
use crate::sandbox::Sandbox;

fn spell(value: Value<'_>) -> String {
    match value {
        Value::Real(number) if number.fract() == 0.0 && number.abs() < 1e15 => format!("Integer({number})"),
        Value::Real(number) => format!("{number:.10e}"),
        other => format!("{other:?}"),
    }
}

/// Sorted.
pub fn rows_of_batches(batches: impl IntoIterator<Item = arrow_array::RecordBatch>) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for batch in batches {
        let columns = Cells::of_batch(&batch).unwrap();
        rows.extend(
            (0..batch.num_rows()).map(|row| columns.iter().map(|cells| spell(cells.get(row))).collect()),
        );
    }
    rows.sort();
    rows
}

/// Sorted.
pub fn rows_of_scan(scan: Scan) -> Vec<Vec<String>> {
    rows_of_batches(scan.batches().unwrap().map(Result::unwrap))
}

/// Sorted.
pub fn rows_of_sql(db: &Connection, sql: &str) -> Vec<Vec<String>> {
    let mut statement = db.prepare(sql).unwrap();
    let width = statement.column_count();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Null => spell(Value::Null),
        ValueRef::Integer(number) => spell(Value::Integer(number)),
        ValueRef::Real(number) => spell(Value::Real(number)),
        ValueRef::Text(text) | ValueRef::Blob(text) => spell(Value::Text(&String::from_utf8_lossy(text))),
    };
    let rows =
        statement.query_map([], |row| (0..width).map(|column| row.get_ref(column).map(cell)).collect());
    let mut rows: Vec<Vec<String>> = rows.unwrap().map(Result::unwrap).collect();
    rows.sort();
    rows
}

/// Replaces the file's views with ours.
pub fn assert_scans_equal_stored_sql(path: &Path) {
    let db = Connection::open(path).unwrap();
    db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN").unwrap();
    rocpd_schema::store_views(&db).unwrap();
    db.execute_batch("COMMIT").unwrap();
    let trace = Trace::open([path]).unwrap();
    for view in views::all() {
        let (scanned, stored) =
            (rows_of_scan(trace.scan(view.name)), rows_of_sql(&db, &format!("SELECT * FROM {}", view.name)));
        assert_eq!(scanned.len(), stored.len(), "{}", view.name);
        scanned
            .iter()
            .zip(&stored)
            .for_each(|(scanned, stored)| assert_eq!(scanned, stored, "{}", view.name));
    }
}

#[test]
fn scans_equal_sql_in_every_schema_version() {
    for patch in 0..=SchemaVersion::NEWEST.patch {
        let sandbox = Sandbox::new();
        let version = format!("3.0.{patch}").parse().unwrap();
        varied(&sandbox.path("a.db"), TraceOptions { version, ..TraceOptions::default() });
        assert_scans_equal_stored_sql(&sandbox.path("a.db"));
    }
}

#[test]
fn records_have_the_columns_that_the_migrations_create() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions { extended: true, ..TraceOptions::default() });
    let trace = Trace::open([sandbox.path("a.db")]).unwrap();
    for table in records::tables() {
        let stored = trace.recordings().next().unwrap().stored(table).unwrap();
        let lacking: Vec<_> =
            stored.columns.iter().filter(|column| table.column(&column.name).is_none()).collect();
        assert!(lacking.is_empty(), "{}: {lacking:?}", table.name);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_row_is_dropped_for_a_null_or_dangling_key(
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop::option::of(-1_i64..12), 1_i64..4), 25),
        page_size in prop::sample::select(vec![512, 1024, 4096, 65536]),
    ) {
        let sandbox = Sandbox::new();
        let path = sandbox.path("a.db");
        varied(&path, TraceOptions::default());
        let counted = ["kernels", "regions", "samples", "memory_copies", "memory_allocations", "hip_events", "args"];
        let counts = || counted.map(|view| Trace::open([&path]).unwrap().scan(view).count().unwrap());
        let before = counts();
        let is_key = |name: &str| name.ends_with("_id") && name != "category_id" || ["nid", "tid"].contains(&name);
        let keys: Vec<_> = (records::tables().filter(|table| table.name.starts_with("rocpd_") && table.name != "rocpd_sample"))
            .flat_map(|table| table.columns.iter().map(move |column| (table.name, column)))
            .filter(|(_, column)| column.kind == Kind::Integer && is_key(column.name))
            .collect();
        let updates = changes.iter().map(|(key, value, every)| {
            let (table, column) = key.get(&keys);
            let value = value.map_or("NULL".to_owned(), |value| value.to_string());
            format!("UPDATE OR IGNORE {table}{{}} SET {} = {value} WHERE id % {every} = 0;", column.name)
        });
        alter(&path, &format!("{} PRAGMA page_size = {page_size}; VACUUM", updates.collect::<String>()));
        prop_assert_eq!(counts(), before);
        assert_scans_equal_stored_sql(&path);
    }
}

#[test]
fn long_rows_gaps_in_rowids_and_auto_vacuum_read_as_in_sqlite() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for length in (0..40).map(|step| step * step * 37).chain(470..490) {
        trace.kernel(Kernel::new(&"é".repeat(length), 10..20 + length as i64));
    }
    trace.finish();
    multiply_kernels(&sandbox.path("a.db"), 2);
    alter(
        &sandbox.path("a.db"),
        "PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; VACUUM;
        DELETE FROM rocpd_kernel_dispatch{} WHERE id % 7 < 3; DELETE FROM rocpd_event{} WHERE id % 5 = 0;
        UPDATE rocpd_kernel_dispatch{} SET id = -id * 1000003 WHERE id % 2",
    );
    assert_scans_equal_stored_sql(&sandbox.path("a.db"));
}

/// The planner's hints and the join index may only speed a query up.
#[test]
fn queries_over_virtual_tables_equal_those_over_the_stored_views() {
    let sandbox = super::with_sample();
    let (db, trace) =
        (Connection::open(sandbox.path("a.db")).unwrap(), Trace::open([sandbox.path("a.db")]).unwrap());
    let session = Session::new(&trace).unwrap();
    let queries = [
        "SELECT id FROM kernels WHERE id > 170.5 OR queue_id = '3' OR duration < 45000",
        "SELECT id FROM kernels WHERE id BETWEEN 5 AND 9 AND name LIKE '%gemm%'",
        "SELECT id FROM kernels WHERE name IN ('relu(float*, int)', 'x') AND id IN (2, 9, 10)",
        "SELECT count(*) FROM regions WHERE name = 'HIPEVENTRECORD' COLLATE NOCASE AND start > -1e30 AND id < 'text'",
        "SELECT count(*) FROM kernels WHERE queue_id = NULL OR grid_x = 65536.0",
        "SELECT r.name, k.name, count(*) FROM regions r JOIN kernels k USING (guid, stack_id) GROUP BY 1, 2",
        "SELECT r.id, k.id FROM regions r LEFT JOIN kernels k ON k.stack_id = r.stack_id AND k.queue_id = 3",
        "SELECT r.id, k.id FROM kernels k FULL JOIN regions r ON k.stack_id = r.stack_id",
        r#"SELECT m.id, count(*) FROM markers m JOIN kernels k ON k.start >= m.start AND k."end" <= m."end" GROUP BY 1"#,
        r#"SELECT a.id, b.id FROM kernels a JOIN kernels b ON a.start < b."end" AND b.start < a."end" AND a.id < b.id"#,
        "SELECT id, (SELECT max(start) FROM kernels p WHERE p.name = k.name AND p.id < k.id) FROM kernels k",
        "SELECT s.string, count(*) FROM rocpd_region r JOIN rocpd_string s ON s.id = r.name_id GROUP BY 1",
        "SELECT name, queue_id, count(*), min(id) FROM kernels WHERE start > 5 AND id IN (1, 2, 3, 9) GROUP BY 1, 2",
        "SELECT group_concat(n) FROM (SELECT count(*) AS n FROM regions_and_samples WHERE id < 400 GROUP BY category, name)",
        "SELECT queue_id, stream_id, count(*) FROM memory_copies GROUP BY 1, 2",
        "SELECT stream_id, count(*) FROM kernels GROUP BY 1 ORDER BY 1 DESC LIMIT 1",
        "SELECT id, (SELECT count(*) FROM kernels p WHERE p.id < k.id GROUP BY name LIMIT 1) FROM kernels k",
        "SELECT id, (SELECT count(*) FROM kernels p WHERE p.id + 0 < k.id GROUP BY name LIMIT 1) FROM kernels k",
        "SELECT function, a.name, count(*) FROM args a JOIN hip_events h USING (stack_id) GROUP BY 1, 2",
    ];
    for sql in queries {
        let expected = rows_of_sql(&db, sql);
        assert!(!expected.is_empty(), "{sql}");
        assert_eq!(rows_of_batches(session.table(sql, Default::default()).unwrap()), expected, "{sql}");
    }
}

#[test]
fn the_added_views_name_calls_markers_metrics_and_counters() {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    let first = |sql: &str| sandbox.query(&["a.db"], sql)[0].clone();
    assert_eq!(
        first("SELECT function, start, name, value FROM args"),
        json!(["hipLaunchKernel", 1010, "stream", "0x10"])
    );
    assert_eq!(
        first("SELECT kind, message, duration FROM markers WHERE start = 2000"),
        json!(["range", "step 2", 900])
    );
    assert_eq!(first("SELECT message, start FROM markers WHERE kind = 'mark'"), json!(["tick", 1300]));
    assert_eq!(
        first("SELECT name, timestamp, value, agent_type FROM metrics"),
        json!(["power", 1400, 101.5, "GPU"])
    );
    let counters = "SELECT count(*), sum(SQ_WAVES), max(GRBM_COUNT), max(grid_size_x), max(grid_size_y) FROM kernel_counters";
    assert_eq!(first(counters), json!([6, 30.0, 6.0, 1024, 1]));
}

#[test]
fn overlapping_kernels_keep_their_durations_and_count_once_as_busy() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.kernel(Kernel::new("a", 1000..2027));
    trace.kernel(Kernel::new("b", 2000..3000));
    trace.finish();
    assert_eq!(sandbox.query(&["a.db"], "SELECT duration FROM kernels"), json!([[1027], [1000]]));
    assert_eq!(sandbox.query(&["a.db"], "SELECT GpuTime, Busy FROM busy"), json!([[2000, 1.0]]));
}

#[test]
fn a_files_own_views_and_triggers_never_run() {
    let sandbox = super::with_sample();
    alter(&sandbox.path("a.db"), "DROP VIEW kernels; CREATE VIEW kernels AS SELECT 'forged' AS name;
        DROP VIEW rocpd_string; CREATE VIEW rocpd_string AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT * FROM n");
    assert_eq!(
        sandbox.query(&["a.db"], "SELECT count(*), count(category) FROM kernels"),
        json!([[210, 210]])
    );
}

#[test]
fn the_sample_traces_are_what_the_builder_makes() {
    let sandbox = Sandbox::new();
    rocpd_tests::write_samples(&sandbox.path(""));
    for name in ["sample.db", "sample-slower.db"] {
        let open = |path| Trace::open([path]).unwrap();
        let (made, kept) =
            (open(sandbox.path(name)), open(rocpd_tests::needs::repository().join("examples").join(name)));
        for table in records::tables().filter(|table| table.name != "rocpd_metadata") {
            assert!(
                rows_of_scan(made.scan(table.name)) == rows_of_scan(kept.scan(table.name)),
                "run make-samples"
            );
        }
    }
}

#[test]
fn what_one_scan_leaves_to_the_next_changes_no_row() {
    let sandbox = Sandbox::new();
    // The regions fill several chunks. The lower limit has room for the notes on some of them.
    rocpd_tests::Simulation::with("--steps 120").write(&sandbox.path("long.db"));
    let rows = |trace: &Trace| {
        ["regions", "markers", "args"]
            .map(|view| rows_of_scan(trace.scan(view).columns(&["event_id", "start"])))
    };
    let expected = rows(&Trace::open([sandbox.path("long.db")]).unwrap());
    assert!(expected[0].len() > 15_000 && expected[1].len() >= 120);
    for limit in [1 << 30, 8 << 20] {
        let mut options = rocpd_query::OpenOptions::default();
        options.memory_limit = limit;
        let trace = Trace::open_with([sandbox.path("long.db")], options).unwrap();
        assert!(rows(&trace.expecting_scans(&["regions", "markers", "args"])) == expected, "{limit}");
    }
}
