//! The targets for binary formats. Random bytes would never get past a header, so these damage a sound
//! file: each four bytes of their input are a place in it and a new value.
//!
//! Most of a run goes to SQLite's parsing of the schema. So the files have no stored views, and are made once.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rocpd_spool::records::*;
use rocpd_tests::spool::{activity, definitions};
use rusqlite::Connection;

use crate::jobs::{lot, read};

/// The smallest that SQLite allows, so that a few rows make trees with inner pages and overflow pages.
const PAGE_BYTES: usize = 512;
/// One run in this many has SQLite check the whole of a collected database, and reads it.
const RUNS_PER_CHECK: u64 = 11;

/// Leaves the first three steps of the sample trace, and none of its empty tables.
const SHORTENING: &str = "
    CREATE TEMP TABLE cut AS SELECT end AS time FROM markers WHERE message = 'step' ORDER BY 1 LIMIT 1 OFFSET 2;
    CREATE TEMP TABLE late AS
        SELECT event_id FROM rocpd_region WHERE start > (SELECT time FROM cut)
        UNION SELECT event_id FROM rocpd_kernel_dispatch WHERE start > (SELECT time FROM cut)
        UNION SELECT event_id FROM rocpd_memory_copy WHERE start > (SELECT time FROM cut)
        UNION SELECT event_id FROM rocpd_hip_event WHERE start > (SELECT time FROM cut);
    DELETE FROM rocpd_region{} WHERE event_id IN late;
    DELETE FROM rocpd_kernel_dispatch{} WHERE event_id IN late;
    DELETE FROM rocpd_memory_copy{} WHERE event_id IN late;
    DELETE FROM rocpd_hip_event{} WHERE event_id IN late;
    DELETE FROM rocpd_arg{} WHERE event_id IN late;
    DELETE FROM rocpd_event{} WHERE id IN late;
    DROP TABLE rocpd_info_pmc{}; DROP TABLE rocpd_pmc_event{}; DROP TABLE rocpd_graph_launch{}";

fn damaged(sound: &[u8], damage: &[u8], place: impl Fn(usize) -> usize) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for &[a, b, c, value] in damage.as_chunks().0 {
        bytes[place(u32::from_le_bytes([a, b, c, 0]) as usize)] = value;
    }
    bytes
}

/// The bytes of the database that `make` writes, after `edits`, in which `{}` is the suffix of its tables.
fn compact(make: impl FnOnce(&Path), edits: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("sound.db");
    make(&path);
    let db = Connection::open(&path).unwrap();
    let text = |sql: &str| db.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    let edits = edits.replace("{}", &text("SELECT value FROM rocpd_metadata WHERE tag = 'uuid'"));
    let drops = text("SELECT group_concat('DROP VIEW ' || name, ';') FROM sqlite_master WHERE type = 'view'");
    let settings = "PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF";
    db.execute_batch(&format!("{settings}; {edits}; {drops}; PRAGMA page_size = {PAGE_BYTES}; VACUUM"))
        .unwrap();
    fs::read(&path).unwrap()
}

/// Damages the beginning of the sample trace, and reads it.
pub fn database(damage: &[u8]) -> bool {
    static SOUND: LazyLock<Vec<u8>> = LazyLock::new(|| {
        compact(|path| fs::write(path, include_bytes!("../../examples/sample.db")).unwrap(), SHORTENING)
    });
    /// Much of a small trace is empty space and the text of its schema, which SQLite parses.
    static PLACES: LazyLock<Vec<usize>> = LazyLock::new(|| {
        let is_schema = |page: &[u8]| {
            page.iter().filter(|byte| matches!(byte, b' '..=b'~' | b'\n')).count() * 10
                > page.iter().filter(|&&byte| byte != 0).count() * 9
        };
        let pages = SOUND.chunks(PAGE_BYTES).enumerate().filter(|(_, page)| !is_schema(page));
        let places = pages.flat_map(|(number, _)| number * PAGE_BYTES..(number + 1) * PAGE_BYTES);
        // The head of a page decides much, so its zeros are hit too.
        places.filter(|&at| at % PAGE_BYTES < 16 || SOUND[at] != 0).collect()
    });
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("damaged.db");
    fs::write(&path, damaged(&SOUND, damage, |number| PLACES[number % PLACES.len()])).unwrap();
    read(&path, directory.path(), lot(damage)).is_ok()
}

/// Damages the records of a spool, and collects them. What comes of it has to be a sound database.
pub fn spool(damage: &[u8]) -> bool {
    static SOUND: LazyLock<Vec<u8>> =
        LazyLock::new(|| [definitions(), activity(1), activity(2), rare_records()].concat());
    static EMPTY: LazyLock<Vec<u8>> =
        LazyLock::new(|| compact(|path| rocpd_capture::collect_bytes(&[], path).unwrap(), ""));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("results.db");
    fs::write(&path, &*EMPTY).unwrap();
    let (records, lot) = (damaged(&SOUND, damage, |number| number % SOUND.len()), lot(damage));
    if rocpd_capture::collect_bytes(&records, &path).is_err() {
        return false;
    }
    if lot.is_multiple_of(RUNS_PER_CHECK) {
        let db = Connection::open(&path).unwrap();
        assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
        assert!(!db.prepare("PRAGMA foreign_key_check").unwrap().exists([]).unwrap());
        let _ = read(&path, directory.path(), lot);
    }
    // The collector skips what it cannot decode, which counts as refused.
    let mut rest = &records[..];
    while Entry::decode(&mut rest).is_some() {}
    rest.is_empty()
}

/// The records of graphs, collectives, hangs and call stacks.
fn rare_records() -> Vec<u8> {
    let waits_for = &PendingKind::Barrier.id(2).to_le_bytes();
    let records: &[Entry<'_>] = &[
        Callable { id: 2, category: "RCCL_API", name: "ncclAllReduce", ..Default::default() }.into(),
        Notice { text: "notice" }.into(),
        GraphEdge { exec: 1, from: 1, to: 2 }.into(),
        Collective { stack_id: 1, operation: "AllReduce", size: 2, ..Default::default() }.into(),
        Pending {
            id: PendingKind::Kernel.id(3),
            definition: 1,
            observed_ns: 5,
            waits_for,
            ..Default::default()
        }
        .into(),
        PendingUpdate { observed_ns: 5, confirmed_ns: 6 }.into(),
        Module { id: 1, path: "absent", ..Default::default() }.into(),
        NativeFrame { id: 1, parent: 0, module: 1, offset: 16 }.into(),
        PythonFrame { id: 2, parent: 1, function: "step", file: "a.py", line: 3 }.into(),
        CallStack { stack_id: 1, frame: 2 }.into(),
    ];
    let mut bytes = Vec::new();
    records.iter().for_each(|record| record.encode(&mut bytes));
    bytes
}
