//! Slices in Perfetto: their times, tracks and annotations.

use std::collections::{BTreeMap, BTreeSet};

use rocpd_schema::ids::{AgentId, StackId, ThreadId, Timestamp};
use rocpd_schema::records::{Agent, MemoryCopy, Thread};
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};
use serde_json::json;

use super::viewer::{Timeline, sorted};
use super::{stored, tangled_spans};
use crate::sandbox::Sandbox;

#[test]
fn every_slice_and_launch_arrow_of_real_traces_is_as_stored() {
    let traces = ["kernels-only", "systems-transpose", "systems-no-uuid", "versions/every-table-3.0.5"];
    for trace in traces {
        let Some(path) = needs::shared(&format!("traces/{trace}.db")) else { return };
        let Some(timeline) = Timeline::of(&Sandbox::new(), &path, &["--no-dependencies"]) else { return };
        let rows = stored::rows(&path);
        assert!(timeline.spans() == stored::spans(&rows), "{trace}");

        let (calls, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.table == "region");
        let calls: BTreeMap<_, _> = calls.iter().map(|call| (call.stack_id, call.start)).collect();
        let work = others
            .iter()
            .filter(|row| row.stack_id != 0 && !["sample", "graph_launch"].contains(&&*row.table));
        let launches = work.filter_map(|row| Some((*calls.get(&row.stack_id)?, row.start)));
        // rocprofiler-systems also stores work as a region with the same times, and that is no call.
        let launches = launches.filter(|(call, work)| call < work);
        let from_calls = timeline.arrows().filter(|(from, _)| from.name != "[Graph Execution]");
        assert!(sorted(from_calls.map(|(from, to)| (from.start, to.start))) == sorted(launches), "{trace}");
    }
}

#[test]
fn kernels_that_overlap_keep_their_times_on_extra_lanes() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for (name, span) in
        [("outer", 0..1000), ("inner", 100..200), ("first", 1000..2027), ("second", 2000..3000)]
    {
        trace.kernel(Kernel::new(name, span));
    }
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    let placed = |name| timeline.slice(name);
    let times = ["outer", "inner", "first", "second"].map(|name| (placed(name).start, placed(name).duration));
    assert_eq!(times, [(0, 1000), (100, 100), (1000, 1027), (2000, 1000)]);
    assert!(timeline.slices.iter().all(|slice| slice.track == "STREAM [1]" && slice.depth == 0));
    assert_ne!(placed("outer").lane, placed("inner").lane);
    assert_ne!(placed("first").lane, placed("second").lane);
}

#[test]
fn a_tangle_of_overlaps_reads_back_exactly() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    // More calls than one block holds, so that ties lie across a boundary too.
    for (index, span) in tangled_spans(9000).enumerate() {
        let call = trace.call(&format!("call {}", index % 200), span.clone(), &[]);
        match index % 16 {
            0 => _ = trace.kernel(Kernel::new(&format!("kernel {index}"), span)),
            1 => trace.copy(StackId(0), 1, span, (0, 1), 8),
            2 => trace.hip_event(call, (1, 1), span, 16, None),
            3 => trace.mark("mark", span.start),
            _ => {}
        }
    }
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    assert!(timeline.spans() == stored::spans(&stored::rows(sandbox.path("a.db"))));
    let tracks: BTreeSet<&str> = timeline.slices.iter().map(|slice| &*slice.track).collect();
    assert_eq!(tracks, ["STREAM [1]", "app"].into());
}

