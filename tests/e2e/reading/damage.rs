//! Seeded runs of the fuzz targets, which `scripts/fuzz` drives with coverage guidance.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

/// Inputs that are all accepted, or all refused, would test little.
#[track_caller]
fn assert_survives<T: AsRef<[u8]> + std::fmt::Debug>(
    cases: u32,
    inputs: impl Strategy<Value = T>,
    target: fn(&[u8]) -> bool,
) {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    };
    let accepted = Cell::new(0);
    let run = |input: T| {
        accepted.set(accepted.get() + u32::from(target(input.as_ref())));
        Ok(())
    };
    TestRunner::new(config).run(&inputs, run).unwrap();
    assert!((1..cases).contains(&accepted.get()), "{accepted:?} of {cases} were accepted");
}

#[test]
fn a_damaged_database_is_read_or_refused() {
    assert_survives(40, prop::collection::vec(any::<u8>(), 4..60), rocpd_fuzz::database);
}

#[test]
fn records_that_make_no_sense_leave_a_sound_database_or_an_error() {
    assert_survives(40, prop::collection::vec(any::<u8>(), 4..40), rocpd_fuzz::spool);
}

#[test]
fn any_index_is_read_or_refused() {
    let text = r"(rocprofiler-sdk:\n rocpd:\n  files: )?(files:|\n| {1,4}|- |&a |\*a|\[|\]|\{|,|'|x\.db|!!|\?|é){0,12}";
    assert_survives(500, text, rocpd_fuzz::index);
}

#[test]
fn any_window_is_applied_or_refused() {
    assert_survives(200, r"(-?[0-9]{0,22}(\.[0-9]{0,3})?(e-?[0-9]{1,11})?%?,){2}", rocpd_fuzz::window);
}

#[test]
fn any_output_name_expands() {
    let text = r"(%|\{|\}|\$|env|q|pid|p|arg|argv|0|99999999999999999999|PATH|é){0,12}";
    assert_survives(500, text, rocpd_fuzz::placeholders);
}
