//! Runs the graph again, forwards with changes or backwards for slack.
//!
//! A binding edge takes as long as it did. Any other takes its typical latency, as the rest of its
//! measured length was spent waiting for the binding one. Unchanged, this gives back every time.

use super::{Edge, Graph};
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
            let arrival =
                |(edge, lag): (Edge, i64)| Some(times[edge.from].saturating_add(change(node, edge, lag)?));
            times.push(self.lags(node).filter_map(arrival).fold(0, i64::max));
        }
        times.last().copied().unwrap_or(0)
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
