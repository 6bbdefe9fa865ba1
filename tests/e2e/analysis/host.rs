//! The ways in which threads wait: for the GPU, and for each other.

use serde_json::json;

use super::timeline::*;

const SYNCS: &str =
    "SELECT wait_name, producer_name, US(stall_ns) FROM dependencies WHERE kind = 'host_sync'";

#[test]
fn each_kind_of_synchronisation_waits_for_its_own_work() {
    let mut t = Timeline::new();
    t.launch(0, 1, "recorded", 5..100);
    t.record(2, 1, "0xe0");
    t.launch(4, 1, "rest_of_stream", 101..200);
    t.launch(6, 2, "other_stream", 11..300);
    t.trace.call("hipEventSynchronize", span(10..105), &[("event", "0xe0")]);
    t.call("hipStreamSynchronize", 110..205, 1);
    t.trace.call("hipDeviceSynchronize", span(210..305), &[]);
    t.call("hipStreamSynchronize", 310..311, 1);
    t.launch(320, 1, "before_free", 325..400);
    t.trace.call("hipFree", span(330..410), &[]);
    let expected = json!([
        ["hipEventSynchronize", "recorded", 90],
        ["hipStreamSynchronize", "rest_of_stream", 90],
        ["hipDeviceSynchronize", "other_stream", 90],
        ["hipStreamSynchronize", "rest_of_stream", 0],
        ["hipFree", "before_free", 70],
    ]);
    let traced = t.finish();
    assert_eq!(traced.query(SYNCS), expected);
    assert_eq!(traced.path(), "other_stream before_free");
}

#[test]
fn a_kernel_that_ends_just_after_its_synchronisation_was_still_waited_for() {
    let mut t = Timeline::new();
    t.launch(0, 1, "a", 5..503);
    t.call("hipStreamSynchronize", 2..500, 1);
    t.launch(510, 2, "b", 515..600);
    assert_eq!(t.finish().path(), "a b");
}

#[test]
fn a_gpu_that_is_all_but_always_busy_gets_no_advice_about_the_host() {
    let mut t = Timeline::new();
    for step in (0..20).map(|step| step * 1000) {
        t.launch(step, 1, "gemm", step + 10..step + 990);
        t.call("hipStreamSynchronize", step + 2..step + 995, 1);
    }
    let advice = t.finish().query("SELECT kind FROM advice");
    assert_eq!(advice, json!([["kernel"]]));
}

#[test]
fn a_staged_copy_alternates_between_host_and_engine() {
    let mut t = Timeline::new();
    t.launch(0, 1, "k", 5..1000);
    let call = t.call("hipMemcpyAsync", 10..3000, 1);
    t.upload(call, 1, 1002..1500);
    t.upload(call, 1, 2500..2990);
    t.launch(3010, 1, "next", 3015..3100);
    let traced = t.finish();
    let sql = "SELECT kind, name, T(start), T(end) FROM critical_path WHERE duration > 100000";
    let expected = json!([
        ["kernel", "k", 5, 1000],
        ["copy", "MEMORY_COPY_HOST_TO_DEVICE", 1002, 1500],
        ["host", "hipMemcpyAsync", 1500, 2500],
        ["copy", "MEMORY_COPY_HOST_TO_DEVICE", 2500, 2990],
    ]);
    assert_eq!(traced.query(sql), expected);
    // From pinned memory, each mebibyte takes 21, and the last kernel follows the second at once.
    assert_eq!(traced.stake("blocking_copy"), Some(3100 - (1002 + 21 + 21 + 85)));
    assert_eq!(traced.predict("k=0.2"), 3100 - 796);
}

#[test]
fn a_loop_of_polls_is_one_wait() {
    let mut t = Timeline::new();
    t.launch(0, 1, "k", 1..1001);
    for at in (2..1010).step_by(10) {
        t.call("hipStreamQuery", at..at + 2, 1);
    }
    let traced = t.finish();
    assert_eq!(traced.query(SYNCS), json!([["hipStreamQuery", "k", 999]]));
    assert_eq!(traced.predict("k=0.5"), 504);
}

#[test]
fn a_launch_that_waited_for_room_in_the_queue_is_not_host_time() {
    let mut t = Timeline::new();
    t.launch(0, 1, "k", 1..1001);
    t.launch(2, 1, "k", 1001..2001);
    let call = t.call("hipLaunchKernel", 4..1005, 1);
    t.kernel(call, (2, 1), "k", 2001..3001);
    assert_eq!(t.finish().predict("k=0.1"), 301);
}

/// The main thread runs the forward pass, sleeps through the backward pass of another, and goes on.
fn with_autograd_thread() -> Timeline {
    let mut t = Timeline::new();
    t.trace.range("step", span(0..2200));
    t.launch(0, 1, "forward", 1..51);
    t.trace.thread(101);
    t.launch(100, 1, "backward", 101..2001);
    t.call("hipStreamSynchronize", 102..2005, 1);
    t.trace.thread(100);
    t.launch(2050, 1, "update", 2051..2101);
    t
}

#[test]
fn a_thread_that_sleeps_while_another_works_is_taken_to_wait_for_it() {
    let traced = with_autograd_thread().finish();
    assert!(traced.path().starts_with("backward"));
    assert_eq!(traced.predict("backward=0.5"), 2200 - 950);
    assert_eq!(traced.query("SELECT kernels FROM steps"), json!([[3]]));
}

#[test]
fn a_watchdog_thread_does_not_pin_the_length_of_the_run() {
    let mut t = with_autograd_thread();
    t.trace.thread(102);
    for at in [10, 1000, 2040, 2190] {
        t.trace.call("hipEventQuery", span(at..at + 1), &[("event", &format!("{at:#x}"))]);
    }
    assert_eq!(t.finish().predict("backward=0.5"), 2200 - 950);
}

/// Ten kernels of 2, each launched by a call of 8 and 2 of latency.
#[test]
fn a_launch_bound_stretch_gains_from_cheaper_launches_and_not_from_faster_kernels() {
    let mut t = Timeline::new();
    for at in (0..10).map(|nth| 9 * nth) {
        let call = t.call("hipLaunchKernel", at..at + 8, 1);
        t.kernel(call, (1, 1), "tiny", at + 10..at + 12);
    }
    let traced = t.finish();
    assert_eq!(traced.predict("tiny=0.5"), 92);
    assert_eq!(traced.json(&["what-if", "--no-launch-overhead"])["predicted_ns"], 20_000);
    assert_eq!(traced.json(&[])["recordings"][0]["advice"][0]["kind"], "launch_bound");
}

#[test]
fn a_synchronisation_after_each_kernel_is_advised_against() {
    let mut t = Timeline::new();
    for at in [0, 100, 200] {
        t.launch(at, 1, "k", at + 5..at + 70);
        t.call("hipStreamSynchronize", at + 2..at + 90, 1);
    }
    assert_eq!(t.finish().stake("synchronisation"), Some(2 * 35));
}
