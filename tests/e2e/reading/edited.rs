//! Files that people have edited with SQLite read as SQLite reads them, or are refused with the cause.

use rocpd_tests::TraceOptions;
use serde_json::json;

use super::views::assert_scans_equal_stored_sql;
use super::{alter, varied, words};
use crate::sandbox::Sandbox;

fn edited(statements: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    varied(&sandbox.path("a.db"), TraceOptions::default());
    alter(&sandbox.path("a.db"), &format!("PRAGMA legacy_alter_table = ON; {statements}"));
    sandbox
}

/// Without views, SQLite lets a column be dropped that they use.
fn without_views(statements: &str) -> Sandbox {
    let drops: String =
        rocpd_schema::views::all().iter().map(|view| format!("DROP VIEW {};", view.name)).collect();
    edited(&format!("{drops} {statements}"))
}

#[test]
fn a_value_of_another_type_is_refused_with_a_statement_that_mends_it() {
    for (value, found) in
        [("start + 0.5", "the real 1030.5"), ("'soon'", "the text \"soon\""), ("1e300", "the real 1e300")]
    {
        let sandbox = edited(&format!("UPDATE rocpd_kernel_dispatch{{}} SET start = {value} WHERE id = 1"));
        assert_eq!(sandbox.query(&["a.db"], "SELECT count(name) FROM kernels"), json!([[6]]));
        let run = sandbox.run(&words("summary -i a.db")).expect(1).says(&["a.db", "column start", found]);
        alter(&sandbox.path("a.db"), &run.stderr[run.stderr.find("UPDATE").unwrap()..]);
        assert_eq!(sandbox.query(&["a.db"], "SELECT count(start) FROM kernels"), json!([[6]]));
    }
}

#[test]
fn rows_that_are_older_than_a_column_have_the_default_that_sqlite_gives_them() {
    let defaults = [
        ("kernel_dispatch", "grid_size_y INTEGER DEFAULT TRUE"),
        ("kernel_dispatch", "grid_size_z INTEGER DEFAULT 0x10"),
        ("kernel_dispatch", "group_segment_size INTEGER DEFAULT '12'"),
        ("kernel_dispatch", "private_segment_size DEFAULT (-(3))"),
        ("memory_copy", "dst_address INTEGER DEFAULT 1e3"),
        ("info_thread", "name TEXT DEFAULT 'it''s'"),
        ("info_node", "system_name TEXT DEFAULT bare"),
        ("info_node", "domain_name TEXT DEFAULT \"a \"\"b\"\"\""),
    ];
    let readd = |(table, column): (&str, &str)| {
        format!(
            "ALTER TABLE rocpd_{table}{{}} DROP COLUMN {}; ALTER TABLE rocpd_{table}{{}} ADD COLUMN {column};",
            words(column)[0]
        )
    };
    let sandbox = without_views(&defaults.map(readd).concat());
    let sql = "SELECT DISTINCT grid_y, grid_z, (SELECT name FROM threads) FROM kernels";
    assert_eq!(sandbox.query(&["a.db"], sql), json!([[1, 16, "it's"]]));
    assert_scans_equal_stored_sql(&sandbox.path("a.db"));
}

#[test]
fn a_virtual_column_is_passed_over_unless_it_is_needed() {
    let sandbox = without_views(
        r#"ALTER TABLE rocpd_kernel_dispatch{} ADD COLUMN length AS ("end" - start);
           ALTER TABLE rocpd_kernel_dispatch{} DROP COLUMN grid_size_y;
           ALTER TABLE rocpd_kernel_dispatch{} DROP COLUMN grid_size_z;
           ALTER TABLE rocpd_kernel_dispatch{} ADD COLUMN grid_size_y INTEGER AS (id * 2);
           ALTER TABLE rocpd_kernel_dispatch{} ADD COLUMN grid_size_z INTEGER;
           UPDATE rocpd_kernel_dispatch{} SET grid_size_z = 7"#,
    );
    assert_eq!(sandbox.query(&["a.db"], "SELECT DISTINCT grid_z FROM kernels"), json!([[7]]));
    assert_eq!(sandbox.query(&["a.db"], "SELECT DISTINCT length FROM rocpd_kernel_dispatch"), json!([[60]]));
    sandbox
        .run(&["query", "-i", "a.db", "--query", "SELECT grid_y FROM kernels"])
        .expect(1)
        .says(&["grid_size_y", "generated"]);
}

#[test]
fn a_descending_key_is_not_taken_for_the_rowid() {
    let sandbox = edited(
        "ALTER TABLE rocpd_string{} RENAME TO old;
         CREATE TABLE rocpd_string{} (id INTEGER PRIMARY KEY DESC, guid TEXT, string TEXT);
         INSERT INTO rocpd_string{} SELECT * FROM old ORDER BY id DESC; DROP TABLE old",
    );
    assert_eq!(
        sandbox.query(&["a.db"], "SELECT name FROM regions WHERE start = 1010"),
        json!([["hipLaunchKernel"]])
    );
    assert_scans_equal_stored_sql(&sandbox.path("a.db"));
}

#[test]
fn names_in_capitals_are_the_same_names() {
    let capitals = |table: &str| {
        format!(
            "ALTER TABLE {table}{{}} RENAME TO moved; ALTER TABLE moved RENAME TO {}{{}};",
            table.to_uppercase()
        )
    };
    let sandbox = edited(&["rocpd_kernel_dispatch", "rocpd_string", "rocpd_metadata"].map(capitals).concat());
    sandbox.ok(&words("slice -i a.db --end 2999 -d ."));
    assert_eq!(sandbox.query(&["a.db"], "SELECT count(category) FROM kernels"), json!([[6]]));
    assert_eq!(sandbox.query(&["slice.db"], "SELECT count(category) FROM kernels"), json!([[2]]));
}

#[test]
fn copies_of_tables_are_no_second_recording() {
    for (name, rows) in [("{}_bak", ""), ("_bak", ""), ("{}_bak", "WHERE 0")] {
        let copy = |table| format!("CREATE TABLE {table}{name} AS SELECT * FROM {table}{{}} {rows};");
        let sandbox = edited(&["rocpd_string", "rocpd_region"].map(copy).concat());
        sandbox.ok(&words("merge -i a.db -d ."));
        for input in ["a.db", "merged.db"] {
            assert_eq!(rocpd_query::Trace::open([sandbox.path(input)]).unwrap().recordings().len(), 1);
            assert_eq!(sandbox.query(&[input], "SELECT count(*) FROM regions"), json!([[24]]));
        }
    }
}
