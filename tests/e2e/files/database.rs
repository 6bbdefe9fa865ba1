//! Makes inputs, and reads outputs with SQLite alone, so that rocpd is not its own judge.

use std::collections::BTreeMap;
use std::path::Path;

use rocpd_schema::Guid;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const REAL_TRACES: [&str; 6] =
    ["api-only", "event-sample", "kernels-only", "systems-no-uuid", "systems-transpose", "wave2d-streams"];
pub const VERSIONS: [&str; 6] = ["3", "3.0.1", "3.0.2", "3.0.3", "3.0.4", "3.0.5"];

pub struct Database(Connection);

impl Database {
    pub fn open(path: impl AsRef<Path>) -> Self {
        Self(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap())
    }

    /// Opens a file that has to pass SQLite's checks, and in which every view has to be usable.
    #[track_caller]
    pub fn valid(path: impl AsRef<Path>) -> Self {
        let db = Self::open(path);
        assert_eq!(db.rows("PRAGMA integrity_check"), json!([["ok"]]));
        assert_eq!(db.rows("PRAGMA foreign_key_check"), json!([]));
        for view in rocpd_schema::views::all() {
            db.0.prepare(&format!("SELECT * FROM {}", view.name)).unwrap();
        }
        db
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Value {
        let cell = |value: ValueRef<'_>| match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => json!(number),
            ValueRef::Real(number) => json!(number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => json!(String::from_utf8_lossy(bytes)),
        };
        let mut statement = self.0.prepare(sql).unwrap();
        let width = statement.column_count();
        let rows = statement
            .query_map([], |row| Ok((0..width).map(|at| cell(row.get_ref_unwrap(at))).collect::<Value>()));
        rows.unwrap().map(Result::unwrap).collect()
    }

    /// The first column.
    #[track_caller]
    pub fn column(&self, sql: &str) -> Value {
        self.rows(sql).as_array().unwrap().iter().map(|row| row[0].clone()).collect()
    }

    #[track_caller]
    pub fn count(&self, rows: &str) -> i64 {
        self.rows(&format!("SELECT COUNT(*) FROM {rows}"))[0][0].as_i64().unwrap()
    }

    /// Each table but the metadata, with its columns as a list for SQL.
    pub fn tables(&self) -> BTreeMap<String, String> {
        let sql = r#"SELECT own.name, group_concat('"' || info.name || '"')
            FROM sqlite_master AS own, pragma_table_info(own.name) AS info
            WHERE own.type = 'table' AND own.name NOT LIKE 'sqlite%' AND own.name NOT LIKE '%metadata%' GROUP BY 1"#;
        serde_json::from_value::<Vec<(String, String)>>(self.rows(sql)).unwrap().into_iter().collect()
    }

    /// Checks that each table of `original` is here with the same values.
    #[track_caller]
    pub fn assert_holds(&self, original: &Self, except: &[&str]) {
        for (table, columns) in original.tables() {
            let sql = format!("SELECT {columns} FROM {table} ORDER BY id");
            let is_excepted = except.iter().any(|prefix| table.starts_with(prefix));
            assert!(is_excepted || self.rows(&sql) == original.rows(&sql), "{table} differs");
        }
    }
}

/// Changes a database. `{}` in `sql` stands for the suffix of its first recording.
pub fn alter(path: impl AsRef<Path>, sql: &str) {
    let db = Connection::open(path).unwrap();
    let suffix = rocpd_schema::recordings(&db).unwrap().remove(0).suffix;
    db.execute_batch(&format!("PRAGMA foreign_keys = OFF; {}", sql.replace("{}", &suffix))).unwrap();
}

/// A trace of one call and its kernel, which lasts `duration` ns.
pub fn small_trace(sandbox: &Sandbox, name: &str, options: TraceOptions, duration: i64) {
    let mut trace = TraceBuilder::create(&sandbox.path(name), options);
    let call = trace.call("hipLaunchKernel", 100..110, &[("stream", "0")]);
    trace.kernel(Kernel::new("gemm", 200..200 + duration).launched_by(call));
    trace.finish();
}

/// `ranks/<n>/results.db` for each n below `count`, each with a guid of its own and a kernel of 50 ns.
pub fn ranks(sandbox: &Sandbox, count: usize) {
    let guid = Guid::from_bits(0xfeed_face_cafe);
    small_trace(sandbox, "template.db", TraceOptions { guid, ..TraceOptions::default() }, 50);
    let template = std::fs::read(sandbox.path("template.db")).unwrap();
    std::fs::remove_file(sandbox.path("template.db")).unwrap();
    let places: Vec<usize> =
        (0..template.len()).filter(|&at| template[at..].starts_with(b"feedfacecafe")).collect();
    for rank in 0..count {
        let mut bytes = template.clone();
        places.iter().for_each(|&at| bytes[at..at + 12].copy_from_slice(format!("{rank:012}").as_bytes()));
        sandbox.write(&format!("ranks/{rank}/results.db"), bytes);
    }
}
