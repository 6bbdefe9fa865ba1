//! Waits and graph edges that the file does not link.

use rocpd_schema::records::GraphEdge;
use rocpd_tests::{Kernel, TraceOptions};
use serde_json::json;

use super::timeline::*;

const DEDUCED: &str = "SELECT producer_name, consumer_name, count(*), sum(critical) FROM dependencies
                       WHERE evidence = 'deduced' GROUP BY 1, 2";

/// In each step `producer` runs until 300, and `consumer` is launched after a wait and starts at the time given.
fn steps(consumer_starts: &[i64], has_wait: bool) -> Traced {
    let mut t = Timeline::new();
    for (nth, &start) in consumer_starts.iter().enumerate() {
        let at = 1000 * nth as i64;
        for first in [0, 2, 4] {
            t.launch(at + first, 1, "earlier", at + first + 1..at + first + 2);
        }
        t.launch(at + 6, 1, "producer", at + 7..at + 300);
        if has_wait {
            t.trace.call("hipStreamWaitEvent", span(at + 8..at + 9), &[]);
        }
        t.launch(at + 10, 2, "consumer", at + start..at + start + 200);
        t.trace.call("hipDeviceSynchronize", span(at + 12..at + (start + 200).max(300)), &[]);
    }
    t.finish()
}

#[test]
fn a_wait_that_binds_in_every_step_is_deduced_and_shapes_predictions() {
    let traced = steps(&[302, 302, 303], true);
    assert_eq!(traced.query(DEDUCED), json!([["producer", "consumer", 3, 3]]));
    assert_eq!(traced.predict("producer=2"), 2503 + 3 * 293);
}

#[test]
fn one_step_that_contradicts_it_or_the_lack_of_a_wait_call_rules_it_out() {
    assert_eq!(steps(&[302, 302, 150], true).query(DEDUCED), json!([]));
    assert_eq!(steps(&[302, 302, 302], false).query(DEDUCED), json!([]));
}

#[test]
fn a_wait_that_held_nothing_up_widens_the_interval() {
    let mut t = Timeline::new();
    t.launch(0, 1, "maybe_awaited", 1..101);
    t.trace.call("hipStreamWaitEvent", span(200..201), &[]);
    t.launch(202, 2, "k", 203..503);
    let traced = t.finish();
    assert_eq!(traced.query(DEDUCED), json!([]));
    let answer = traced.json(&["what-if", "--scale", "maybe_awaited=4"]);
    let widest = &answer["uncertainties"][0];
    assert_eq!((&widest["cause"], &widest["below_ns"]), (&json!("unlinked_waits"), &json!(198_000)));
    assert!(number(&answer["predicted_low_ns"]) <= 503_000 && answer["predicted_ns"] == 701_000, "{answer}");
}

/// `side` ends long before `second` starts, so only a recorded edge can tell that it comes first.
fn graph(edges: &[(i64, i64)]) -> Traced {
    let mut t = Timeline::with(TraceOptions { extended: true, ..TraceOptions::default() });
    let call = t.call("hipGraphLaunch", 0..1, 1);
    let nodes = [("first", 1, 1..301), ("side", 2, 1..101), ("second", 1, 301..501), ("last", 2, 101..111)];
    for (node, (name, queue, run)) in (1..).zip(nodes) {
        t.trace.kernel(Kernel {
            graph: (7, node),
            ..Kernel::new(name, span(run)).on(queue, 1).launched_by(call)
        });
    }
    for &(from_node_id, to_node_id) in edges {
        t.trace.insert(GraphEdge { id: None, graph_exec_id: 7, from_node_id, to_node_id });
    }
    t.finish()
}

#[test]
fn recorded_edges_hold_even_where_they_did_not_bind_and_through_empty_nodes() {
    assert_eq!(graph(&[(1, 3), (2, 99), (99, 3), (2, 4)]).predict("side=4"), 601);
    assert_eq!(graph(&[(1, 3), (2, 4)]).predict("side=4"), 501);
}
