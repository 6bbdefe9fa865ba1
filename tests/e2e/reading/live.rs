//! Databases that are being written, and those that were compressed with changes still beside them.

use std::fs;

use rocpd_query::Trace;
use rusqlite::Connection;
use serde_json::json;

use super::{with_sample, words};
use crate::sandbox::Sandbox;

/// A writer of `a.db`, and a statement that deletes its kernels past an id.
fn writer(sandbox: &Sandbox, journal_mode: &str) -> (Connection, String) {
    let db = Connection::open(sandbox.path("a.db")).unwrap();
    db.execute_batch(&format!("PRAGMA journal_mode = {journal_mode}; PRAGMA synchronous = OFF")).unwrap();
    let suffix = rocpd_schema::recordings(&db).unwrap().remove(0).suffix;
    (db, format!("DELETE FROM rocpd_kernel_dispatch{suffix} WHERE id > ?"))
}

#[test]
fn a_file_that_changes_after_it_is_opened_reads_as_it_was_committed_then() {
    for journal_mode in ["DELETE", "TRUNCATE", "MEMORY", "WAL"] {
        let sandbox = with_sample();
        let (writer, keep_until) = writer(&sandbox, journal_mode);
        let commit = |kernels: i64| {
            writer.execute(&keep_until, [kernels]).unwrap();
            writer
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE); VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
                .unwrap();
        };
        commit(100);
        let before = sandbox.list(".");
        let trace = Trace::open([sandbox.path("a.db")]).unwrap();
        assert_eq!(sandbox.list("."), before);
        commit(50);
        assert_eq!(trace.scan("kernels").count().unwrap(), 100, "{journal_mode}");
    }
}

#[test]
fn a_compressed_file_is_read_with_the_log_beside_it() {
    let sandbox = with_sample();
    let (writer, keep_until) = writer(&sandbox, "WAL");
    writer.execute(&keep_until, [100]).unwrap();
    let [db, log] = ["a.db", "a.db-wal"].map(|name| fs::read(sandbox.path(name)).unwrap());
    let compressed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    for (at, (name, log)) in
        [("a.db-wal", log.clone()), ("a.db-wal.zst", compressed(&log)), ("a.db.zst-wal", log)]
            .into_iter()
            .enumerate()
    {
        let input = format!("{at}/a.db.zst");
        sandbox.write(&input, compressed(&db));
        sandbox.write(&format!("{at}/{name}"), log);
        assert_eq!(sandbox.query(&[&input], "SELECT count(*) FROM kernels"), json!([[100]]), "{name}");
        sandbox.run(&["package", "-c", "-i", &input]).expect(1).says(&["--copy"]);
    }
    // This log is the original's, which may have moved on since.
    sandbox.write("a.db.zst", compressed(&db));
    sandbox.run(&words("info -i a.db.zst")).expect(1).says(&["a.db-wal", "compress it again"]);
}
