use rocpd_schema::SchemaVersion;
use rocpd_tests::{TraceOptions, needs};
use serde_json::json;

use super::database::{Database, REAL_TRACES, VERSIONS, alter, small_trace};
use crate::sandbox::Sandbox;

const VERSION: &str = "SELECT value FROM rocpd_metadata WHERE tag = 'schema_version'";

fn layout(db: &Database) -> Vec<String> {
    db.tables().into_values().collect()
}

#[test]
fn each_version_reaches_the_next_and_the_newest_with_their_layouts() {
    let Some(versions) = needs::shared("traces/versions") else { return };
    let (sandbox, file) = (Sandbox::new(), |version: &str| format!("{versions}/every-table-{version}.db"));
    let steps = VERSIONS.windows(2).map(|pair| (pair[0], pair[1]));
    for (from, to) in steps.chain(VERSIONS.map(|from| (from, "3.0.5"))) {
        sandbox.ok(&["migrate", "-i", &file(from), "-o", "new", "-d", "out", "--to", to]);
        let migrated = Database::valid(sandbox.path("out/new.db"));
        assert_eq!(migrated.column(VERSION), json!([to]));
        assert_eq!(layout(&migrated), layout(&Database::open(file(to))), "{from} to {to}");
        // The last step moves the locations of streamed values, which the views below show.
        migrated.assert_holds(&Database::open(file(from)), &["rocpd_pmc_event", "rocpd_info_pmc"]);
        let values = "SELECT id, counter_name, value, xcc, shader_engine, instance FROM spm_counters
            UNION ALL SELECT id, counter_name, value, 0, 0, 0 FROM counters_collection ORDER BY 1";
        assert_eq!(migrated.rows(values), sandbox.query(&[&file(from)], values), "{from} to {to}");
    }
}

#[test]
fn real_traces_keep_every_value_and_gain_a_uuid() {
    let Some(traces) = needs::shared("traces") else { return };
    let sandbox = Sandbox::new();
    for input in REAL_TRACES.map(|name| format!("{traces}/{name}.db")) {
        sandbox.ok(&["migrate", "-i", &input, "-o", "new", "-d", "."]);
        let migrated = Database::valid(sandbox.path("new.db"));
        migrated.assert_holds(&Database::open(&input), &[]);
        assert_eq!(migrated.column(VERSION), json!(["3.0.5"]));
        let named =
            "rocpd_metadata JOIN sqlite_master ON name = 'rocpd_hip_event' || value WHERE tag = 'uuid'";
        assert_eq!(migrated.count(named), 1, "{input}");
    }
}

#[test]
fn there_is_no_way_back_and_newer_files_are_explained() {
    let sandbox = Sandbox::new();
    small_trace(
        &sandbox,
        "a.db",
        TraceOptions { version: SchemaVersion::V3_0_4, ..TraceOptions::default() },
        1,
    );
    sandbox.run(&["migrate", "-i", "a.db", "--to", "3.0.1"]).expect(1).says(&["a.db", "3.0.4", "lose data"]);
    sandbox.run(&["migrate", "-i", "a.db", "--to", "4"]).expect(2).says(&["3.0.5"]);
    assert_eq!(sandbox.list(""), ["a.db"]);

    alter(
        sandbox.path("a.db"),
        "UPDATE rocpd_metadata{} SET value = '3.1.0' WHERE tag = 'schema_version';
         CREATE TABLE rocpd_gpu_pc_sample{} (id INTEGER PRIMARY KEY, timestamp); INSERT INTO rocpd_gpu_pc_sample{} VALUES (1, 2)",
    );
    sandbox.ok(&["migrate", "-i", "a.db", "-d", "."]).says(&["3.1.0", "as they are"]);
    Database::valid(sandbox.path("migrated.db")).assert_holds(&Database::open(sandbox.path("a.db")), &[]);

    alter(sandbox.path("a.db"), "UPDATE rocpd_metadata{} SET value = '4.0' WHERE tag = 'schema_version'");
    sandbox.run(&["migrate", "-i", "a.db"]).expect(1).says(&["a.db", "schema 4.0"]);
}
