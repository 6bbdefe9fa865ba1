//! A simulated program whose true dependencies, critical path and what-if answers are known.

use std::collections::BTreeSet;

use rocpd_tests::Simulation;
use serde_json::Value;

use super::timeline::*;
use crate::sandbox::Sandbox;

const EDGE_COLUMNS: [&str; 6] = [
    "wait_correlation_id",
    "record_correlation_id",
    "source_queue_id",
    "queue_id",
    "producer_dispatch_id",
    "consumer_dispatch_id",
];

fn simulate(sandbox: &Sandbox, name: &str, options: &str) -> Value {
    let truth = Simulation::with(&format!("--steps 5 {options}")).write(&sandbox.path(name));
    serde_json::to_value(truth).unwrap()
}

fn agrees_with_the_truth(options: &str) {
    let sandbox = Sandbox::new();
    let truth = simulate(&sandbox, FILE, options);
    assert!(rows(&truth["waits"]).len() > 50 && rows(&truth["critical_dispatch_ids"]).len() > 50);
    let sql = format!(
        "SELECT {}, evidence = 'observed' FROM dependencies WHERE kind = 'event'",
        EDGE_COLUMNS.join(", ")
    );
    let true_edge = |edge: &Value| {
        let is_observed = edge["has_barrier"] == true && options.contains("3.0.4");
        EDGE_COLUMNS
            .iter()
            .map(|name| edge[name].clone())
            .chain([i64::from(is_observed).into()])
            .collect::<Value>()
    };
    assert_eq!(sandbox.query(&[FILE], &sql), rows(&truth["waits"]).iter().map(true_edge).collect::<Value>());

    let true_path: BTreeSet<i64> = rows(&truth["critical_dispatch_ids"]).iter().map(number).collect();
    let sql = "SELECT dispatch_id, duration, slack_ns,
                      dispatch_id IN (SELECT dispatch_id FROM critical_path WHERE dispatch_id NOT NULL) FROM slack WHERE kind = 'kernel'";
    let (mut true_ns, mut wrong_ns) = (0, 0);
    for kernel in rows(&sandbox.query(&[FILE], sql)) {
        let (is_true, is_found, duration) =
            (true_path.contains(&number(&kernel[0])), kernel[3] == 1, number(&kernel[1]));
        assert!(!is_found || kernel[2] == 0, "{kernel} is on the path, and has slack");
        true_ns += duration * i64::from(is_true);
        wrong_ns += duration * i64::from(is_true != is_found);
    }
    assert!(100 * wrong_ns <= true_ns, "{wrong_ns} of {true_ns} ns are wrong");

    for (nth, rule) in ["gemm*=0.5", "*=0.1"].into_iter().enumerate() {
        let rerun = simulate(&sandbox, &format!("rerun{nth}.db"), &format!("{options} --scale {rule}"));
        let answer = analyze(&sandbox, &["what-if", "-i", FILE, "--scale", rule]);
        assert_eq!([&answer["measured_ns"], &answer["replayed_ns"]], [&truth["span_ns"]; 2]);
        let (predicted, actual) = (number(&answer["predicted_ns"]), number(&rerun["span_ns"]));
        assert!(100 * (predicted - actual).abs() <= actual, "{rule}: {predicted} for {actual}");
    }
}

#[test]
fn from_arguments_alone() {
    agrees_with_the_truth("--schema 3 --seed 1");
}

#[test]
fn from_event_rows() {
    agrees_with_the_truth("--schema 3.0.4 --seed 2");
}

#[test]
fn with_more_streams_than_queues() {
    agrees_with_the_truth("--schema 3 --seed 3 --streams 8 --queues 3");
    agrees_with_the_truth("--schema 3.0.4 --seed 11 --streams 3 --queues 1");
}

#[test]
fn kernels_that_fill_the_gpu_take_longer_beside_each_other() {
    let sandbox = Sandbox::new();
    let kernel_time = |name: &str, options| {
        simulate(&sandbox, name, options);
        number(&sandbox.query(&[name], "SELECT sum(duration) FROM kernels")[0][0])
    };
    let work = kernel_time("small.db", "");
    assert_eq!(kernel_time("alone.db", "--fill-gpu --serial"), work);
    assert!(kernel_time("competing.db", "--fill-gpu") > work * 3 / 2);
}
