//! Arrows in Perfetto, and the tracks of `--analysis`.

use rocpd_schema::ids::{StackId, Timestamp};
use rocpd_schema::records::GraphLaunch;
use rocpd_tests::{Kernel, TraceBuilder, needs};
use serde_json::json;

use super::stored;
use super::viewer::{Slice, Timeline, sorted};
use crate::sandbox::Sandbox;

fn graph_launch(trace: &mut TraceBuilder, call: StackId, time: i64) {
    let event_id = Some(trace.event("HIP_GRAPH", call, call, "{}"));
    let (nid, pid, tid, start, end) =
        (trace.nid, trace.pid, Some(trace.tid), Timestamp(time), Timestamp(time + 5));
    trace.insert(GraphLaunch {
        nid,
        pid,
        tid,
        start,
        end,
        graph_exec_id: 1,
        event_id,
        ..GraphLaunch::default()
    });
}

#[test]
fn arrows_fan_out_from_a_call_to_all_its_work() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    let call = trace.call("hipGraphLaunch", 10..20, &[]);
    graph_launch(&mut trace, call, 12);
    trace.kernel(Kernel::new("a", 30..40).launched_by(call));
    trace.kernel(Kernel::new("b", 35..50).on(2, 2).launched_by(call));
    trace.copy(call, 1, 60..70, (1, 0), 8);
    let untraced_call = trace.next_stack();
    graph_launch(&mut trace, untraced_call, 100);
    trace.kernel(Kernel::new("c", 130..140).launched_by(untraced_call));
    trace.kernel(Kernel::new("without a call", 150..160));
    trace.kernel(Kernel::new("without an id", 170..180).launched_by(StackId(0)));
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &[]) else { return };
    let launched = ["MEMORY_COPY_DEVICE_TO_HOST", "a", "b"].map(|work| ("hipGraphLaunch", work));
    assert_eq!(timeline.arrow_names(), [&[("[Graph Execution]", "c")], &launched[..]].concat());
}

/// `producer` releases two consumers, one of which waits for it twice, and an upload releases a third.
fn waits(sandbox: &Sandbox, name: &str) {
    let mut trace = sandbox.trace(name);
    let mut time = 0;
    let mut call = |trace: &mut TraceBuilder, name, stream: i64, event: &str| {
        time += 10;
        trace.call(name, time..time + 5, &[("stream", &format!("0x{stream}0")), ("event", event)])
    };
    let launch = call(&mut trace, "hipLaunchKernel", 1, "");
    trace.kernel(Kernel::new("producer", 1000..5000).launched_by(launch));
    call(&mut trace, "hipEventRecord", 1, "0x1");
    let upload = call(&mut trace, "hipMemcpyAsync", 4, "");
    trace.copy(upload, 4, 1000..9000, (0, 1), 64);
    call(&mut trace, "hipEventRecord", 4, "0x2");
    let consumers = [
        ("first", 2, 5100, &["0x1"][..]),
        ("second", 3, 5200, &["0x1", "0x1"]),
        ("third", 2, 9100, &["0x2"]),
    ];
    for (name, stream, start, events) in consumers {
        for event in events {
            call(&mut trace, "hipStreamWaitEvent", stream, event);
        }
        let launch = call(&mut trace, "hipLaunchKernel", stream, "");
        trace.kernel(Kernel::new(name, start..start + 900).on(stream, stream).launched_by(launch));
    }
    trace.finish();
}

fn between_work(timeline: &Timeline) -> Vec<(&str, &str)> {
    timeline.arrow_names().into_iter().filter(|(from, _)| !from.starts_with("hip")).collect()
}

#[test]
fn one_arrow_leads_from_a_producer_to_each_kernel_that_it_released() {
    let sandbox = Sandbox::new();
    waits(&sandbox, "ranks/a.db");
    waits(&sandbox, "ranks/b.db");
    let Some(timeline) = Timeline::of(&sandbox, "ranks", &[]) else { return };
    let edges = [("MEMORY_COPY_HOST_TO_DEVICE", "third"), ("producer", "first"), ("producer", "second")];
    assert_eq!(between_work(&timeline), edges.map(|edge| [edge; 2]).concat());
    assert!(timeline.arrows().all(|(from, to)| from.process == to.process));

    let Some(plain) = Timeline::of(&sandbox, "ranks/a.db", &["--no-dependencies"]) else { return };
    assert_eq!((between_work(&plain), plain.arrows().count()), (vec![], 5));
}

