use std::fs;

use rocpd_schema::Guid;
use rocpd_tests::{TraceOptions, needs};
use serde_json::json;

use super::database::{Database, REAL_TRACES, VERSIONS, alter, ranks, small_trace};
use crate::sandbox::{Run, Sandbox};

const MERGED: &str = "rocpd-output-data/merged.db";

#[test]
fn real_traces_keep_every_value_and_plain_sqlite3_reads_the_views() {
    let (Some(traces), Some(sqlite3)) = (needs::shared("traces"), needs::program("sqlite3")) else { return };
    let (sandbox, inputs) = (Sandbox::new(), REAL_TRACES.map(|name| format!("{traces}/{name}.db")));
    sandbox.ok(&[&["merge", "-i"], &inputs.each_ref().map(String::as_str)[..]].concat()).says(&[MERGED]);
    let merged = Database::valid(sandbox.path(MERGED));
    let mut kernels = 0;
    for original in inputs.iter().map(Database::open) {
        merged.assert_holds(&original, &[]);
        kernels += original.count("rocpd_kernel_dispatch");
    }
    let sql =
        "SELECT SUM(total_calls), (SELECT COUNT(*) FROM rocpd_metadata WHERE tag = 'uuid') FROM top_kernels";
    let run = Run::of(sandbox.command(sqlite3).args([MERGED, sql])).expect(0);
    assert_eq!(run.stdout, format!("{kernels}|6\n"));
}

#[test]
fn mixed_versions_read_as_they_did_apart() {
    let Some(versions) = needs::shared("traces/versions") else { return };
    let sandbox = Sandbox::new();
    sandbox.ok(&["merge", "-i", &versions]);
    let merged = Database::valid(sandbox.path(MERGED));
    for version in VERSIONS {
        merged.assert_holds(&Database::open(format!("{versions}/every-table-{version}.db")), &[]);
    }
    for view in ["kernels", "memory_copies", "regions", "hip_events", "graph_launches", "spm_counters"] {
        let sql = format!("SELECT * FROM {view} ORDER BY guid, id");
        assert_eq!(merged.rows(&sql), sandbox.query(&[&versions], &sql), "{view}");
        assert_ne!(merged.count(view), 0, "{view}");
    }
}

#[test]
fn a_thousand_inputs_merge_with_few_open_files() {
    let Some(sqlite3) = needs::program("sqlite3") else { return };
    let sandbox = Sandbox::new();
    ranks(&sandbox, 1024);
    let script = r#"ulimit -n 64 && exec "$0" merge -i 'ranks/*/results.db' -o job -d ."#;
    Run::of(sandbox.command("sh").args(["-c", script, crate::sandbox::ROCPD])).expect(0);
    assert_eq!(sandbox.list(""), ["job.db", "ranks"]);
    let sql = "SELECT name, COUNT(DISTINCT guid), SUM(duration) FROM kernels GROUP BY name";
    assert_eq!(Run::of(sandbox.command(sqlite3).args(["job.db", sql])).expect(0).stdout, "gemm|1024|51200\n");
}

#[test]
fn a_merged_file_merges_again() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 12);
    sandbox.ok(&["merge", "-i", "ranks/?/results.db", "-o", "most.db", "-d", "."]);
    sandbox.ok(&["merge", "-i", "most.db", "ranks/1?/results.db"]);
    assert_eq!(
        Database::valid(sandbox.path(MERGED)).rows("SELECT COUNT(*), SUM(duration) FROM kernels"),
        json!([[12, 600]])
    );
}

#[test]
fn one_file_twice_counts_once_and_two_files_with_one_uuid_are_refused() {
    let sandbox = Sandbox::new();
    for (name, duration) in [("a.db", 1), ("b.db", 2)] {
        small_trace(
            &sandbox,
            name,
            TraceOptions { guid: Guid::from_bits(7), ..TraceOptions::default() },
            duration,
        );
    }
    sandbox.ok(&["merge", "-i", "a.db", "./a.db"]);
    sandbox.run(&["merge", "-i", "a.db", "b.db"]).expect(1).says(&["a.db", "b.db", "uuid"]);
    assert_eq!(Database::valid(sandbox.path(MERGED)).column("SELECT duration FROM kernels"), json!([1]));
}

#[test]
fn tables_without_a_suffix_and_tables_of_users_get_names_of_their_own() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let db = rusqlite::Connection::open(sandbox.path(format!("{name}.db"))).unwrap();
        rocpd_migrations::migrate(&db, "", name, None, rocpd_schema::SchemaVersion::V3_0_0).unwrap();
        db.execute_batch(&format!(
            "INSERT INTO rocpd_info_node (id, hash, machine_id, hostname) VALUES (1, 1, 'm', '{name}');
             INSERT INTO rocpd_info_process (id, nid, pid) VALUES (5, 1, 5);
             CREATE TABLE notes (text TEXT, loud AS (upper(text))); INSERT INTO notes VALUES ('{name}')"
        ))
        .unwrap();
    }
    for command in ["merge", "migrate", "slice"] {
        sandbox.ok(&[command, "-i", "a.db", "b.db", "-o", "merged"]);
        let merged = Database::valid(sandbox.path(MERGED));
        assert_eq!(merged.column("SELECT hostname FROM processes"), json!(["a", "b"]));
        assert_eq!(
            merged.column("SELECT loud FROM notes UNION ALL SELECT loud FROM notes_b"),
            json!(["A", "B"])
        );
    }
}

#[test]
fn the_views_and_triggers_of_an_input_stay_behind() {
    let sandbox = Sandbox::new();
    small_trace(&sandbox, "a.db", TraceOptions::default(), 7);
    alter(
        sandbox.path("a.db"),
        "DROP VIEW kernels; CREATE VIEW kernels AS SELECT -1 AS duration;
         CREATE TRIGGER drop_rows BEFORE INSERT ON rocpd_kernel_dispatch{} BEGIN SELECT RAISE(IGNORE); END",
    );
    sandbox.ok(&["merge", "-i", "a.db"]);
    assert_eq!(Database::valid(sandbox.path(MERGED)).column("SELECT duration FROM kernels"), json!([7]));
}

#[test]
fn no_command_replaces_its_input() {
    let sandbox = Sandbox::new();
    small_trace(&sandbox, "a.db", TraceOptions::default(), 7);
    let before = fs::read(sandbox.path("a.db")).unwrap();
    for command in ["merge", "migrate", "slice"] {
        sandbox.run(&[command, "-i", "a.db", "-o", "a", "-d", "."]).expect(1).says(&["a.db", "input"]);
        sandbox.run(&[command, "-i", "a.db", "-o", "-"]).expect(2);
    }
    assert!(fs::read(sandbox.path("a.db")).unwrap() == before);
    assert_eq!(sandbox.list(""), ["a.db"]);
}

#[test]
fn a_damaged_input_is_named() {
    let sandbox = Sandbox::new();
    ranks(&sandbox, 2);
    let sql = "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name LIKE 'rocpd_region%'";
    let page = Database::open(sandbox.path("ranks/1/results.db")).column(sql)[0].as_u64().unwrap() as usize;
    let mut bytes = fs::read(sandbox.path("ranks/1/results.db")).unwrap();
    bytes[(page - 1) * 4096..page * 4096].fill(0xff);
    sandbox.write("ranks/1/results.db", bytes);
    sandbox.run(&["merge", "-i", "ranks/*/*.db"]).expect(1).says(&["ranks/1/results.db", "damaged"]);
    assert_eq!(sandbox.list(""), ["ranks"]);
}
