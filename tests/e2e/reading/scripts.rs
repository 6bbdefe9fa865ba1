//! What SQL scripts can rely on: their own names, window functions, and joins that agree with SQLite.

use rocpd_query::{Session, Trace};
use rocpd_tests::Kernel;
use rusqlite::Connection;
use serde_json::json;

use super::views::{rows_of_batches, rows_of_sql};
use super::with_sample;
use crate::sandbox::Sandbox;

#[test]
fn a_scripts_own_name_wins_over_every_name_of_ours() {
    let sandbox = with_sample();
    let trace = rocpd_analysis::with_tables(Trace::open([sandbox.path("a.db")]).unwrap());
    let scripts = [
        "CREATE TABLE IF NOT EXISTS {} AS SELECT 7 AS own",
        "CREATE VIEW IF NOT EXISTS main.\"{}\" AS SELECT 7 AS own",
        "DROP VIEW IF EXISTS {}; DROP TABLE IF EXISTS {}; CREATE TEMP VIEW {} AS SELECT 7 AS own",
        "DROP VIEW {}; CREATE TABLE {} (own); INSERT INTO {} VALUES (7)",
        "BEGIN; CREATE TABLE {} (other); ROLLBACK; CREATE TABLE {} AS SELECT 7 AS own",
    ];
    for script in scripts {
        let session = Session::new(&trace).unwrap();
        for table in trace.tables() {
            let sql = format!("{script}; SELECT * FROM {{}}").replace("{}", &table.name.to_uppercase());
            let rows =
                session.table(&sql, Default::default()).unwrap_or_else(|error| panic!("{sql}: {error}"));
            assert_eq!(rows_of_batches(rows), [["Integer(7)"]], "{sql}");
        }
    }
}

#[test]
fn a_table_that_is_made_from_its_namesake_has_to_be_temporary() {
    let sandbox = with_sample();
    let sql = "CREATE TABLE kernels AS SELECT * FROM kernels LIMIT 2; SELECT count(*) FROM kernels";
    sandbox.run(&["query", "-i", "a.db", "--query", sql]).expect(1).says(&["CREATE TEMP TABLE"]);
    assert_eq!(sandbox.query(&["a.db"], &sql.replace("TABLE", "TEMP TABLE")), json!([[2]]));
}

#[test]
fn our_other_tables_are_not_touched_by_a_scripts_names() {
    let sandbox = with_sample();
    let cases = [
        ("CREATE TABLE kernels (x); SELECT sum(total_calls) FROM top_kernels", 210),
        ("CREATE TABLE t AS SELECT 1; ALTER TABLE t RENAME TO steps; SELECT count(*) FROM steps", 1),
        ("CREATE TABLE t (x); CREATE INDEX markers ON t (x); SELECT count(*) FROM t", 0),
        ("CREATE TEMP VIEW kernels AS SELECT * FROM main.kernels LIMIT 3; SELECT count(*) FROM kernels", 3),
        ("CREATE TABLE kernels (x); DROP TABLE kernels; SELECT count(*) FROM kernels", 210),
        ("SELECT count(*) FROM sqlite_master WHERE name IN ('kernels', 'busy')", 2),
    ];
    for (sql, count) in cases {
        assert_eq!(sandbox.query(&["a.db"], sql), json!([[count]]), "{sql}");
    }
    let twice = "CREATE TABLE steps (x); CREATE TABLE steps (y)";
    sandbox.run(&["query", "-i", "a.db", "--query", twice]).expect(1).says(&["already exists"]);
}

#[test]
fn a_statistic_over_a_window_is_that_of_the_rows_in_its_frame() {
    let sandbox = with_sample();
    // An outlier must leave no trace once it has left the frame.
    let values = "WITH v AS MATERIALIZED (SELECT id, CASE WHEN id = 5 THEN 1e17 WHEN id % 7 THEN duration END AS x FROM kernels WHERE id < 60)";
    let frames = [
        ("ORDER BY id ROWS BETWEEN 4 PRECEDING AND 1 FOLLOWING", "w.id BETWEEN v.id - 4 AND v.id + 1"),
        ("ORDER BY id", "w.id <= v.id"),
        ("PARTITION BY id % 3", "w.id % 3 = v.id % 3"),
    ];
    for (function, (frame, rows)) in ["median(x)", "percentile(x, 90)", "stddev(x)"]
        .into_iter()
        .flat_map(|it| frames.map(|frame| (it, frame)))
    {
        let both = format!(
            "SELECT {function} OVER ({frame}) AS a, (SELECT {function} FROM v w WHERE {rows}) AS b FROM v"
        );
        let sql = format!("{values} SELECT count(*), sum(a IS b OR abs(a - b) < 1e-9 * b) FROM ({both})");
        assert_eq!(sandbox.query(&["a.db"], &sql), json!([[59, 59]]), "{function} over {frame}");
    }
}

/// Their speed is in the benchmark.
#[test]
fn joins_on_nested_ranges_on_null_and_across_types_agree_with_sqlite() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    let spellings = ["3", " 4", "5.0", "6e0", "+7", "08", "9.5", "0x2", "", "nan", "ten"];
    for step in 1..=150 {
        let at = step * 100;
        trace.range("step", at..at + 90 + step % 11 / 10 * 700);
        let call = trace.call("hipLaunchKernel", at + 1..at + 5, &[("n", spellings[step as usize % 11])]);
        trace.kernel(Kernel {
            label: ["", "x"][step as usize % 2],
            ..Kernel::new("k", at + 10..at + 80).launched_by(call)
        });
    }
    trace.range("epoch", 1..20_000);
    trace.finish();
    let db = Connection::open(sandbox.path("a.db")).unwrap();
    let session = Session::new(&Trace::open([sandbox.path("a.db")]).unwrap()).unwrap();
    let joins = [
        ("kernels a", "markers b", r#"a.start >= b.start AND a."end" <= b."end""#),
        ("kernels a", "markers b", r#"a.start < b."end" AND b.start < a."end" AND a.guid = b.guid"#),
        ("kernels a", "kernels b", "a.region IS b.region AND a.id % 9 IS b.id % 9"),
        (
            "rocpd_kernel_dispatch a",
            "rocpd_kernel_dispatch b",
            "nullif(a.id, 3) IS b.region_name_id OR a.id IS b.id",
        ),
        ("kernels a", "rocpd_arg b", "a.id = b.value"),
        ("kernels a", "rocpd_arg b", "a.id + 0 = b.value"),
        ("kernels a", "rocpd_arg b", "CAST(a.id + 0.5 AS REAL) = b.value"),
        ("kernels a", "rocpd_arg b", "a.id < b.value AND a.id > 2"),
    ];
    for (first, second, condition) in joins {
        // `CROSS JOIN` fixes which side is indexed.
        for tables in [format!("{first} CROSS JOIN {second}"), format!("{second} CROSS JOIN {first}")] {
            let sql = format!("SELECT a.id, b.id FROM {tables} ON {condition}");
            let expected = rows_of_sql(&db, &sql);
            assert!(!expected.is_empty(), "{sql}");
            assert!(rows_of_batches(session.table(&sql, Default::default()).unwrap()) == expected, "{sql}");
        }
    }
}
