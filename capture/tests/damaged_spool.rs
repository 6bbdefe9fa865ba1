//! Seeded damage to a spool: collecting it never panics, and keeps what is sound.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rocpd_capture::{Ending, Error, Loss};
use rocpd_spool::records::*;
use rocpd_spool::{Spool, Status, block};

const BLOCKS: u64 = 20;

fn encode(records: &[Record<'_>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    records.iter().for_each(|record| record.encode(&mut bytes));
    bytes
}

fn definitions() -> Vec<u8> {
    let parameter =
        |name, format, output| Parameter { function: 1, name, c_type: "int", format, output }.into();
    encode(&[
        Process { pid: 7, environment: "RANK=1\0", system: "Linux\0host\0", ..Default::default() }.into(),
        Agent {
            node: 1,
            properties: "capability 8192\ncu_count 8\ngrid_max_dim.x 1\n",
            ..Default::default()
        }
        .into(),
        Function { id: 1, name: "call", result: Format::I32, ..Default::default() }.into(),
        parameter("size", Format::Dimensions, Format::Nothing),
        parameter("name", Format::Text, Format::Nothing),
        parameter("result", Format::Address, Format::F32),
        CodeObject { id: 1, uri: "memory://7#offset=0x10&size=4", ..Default::default() }.into(),
        Kernel { id: 1, code_object: 1, symbol: "_Z5scaleIfEvPT_.kd", ..Default::default() }.into(),
    ])
}

/// One of each kind of activity.
fn activity(id: u64) -> Vec<u8> {
    let (span, origin) = (Span { start: id, end: id + 1 }, Origin { thread: 7, stack_id: id, stream: 1 });
    encode(&[
        Marker { kind: MarkerKind::ThreadRange, stack_id: id, message: "step", ..Default::default() }.into(),
        Call { function: 1, span, values: &[1; 48], text: "text\0", ..Default::default() }.into(),
        Dispatch { id, origin, kernel: 1, span, ..Default::default() }.into(),
        Dependency { barrier: id, kind: ProducerKind::Dispatch, producer: id - 1 }.into(),
        Barrier { id, origin, span, ..Default::default() }.into(),
        HipEvent { origin, span, ..Default::default() }.into(),
        Transfer { id, origin, span, ..Default::default() }.into(),
        Allocation { origin, span, ..Default::default() }.into(),
        GraphLaunch { origin, span, ..Default::default() }.into(),
        Stall { reason: "why", span, ..Default::default() }.into(),
        RangeEnd { stack_id: id, time_ns: id }.into(),
    ])
}

fn write_spool(directory: &Path, segment: &[u8]) -> Spool {
    let spool = Spool::reserve([directory.join("t_results.db")].into_iter()).unwrap();
    let mut framed = Vec::new();
    block::append(&mut framed, &definitions());
    fs::write(spool.status(), Status::default().encode()).unwrap();
    fs::write(spool.definitions(), framed).unwrap();
    fs::write(spool.segment(0), segment).unwrap();
    spool
}

#[track_caller]
fn assert_sound(path: &Path) {
    let db = rusqlite::Connection::open(path).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    assert!(!db.prepare("PRAGMA foreign_key_check").unwrap().exists([]).unwrap());
}

/// Runs `test` on damaged copies of `bytes`, each with the number of its changes.
fn damage(bytes: &[u8], test: impl Fn(&[u8], u64)) {
    let config = Config { cases: 24, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let changes = prop::collection::vec((0..bytes.len(), prop_oneof![Just(0xff), 1..=255u8]), 1..8);
    let outcome = runner.run(&changes, |changes| {
        let mut damaged = bytes.to_vec();
        changes.iter().for_each(|&(place, bits)| damaged[place] ^= bits);
        test(&damaged, changes.len() as u64);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn damage_costs_only_the_blocks_that_it_hits() {
    let mut segment = Vec::new();
    (1..=BLOCKS).for_each(|id| block::append(&mut segment, &activity(id)));
    damage(&segment, |damaged, changes| {
        let directory = tempfile::tempdir().unwrap();
        let report = rocpd_capture::recover(write_spool(directory.path(), damaged).path()).unwrap();
        let lost = BLOCKS - report.rows[0].1;
        assert!((1..=changes).contains(&lost), "{report:?}");
        assert_eq!(report.losses, [(Loss::Damaged, lost * segment.len() as u64 / BLOCKS)]);
        assert_eq!(report.ending, Ending::Unknown);
        assert_sound(&report.database);
    });
}

#[test]
fn records_that_make_no_sense_leave_a_sound_database_or_an_error() {
    let accepted = std::cell::Cell::new(0);
    damage(&[definitions(), activity(1), activity(2)].concat(), |damaged, _| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("t.db");
        if rocpd_capture::collect_bytes(damaged, &path).is_ok() {
            assert_sound(&path);
            accepted.set(accepted.get() + 1);
        }
    });
    assert!(accepted.get() > 0);
}

#[test]
fn a_foreign_spool_or_database_is_refused_and_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let spool = write_spool(directory.path(), b"");
    fs::write(spool.database(), "mine, and long enough to be taken for a header".repeat(9)).unwrap();
    assert!(matches!(rocpd_capture::recover(spool.path()), Err(Error::Foreign(_))));
    fs::write(spool.status(), "rocpd spool 99\n").unwrap();
    assert!(matches!(rocpd_capture::recover(spool.path()), Err(Error::NotASpool(_))));
    assert!(spool.definitions().exists() && fs::read(spool.database()).unwrap().starts_with(b"mine"));
}
