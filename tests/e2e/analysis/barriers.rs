//! Graph launches, with and without the barrier rows of our agent.

use rocpd_schema::ids::*;
use rocpd_schema::records::{Barrier, BarrierDependency};
use rocpd_tests::{Kernel, TraceOptions};
use serde_json::json;

use super::timeline::*;

/// `fork` on queue 1, then `short` there and `long` on queue 2, then `join` on queue 1.
fn diamond(t: &mut Timeline) -> StackId {
    let call = t.call("hipGraphLaunch", 0..5, 1);
    for (queue, name, run) in
        [(1, "fork", 10..100), (1, "short", 104..150), (2, "long", 106..400), (1, "join", 406..450)]
    {
        t.kernel(call, (queue, 1), name, run);
    }
    t.call("hipStreamSynchronize", 6..455, 1);
    call
}

fn barrier(
    t: &mut Timeline,
    id: i64,
    call: StackId,
    (queue, role): (i64, &str),
    end: i64,
    signal: Option<(&str, i64)>,
) {
    let (queue_id, _) = t.trace.lane(queue, 1);
    t.trace.insert(Barrier {
        id,
        nid: t.trace.nid,
        pid: t.trace.pid,
        tid: Some(t.trace.tid),
        agent_id: AgentId(1),
        queue_id,
        stack_id: Some(call),
        role,
        enqueue: Timestamp(ns(4)),
        start: Timestamp(ns(end - 1)),
        end: Timestamp(ns(end)),
        ..Barrier::default()
    });
    if let Some((producer_kind, producer)) = signal {
        t.trace.insert(BarrierDependency {
            id: None,
            barrier_id: id,
            producer_kind,
            producer_id: Some(producer),
        });
    }
}

#[test]
fn the_fork_and_the_join_of_a_graph_are_observed_barriers() {
    let mut t = Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() });
    let call = diamond(&mut t);
    barrier(&mut t, 1, call, (1, "OTHER"), 102, None);
    barrier(&mut t, 2, call, (2, "OTHER"), 104, Some(("BARRIER", 1)));
    barrier(&mut t, 3, call, (1, "OTHER"), 404, Some(("DISPATCH", 3)));
    let traced = t.finish();
    assert_eq!(
        traced.query(
            "SELECT evidence, producer_name, source_queue_id, consumer_name, queue_id, US(stall_ns), critical
             FROM dependencies WHERE kind = 'barrier'"
        ),
        json!([["observed", "fork", 1, "long", 2, 96, 1], ["observed", "long", 2, "join", 1, 250, 1]])
    );
    assert_eq!(traced.path(), "fork long join");
    // With `long` gone, the join's barrier passes 2 after `short`, as the fork's did after `fork`.
    assert_eq!(traced.predict("long=0"), 455 - (404 - 152));
}

#[test]
fn a_timed_wait_barrier_is_one_event_and_no_barrier_row() {
    let mut t = Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() });
    t.launch(0, 1, "producer", 5..100);
    let (record, wait) = (t.record(2, 1, "0xe0"), t.wait(4, 2, "0xe0"));
    barrier(&mut t, 1, record, (2, "RECORD"), 102, None);
    barrier(&mut t, 2, wait, (3, "WAIT"), 104, Some(("BARRIER", 1)));
    t.launch(6, 2, "consumer", 105..120);
    let traced = t.finish();
    let sql = "SELECT kind, evidence, producer_name, consumer_name, critical FROM dependencies";
    assert_eq!(traced.query(sql), json!([["event", "observed", "producer", "consumer", 1]]));
    assert_eq!(traced.path(), "producer consumer");
}

#[test]
fn where_barriers_are_timed_only_an_unknown_signal_leaves_a_delay_unknown() {
    let mut t = Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() });
    t.launch(0, 1, "k", 5..100);
    let call = t.call("hipLaunchHostFunc", 2..3, 1);
    barrier(&mut t, 1, call, (2, "OTHER"), 3000, None);
    t.launch(4, 1, "k", 3002..3100);
    let call = t.call("hipStreamWaitValue32", 6..7, 1);
    barrier(&mut t, 2, call, (2, "OTHER"), 6000, Some(("UNKNOWN", 0)));
    t.launch(8, 1, "k", 6002..6100);
    t.launch(6050, 1, "k", 9000..9100);
    let expected = json!([["host", "hipLaunchHostFunc"], ["unknown", null], ["launch", "dispatch gap"]]);
    assert_eq!(t.finish().query("SELECT cause, blame_name FROM idle_gaps"), expected);
}

#[test]
fn without_barrier_rows_timing_orders_the_branches_and_a_notice_says_so() {
    let mut t = Timeline::new();
    diamond(&mut t);
    let traced = t.finish();
    assert_eq!(traced.path(), "fork long join");
    assert_eq!(traced.query("SELECT kind FROM dependencies"), json!([["host_sync"]]));
    traced.sandbox.ok(&["analyze", "-i", FILE]).says(&["deduced from timing"]);
}

#[test]
fn every_kernel_of_one_graph_launch_can_be_on_the_path() {
    let mut t = Timeline::new();
    // The first kernels run while the call still submits the others.
    let call = t.call("hipGraphLaunch", 0..300, 1);
    for nth in 0..100 {
        t.kernel(call, (1, 1), "node", 20 + 10 * nth..29 + 10 * nth);
    }
    let sql =
        "SELECT count(DISTINCT dispatch_id), US(sum(duration)) FROM critical_path WHERE kind = 'kernel'";
    assert_eq!(t.finish().query(sql), json!([[100, 900]]));
}

#[test]
fn one_kernel_at_two_graph_nodes_makes_two_groups() {
    let mut t = Timeline::new();
    for at in (0..10).map(|replay| 100 * replay) {
        let call = t.call("hipGraphLaunch", at..at + 5, 1);
        for (node, run) in [(1, at + 10..at + 20), (2, at + 21..at + 81)] {
            t.trace.kernel(Kernel { graph: (7, node), ..Kernel::new("same", span(run)).launched_by(call) });
        }
        t.call("hipStreamSynchronize", at + 6..at + 90, 1);
    }
    let sql = "SELECT k.graph_node_id, count(*), US(sum(p.duration)) FROM critical_path p
               JOIN kernels k USING (guid, dispatch_id) GROUP BY 1 ORDER BY 1";
    assert_eq!(t.finish().query(sql), json!([[1, 10, 100], [2, 10, 600]]));
}
