//! Arrows in Perfetto, and the tracks of `--analysis`.

use rocpd_schema::ids::{StackId, Timestamp};
use rocpd_schema::records::GraphLaunch;
use rocpd_tests::{Kernel, TraceBuilder};

use super::viewer::Timeline;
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
