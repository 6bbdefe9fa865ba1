//! Kernels that compete for one GPU.

use std::ops::Range;

use rocpd_tests::{Kernel, TraceOptions};
use serde_json::json;

use super::timeline::*;

const FILLS_GPU: i64 = 10_000;

fn on_gpu_of_100_units() -> Timeline {
    Timeline::with(TraceOptions { gpu_properties: json!({"cu_count": 100}), ..TraceOptions::default() })
}

fn launch(t: &mut Timeline, at: i64, stream: i64, name: &str, workgroups: i64, run: Range<i64>) {
    let call = t.call("hipLaunchKernel", at..at + 1, stream);
    let kernel = Kernel::new(name, span(run)).on(stream + 1, stream).launched_by(call);
    t.trace.kernel(Kernel { grid: [256 * workgroups, 1, 1], ..kernel });
}

/// Each has 350 of own work: b waits for a, and they overlap for 100.
fn one_after_the_other() -> Traced {
    let mut t = on_gpu_of_100_units();
    launch(&mut t, 0, 1, "a", FILLS_GPU, 1..401);
    launch(&mut t, 2, 2, "b", FILLS_GPU, 301..701);
    t.finish()
}

#[test]
fn the_work_of_kernels_that_fill_the_gpu_adds_up() {
    let traced = one_after_the_other();
    assert_eq!([traced.predict("a=0.5"), traced.predict("b=0.5")], [701 - 175; 2]);
    assert_eq!(traced.predict("*=1"), 701);
}

#[test]
fn a_kernel_that_waited_for_compute_units_leads_to_the_one_that_held_them() {
    let traced = one_after_the_other();
    let sql =
        "SELECT name, T(start), US(held_ns), held_by_dispatch_id FROM critical_path WHERE kind = 'kernel'";
    assert_eq!(traced.query(sql), json!([["a", 1, null, null], ["b", 301, 298, 1]]));
    assert_eq!(traced.query("SELECT name, slack_ns FROM slack"), json!([["a", 0], ["b", 0]]));
}

#[test]
fn an_idle_queue_blames_the_holder() {
    let mut t = on_gpu_of_100_units();
    launch(&mut t, 0, 2, "before", 1, 1..11);
    launch(&mut t, 2, 1, "holder", FILLS_GPU, 3..400);
    launch(&mut t, 4, 2, "held", FILLS_GPU, 380..700);
    let gaps = t.finish().query("SELECT cause, blame_name, T(start), T(end) FROM idle_gaps");
    assert_eq!(gaps, json!([["compute_units", "holder", 11, 380]]));
}

#[test]
fn kernels_that_fit_side_by_side_do_not_slow_each_other() {
    let mut t = on_gpu_of_100_units();
    launch(&mut t, 0, 1, "a", 40, 1..401);
    launch(&mut t, 2, 2, "b", 60, 3..703);
    assert_eq!(t.finish().predict("a=0.5"), 703);
}

#[test]
fn kernels_that_come_to_overlap_begin_to_compete() {
    let mut t = on_gpu_of_100_units();
    launch(&mut t, 0, 1, "a", FILLS_GPU, 1..101);
    launch(&mut t, 200, 2, "b", FILLS_GPU, 201..501);
    // Of a's 400, 200 are left when b starts, and those are added to b's 300.
    assert_eq!(t.finish().predict("a=4"), 701);
}

#[test]
fn shared_time_widens_the_interval_and_says_so() {
    let answer = one_after_the_other().json(&["what-if", "--scale", "a=0.5"]);
    let widest = &answer["uncertainties"][0];
    // Half of the 100 that they overlapped could be either's, and half of that would be saved.
    assert_eq!((&widest["cause"], &widest["above_ns"]), (&json!("competition"), &json!(25_000)));
    assert!(number(&answer["predicted_high_ns"]) - number(&answer["predicted_ns"]) >= 25_000);
}

#[test]
fn what_is_assumed_of_grids_and_compute_units_is_said() {
    for (workgroups, assumption) in [(0, "lacks the grids"), (FILLS_GPU, "304 are assumed")] {
        let mut t = Timeline::with(TraceOptions { gpu_properties: json!({}), ..TraceOptions::default() });
        launch(&mut t, 0, 1, "a", workgroups, 1..401);
        launch(&mut t, 2, 2, "b", workgroups, 301..701);
        t.finish().sandbox.ok(&["analyze", "what-if", "-i", FILE, "--scale", "a=2"]).says(&[assumption]);
    }
}
