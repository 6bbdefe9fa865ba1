//! Runs the graph again, forwards with changes or backwards for slack.
//!
//! A binding edge takes as long as it did. Any other takes its typical latency, as the rest of its
//! measured length was spent waiting for the binding one. Unchanged, this gives back every time.

use super::{Edge, Graph, Instant, Reason};
use crate::ids::*;

impl Graph {
    #[inline]
    fn lags(&self, node: NodeId) -> impl Iterator<Item = (Edge, i64)> {
        let (time, instant) = (self.time(node), self.instant(node));
        self.edges(node).iter().enumerate().map(move |(place, &edge)| {
            let measured = time - self.time(edge.from);
            (edge, if place == 0 { measured } else { measured.min(self.typical(edge, instant)) })
        })
    }

    /// How long the run takes if each edge into a node takes what `change` makes of its length, or is gone.
    pub fn replay(&self, change: impl Fn(NodeId, Edge, i64) -> Option<i64>) -> i64 {
        let mut times: Vec<i64> = Vec::with_capacity(self.len());
        for node in NodeId::all(self.len()) {
            let is_elided = self.changed_elision(node, &times);
            let arrival = |(edge, lag): (Edge, i64)| {
                let lag = is_elided
                    .map_or(lag, |is_elided| self.typical(Edge { is_elided, ..edge }, self.instant(node)));
                Some(times[edge.from].saturating_add(change(node, edge, lag)?))
            };
            times.push(self.lags(node).filter_map(arrival).max().unwrap_or(0));
        }
        times.last().map_or(0, |&end| end.max(0))
    }

    /// Whether a wait finds its event complete at the replayed `times`, if that is not as it was measured.
    #[inline]
    fn changed_elision(&self, node: NodeId, times: &[i64]) -> Option<bool> {
        let Instant::Wait(_) = self.instant(node) else { return None };
        let edge = |reason| self.edges(node).iter().find(|edge| edge.reason == reason);
        let (signal, call_end) = (edge(Reason::Signal)?, edge(Reason::Launch)?.from);
        let call_start = self.edges(call_end).first()?.from;
        let is_complete = |times: &[i64]| times[signal.from.index()] <= times[call_start.index()];
        Some(is_complete(times)).filter(|&now| now != is_complete(&self.times) && now != signal.is_elided)
    }

    /// For each node, how much later it could be without making the run longer.
    pub fn slack(&self) -> Vec<i64> {
        let end = self.span().end;
        let mut slack: Vec<i64> = self.times.iter().map(|&time| (end - time).max(0)).collect();
        for node in NodeId::all(self.len()).rev() {
            for (edge, lag) in self.lags(node) {
                let spare = self.time(node) - self.time(edge.from) - lag;
                slack[edge.from] = slack[edge.from].min(slack[node].saturating_add(spare));
            }
        }
        slack
    }
}
