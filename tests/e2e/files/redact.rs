use std::fs;

use rocpd_schema::StoredColumn;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};
use serde_json::json;

use super::database::{Database, alter};
use crate::sandbox::Sandbox;

/// Redacts, and checks the file's bytes, which a query would not see all of.
#[track_caller]
fn redact(sandbox: &Sandbox, input: &str, gone: &[&str]) -> Database {
    sandbox.ok(&["slice", "--redact", "-i", input, "-d", "."]);
    let bytes = fs::read(sandbox.path("slice.db")).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    for word in gone {
        assert!(!text.contains(word), "{word} is still in the slice of {input}");
    }
    Database::valid(sandbox.path("slice.db"))
}

#[test]
fn nothing_private_is_left_anywhere_and_the_trace_still_reads() {
    let sandbox = Sandbox::new();
    for (name, host) in [("a", "rack7.example.org"), ("b", "rack7.example.org"), ("c", "rack8.example.org")] {
        let path = sandbox.path(format!("in/{name}.db"));
        let mut trace =
            TraceBuilder::create(&path, TraceOptions { host: host.to_owned(), ..TraceOptions::default() });
        trace.range("fwd/layer1", 1..2);
        trace.range("load /projects/one.bin on rack8", 2..3);
        trace.call("hipModuleLoad", 3..4, &[("fname", "/projects/k.co"), ("auth", "hf_dummy")]);
        trace.call("/projects/one", 4..5, &[]);
        trace.call("/projects/two", 5..6, &[]);
        trace.kernel(Kernel {
            label: "user7_run",
            ..Kernel::new("void run<(lambda at /projects/k.cpp:1:2)>()", 6..9)
        });
        trace.finish();
        alter(
            &path,
            r#"UPDATE rocpd_info_process{} SET command = '/projects/bin/train --password swordfish',
                   environment = '{"USER": "user7", "HF_TOKEN": "hf_dummy"}', extdata = '{"output_path": "projects"}';
               UPDATE rocpd_info_agent{} SET user_name = 'swordfish', extdata = '{"uuid": "swordfish"}';
               UPDATE rocpd_info_thread{} SET name = 'user7@rack7';
               UPDATE rocpd_info_code_object{} SET uri = 'file:///home/user8/app#offset=1&size=2', extdata = '{"by": "user8"}';
               UPDATE rocpd_event{} SET call_stack = '{"frames": [{"file": "\/projects\/main.cpp"}]}';
               INSERT INTO rocpd_metadata{} (tag, value) VALUES ('spool', '/projects/spool');
               CREATE TABLE notes (text); INSERT INTO notes VALUES ('swordfish')"#,
        );
    }
    let gone =
        ["rack7", "rack8", "example.org", "user7", "user8", "projects", "hf_dummy", "HF_TOKEN", "swordfish"];
    let db = redact(&sandbox, "in", &gone);
    assert_eq!(
        db.rows("SELECT nid, hostname, command, COUNT(*) FROM processes GROUP BY 1"),
        json!([[1, "host-1", "train", 2], [2, "host-2", "train", 1]])
    );
    assert_eq!(db.count("markers WHERE message = 'fwd/layer1'"), 3);
    assert_eq!(db.count("markers WHERE message GLOB 'load <path-?> on <name-?>'"), 3);
    assert_eq!(db.count("(SELECT DISTINCT name FROM regions WHERE name LIKE '<path%')"), 2);
    assert_eq!(db.column("SELECT SUM(duration) FROM kernels"), json!([9]));
}

#[test]
fn real_traces_lose_their_paths_and_keep_their_work() {
    let Some(traces) = needs::shared("traces") else { return };
    for name in ["api-only", "kernels-only", "systems-transpose"] {
        let (sandbox, input) = (Sandbox::new(), format!("{traces}/{name}.db"));
        let db = redact(
            &sandbox,
            &input,
            &["node0", "/home/", "rocpd_test", "FlyDSL", "build/transpose", "C.UTF-8"],
        );
        for sql in [
            "SELECT name, start, end FROM kernels ORDER BY id",
            "SELECT category, start, end FROM regions ORDER BY id",
        ] {
            assert!(db.rows(sql) == Database::open(&input).rows(sql), "{name}: {sql}");
        }
    }
}

