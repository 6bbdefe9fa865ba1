//! Runs the graph backwards, to find how much later each node could be.

use super::Edits;
use crate::Analysis;
use crate::graph::{Instant, Reason};
use crate::ids::*;

impl Analysis {
    /// For each node, how much later it could be without making the run longer.
    pub(crate) fn slack(&self) -> Vec<i64> {
        let (graph, end, edits) = (&self.graph, self.graph.span().end, Edits::default());
        let (model, burdens) = (self.model(&edits), self.burdens());
        let mut slack: Vec<i64> =
            NodeId::all(graph.len()).map(|node| (end - graph.time(node)).max(0)).collect();
        let mut pass_back = |node: NodeId| {
            let first = burdens.partition_point(|&(victim, _)| victim < node);
            for &(_, culprit) in burdens[first..].iter().take_while(|&&(victim, _)| victim == node) {
                for end in [graph.work_start(culprit), graph.work_end(culprit)].into_iter().flatten() {
                    slack[end] = slack[end].min(slack[node]);
                }
            }
            let hold = match graph.instant(node) {
                Instant::WorkStart(work) => model.sharing.hold(work),
                _ => None,
            };
            for input in model.inputs(node) {
                let spare = match input.edge.reason {
                    Reason::Run => 0,
                    // What a held kernel lost by waiting, it cannot be sure to make up for.
                    _ => {
                        hold.map_or(graph.time(node), |hold| hold.ready) - graph.time(input.from) - input.lag
                    }
                };
                slack[input.from] = slack[input.from].min(slack[node].saturating_add(spare.max(0)));
            }
        };
        match burdens.is_empty() {
            true => NodeId::all(graph.len()).rev().for_each(&mut pass_back),
            false => self.nodes_by_time().into_iter().rev().for_each(&mut pass_back),
        }
        slack
    }

    /// Each node that would come later if some kernel on another queue took longer, with that kernel; sorted.
    fn burdens(&self) -> Vec<(NodeId, WorkId)> {
        let (graph, records, sharing) = (&self.graph, self.records(), self.sharing());
        let held = |work| Some((graph.work_start(work)?, sharing.hold(work)?.holder));
        let mut burdens: Vec<_> = WorkId::all(records.work.len()).filter_map(held).collect();
        sharing.for_each_overlap(self, |_, running, _| {
            let Some(&(last, _)) = running.iter().max_by_key(|&&(work, _)| records.work[work].end) else {
                return;
            };
            let others = running.iter().filter(|&&(work, _)| work != last);
            burdens.extend(others.filter_map(|&(work, _)| Some((graph.work_end(last)?, work))));
        });
        burdens.sort_unstable();
        burdens.dedup();
        burdens
    }

    /// In order of time, but for the small overlaps that would put a node before one that it follows.
    fn nodes_by_time(&self) -> Vec<NodeId> {
        let graph = &self.graph;
        let mut times: Vec<i64> = Vec::with_capacity(graph.len());
        for node in NodeId::all(graph.len()) {
            times
                .push(graph.edges(node).iter().map(|edge| times[edge.from]).fold(graph.time(node), i64::max));
        }
        let mut nodes: Vec<NodeId> = NodeId::all(graph.len()).collect();
        nodes.sort_by_key(|&node| times[node]);
        nodes
    }
}