#[test]
fn real_waits_have_their_arrows() {
    let sandbox = Sandbox::new();
    let Some(sample) = needs::shared("traces/event-sample.db") else { return };
    let Some(timeline) = Timeline::of(&sandbox, &sample, &[]) else { return };
    let arrows: Vec<_> = timeline.arrows().collect();
    assert!(
        arrows
            .iter()
            .all(|(from, to)| from.name.starts_with("spin_kernel") && to.name.starts_with("follower_kernel"))
    );
    let starts = arrows.iter().map(|(from, to)| (from.start % 1_000_000_000, to.start % 1_000_000_000));
    assert_eq!(sorted(starts), [(179_190_654, 215_648_090), (217_876_546, 252_641_244)]);

    let Some(wave) = needs::shared("traces/wave2d-streams.db") else { return };
    let Some(timeline) = Timeline::of(&sandbox, &wave, &[]) else { return };
    assert!(timeline.spans() == stored::spans(&stored::rows(&wave)));
    let sql = "SELECT DISTINCT producer_start, consumer_start FROM dependencies
               WHERE producer_start AND consumer_start ORDER BY 1, 2";
    let from_kernels = timeline.arrows().filter(|(from, _)| from.category == "kernel_dispatch");
    let starts = sorted(from_kernels.map(|(from, to)| (from.start, to.start)));
    assert!(starts.len() > 600 && json!(starts) == sandbox.query(&[&wave], sql));
}

#[test]
fn analysis_adds_the_critical_path_and_idle_gaps_by_cause() {
    let sandbox = Sandbox::new();
    waits(&sandbox, "a.db");
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &["--analysis"]) else { return };
    let on = |track: &str| timeline.slices.iter().filter(|slice| slice.track == track).collect::<Vec<_>>();
    let path = on("CRITICAL PATH");
    assert!(path.windows(2).all(|pair| pair[0].start + pair[0].duration == pair[1].start));
    let work =
        path.iter().filter(|slice| ["kernel", "copy"].contains(&slice.notes["kind"].as_str().unwrap()));
    let work: Vec<_> = work.map(|slice| (&*slice.name, slice.start, slice.duration)).collect();
    assert_eq!(work, [("MEMORY_COPY_HOST_TO_DEVICE", 1000, 8000), ("third", 9100, 900)]);
    let gap = on("IDLE QUEUE [2]")[0];
    assert_eq!((&*gap.name, gap.start, &*gap.category), ("copy", 6000, "idle"));
    assert_eq!(timeline.processes.len(), 1);
}

#[test]
fn a_wait_keeps_its_arrow_however_far_back_it_reaches_and_whatever_the_memory_limit() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    let launch = trace.call("hipLaunchKernel", 10..15, &[("stream", "0x10")]);
    trace.kernel(Kernel::new("producer", 100..200).launched_by(launch));
    trace.call("hipEventRecord", 20..25, &[("stream", "0x10"), ("event", "0x1")]);
    for time in (300..600_000).step_by(100) {
        trace.kernel(Kernel::new("bystander", time..time + 50).on(3, 3));
    }
    trace.call("hipStreamWaitEvent", 600_020..600_025, &[("stream", "0x20"), ("event", "0x1")]);
    let launch = trace.call("hipLaunchKernel", 600_030..600_035, &[("stream", "0x20")]);
    trace.kernel(Kernel::new("consumer", 600_800..600_900).on(2, 2).launched_by(launch));
    trace.finish();
    let Some(timeline) = Timeline::of(&sandbox, "a.db", &["--memory-limit", "64K"]) else { return };
    let waits = timeline.arrows().filter(|(from, _)| from.name == "producer");
    assert_eq!(waits.map(|(from, to)| (from.start, to.start)).collect::<Vec<_>>(), [(100, 600_800)]);
}

#[test]
fn aligned_ranks_share_a_clock_and_arrows_lead_from_the_last_arrival() {
    let sandbox = Sandbox::new();
    let flags = "--stages 1 --replicas 1 --steps 2 --ranks-per-node 1 --only 1 --scale gemm*=1.3";
    let truth = rocpd_tests::JobSimulation::with(flags).write(&sandbox.path("job"));
    let Some(timeline) = Timeline::of(&sandbox, "job", &["--align-clocks"]) else { return };
    let across: Vec<_> = timeline.arrows().filter(|(from, to)| from.process != to.process).collect();
    assert_eq!(across.len(), truth.collectives.len());
    for (last, released) in across {
        let holds = |it: &&Slice| it.lane == released.lane && it.start + it.duration == released.start;
        let waiter = timeline.slices.iter().filter(holds).find(|it| it.name == last.name).unwrap();
        assert!(waiter.start < last.start && released.start.abs_diff(last.start + last.duration) < 10_000);
    }
}
