//! What `rocpd diff` takes for a regression, and what it does not.

use super::program::*;
use crate::sandbox::Sandbox;

fn without_markers(seed: u64) -> Program {
    Program { marker: None, steps: 100, ..Program::new(seed) }
}

#[test]
fn a_slower_kernel_fails_with_an_interval_around_the_truth_and_is_named_as_the_cause() {
    let sandbox = pair(Program::new(1), Program::new(2).scale("gemm", 1.2));
    let result = diff(&sandbox, &[]);
    assert_eq!(failures(&result), ["steady", "step", "gemm"]);
    let gemm = measure(&result, "gemm");
    assert!(
        (gemm["interval"]["low"].as_f64().unwrap()..gemm["interval"]["high"].as_f64().unwrap())
            .contains(&0.2)
    );
    assert_near(&gemm["base"]["median_ns"], 600e3, 9e3);
    assert_eq!((&gemm["new"]["count"], &result["new"]["warmup_steps"]), (&18.into(), &2.into()));
    assert_eq!(result["comparisons"], 5, "steady, step and the three kernels above 2%");
    let grew = &result["critical_path"][0];
    assert_eq!(grew["name"], "gemm");
    assert_near(&grew["new_ns"], 720e3, 10e3);
    assert_eq!(diff(&sandbox, &["--threshold", "25%"])["outcome"], "pass");
}

#[test]
fn an_improvement_passes() {
    let result = diff(&pair(Program::new(1), Program::new(2).scale("gemm", 0.7)), &[]);
    assert_eq!(
        (&result["outcome"], &measure(&result, "step")["verdict"]),
        (&"pass".into(), &"faster".into())
    );
}

#[test]
fn a_kernel_off_the_critical_path_is_gated_unless_it_is_minor() {
    let sandbox = pair(Program::new(1), Program::new(2).scale("attention", 1.3).scale("tiny", 2.0));
    let result = diff(&sandbox, &[]);
    assert_eq!(failures(&result), ["attention"]);
    assert_eq!(measure(&result, "tiny")["verdict"], "slower");
    assert_has(&sandbox.run(&DIFF).stdout, &["The critical path did not grow.", "slower, not gated"]);
}

#[test]
fn lost_overlap_fails_though_no_kernel_is_slower() {
    let serial = |program: Program| program.change("attention", |work| work.queue = 1);
    let sandbox = pair(Program::new(1), serial(Program::new(2)));
    assert_eq!(failures(&diff(&sandbox, &[])), ["steady", "step"]);
    assert_has(&sandbox.run(&DIFF).stdout, &["most of all in kernel: attention", "overlap was lost"]);
    assert_eq!(failures(&diff(&pair(without_markers(1), serial(without_markers(2))), &[])), ["steady"]);
}

#[test]
fn without_markers_noise_passes_and_a_slower_kernel_fails() {
    assert_eq!(diff(&pair(without_markers(1), without_markers(2)), &[])["outcome"], "pass");
    assert_eq!(
        failures(&diff(&pair(without_markers(1), without_markers(2).scale("norm", 1.1)), &[])),
        ["norm"]
    );
}

#[test]
fn a_few_long_kernels_without_markers_are_enough() {
    let long = |seed| Program { steps: 15, slowness: |_| 10.0, ..without_markers(seed) };
    assert_eq!(diff(&pair(long(1), long(2)), &[])["outcome"], "pass");
    let resized = long(2).change("gemm", |work| *work = Work { grid: 64, ..Work::new("gemm", 1200.0) });
    assert_eq!(failures(&diff(&pair(long(1), resized), &[])), ["steady"]);
}

#[test]
fn time_between_steps_is_caught() {
    let sandbox = pair(Program::new(1), Program { between_steps_us: 200.0, ..Program::new(2) });
    assert_eq!(failures(&diff(&sandbox, &[])), ["steady"]);
    assert_has(&sandbox.run(&DIFF).stdout, &["the gaps between steps"]);
}

#[test]
fn warm_up_and_a_hiccup_are_set_aside() {
    let slowness = |step| if step < 5 || step == 12 { 8.0 } else { 1.0 };
    let result = diff(&pair(Program::new(1), Program { slowness, ..Program::new(2) }), &[]);
    assert_eq!((&result["outcome"], &result["base"]["warmup_steps"]), (&"pass".into(), &5.into()));
    let sandbox = pair(Program::new(1), Program { slowness, ..Program::new(2).scale("gemm", 1.2) });
    assert_eq!(measure(&diff(&sandbox, &[]), "step")["outliers"], 1);
    assert_eq!(failures(&diff(&sandbox, &["--warmup", "13"])), ["steady", "step", "gemm"]);
}

