//! Files that release 0.1.0 wrote still open, whole. `make-files` says what each holds.

use rocpd_regression::{Comparison, Format, Render};
use rocpd_tests::needs;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

const CAPTURED: &str = "captured_rank0_results.db";
const PACKAGED: &str = "package.rpdb/captured_rank1_results.db";

fn released_files() -> Sandbox {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command("cp").arg("-r").arg(super::directory().join("0.1.0/.")).arg(".")).expect(0);
    sandbox
}

fn json_of(sandbox: &Sandbox, command: &str) -> Value {
    serde_json::from_str(&sandbox.ok(&command.split(' ').collect::<Vec<_>>()).stdout).unwrap()
}

/// Every table and view has as many rows in `input` as SQLite itself finds in the `databases`.
fn assert_whole(sandbox: &Sandbox, input: &str, databases: &[&str]) {
    let open = |name: &&str| rusqlite::Connection::open(sandbox.path(name)).unwrap();
    let databases: Vec<_> = databases.iter().map(open).collect();
    let mut views = databases[0].prepare("SELECT name FROM sqlite_master WHERE type = 'view'").unwrap();
    let views = views.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap);
    let counts: Vec<String> = views.map(|view| format!("(SELECT count(*) FROM {view})")).collect();
    let stored = |count: &String| -> i64 {
        let in_one = |db: &rusqlite::Connection| {
            db.query_row(&format!("SELECT {count}"), [], |row| row.get::<_, i64>(0))
        };
        databases.iter().map(|db| in_one(db).unwrap()).sum()
    };
    let expected: Value = counts.iter().map(stored).collect();
    assert!(counts.len() > 30);
    assert_eq!(sandbox.query(&[input], &format!("SELECT {}", counts.join(", ")))[0], expected, "{counts:?}");
}

#[test]
fn a_captured_database() {
    let sandbox = released_files();
    assert_whole(&sandbox, CAPTURED, &[CAPTURED]);
    assert_eq!(
        sandbox.query(&[CAPTURED], "SELECT name, stream_id, duration FROM kernels ORDER BY dispatch_id"),
        json!([
            ["gate", 1, 5_041_940],
            ["produce", 1, 3440],
            ["consume", 2, 1930],
            ["produce", 1, 1620],
            ["consume", 2, 1630]
        ])
    );
    let waits = "SELECT producer_dispatch_id, consumer_dispatch_id, evidence = 'observed' FROM dependencies WHERE kind = 'event'";
    assert_eq!(sandbox.query(&[CAPTURED], waits), json!([[2, 3, 1], [4, 5, 0]]));

    sandbox.ok(&["migrate", "-i", CAPTURED, "-d", ".", "-o", "newest"]);
    for view in ["kernels", "regions", "hip_events", "ext_barrier", "memory_allocations"] {
        let sql = format!("SELECT * FROM {view}");
        assert_eq!(sandbox.query(&["newest.db"], &sql), sandbox.query(&[CAPTURED], &sql));
    }
}

#[test]
fn an_unfinished_spool() {
    let sandbox = released_files();
    sandbox.ok(&["recover", "unfinished_results.db"]);
    let query = |sql| sandbox.query(&["unfinished_results.db"], sql);
    assert_eq!(
        query("SELECT name, count(*) FROM kernels WHERE duration > 0 GROUP BY 1"),
        json!([["produce", 5]])
    );
    let launches = "SELECT r.name, count(*) FROM kernels JOIN regions r USING (stack_id) GROUP BY 1";
    assert_eq!(query(launches), json!([["hipModuleLaunchKernel", 5]]));
    assert_eq!(
        query("SELECT hostname, command FROM processes"),
        json!([["node1", "hip_lives vanishes 5 0"]])
    );
    let state = "SELECT value FROM rocpd_metadata WHERE tag IN ('capture_state', 'capture_lost_damaged_bytes') ORDER BY 1";
    assert_eq!(query(state), json!([["0"], ["unfinished"]]));
}

