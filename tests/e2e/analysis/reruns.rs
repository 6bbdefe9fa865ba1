//! Predictions against what real GPUs did when the change was really made.
//!
//! `tests/recordings/` has this project's own recordings, made with PyTorch's profiler on NVIDIA GPUs.
//! The true times here are medians of three reruns; docs/what-if.md has the method.

use rocpd_tests::needs;
use serde_json::Value;

use super::timeline::{analyze, number, rows};
use crate::sandbox::Sandbox;

fn recording(name: &str) -> String {
    // The manual walks through one of them.
    let place = if name == "decode" { "examples/pytorch-" } else { "tests/recordings/" };
    needs::repository().join(format!("{place}{name}.json.gz")).display().to_string()
}

fn advice(name: &str) -> Vec<Value> {
    rows(&analyze(&Sandbox::new(), &["-i", &recording(name)])["recordings"][0]["advice"]).to_vec()
}

#[test]
fn a_scaled_kernel_is_predicted_within_the_stated_error_and_interval() {
    // A recording, its steps and their time; a rule; the rerun's time a step, and the error allowed.
    for (name, steps, step_ns, rule, true_ns, allowed) in [
        ("fork_join", 10, 1_433_085, "*spin<1>*=0.5011", 1_138_107, 0.01),
        ("fork_join", 10, 1_433_085, "*spin<4>*=2.986", 1_780_767, 0.02),
        ("contend_full", 10, 4_235_108, "stream_add*=1.9951", 5_290_230, 0.04),
        ("contend_full", 10, 4_235_108, "fma_tiles*=0.5026", 3_402_344, 0.04),
        ("bucket_overlap", 10, 3_012_383, "nvjet*=0.531", 2_135_612, 0.04),
        ("bucket_overlap", 10, 3_012_383, "ring_reduce*=2.0146", 3_766_005, 0.04),
        ("graph_branches", 10, 914_690, "*spin<6>*=0.2519", 762_844, 0.08),
        ("loader_worker", 20, 4_995_666, "nvjet*=0.5082", 5_016_380, 0.05),
    ] {
        let answer = analyze(&Sandbox::new(), &["what-if", "-i", &recording(name), "--scale", rule]);
        let step = |key| step_ns - (number(&answer["measured_ns"]) - number(&answer[key])) / steps;
        let error = step("predicted_ns") as f64 / true_ns as f64 - 1.0;
        assert!(error.abs() <= allowed, "{name} with {rule} is off by {error}");
        assert!(
            (step("predicted_low_ns")..=step("predicted_high_ns")).contains(&true_ns),
            "{name}: {answer}"
        );
    }
}

#[test]
fn the_first_advice_is_what_helped_and_its_stake_is_the_saving_of_its_replay() {
    // A recording, and how much shorter its ten steps became when the advice was followed.
    for (name, kind, true_ns) in [
        ("decode", "launch_bound", 10 * (3_614_295 - 508_884)),
        ("upload_exposed", "exposed_copy", 10 * (4_459_152 - 3_102_095)),
        ("upload_pageable", "blocking_copy", 10 * (11_831_899 - 3_130_611)),
    ] {
        let all = advice(name);
        let stake = number(&all.iter().take(2).find(|it| it["kind"] == kind).expect(name)["at_stake_ns"]);
        assert!((stake as f64 / true_ns as f64 - 1.0).abs() <= 0.15, "{name}: {stake}");
        let answer = analyze(&Sandbox::new(), &["what-if", "-i", &recording(name), "--apply", kind]);
        assert_eq!(number(&answer["measured_ns"]) - number(&answer["predicted_ns"]), stake, "{name}");
    }
    let first = &advice("decode")[0];
    assert_eq!(first["kind"], "launch_bound");
    assert!(first["action"].as_str().unwrap().contains("profiler"));
}

#[test]
fn the_kernel_to_tune_is_the_one_whose_halving_saved_most() {
    for (name, kernel) in [("bucket_overlap", "nvjet"), ("contend_full", "fma_tiles")] {
        let all = advice(name);
        let subject = &all.iter().find(|it| it["kind"] == "kernel").unwrap()["subject"];
        assert!(subject.as_str().unwrap().starts_with(kernel), "{name}: {subject}");
    }
}

#[test]
fn a_graph_is_not_told_to_become_one() {
    assert!(advice("graph_branches").iter().all(|it| it["kind"] != "launch_bound"));
}

#[test]
fn a_wait_for_compute_units_is_no_dispatch_gap() {
    let sql = "SELECT 100 * sum(duration * (kind IN ('queue', 'sync', 'unknown'))) / sum(duration) FROM critical_path
               UNION ALL SELECT 100 - 100 * sum(duration * (cause = 'compute_units')) / sum(duration) FROM idle_gaps
               WHERE stream_id != 7";
    let percents = Sandbox::new().query(&[&recording("contend_full")], sql);
    assert!(number(&percents[0][0]) < 3 && number(&percents[1][0]) < 30, "{percents}");
}
