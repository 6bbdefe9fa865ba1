//! The path, slack and what-if, where the GPU decides them.

use rocpd_tests::Kernel;
use serde_json::json;

use super::timeline::*;

#[test]
fn the_path_crosses_from_a_kernel_to_the_one_that_waited_for_it() {
    let mut t = Timeline::new();
    t.trace.kernel(Kernel::new("A", span(0..100)).on(1, 1));
    let (record, wait) = (t.trace.next_stack(), t.trace.next_stack());
    t.trace.hip_event(record, (1, 1), span(1..104), 0xe0, None);
    t.trace.hip_event(wait, (2, 2), span(2..108), 0xe0, Some(1));
    t.trace.kernel(Kernel::new("B", span(100..160)).on(2, 2));
    let sql = "SELECT seq, kind, name, dispatch_id, T(start), T(end) FROM critical_path";
    assert_eq!(
        t.finish().query(sql),
        json!([[0, "kernel", "A", 1, 0, 100], [1, "kernel", "B", 2, 100, 160]])
    );
}

#[test]
fn kernels_that_overlap_in_one_queue_keep_their_durations_and_count_once() {
    let mut t = Timeline::new();
    t.trace.kernel(Kernel::new("A", 1000..2027));
    t.trace.kernel(Kernel::new("B", 2000..3000));
    let traced = t.finish();
    assert_eq!(traced.json(&[])["recordings"][0]["active"]["gpu_busy_ns"], 2000);
    assert_eq!(traced.query("SELECT duration, slack_ns FROM slack"), json!([[1027, 0], [1000, 0]]));
    assert_eq!(
        traced.query("SELECT name, start, end FROM critical_path"),
        json!([["A", 1000, 2000], ["B", 2000, 3000]])
    );
    assert_eq!(traced.query("SELECT count(*) FROM idle_gaps"), json!([[0]]));
}

#[test]
fn a_kernel_inside_another_does_not_hide_it_from_the_next() {
    let mut t = Timeline::new();
    t.launch(0, 1, "outer", 5..1000);
    t.launch(2, 1, "inner", 100..200);
    t.launch(4, 1, "next", 1002..1100);
    assert_eq!(t.finish().path(), "outer next");
}

/// Two branches of 400 and 100 that join, with no latency but the first launch's.
fn two_branches() -> Traced {
    let mut t = Timeline::new();
    t.launch(0, 1, "void long_one<float>(float*)", 1..401);
    t.launch(2, 2, "short_one", 3..103);
    t.record(4, 2, "0xe0");
    t.wait(6, 1, "0xe0");
    t.launch(8, 1, "last", 401..451);
    t.finish()
}

#[test]
fn slack_is_what_a_kernel_can_grow_by_at_no_cost() {
    let traced = two_branches();
    assert_eq!(
        traced.query("SELECT dispatch_id, US(slack_ns) FROM slack"),
        json!([[1, 0], [2, 298], [3, 0]])
    );
    assert_eq!(traced.predict("short_one=3.98"), 451);
    assert_eq!(traced.predict("short_one=4.98"), 551);
}

#[test]
fn a_faster_kernel_gains_only_until_another_branch_decides() {
    let traced = two_branches();
    assert_eq!(traced.predict("long_one=0.5"), 251);
    assert_eq!(traced.predict("long*=0"), 153);
    let both = traced.json(&["what-if", "--scale", "void*=0.5", "--scale", "l*=0.5"]);
    assert_eq!(
        [&both["measured_ns"], &both["replayed_ns"], &both["predicted_ns"]],
        [451_000, 451_000, 128_000]
    );
    assert_eq!(both["rules"][1]["matched"], 2);
}

#[test]
fn copies_are_scaled_only_by_name() {
    let mut t = Timeline::new();
    let call = t.call("hipMemcpyAsync", 0..1, 1);
    t.upload(call, 1, 1..101);
    t.launch(2, 1, "k", 101..201);
    let traced = t.finish();
    assert_eq!(traced.predict("*=0.5"), 151);
    assert_eq!(traced.predict("MEMORY_COPY_HOST*=0.2"), 121);
}

#[test]
fn independent_streams_in_one_queue_are_found_out() {
    let mut t = Timeline::new();
    t.launch_on(0, (1, 1), "a", 1..301);
    t.launch_on(2, (1, 2), "b", 301..501);
    let traced = t.finish();
    assert_eq!(traced.path(), "a b");
    assert_eq!(traced.stake("shared_queue"), Some(200));
}

#[test]
fn a_stream_synchronises_behind_the_other_streams_of_its_queue() {
    let mut t = Timeline::new();
    t.launch_on(0, (1, 1), "own", 1..11);
    t.launch_on(2, (1, 2), "foreign", 11..501);
    t.call("hipStreamSynchronize", 20..505, 1);
    assert_eq!(t.finish().path(), "own foreign");
}

#[test]
fn the_null_stream_waits_for_blocking_streams_only() {
    let program = |flags: &str| {
        let mut t = Timeline::new();
        t.trace.call("hipStreamCreateWithFlags", span(0..1), &[("flags", flags)]);
        t.launch(2, 1, "a", 3..303);
        t.launch(4, 0, "b", 303..503);
        t.launch(6, 1, "c", 503..603);
        t.finish()
    };
    let blocking = program("0");
    assert_eq!(blocking.path(), "a b c");
    assert_eq!(blocking.stake("null_stream"), Some(200));
    assert_eq!(program("1").stake("null_stream"), None);
}

#[test]
fn a_stream_that_once_overlapped_the_null_stream_is_not_tied_to_it() {
    let mut t = Timeline::new();
    t.launch(0, 0, "a", 1..101);
    t.launch(2, 1, "overlapping", 3..50);
    t.launch(200, 0, "b", 201..251);
    t.launch(300, 1, "c", 301..401);
    assert_eq!(t.finish().predict("b=4"), 401);
}

#[test]
fn kernels_with_zero_times_are_left_out_and_counted() {
    let mut t = Timeline::new();
    t.launch(0, 1, "sound", 5..100);
    t.trace.kernel(Kernel::new("zeroed", 0..0));
    let traced = t.finish();
    assert_eq!(traced.predict("*=1"), 100);
    traced.sandbox.ok(&["analyze", "-i", FILE]).says(&["1 kernel or copy is left out"]);
}
