//! Runs the graph backwards, to find how much later each node could be.

use super::lags;
use crate::Analysis;
use crate::ids::*;

impl Analysis {
    /// For each node, how much later it could be without making the run longer.
    pub(crate) fn slack(&self) -> Vec<i64> {
        let (graph, end) = (&self.graph, self.graph.span().end);
        let mut slack: Vec<i64> =
            NodeId::all(graph.len()).map(|node| (end - graph.time(node)).max(0)).collect();
        for node in NodeId::all(graph.len()).rev() {
            for (edge, lag) in lags(graph, node) {
                let spare = graph.time(node) - graph.time(edge.from) - lag;
                slack[edge.from] = slack[edge.from].min(slack[node].saturating_add(spare));
            }
        }
        slack
    }
}
