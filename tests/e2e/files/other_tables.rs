//! Tables and columns beyond AMD's released schema, and what AMD's tools need of our files.

use rocpd_schema::SchemaVersion;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::json;

use super::database::{Database, alter, small_trace};
use crate::sandbox::Sandbox;

/// As in the draft of schema 3.1, with a sample at 105 and one at 205.
const PC_SAMPLING: &str = "
    ALTER TABLE rocpd_event{} ADD COLUMN parent_id INTEGER;
    INSERT INTO rocpd_event{} (id, parent_id) VALUES (50, 1), (51, 1);
    CREATE TABLE rocpd_gpu_pc_sample{} (id INTEGER PRIMARY KEY, timestamp BIGINT, event_id INTEGER, exec_mask TEXT, data BLOB);
    INSERT INTO rocpd_gpu_pc_sample{} VALUES (1, 105, 50, '15', x'00ff'), (2, 205, 51, '7', x'01');
    CREATE VIEW rocpd_gpu_pc_sample AS SELECT * FROM rocpd_gpu_pc_sample{};
    CREATE VIEW pc_samples AS SELECT timestamp FROM rocpd_gpu_pc_sample";

#[test]
fn unknown_tables_and_columns_are_open_to_sql_and_outlast_merge_and_slice() {
    let sandbox = Sandbox::new();
    ["a", "b", "c"]
        .iter()
        .for_each(|name| small_trace(&sandbox, &format!("in/{name}.db"), TraceOptions::default(), 50));
    alter(sandbox.path("in/a.db"), PC_SAMPLING);
    alter(
        sandbox.path("in/b.db"),
        &format!("{PC_SAMPLING}; ALTER TABLE rocpd_gpu_pc_sample{{}} ADD COLUMN wave DEFAULT 3"),
    );
    let sql =
        "SELECT timestamp, exec_mask, hex(data), count(*), sum(wave) FROM rocpd_gpu_pc_sample GROUP BY 1";
    let (early, late) = (json!([105, "15", "00FF", 2, 3]), json!([205, "7", "01", 2, 3]));
    assert_eq!(sandbox.query(&["in"], sql), json!([early, late]));
    assert_eq!(sandbox.query(&["in", "--start", "200", "--no-cache-disassembly"], sql), json!([late]));
    assert_eq!(sandbox.query(&["in"], "SELECT count(parent_id) FROM rocpd_event"), json!([[4]]));

    sandbox.ok(&["merge", "-i", "in", "-d", "."]);
    let merged = Database::valid(sandbox.path("merged.db"));
    assert_eq!(merged.rows(sql), json!([early, late]));
    assert_eq!((merged.count("pc_samples"), merged.count("rocpd_event WHERE parent_id = 1")), (4, 4));

    sandbox.ok(&["slice", "-i", "merged.db", "--start", "200", "-d", "."]);
    let slice = Database::valid(sandbox.path("slice.db"));
    assert_eq!((slice.rows(sql), sandbox.query(&["slice.db"], sql)), (json!([late]), json!([late])));
    assert_eq!(slice.count("rocpd_event child JOIN rocpd_event parent ON (parent.guid, parent.id) = (child.guid, child.parent_id)"), 2);
}

/// AMD's `merge` makes each `rocpd_*` view anew, as the union of the tables whose names start with its own.
#[test]
fn every_stored_rocpd_view_has_a_table_behind_it() {
    let sandbox = Sandbox::new();
    small_trace(
        &sandbox,
        "a.db",
        TraceOptions { version: SchemaVersion::V3_0_0, ..TraceOptions::default() },
        50,
    );
    for command in ["merge", "slice"] {
        sandbox.ok(&[command, "-i", "a.db", "-o", command, "-d", "."]);
    }
    for name in ["a.db", "merge.db", "slice.db"] {
        let db = Database::valid(sandbox.path(name));
        let bare = "SELECT name FROM sqlite_master view WHERE type = 'view' AND name GLOB 'rocpd_*'
            AND NOT EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'table' AND name GLOB view.name || '_*')";
        assert_eq!(db.column(bare), json!([]), "{name}");
        assert_eq!((db.count("kernels"), db.count("hip_events"), db.count("graph_launches")), (1, 0, 0));
    }
}

#[test]
fn a_slice_keeps_the_ancestors_names_and_details_of_its_rows_in_the_added_tables() {
    let sandbox = Sandbox::new();
    let mut trace = TraceBuilder::create(
        &sandbox.path("a.db"),
        TraceOptions { extended: true, ..TraceOptions::default() },
    );
    for at in [100, 500] {
        let call = trace.call("hipLaunchKernel", at..at + 10, &[]);
        trace.kernel(Kernel::new("gemm", at + 20..at + 50).launched_by(call));
    }
    trace.finish();
    alter(
        sandbox.path("a.db"),
        r#"INSERT INTO rocpd_string{} (id, string) VALUES (91, 'outer'), (92, 'middle'), (93, 'early'), (94, 'late');
           INSERT INTO ext_operator{} (id, nid, pid, tid, parent_id, start, "end", name_id)
               SELECT column1, nid, pid, id, column2, column3, column4, 90 + column1 FROM rocpd_info_thread{},
                   (VALUES (1, NULL, 1, 900), (2, 1, 2, 800), (3, 2, 100, 110), (4, 2, 500, 510));
           INSERT INTO ext_collective{} (stack_id, operation) SELECT stack_id, 'at ' || start FROM kernels;
           INSERT INTO ext_stack_frame{} (id, parent_id, function, language)
               VALUES (1, NULL, 'main', 'native'), (2, 1, 'early', 'native'), (3, 1, 'late', 'native');
           INSERT INTO ext_call_stack{} (stack_id, frame_id) SELECT stack_id, IIF(start < 400, 2, 3) FROM kernels"#,
    );
    sandbox.ok(&["slice", "-i", "a.db", "--start", "400", "--end", "600", "-d", "."]);
    let slice = Database::valid(sandbox.path("slice.db"));
    assert_eq!(slice.column("SELECT name FROM operators ORDER BY id"), json!(["outer", "middle", "late"]));
    assert_eq!(slice.column("SELECT operation FROM ext_collective"), json!(["at 520"]));
    assert_eq!(slice.column("SELECT function FROM ext_stack_frame"), json!(["main", "late"]));
    assert_eq!(slice.count("rocpd_string WHERE string = 'early'"), 0);
}