#[test]
fn too_few_samples_give_no_verdict() {
    let short = |seed| Program { steps: 4, ..Program::new(seed) };
    let sandbox = pair(short(1), short(2).scale("gemm", 2.0));
    let result = diff(&sandbox, &[]);
    assert_eq!(result["outcome"], "too_few_samples");
    assert!(measure(&result, "step")["interval"].is_null());
    assert_has(
        &sandbox.ok(&DIFF).stdout,
        &["No verdict: too few samples", "needs 5 steps after warm-up, and has 3"],
    );
}

#[test]
fn repeats_give_a_verdict_on_elapsed_time_and_on_single_dispatches() {
    let sandbox = Sandbox::new();
    for seed in 0..3 {
        let once = |seed, start_up_us| Program { steps: 1, marker: None, start_up_us, ..Program::new(seed) };
        once(seed, 100.0).write(&sandbox, &format!("base{seed}.db"));
        once(seed + 10, 900.0).scale("attention", 1.5).write(&sandbox, &format!("new{seed}.db"));
    }
    let result = diff(&sandbox, &[]);
    assert_eq!((failures(&result), &result["new"]["repeats"]), (vec!["elapsed", "attention"], &3.into()));
    assert_has(&sandbox.run(&DIFF).stdout, &["went into start-up"]);
}

#[test]
fn repeats_that_disagree_make_a_difference_unclear() {
    let sandbox = Sandbox::new();
    for (seed, (file, factor)) in (1..).zip([("base1", 0.9), ("base2", 1.1), ("new1", 1.0), ("new2", 1.2)]) {
        Program::new(seed).scale("gemm", factor).write(&sandbox, &format!("{file}.db"));
    }
    assert_eq!(measure(&diff(&sandbox, &[]), "gemm")["verdict"], "unclear");
}

#[test]
fn a_longer_run_is_no_regression() {
    let result = diff(&pair(Program::new(1), Program { steps: 45, ..Program::new(2) }), &[]);
    assert_eq!(result["outcome"], "pass");
    assert_eq!(
        ["elapsed", "steady", "step"].map(|name| &measure(&result, name)["verdict"]),
        ["not_comparable", "not_comparable", "within_threshold"]
    );
}

#[test]
fn a_marker_on_one_side_only_is_not_used() {
    let base = Program { marker: Some("step"), ..without_markers(1) };
    let result = diff(&pair(base, without_markers(2).scale("gemm", 1.2)), &[]);
    assert_eq!(failures(&result), ["steady", "gemm"]);
    assert_has(&result["notes"].to_string(), &["Only some runs have the marker"]);
}

#[test]
fn a_run_that_launched_nothing_does_not_pass_for_a_faster_one() {
    let result = diff(&pair(Program::new(1), Program { work: Vec::new(), ..Program::new(2) }), &[]);
    assert_eq!(result["outcome"], "not_comparable");
    assert_has(&result["notes"].to_string(), &["Only one side has kernels"]);
}

#[test]
fn bad_input_is_named() {
    let sandbox = pair(Program::new(1), Program::new(2));
    sandbox.run(&[&DIFF[..], &["--step", "stpe"]].concat()).expect(1).says(&["base.db", "stpe", "\"step\""]);
    sandbox.run(&[&DIFF[..], &["--threshold", "0.05"]].concat()).expect(2).says(&["% sign"]);
    sandbox.run(&["diff", "--base", "base.db"]).expect(2).says(&["--new"]);
    sandbox.trace("empty.db").finish();
    sandbox
        .run(&["diff", "--base", "base.db", "--new", "empty.db"])
        .expect(1)
        .says(&["empty.db", "no timed records"]);
}

#[test]
fn extreme_times_do_not_overflow() {
    let sandbox = Sandbox::new();
    for (file, end) in [("base.db", 1), ("new.db", i64::MAX)] {
        let mut trace = sandbox.trace(file);
        for (start, end) in [(1, end), (1, end), (1, end), (0, 0), (9, 3)] {
            trace.kernel(rocpd_tests::Kernel::new("k", start..end));
        }
        trace.kernel(rocpd_tests::Kernel::new("other", 5..6));
        trace.finish();
    }
    assert_eq!(measure(&diff(&sandbox, &[]), "k")["new"]["count"], 2, "one is warm-up, and two are suspect");
    sandbox.ok(&DIFF);
    sandbox.ok(&["history", "add", "-i", "new.db"]);
    sandbox.ok(&["history", "check"]);
}
