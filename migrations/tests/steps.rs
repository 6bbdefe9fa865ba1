//! Each step, on a recording with rows in every table.

use std::collections::BTreeMap;

use rocpd_migrations::{Error, SchemaVersion, migrate, upgrade};
use rusqlite::Connection;
use rusqlite::types::Value;

const VERSIONS: [SchemaVersion; 6] = [
    SchemaVersion::V3_0_0,
    SchemaVersion::V3_0_1,
    SchemaVersion::V3_0_2,
    SchemaVersion::V3_0_3,
    SchemaVersion::V3_0_4,
    SchemaVersion::V3_0_5,
];

/// What 3.0.5 moves from the values to their counters.
const LOCATION: [&str; 3] = ["xcc", "shader_engine", "instance"];

fn values(db: &Connection, sql: &str) -> Vec<Value> {
    db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn texts(db: &Connection, sql: &str) -> Vec<String> {
    db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn tables(db: &Connection) -> Vec<String> {
    texts(db, "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'rocpd_metadata_x'")
}

fn columns(db: &Connection, table: &str) -> Vec<String> {
    texts(db, &format!("SELECT name FROM pragma_table_info('{table}')"))
}

fn empty(version: SchemaVersion) -> Connection {
    let db = Connection::open_in_memory().unwrap();
    migrate(&db, "_x", "x", None, version).unwrap();
    db
}

/// Two rows in each table. Keys lead to a row, and other cells differ, so that swapped columns show.
fn filled(version: SchemaVersion) -> Connection {
    let db = empty(version);
    for (table, id) in tables(&db).iter().flat_map(|table| [(table, 1), (table, 2)]) {
        let keys = texts(&db, &format!(r#"SELECT "from" FROM pragma_foreign_key_list('{table}')"#));
        let cell = |(position, column): (usize, String)| match (table.as_str(), column.as_str()) {
            (_, "id") => id.to_string(),
            _ if keys.contains(&column) => (1 + (id + position) % 2).to_string(),
            ("rocpd_pmc_event_x", name) if LOCATION.contains(&name) => "NULL".to_owned(),
            ("rocpd_memory_allocate_x", "type") => "'FREE'".to_owned(),
            (_, "type" | "target_arch") => "'GPU'".to_owned(),
            (_, "value_type") => "'ABS'".to_owned(),
            (_, "storage_type") => "'FILE'".to_owned(),
            (_, "level") => "'REAL'".to_owned(),
            _ => (100 * id + position).to_string(),
        };
        let cells: Vec<String> = columns(&db, table).into_iter().enumerate().map(cell).collect();
        db.execute_batch(&format!("INSERT INTO {table} VALUES ({})", cells.join(", "))).unwrap();
    }
    db
}

/// The values of each column that has any.
fn content(db: &Connection) -> BTreeMap<String, Vec<Value>> {
    let mut content = BTreeMap::new();
    for table in tables(db) {
        for column in columns(db, &table) {
            content.insert(
                format!("{table}.{column}"),
                values(db, &format!(r#"SELECT "{column}" FROM {table} ORDER BY id"#)),
            );
        }
    }
    content.retain(|_, cells| cells.iter().any(|cell| *cell != Value::Null));
    content
}

#[track_caller]
fn assert_keeps_all(db: &Connection, change: impl FnOnce() -> Result<(), Error>) {
    let before = content(db);
    change().unwrap();
    let after = content(db);
    for (column, cells) in &before {
        assert_eq!(after.get(column), Some(cells), "{column}");
    }
    assert_eq!(texts(db, "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(texts(db, "PRAGMA foreign_key_check"), [""; 0]);
}

fn version(db: &Connection) -> Vec<String> {
    texts(db, "SELECT value FROM rocpd_metadata_x WHERE tag = 'schema_version'")
}

#[test]
fn every_step_and_every_run_of_steps_keeps_every_value() {
    for (index, &from) in VERSIONS.iter().enumerate() {
        for &to in &VERSIONS[index..] {
            let db = filled(from);
            assert_keeps_all(&db, || migrate(&db, "_x", "x", Some(from), to));
            assert_eq!(version(&db), [to.to_string()]);
        }
    }
}

#[test]
fn step_1_admits_network_cards() {
    let db = filled(VERSIONS[0]);
    let changes =
        ["UPDATE rocpd_info_agent_x SET type = 'NIC'", "UPDATE rocpd_info_pmc_x SET target_arch = 'NIC'"];
    assert!(changes.iter().all(|sql| db.execute_batch(sql).is_err()));
    migrate(&db, "_x", "x", Some(VERSIONS[0]), VERSIONS[1]).unwrap();
    assert!(changes.iter().all(|sql| db.execute_batch(sql).is_ok()));
}

#[test]
fn step_2_marks_earlier_work_as_from_no_graph() {
    let db = filled(VERSIONS[1]);
    migrate(&db, "_x", "x", Some(VERSIONS[1]), VERSIONS[2]).unwrap();
    for table in ["rocpd_kernel_dispatch_x", "rocpd_memory_copy_x"] {
        assert_eq!(texts(&db, &format!("SELECT graph_exec_id || graph_node_id FROM {table}")), ["00", "00"]);
    }
    assert!(columns(&db, "rocpd_graph_launch_x").contains(&"kernel_dispatch_count".to_owned()));
}

#[test]
fn step_3_leaves_earlier_values_without_a_sample_or_a_location() {
    let db = filled(VERSIONS[2]);
    migrate(&db, "_x", "x", Some(VERSIONS[2]), VERSIONS[3]).unwrap();
    let added =
        values(&db, "SELECT COALESCE(sample_id, xcc, shader_engine, instance) FROM rocpd_pmc_event_x");
    assert_eq!(added, [Value::Null, Value::Null]);
    assert_eq!(values(&db, "SELECT spm_support FROM rocpd_info_pmc_x"), [Value::Null, Value::Null]);
}

#[test]
fn step_4_adds_a_table_whose_rows_carry_the_guid() {
    let db = filled(VERSIONS[3]);
    migrate(&db, "_x", "x", Some(VERSIONS[3]), VERSIONS[4]).unwrap();
    let insert = r#"INSERT INTO rocpd_hip_event_x (nid, pid, start, "end", name_id, hip_event_handle)
        VALUES (1, 1, 5, 6, 1, 64) RETURNING guid"#;
    assert_eq!(texts(&db, insert), ["x"]);
}

#[test]
fn step_5_moves_each_location_to_a_counter_of_its_own() {
    let db = filled(VERSIONS[4]);
    db.execute_batch(
        "UPDATE rocpd_info_pmc_x SET id = 9223372036854775807, name = 'WAVES' WHERE id = 1;
         UPDATE rocpd_info_pmc_x SET name = 'HITS' WHERE id = 2;
         DELETE FROM rocpd_pmc_event_x;
         INSERT INTO rocpd_pmc_event_x (pmc_id, xcc, shader_engine, instance) VALUES
            (9223372036854775807, 0, 1, 2), (2, 0, 1, 2), (2, 0, 1, 2), (2, 3, NULL, NULL), (2, NULL, NULL, NULL)",
    )
    .unwrap();
    migrate(&db, "_x", "x", Some(VERSIONS[4]), VERSIONS[5]).unwrap();
    let located = "SELECT concat_ws(' ', name, xcc, shader_engine, instance)
        FROM rocpd_pmc_event_x AS reading JOIN rocpd_info_pmc_x AS counter ON counter.id = pmc_id ORDER BY reading.id";
    assert_eq!(texts(&db, located), ["WAVES 0 1 2", "HITS 0 1 2", "HITS 0 1 2", "HITS 3", "HITS"]);
    assert_eq!(values(&db, "SELECT COUNT(*) FROM rocpd_info_pmc_x"), [Value::Integer(5)]);
}

#[test]
fn a_failing_step_undoes_those_before_it() {
    let db = filled(VERSIONS[0]);
    db.execute_batch("DROP TABLE rocpd_pmc_event_x").unwrap();
    let before = (content(&db), texts(&db, "SELECT name FROM sqlite_master"));
    assert!(migrate(&db, "_x", "x", Some(VERSIONS[0]), SchemaVersion::NEWEST).is_err());
    assert_eq!((content(&db), texts(&db, "SELECT name FROM sqlite_master")), before);
    assert_eq!(version(&db), ["3"]);
}

#[test]
fn steps_lead_only_forward_and_to_known_versions() {
    let db = empty(VERSIONS[4]);
    assert!(matches!(migrate(&db, "_x", "x", Some(VERSIONS[4]), VERSIONS[3]), Err(Error::Downgrade { .. })));
    assert!(matches!(migrate(&db, "_x", "x", None, "3.0.9".parse().unwrap()), Err(Error::UnknownVersion(_))));
}

#[test]
fn a_recording_newer_than_it_declares_keeps_its_newer_columns() {
    for actual in VERSIONS {
        let db = filled(actual);
        assert_keeps_all(&db, || upgrade(&db, "_x", "x", VERSIONS[0], SchemaVersion::NEWEST));
    }
}

#[test]
fn unknown_columns_survive_and_missing_ones_appear() {
    let db = filled(VERSIONS[0]);
    db.execute_batch(
        r#"ALTER TABLE rocpd_kernel_dispatch_x ADD COLUMN note TEXT;
           UPDATE rocpd_kernel_dispatch_x SET note = 'about ' || id;
           ALTER TABLE rocpd_info_pmc_x ADD COLUMN spm_support INTEGER DEFAULT 1;
           ALTER TABLE rocpd_info_agent_x DROP COLUMN user_name;
           ALTER TABLE rocpd_info_agent_x DROP COLUMN guid;
           DROP TABLE rocpd_memory_copy_x"#,
    )
    .unwrap();
    assert_keeps_all(&db, || upgrade(&db, "_x", "x", VERSIONS[0], SchemaVersion::NEWEST));
    let newest = empty(SchemaVersion::NEWEST);
    for table in ["rocpd_info_agent_x", "rocpd_memory_copy_x"] {
        assert_eq!(columns(&db, table), columns(&newest, table));
    }
    assert_eq!(texts(&db, "SELECT guid FROM rocpd_info_agent_x"), ["x", "x"]);
}

#[test]
fn any_suffix_and_guid_stay_text() {
    let (db, odd) = (Connection::open_in_memory().unwrap(), r#"_"'{{guid}}{{uuid}}"#);
    migrate(&db, odd, odd, None, SchemaVersion::NEWEST).unwrap();
    let table = format!("rocpd_string{odd}").replace('"', r#""""#);
    assert_eq!(texts(&db, &format!(r#"INSERT INTO "{table}" (string) VALUES ('a') RETURNING guid"#)), [odd]);
}