#[test]
fn a_merged_file() {
    let sandbox = released_files();
    assert_whole(&sandbox, "merged.db", &["merged.db"]);
    let kernels = "SELECT * FROM kernels ORDER BY guid, dispatch_id";
    let merged = sandbox.query(&["merged.db"], kernels);
    assert_eq!(
        (merged.as_array().unwrap().len(), &merged),
        (10, &sandbox.query(&[CAPTURED, PACKAGED], kernels))
    );
}

#[test]
fn a_package() {
    let sandbox = released_files();
    assert_whole(&sandbox, "package.rpdb", &[PACKAGED]);
    assert_eq!(sandbox.query(&["package.rpdb/index.yaml"], "SELECT count(*) FROM kernels"), json!([[5]]));
}

#[test]
fn a_dataset_takes_a_new_run_and_is_read_as_one() {
    const SAME_IN_BOTH_RUNS: &str = r#"
import os, duckdb, pyarrow.parquet
for view in sorted(os.listdir("dataset")):
    if os.path.isdir(f"dataset/{view}/run=main"):
        old, new = (pyarrow.parquet.read_table(f"dataset/{view}/run={run}") for run in ("main", "today"))
        assert set(old.schema) <= set(new.schema), view
        if view in ("kernels", "regions", "args", "hip_events", "memory_allocations"):
            assert old.to_pylist() == new.select(old.column_names).to_pylist(), view
print(duckdb.sql("SELECT run, rank, count(*) FROM 'dataset/kernels/*/*/*.parquet' GROUP BY ALL ORDER BY ALL").fetchall())
"#;
    let Some(python) = needs::python() else { return };
    let sandbox = released_files();
    sandbox.ok(&[
        "convert",
        "-i",
        "merged.db",
        "-f",
        "parquet",
        "--dataset",
        "dataset",
        "--run",
        "today",
        "--analysis",
    ]);
    let counts = Run::of(sandbox.command(python).args(["-c", SAME_IN_BOTH_RUNS])).expect(0).stdout;
    assert_eq!(counts.trim(), "[('main', 0, 5), ('main', 1, 5), ('today', 0, 5), ('today', 1, 5)]");
}

#[test]
fn a_history_takes_a_new_run_and_compares_it_with_the_old_ones() {
    let sandbox = released_files();
    let add = "history add --history history -i merged.db --commit c2 --branch main --label gpu=gfx90a";
    sandbox.ok(&add.split(' ').collect::<Vec<_>>());
    let runs = json_of(&sandbox, "history list --history history --format json");
    let mut commits: Vec<_> =
        runs.as_array().unwrap().iter().map(|run| run["commit"].as_str().unwrap()).collect();
    commits.sort_unstable();
    assert_eq!(commits, ["c0", "c1", "c2"]);

    let check = json_of(&sandbox, "history check --history history --run aea2f433c65253e8 --format json");
    let gate = check["trends"].as_array().unwrap().iter().find(|trend| trend["name"] == "gate").unwrap();
    assert_eq!(gate["values_ns"][0], 5_041_940);
    assert_eq!(check["runs"][0]["labels"], json!({"gpu": "gfx90a"}));
}

#[test]
fn the_json_of_a_comparison() {
    let text = released_files().read("diff.json");
    let stored: Value = serde_json::from_str(&text).unwrap();
    let comparison: Comparison = serde_json::from_str(&text).unwrap();
    let again: Value = serde_json::from_str(&comparison.render(Format::Json)).unwrap();
    assert_eq!(stored["format_version"], 1);
    for (list, key) in
        [("kernels", "name"), ("kernels", "base_ns"), ("times", "new_ns"), ("critical_path", "name")]
    {
        let column = |result: &Value| -> Vec<Value> {
            result[list].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
        };
        assert!(!column(&stored).is_empty());
        assert_eq!(column(&again), column(&stored));
    }
}
