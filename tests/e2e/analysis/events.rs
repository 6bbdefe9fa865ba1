//! Which record a wait binds to, and the work on either side.

use serde_json::json;

use super::timeline::*;

const E: &str = "0xe0";
const LINKS: &str = "SELECT producer_name, consumer_name FROM dependencies WHERE kind = 'event'";

#[test]
fn each_wait_binds_to_its_own_record_and_says_how_it_is_known() {
    let mut t = Timeline::new();
    t.launch(0, 1, "first", 5..100);
    let record = t.record(2, 1, E);
    t.trace.hip_event(record, (2, 1), span(2..110), 0xe0, None);
    let wait = t.wait(10, 2, E);
    t.trace.hip_event(wait, (3, 2), span(10..115), 0xe0, Some(2));
    t.launch(12, 2, "after_first", 105..120);
    t.launch(14, 1, "second", 102..150);
    let record_again = t.record(16, 1, E);
    // The event is complete by now, so this wait leaves no row.
    let wait_again = t.wait(200, 2, E);
    t.launch(202, 2, "after_second", 207..220);
    assert_eq!(
        t.finish().query(
            "SELECT wait_correlation_id, record_correlation_id, evidence, event_handle, source_queue_id, queue_id,
                    source_stream_id, stream_id, producer_name, consumer_name, US(stall_ns) FROM dependencies"
        ),
        json!([
            [wait.0, record.0, "observed", 0xe0, 2, 3, 1, 2, "first", "after_first", 90],
            [wait_again.0, record_again.0, "inferred", 0xe0, 2, 3, 1, 2, "second", "after_second", 0],
        ])
    );
}

#[test]
fn the_producer_is_on_the_recording_stream_not_the_last_launched() {
    let mut t = Timeline::new();
    t.launch(0, 1, "on_one", 5..100);
    t.launch(2, 3, "on_three", 7..90);
    t.record(4, 1, E);
    t.wait(6, 2, E);
    t.launch(8, 3, "bystander", 91..95);
    t.launch(10, 2, "on_two", 105..120);
    assert_eq!(t.finish().query(LINKS), json!([["on_one", "on_two"]]));
}

#[test]
fn a_stall_begins_when_the_waiting_stream_has_nothing_else_to_do() {
    let mut t = Timeline::new();
    t.launch(0, 1, "producer", 5..100);
    t.launch(2, 2, "earlier", 7..70);
    t.record(4, 1, E);
    t.wait(6, 2, E);
    t.launch(8, 2, "consumer", 105..120);
    assert_eq!(t.finish().query("SELECT US(stall_ns), critical FROM dependencies"), json!([[30, 1]]));
}

#[test]
fn a_copy_on_either_side_has_an_id_but_no_dispatch_id() {
    let mut t = Timeline::new();
    let call = t.call("hipMemcpyAsync", 0..1, 1);
    t.upload(call, 1, 5..100);
    t.record(2, 1, E);
    t.wait(4, 2, E);
    let call = t.call("hipMemcpyAsync", 6..7, 2);
    t.upload(call, 2, 105..120);
    let sql = "SELECT producer_kind, producer_id, producer_dispatch_id, consumer_kind, consumer_id, consumer_dispatch_id FROM dependencies";
    assert_eq!(t.finish().query(sql), json!([["copy", 1, null, "copy", 2, null]]));
}

#[test]
fn waits_on_the_same_stream_or_for_a_destroyed_event_are_none() {
    let mut t = Timeline::new();
    t.launch(0, 1, "a", 5..100);
    t.record(2, 1, E);
    t.wait(4, 1, E);
    t.trace.call("hipEventDestroy", span(6..7), &[("event", E)]);
    t.wait(8, 2, E);
    t.launch(10, 2, "b", 15..20);
    let traced = t.finish();
    assert_eq!(traced.query(LINKS), json!([]));
    traced.sandbox.ok(&["analyze", "deps", "-i", FILE]).says(&["1 wait is for an event", "no waits"]);
}