#[test]
fn slices_have_the_annotations_of_amds_tool() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    trace.range("step </script> \"é\"", 10..900);
    let call = trace.call("hipMemcpyAsync", 20..30, &[("kind", "HostToDevice"), ("stream", "0x10")]);
    trace.copy(call, 2, 40..50, (0, 1), 4097);
    let kernel =
        Kernel { grid: [2, 3, 4], workgroup: [2, 1, 1], graph: (7, 3), ..Kernel::new("gemm", 60..75) };
    trace.kernel(kernel.on(5, 2).launched_by(call));
    trace.hip_event(call, (5, 2), 80..85, 4096, Some(9));
    trace.mark("checkpoint", 90);
    let fault = json!({"operation": "read", "kfd": {"address": 4096, "agent_id": 1}}).to_string();
    trace.region("KFD_PAGE_FAULT", "fault", 100..110, &[], &fault);
    trace.finish();

    let Some(timeline) = Timeline::of(&sandbox, "a.db", &["--annotate-args"]) else { return };
    let check =
        |name: &str, category: &str, track: &str, (start, end): (i64, i64), mut notes: serde_json::Value| {
            (notes["begin_ns"], notes["end_ns"], notes["delta_ns"]) =
                (start.into(), end.into(), (end - start).into());
            let slice = timeline.slice(name);
            assert_eq!((&*slice.category, &*slice.track, &slice.notes), (category, track, &notes));
        };
    let host = |kind: &str, operation: &str, stack: i64| json!({"tid": 100, "kind": kind, "operation": operation, "corr_id": stack, "ancestor_id": 0});
    let marker = "MARKER_CORE_RANGE_API";
    check("step </script> \"é\"", "marker_api", "app", (10, 900), host(marker, "roctxThreadRangeA", 1));
    check("checkpoint", "marker_api", "app", (90, 90), host(marker, marker, 3));
    let mut notes = host("HIP_RUNTIME_API_EXT", "hipMemcpyAsync", 2);
    (notes["arg_kind"], notes["stream"]) = ("HostToDevice".into(), "0x10".into());
    check("hipMemcpyAsync", "hip_api", "app", (20, 30), notes);
    let mut notes = host("KFD_PAGE_FAULT", "read", 4);
    (notes["address"], notes["agent_id"]) = (4096.into(), 1.into());
    check("fault", "kfd_events", "app", (100, 110), notes);
    let notes = json!({
        "kind": "MEMORY_COPY", "operation": "MEMORY_COPY_HOST_TO_DEVICE", "src_agent": "Agent-0",
        "dst_agent": "Agent-1", "copy_bytes": 4097, "corr_id": 2, "tid": 100, "stream_id": 2,
    });
    check("MEMORY_COPY_HOST_TO_DEVICE", "memory_copy", "STREAM [2]", (40, 50), notes);
    let notes = json!({
        "kind": "KERNEL_DISPATCH", "agent": "Agent-1", "corr_id": 2, "queue": 5, "tid": 100, "kernel_id": 1,
        "Scratch_Size": 0, "LDS_Block_Size": 0, "workgroup_size": "2 (x=2, y=1, z=1)",
        "grid_size": "24 (x=2, y=3, z=4)", "stream_id": 2, "graph_exec_id": 7, "graph_node_id": 3,
    });
    check("gemm", "kernel_dispatch", "STREAM [2]", (60, 75), notes);
    let notes =
        json!({"hip_event_handle": 4096, "source_queue_id": 9, "corr_id": 2, "queue": 5, "stream_id": 2});
    check("HIP_EVENT_WAIT", "hip_event", "STREAM [2]", (80, 85), notes);
    assert_eq!(timeline.slice("hipMemcpyAsync").depth, 1);

    let Some(plain) = Timeline::of(&sandbox, "a.db", &["--no-annotate-kfd"]) else { return };
    assert!(plain.slice("fault").notes.get("address").is_none());
    assert!(plain.slice("hipMemcpyAsync").notes.get("stream").is_none());
}

#[test]
fn two_gpus_with_two_streams_each_have_four_tracks() {
    let sandbox = Sandbox::new();
    let mut trace =
        TraceBuilder::create(&sandbox.path("a.db"), TraceOptions { gpus: 2, ..Default::default() });
    for (queue, (agent, stream)) in (1..).zip([(1, 0), (1, 1), (2, 0), (2, 2)]) {
        trace.kernel(Kernel { agent, ..Kernel::new("k", 100 * queue..100 * queue + 50).on(queue, stream) });
    }
    trace.copy(StackId(0), 0, 600..700, (2, 0), 8);
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    let tracks: Vec<&str> = timeline.slices.iter().map(|slice| &*slice.track).collect();
    let second_default = "STREAM [0] on Agent [2]";
    assert_eq!(tracks, ["STREAM [0]", "STREAM [1]", second_default, "STREAM [2]", second_default]);
}

#[test]
fn streams_and_queues_keep_their_own_ids_and_unknown_stays_unknown() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for stream in 1..=8 {
        trace.kernel(
            Kernel::new(&stream.to_string(), 100 * stream..100 * stream + 50).on(11 + stream % 4, stream),
        );
    }
    let (nid, pid, name_id) = (trace.nid, trace.pid, trace.writer.string("copy").unwrap());
    trace.insert(Thread { id: ThreadId(7), nid, pid, tid: 107, ..Thread::default() });
    let (start, end, tid, dst_agent_id) = (Timestamp(5), Timestamp(9), Some(ThreadId(7)), Some(AgentId(1)));
    trace.insert(MemoryCopy { nid, pid, tid, name_id, start, end, dst_agent_id, ..MemoryCopy::default() });
    trace.finish();
    let Some(by_stream) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    let Some(by_queue) = Timeline::of(&sandbox, "a.db", &["--group-by-queue"]) else { return };
    for (stream, queue) in (1..=8).map(|stream| (stream, 11 + stream % 4)) {
        let (first, second) = (by_stream.slice(&stream.to_string()), by_queue.slice(&stream.to_string()));
        assert_eq!(first.track, format!("STREAM [{stream}]"));
        assert_eq!(second.track, format!("COMPUTE Agent [1] QUEUE [{queue}] GPU"));
        assert_eq!((&first.notes["stream_id"], &first.notes["queue"]), (&json!(stream), &json!(queue)));
    }
    assert_eq!(by_stream.slice("copy").track, "STREAM [unknown]");
    assert!(by_stream.slice("copy").notes.get("stream_id").is_none());
    assert_eq!(by_queue.slice("copy").track, "COPY to AGENT [1] THREAD [1] (GPU)");
}

