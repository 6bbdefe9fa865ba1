//! Memory in use: its peak, what held it, and its growth.

use rocpd_schema::ids::{AgentId, QueueId, Timestamp};
use rocpd_schema::records::{AllocatorEvent, MemoryAllocation};
use rocpd_tests::TraceOptions;
use serde_json::json;

use super::timeline::*;

const MIB: i64 = 1 << 20;

/// Holds 80 MiB throughout. Each of 12 steps takes 20 MiB and gives it back, and keeps what `kept` says.
fn allocating(kept: impl Fn(i64) -> i64) -> Traced {
    let mut t = Timeline::new();
    t.trace.allocation(span(0..1), 0x1000, 80 * MIB);
    for step in 0..12 {
        let at = 100 + 100 * step;
        t.trace.range(&format!("step {step}"), span(at..at + 90));
        t.trace.allocation(span(at + 1..at + 2), 0x2000, 20 * MIB);
        if kept(step) > 0 {
            t.trace.range("log", span(at + 3..at + 8));
            t.trace.allocation(span(at + 4..at + 5), 0x3000 + step, kept(step));
        }
        t.launch(at + 10, 1, "gemm", at + 15..at + 70);
        t.trace.allocation(span(at + 80..at + 81), 0x2000, 0);
    }
    t.finish()
}

const SUMMARY: &str = "SELECT peak_bytes >> 20, final_bytes >> 20, unfreed_blocks, growth_per_step_bytes >> 20, \
                       grows_steadily FROM memory_summary";

#[test]
fn a_leak_is_told_from_memory_that_is_only_held() {
    let leaking = allocating(|_| 2 * MIB);
    assert_eq!(leaking.query(SUMMARY), json!([[124, 104, 13, 2, 1]]));
    let sites = "SELECT range, at_peak_bytes >> 20, unfreed_bytes >> 20, allocations FROM memory_sites";
    assert_eq!(leaking.query(sites), json!([[null, 80, 80, 1], ["log", 24, 24, 12], ["step", 20, 0, 12]]));
    let screen =
        leaking.sandbox.ok(&["analyze", "memory", "-i", FILE]).says(&["rocpd trace --stacks"]).stdout;
    for words in ["124 MiB", "2.00 MiB", "leak", "log"] {
        assert!(screen.contains(words), "{screen}");
    }
    assert_eq!(allocating(|_| 0).query(SUMMARY), json!([[100, 80, 1, 0, 0]]));
    let filling_a_cache = allocating(|step| if step < 3 { MIB } else { 0 });
    assert_eq!(filling_a_cache.query(SUMMARY), json!([[103, 83, 4, 0, 0]]));
}

#[test]
fn steady_growth_is_advice_unless_it_is_tiny() {
    let sql = "SELECT subject, finding FROM advice WHERE kind = 'leak'";
    let finding = "Memory on GPU 0 grows by 16 MiB a step, to 272 MiB after 12 steps.";
    assert_eq!(allocating(|_| 16 * MIB).query(sql), json!([["log", finding]]));
    assert_eq!(allocating(|_| 512).query(sql), json!([]));
    assert_eq!(allocating(|step| if step == 6 { 16 * MIB } else { 0 }).query(sql), json!([]));
}

#[test]
fn frees_find_their_allocations_or_else_change_nothing() {
    let mut t = Timeline::new();
    t.trace.allocation(span(0..1), 0x9000, 0);
    t.trace.allocation(span(2..3), 0x1000, 100);
    // The free of the first block at this address was not recorded.
    t.trace.allocation(span(4..5), 0x1000, 30);
    for (at, queue, kind, size) in [(6, 1, "ALLOC", 7), (8, 2, "ALLOC", 9), (10, 1, "FREE", 0)] {
        t.trace.insert(MemoryAllocation {
            nid: t.trace.nid,
            pid: t.trace.pid,
            agent_id: Some(AgentId(1)),
            r#type: Some(kind),
            level: Some("SCRATCH"),
            start: Timestamp(ns(at)),
            end: Timestamp(ns(at)),
            size,
            queue_id: Some(QueueId(queue)),
            ..MemoryAllocation::default()
        });
    }
    t.trace.allocation(span(12..13), 0x1000, 0);
    t.trace.allocation(span(14..15), 0x1000, 0);
    let usage = t.finish().query("SELECT T(time), agent_id, live_bytes FROM memory_usage");
    assert_eq!(usage, json!([[3, 1, 100], [5, 1, 30], [6, 1, 37], [8, 1, 46], [10, 1, 39], [12, 1, 9]]));
}

#[test]
fn a_time_window_counts_what_was_allocated_before_it() {
    let (start, end) = (ns(395).to_string(), ns(595).to_string());
    let found = allocating(|_| 2 * MIB).json(&["memory", "--start", &start, "--end", &end]);
    assert_eq!(number(&found[0]["peak_bytes"]), (80 + 5 * 2 + 20) * MIB);
    assert_eq!(number(&found[0]["final_bytes"]), (80 + 5 * 2) * MIB);
}

#[test]
fn an_allocator_also_knows_of_blocks_from_before_the_trace() {
    let mut t = Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() });
    t.trace.allocation(span(0..1), 0x1000, 4096);
    for (at, address, bytes, total) in [(2, 0x10, 50, 1050), (3, 0x20, -400, 650), (4, 0x10, -50, 600)] {
        t.trace.insert(AllocatorEvent {
            id: None,
            nid: t.trace.nid,
            pid: t.trace.pid,
            tid: t.trace.tid,
            timestamp: Timestamp(ns(at)),
            device_type: "GPU",
            device: Some(3),
            address: Some(address),
            bytes,
            total_allocated: Some(total),
            total_reserved: Some(4096),
        });
    }
    let traced = t.finish();
    assert_eq!(
        traced.query("SELECT agent_id, live_bytes FROM memory_usage"),
        json!([[1, 1050], [1, 650], [1, 600]])
    );
    let peak = "SELECT source, peak_bytes, untraced_at_peak_bytes, peak_reserved_bytes FROM memory_summary";
    assert_eq!(traced.query(peak), json!([["allocator", 1050, 1000, 4096]]));
}

#[test]
fn a_trace_without_allocations_names_the_flag() {
    let mut t = Timeline::new();
    t.launch(0, 1, "k", 5..10);
    t.finish().sandbox.ok(&["analyze", "memory", "-i", FILE]).says(&["--memory-allocation-trace"]);
}
