//! The cause of each gap, and who is blamed.

use rocpd_schema::ids::Timestamp;
use rocpd_schema::records::Stall;
use rocpd_tests::{Kernel, TraceOptions};
use serde_json::json;

use super::timeline::*;

const GAPS: &str = "SELECT T(start), T(end), cause, blame_name FROM idle_gaps WHERE queue_id = 2";

#[test]
fn each_gap_has_its_cause_and_its_culprit() {
    let mut t = Timeline::new();
    t.launch(0, 1, "k", 5..100);
    t.launch(2, 1, "k", 102..200);
    t.launch(4, 2, "elsewhere", 9..400);
    t.record(6, 2, "0xe0");
    t.wait(8, 1, "0xe0");
    t.launch(10, 1, "k", 405..500);
    let call = t.call("hipMemcpyAsync", 12..13, 1);
    t.upload(call, 1, 502..700);
    t.launch(14, 1, "k", 702..800);
    t.trace.call("hipMalloc", span(790..1100), &[]);
    t.launch(1105, 1, "k", 1110..1200);
    t.launch(1500, 1, "k", 1505..1600);
    t.launch(1599, 1, "k", 1606..1700);
    t.launch(1800, 1, "k", 9000..9100);
    let expected = json!([
        [100, 102, "launch", "dispatch gap"],
        [200, 405, "queue", "elsewhere"],
        [500, 702, "copy", "MEMORY_COPY_HOST_TO_DEVICE"],
        [800, 1110, "host", "hipMalloc"],
        [1200, 1505, "host", "host code"],
        [1600, 1606, "launch", "hipLaunchKernel"],
        [1700, 1800, "host", "host code"],
        [1800, 1801, "launch", "hipLaunchKernel"],
        [1801, 9000, "unknown", null],
    ]);
    assert_eq!(t.finish().query(GAPS), expected);
}

#[test]
fn time_in_the_tracer_is_kept_apart_from_the_programs_own() {
    let mut t = Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() });
    t.launch(0, 1, "k", 5..100);
    let call = t.call("hipLaunchKernel", 600..2610, 1);
    t.kernel(call, (2, 1), "k", 2615..2700);
    let (nid, pid, tid) = (t.trace.nid, t.trace.pid, Some(t.trace.tid));
    let (start, end) = (Timestamp(ns(605)), Timestamp(ns(2605)));
    t.trace.insert(Stall { id: None, nid, pid, tid, queue_id: None, reason: "spool full", start, end });
    let traced = t.finish();
    let sql = "SELECT cause, US(sum(duration)) FROM idle_gaps GROUP BY 1 ORDER BY 1";
    assert_eq!(traced.query(sql), json!([["host", 500], ["launch", 15], ["tracer", 2000]]));
    assert_eq!(
        traced.query("SELECT T(start), T(end) FROM critical_path WHERE kind = 'tracer'"),
        json!([[605, 2605]])
    );
    assert_eq!(traced.stake("tracer"), Some(2000));
}

#[test]
fn a_gap_behind_an_untraced_copy_is_the_copys() {
    let mut t = Timeline::new();
    t.launch(0, 1, "k", 5..100);
    t.call("hipMemcpyAsync", 2..3, 1);
    t.launch(4, 1, "k", 5000..5100);
    let traced = t.finish();
    assert_eq!(traced.query(GAPS), json!([[100, 5000, "copy", "hipMemcpyAsync"]]));
    traced.sandbox.ok(&["analyze", "idle", "-i", FILE]).says(&["--memory-copy-trace"]);
}

#[test]
fn without_calls_a_long_gap_is_unknown() {
    let mut t = Timeline::new();
    for run in [0..100, 102..200, 700..800] {
        t.trace.kernel(Kernel::new("k", span(run)).on(2, 1));
    }
    let traced = t.finish();
    assert_eq!(
        traced.query(GAPS),
        json!([[100, 102, "launch", "dispatch gap"], [200, 700, "unknown", null]])
    );
    traced.sandbox.ok(&["analyze", "idle", "-i", FILE]).says(&["no HIP calls", "--hip-runtime-trace"]);
}

#[test]
fn busy_time_is_a_union_and_overlap_is_measured_against_compute() {
    let mut t = Timeline::new();
    t.launch(0, 1, "gemm", 10..110);
    t.launch(2, 2, "ncclDevKernel_Generic(ncclDevKernelArgs*)", 80..200);
    let call = t.call("hipMemcpyAsync", 4..5, 3);
    t.upload(call, 3, 100..140);
    let overview = &t.finish().json(&[])["recordings"][0];
    assert_eq!([&overview["startup_ns"], &overview["active"]["gpu_busy_ns"]], [10_000, 190_000]);
    assert_eq!(overview["collective_overlap"], json!({"busy_ns": 120_000, "hidden_ns": 30_000}));
    assert_eq!(overview["copy_overlap"], json!({"busy_ns": 40_000, "hidden_ns": 10_000}));
}
