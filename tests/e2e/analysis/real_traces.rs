//! Traces from real GPUs.

use rocpd_query::Trace;
use rocpd_tests::needs;
use serde_json::json;

use super::invariants;
use super::timeline::*;
use crate::sandbox::Sandbox;

#[test]
fn the_event_sample_has_two_waits() {
    let Some(trace) = needs::shared("traces/event-sample.db") else { return };
    let sql = "SELECT kind, evidence, wait_correlation_id, record_correlation_id, source_queue_id, queue_id,
                      producer_name LIKE 'spin_kernel%', consumer_name LIKE 'follower_kernel%', round(stall_ns / 1e6, 2)
               FROM dependencies";
    let expected = json!([
        ["event", "observed", 10, 8, 1, 2, 1, 1, 36.41],
        ["event", "observed", 15, 13, 1, 2, 1, 1, 34.73]
    ]);
    assert_eq!(Sandbox::new().query(&[&trace], sql), expected);
}

#[test]
fn every_wait_of_the_wave_solver_is_linked_and_causal() {
    let Some(trace) = needs::shared("traces/wave2d-streams.db") else { return };
    let sql = "SELECT count(*), count(DISTINCT p.dispatch_id), count(DISTINCT c.dispatch_id), sum(c.start < p.end),
                      min(p.name LIKE 'wave2d%' AND c.name LIKE '%copyBuffer%' AND c.stack_id = wait_correlation_id + 1)
               FROM dependencies d JOIN kernels p ON p.dispatch_id = producer_dispatch_id
               JOIN kernels c ON c.dispatch_id = consumer_dispatch_id WHERE d.kind = 'event'";
    assert_eq!(Sandbox::new().query(&[&trace], sql), json!([[637, 637, 637, 0, 1]]));
}

#[test]
fn with_calls_and_kernels_little_is_unknown() {
    for name in [
        "systems-transpose.db",
        "systems-no-uuid.db",
        "wave2d-streams.db",
        "legacy-graphs.rpd",
        "legacy-appended.rpd",
    ] {
        let Some(trace) = needs::shared(&format!("traces/{name}")) else { return };
        Trace::open([&trace]).unwrap().split().iter().for_each(invariants::check);
        let sql = "SELECT 100 * sum(duration * (cause = 'unknown')) / sum(duration) FROM idle_gaps
                   UNION ALL SELECT 100 * sum(duration * (kind = 'unknown')) / sum(duration) FROM critical_path";
        let percents = Sandbox::new().query(&[&trace], sql);
        assert!(rows(&percents).iter().all(|row| number(&row[0]) < 5), "{name}: {percents}");
    }
}

#[test]
fn with_one_of_the_two_the_missing_option_is_named() {
    for (name, option) in [
        ("api-only", "--kernel-trace"),
        ("kernels-only", "--hip-runtime-trace"),
        ("event-sample", "--hip-runtime-trace"),
    ] {
        let Some(trace) = needs::shared(&format!("traces/{name}.db")) else { return };
        invariants::check(&Trace::open([&trace]).unwrap());
        Sandbox::new().ok(&["analyze", "-i", &trace]).says(&[option]);
    }
}

#[test]
fn a_gpu_bound_program_gains_what_its_kernel_does() {
    let Some(trace) = needs::shared("traces/systems-transpose.db") else { return };
    let sandbox = Sandbox::new();
    let per_stream =
        sandbox.query(&[&trace], "SELECT sum(duration) / 2 FROM kernels WHERE name LIKE 'transpose%'");
    let answer = analyze(&sandbox, &["what-if", "-i", &trace, "--scale", "transpose*=0.5"]);
    let saving = number(&answer["measured_ns"]) - number(&answer["predicted_ns"]);
    assert!((saving as f64 / (number(&per_stream[0][0]) / 2) as f64 - 1.0).abs() < 0.02, "{answer}");
}