#[test]
fn agents_and_kernels_are_named_as_asked() {
    let sandbox = Sandbox::new();
    let mut trace =
        TraceBuilder::create(&sandbox.path("a.db"), TraceOptions { gpus: 0, ..Default::default() });
    let (nid, pid, absolute_index, logical_index, type_index) =
        (trace.nid, trace.pid, Some(5), Some(2), Some(0));
    let gpu = Agent { id: AgentId(1), nid, pid, r#type: Some("GPU"), ..Agent::default() };
    trace.insert(Agent { absolute_index, logical_index, type_index, ..gpu });
    trace.kernel(Kernel { label: "forward", ..Kernel::new("gemm", 10..20) });
    trace.kernel(Kernel::new("fill", 30..40));
    trace.finish();
    for (mode, word, index) in
        [("absolute", "Agent", 5), ("relative", "Agent", 2), ("type-relative", "GPU", 0)]
    {
        let flags = ["--group-by-queue", "--kernel-rename", "--agent-index-value", mode];
        let Some(timeline) = Timeline::of(&sandbox, "a.db", &flags) else { return };
        assert_eq!(timeline.slice("forward").track, format!("COMPUTE {word} [{index}] QUEUE [1] GPU"));
        assert_eq!(timeline.slice("fill").notes["agent"], format!("{word}-{index}"));
    }
}

#[test]
fn processes_that_share_a_pid_stay_apart_with_their_threads() {
    let sandbox = Sandbox::new();
    for rank in 0..3 {
        let options = TraceOptions { rank: Some(rank), ..Default::default() };
        let mut trace = TraceBuilder::create(&sandbox.path(format!("ranks/{rank}.db")), options);
        let (nid, pid) = (trace.nid, trace.pid);
        let call = trace.call(&format!("main {rank}"), 10..20, &[]);
        trace.kernel(Kernel::new(&format!("kernel {rank}"), 30..40).launched_by(call));
        trace.thread(101);
        trace.call(&format!("worker {rank}"), 50..60, &[]);
        trace.insert(Thread {
            id: ThreadId(102),
            nid,
            pid,
            tid: 102,
            name: Some("loader"),
            ..Thread::default()
        });
        trace.tid = ThreadId(102);
        trace.call(&format!("named {rank}"), 70..80, &[]);
        trace.finish();
    }
    let Some(timeline) = Timeline::of(&sandbox, "ranks", &[]) else { return };
    let mut processes = BTreeSet::new();
    for rank in 0..3 {
        let slices =
            ["main", "kernel", "worker", "named"].map(|name| timeline.slice(&format!("{name} {rank}")));
        assert_eq!(slices.map(|slice| &*slice.track), ["app", "STREAM [1]", "THREAD 1", "loader"]);
        assert!(slices.iter().all(|slice| slice.process == slices[0].process));
        assert_eq!(timeline.processes[&slices[0].process].1, "./app");
        processes.insert(slices[0].process);
    }
    assert_eq!(processes.len(), 3);
    assert_eq!(
        timeline.arrow_names(),
        [("main 0", "kernel 0"), ("main 1", "kernel 1"), ("main 2", "kernel 2")]
    );
}

#[test]
fn rows_with_impossible_times_are_reported() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    let reversed = std::ops::Range { start: 50, end: 40 };
    for (name, span) in
        [("untimed", 0..0), ("negative", -5..7), ("reversed", reversed), ("late", 60..i64::MAX)]
    {
        trace.kernel(Kernel::new(name, span));
    }
    trace.finish();
    sandbox.ok(&["convert", "-f", "pftrace", "-d", ".", "-i", "a.db"]).says(&["timeline: 2", "no length: 1"]);
    let Some(timeline) = Timeline::load(&sandbox.path("out_results.pftrace")) else { return };
    assert_eq!(timeline.spans(), [("late".into(), 60, i64::MAX - 60), ("reversed".into(), 50, 0)]);
    assert_eq!(timeline.slice("reversed").notes["end_ns"], 40);
}