#[test]
fn waits_during_graph_capture_are_not_events() {
    let mut t = Timeline::new();
    t.launch(0, 1, "before", 5..10);
    t.record(2, 1, E);
    t.call("hipStreamBeginCapture", 10..11, 1);
    t.record(12, 1, E);
    t.wait(14, 2, E);
    t.call("hipLaunchKernel", 16..17, 2);
    t.record(18, 2, "0xf0");
    t.wait(20, 1, "0xf0");
    t.call("hipStreamEndCapture", 22..23, 1);
    // Both streams are ordinary ones again.
    t.launch(30, 2, "producer", 35..50);
    t.record(32, 2, "0xf0");
    t.wait(34, 1, "0xf0");
    t.launch(36, 1, "consumer", 55..60);
    assert_eq!(t.finish().query(LINKS), json!([["producer", "consumer"]]));
}

#[test]
fn a_reused_stream_handle_is_another_stream() {
    let mut t = Timeline::new();
    t.launch(0, 1, "old", 5..10);
    t.call("hipStreamDestroy", 20..21, 1);
    t.record(22, 1, E);
    t.wait(24, 2, E);
    t.launch(26, 2, "consumer", 30..40);
    let call = t.call("hipLaunchKernel", 50..51, 1);
    t.kernel(call, (9, 7), "new", 55..60);
    let sql = "SELECT producer_name, source_stream_id, source_queue_id FROM dependencies";
    assert_eq!(t.finish().query(sql), json!([[null, 7, 9]]));
}

#[test]
fn the_stop_event_of_a_launch_is_a_record() {
    let mut t = Timeline::new();
    let call = t.trace.call(
        "hipExtLaunchKernel",
        span(0..1),
        &[("stream", &handle(1)), ("startEvent", "0"), ("stopEvent", E)],
    );
    t.kernel(call, (2, 1), "collective", 5..100);
    t.launch(2, 1, "later", 101..103);
    t.wait(4, 2, E);
    t.launch(6, 2, "consumer", 105..120);
    let traced = t.finish();
    assert_eq!(traced.query(LINKS), json!([["collective", "consumer"]]));
    assert_eq!(traced.path(), "collective consumer");
}

#[test]
fn each_gpu_has_a_null_stream_of_its_own() {
    let mut t = Timeline::with(rocpd_tests::TraceOptions { gpus: 2, ..Default::default() });
    let launch = |t: &mut Timeline, at: i64, device: i64, name, run| {
        t.trace.call("hipSetDevice", span(at..at + 1), &[("deviceId", &device.to_string())]);
        let call = t.call("hipLaunchKernel", at + 1..at + 2, 0);
        let kernel = rocpd_tests::Kernel::new(name, span(run)).on(device + 1, 0).launched_by(call);
        t.trace.kernel(rocpd_tests::Kernel { agent: device + 1, ..kernel });
    };
    launch(&mut t, 0, 0, "on_first", 5..100);
    t.record(3, 0, E);
    launch(&mut t, 5, 1, "on_second", 10..20);
    t.wait(8, 0, E);
    launch(&mut t, 10, 1, "consumer", 105..120);
    assert_eq!(t.finish().query(LINKS), json!([["on_first", "consumer"]]));
}

#[test]
fn work_with_the_id_of_a_nested_hsa_call_belongs_to_the_hip_call() {
    let mut t = Timeline::new();
    for (at, stream, name, run) in [(0, 1, "producer", 15..100), (20, 2, "consumer", 105..120)] {
        t.trace.region("RCCL_API", "ncclAllReduce", span(at..at + 12), &[], "{}");
        t.call("hipLaunchKernel", at + 1..at + 10, stream);
        let doorbell =
            t.trace.region("HSA_CORE_API", "hsa_signal_store_screlease", span(at + 8..at + 9), &[], "{}");
        t.kernel(doorbell, (stream + 1, stream), name, run);
        if stream == 1 {
            t.record(13, 1, E);
            t.wait(15, 2, E);
        }
    }
    assert_eq!(t.finish().query(LINKS), json!([["producer", "consumer"]]));
}

#[test]
fn waits_without_arguments_are_reported_not_guessed() {
    let mut t = Timeline::new();
    t.launch(0, 1, "a", 5..1000);
    t.trace.call("hipEventRecord", span(2..3), &[]);
    t.trace.call("hipStreamWaitEvent", span(4..5), &[]);
    t.launch(6, 2, "b", 1005..1020);
    let traced = t.finish();
    assert_eq!(traced.query(LINKS), json!([]));
    assert_eq!(traced.query("SELECT kind FROM critical_path WHERE T(start) = 1000"), json!([["unknown"]]));
    traced.sandbox.ok(&["analyze", "-i", FILE]).says(&["1 wait is not linked", "--hip-runtime-trace"]);
}