#[test]
fn every_column_of_every_table_is_scrubbed_whatever_its_type() {
    let sandbox = Sandbox::new();
    let options = TraceOptions { host: "gpunode17".to_owned(), extended: true, ..TraceOptions::default() };
    TraceBuilder::create(&sandbox.path("a.db"), options).finish();
    let private = "postgres://alice:hunter2@db.example/x /data/2024-01-01T10:20:30/secret/x /data/a,b/secret \
                   /scratch/{rank}/secret/x -I/srv/secret/include $HOME/secret/out on GPUNODE17 as alice";
    let mut edits = "PRAGMA ignore_check_constraints = ON;".to_owned();
    let trace = rocpd_query::Trace::open([sandbox.path("a.db")]).unwrap();
    for stored in
        trace.recordings().flat_map(|one| &one.tables).filter(|it| it.table.name != "rocpd_info_node")
    {
        let value = |column: &StoredColumn| match column.name.as_str() {
            "id" | "nid" | "pid" | "tid" | "start" | "end" | "timestamp" => "999".to_owned(),
            "guid" => "(SELECT guid FROM rocpd_info_node)".to_owned(),
            _ => format!("'{private}'"),
        };
        let values: Vec<String> = stored.columns.iter().map(value).collect();
        edits += &format!("INSERT INTO {} VALUES ({});", stored.name, values.join(", "));
    }
    assert!(
        rocpd_schema::records::tables().all(|it| it.name == "rocpd_info_node" || edits.contains(it.name))
    );
    edits += "ALTER TABLE rocpd_arg{} ADD COLUMN note; UPDATE rocpd_arg{} SET note = 'secret';
              CREATE TABLE notes (place DEFAULT '/srv/secret'); CREATE TABLE ext_later{} AS SELECT 'secret' AS text;
              CREATE VIEW later AS SELECT '/srv/secret' FROM ext_later{}";
    alter(sandbox.path("a.db"), &edits);
    sandbox.ok(&["slice", "--redact", "-i", "a.db", "-d", "."]);
    let bytes = String::from_utf8_lossy(&fs::read(sandbox.path("slice.db")).unwrap()).to_lowercase();
    for word in ["hunter2", "alice", "secret", "gpunode17"] {
        assert!(!bytes.contains(word), "{word} is still in the slice");
    }
    assert_eq!(
        Database::open(sandbox.path("slice.db")).count("ext_collective WHERE operation GLOB '*<path-*'"),
        1
    );
}

#[test]
fn stacks_and_pending_work_lose_their_places_and_keep_their_kinds() {
    let sandbox = Sandbox::new();
    let options = TraceOptions { host: "barrier".to_owned(), extended: true, ..TraceOptions::default() };
    TraceBuilder::create(&sandbox.path("a.db"), options).finish();
    alter(
        sandbox.path("a.db"),
        "INSERT INTO ext_stack_frame{} (id, parent_id, function, file, module, language) VALUES
             (1, NULL, 'main', 'secret/plan.tpp', 'secret/app', 'native'),
             (2, 1, 'alice_step', '/home/alice/my secret', NULL, 'python'),
             (3, 2, 'forward', 'model.py', '/home/python/lib.so', 'python');
         INSERT INTO ext_call_stack{} (stack_id, frame_id) VALUES (1, 3);
         INSERT INTO ext_graph_edge{} (graph_exec_id, from_node_id, to_node_id) VALUES (1, 2, 3);
         INSERT INTO ext_pending{} (id, kind, name, since, observed, waits_for) VALUES
             (1, 'barrier', 'wait', 1, 2, '[2]'), (2, 'kernel', 'run<(lambda at /secret/k.cpp:1:2)>', 1, 2, '[]')",
    );
    let db = redact(&sandbox, "a.db", &["secret", "alice"]);
    assert_eq!(db.column("SELECT language FROM ext_stack_frame"), json!(["native", "python", "python"]));
    assert_eq!(db.count("ext_stack_frame WHERE function = 'forward' AND file = 'model.py'"), 1);
    assert_eq!(
        db.rows("SELECT kind, waits_for FROM ext_pending"),
        json!([["barrier", "[2]"], ["kernel", "[]"]])
    );
    assert_eq!((db.count("ext_graph_edge"), db.count("ext_call_stack")), (1, 1));
}
