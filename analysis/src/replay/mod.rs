//! Runs the graph again: edits go in, and the time of every node comes out.
//!
//! A binding edge takes as long as it did. Any other takes its typical latency, as the rest of its
//! measured length was spent waiting for the binding one. Without edits, this gives back every time.

mod edits;
mod slack;

pub use self::edits::Edits;
use crate::Analysis;
use crate::graph::{Edge, Graph, Instant, Reason};
use crate::ids::*;

/// When each node comes in a replay.
pub struct Times {
    origin: i64,
    since_origin: Vec<i64>,
}

impl Times {
    /// How long the run takes.
    pub fn elapsed(&self) -> i64 {
        self.since_origin.last().map_or(0, |&end| end.max(0))
    }

    /// On the clock of the trace.
    #[expect(dead_code)]
    pub fn of(&self, node: NodeId) -> i64 {
        self.origin.saturating_add(self.since_origin[node])
    }
}

impl Analysis {
    pub(crate) fn replay(&self, edits: &Edits) -> Times {
        let graph = &self.graph;
        let mut times: Vec<i64> = Vec::with_capacity(graph.len());
        for node in NodeId::all(graph.len()) {
            let is_elided = changed_elision(graph, node, &times);
            let arrival = |(edge, lag): (Edge, i64)| {
                let typical = |is_elided| graph.typical(Edge { is_elided, ..edge }, graph.instant(node));
                Some(times[edge.from].saturating_add(edits.lag(
                    self,
                    node,
                    edge,
                    is_elided.map_or(lag, typical),
                )?))
            };
            times.push(lags(graph, node).filter_map(arrival).max().unwrap_or(0));
        }
        Times { origin: graph.span().start, since_origin: times }
    }

    /// How much shorter the run is with `edits`.
    pub(crate) fn saving(&self, edits: &Edits) -> i64 {
        self.graph.span().duration() - self.replay(edits).elapsed()
    }
}

/// Each edge into `node`, with the time that it takes if nothing is edited.
#[inline]
fn lags(graph: &Graph, node: NodeId) -> impl Iterator<Item = (Edge, i64)> {
    let (time, instant) = (graph.time(node), graph.instant(node));
    graph.edges(node).iter().enumerate().map(move |(place, &edge)| {
        let measured = time - graph.time(edge.from);
        (edge, if place == 0 { measured } else { measured.min(graph.typical(edge, instant)) })
    })
}

/// Whether a wait finds its event complete at the replayed `times`, if that is not as it was measured.
#[inline]
fn changed_elision(graph: &Graph, node: NodeId, times: &[i64]) -> Option<bool> {
    let Instant::Wait(_) = graph.instant(node) else { return None };
    let edge = |reason| graph.edges(node).iter().find(|edge| edge.reason == reason);
    let (signal, call_end) = (edge(Reason::Signal)?, edge(Reason::Launch)?.from);
    let call_start = graph.edges(call_end).first()?.from;
    let was_complete = graph.time(signal.from) <= graph.time(call_start);
    let is_complete = times[signal.from.index()] <= times[call_start.index()];
    Some(is_complete).filter(|&now| now != was_complete && now != signal.is_elided)
}
