//! Each phase is gated, however few its steps.

use super::program::*;
use crate::sandbox::Sandbox;

/// Two steps of prefill, whose kernels are each too small to gate, and then twenty of decode.
fn server(seed: u64, factor: f64) -> Program {
    let layers = (1..=60).map(|grid| Work { grid, ..Work::new("prefill_attention", 80.0 * factor) });
    let decode = vec![Work::new("paged_attention", 300.0), Work::new("gemv", 200.0)];
    Program { prologue: (2, layers.collect()), steps: 22, work: decode, ..Program::new(seed) }
}

#[test]
fn prefill_is_not_dropped_as_warm_up() {
    assert_eq!(diff(&pair(server(1, 1.0), server(2, 1.0)), &[])["outcome"], "pass");
    let sandbox = pair(server(1, 1.0), server(2, 1.5));
    let result = diff(&sandbox, &[]);
    assert_eq!(failures(&result), ["prefill", "prefill_attention"]);
    assert_near(&measure(&result, "prefill")["change"], 0.5, 0.02);
    assert_eq!(measure(&result, "decode")["verdict"], "within_threshold");
    assert_eq!(result["new"]["warmup_steps"], 0);
    assert_eq!(diff(&sandbox, &["--warmup", "2"])["outcome"], "pass", "the user said so");
}

#[test]
fn a_hiccup_in_a_short_phase_is_no_regression() {
    let mut new = server(2, 1.0);
    new.prologue.1[0].microseconds *= 30.0;
    assert_eq!(measure(&diff(&pair(server(1, 1.0), new), &[]), "prefill")["verdict"], "unclear");
}

#[test]
fn a_history_keeps_each_phase() {
    let sandbox = Sandbox::new();
    for (seed, factor) in (1..).zip([1.0, 1.0, 1.0, 1.0, 1.5]) {
        server(seed, factor).write(&sandbox, &format!("{seed}.db"));
        sandbox.ok(&["history", "add", "-i", &format!("{seed}.db")]);
    }
    let result = gate(&sandbox, &["history", "check"]);
    assert_eq!(
        ["prefill", "decode"].map(|it| &measure(&result, it)["verdict"]),
        ["slower", "within_threshold"]
    );
}
