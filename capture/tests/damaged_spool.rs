//! Seeded damage to a spool: collecting it never panics, and keeps what is sound.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rocpd_capture::{Ending, Error, Loss};
use rocpd_spool::{Spool, Status, block};
use rocpd_tests::spool::{activity, definitions};

const BLOCKS: u64 = 20;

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
fn a_foreign_spool_or_database_is_refused_and_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let spool = write_spool(directory.path(), b"");
    fs::write(spool.database(), "mine, and long enough to be taken for a header".repeat(9)).unwrap();
    assert!(matches!(rocpd_capture::recover(spool.path()), Err(Error::Foreign(_))));
    fs::write(spool.status(), "rocpd spool 99\n").unwrap();
    assert!(matches!(rocpd_capture::recover(spool.path()), Err(Error::NotASpool(_))));
    assert!(spool.definitions().exists() && fs::read(spool.database()).unwrap().starts_with(b"mine"));
}
