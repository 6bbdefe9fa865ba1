//! Orders the nodes of a graph launch that runs on several queues at once.
//!
//! Our capture records a graph's edges. Other tracers show neither those nor the barriers between
//! the branches, so timing has to tell: a node that starts late, just as a node of another branch
//! ends, waited for it. An edge that held nothing up leaves no sign, and can only be guessed.

use rustc_hash::FxHashMap;

use super::builder::{Builder, Tail};
use super::{Edge, Reason};
use crate::ids::*;
use crate::model::records::{GraphNode, Packet, Records};

/// What one graph launch has run so far.
pub struct Branches {
    branches: Vec<Branch>,
    /// The end of each node whose edges were recorded.
    ends: FxHashMap<GraphNode, NodeId>,
    /// How many of its kernels and copies are still to come.
    remaining: usize,
}

struct Branch {
    queue: Option<QueueId>,
    tail: Tail,
    work: Vec<WorkId>,
}

impl Branches {
    /// Those of a launch with these packets, unless it keeps to one queue.
    pub fn of(records: &Records, packets: &[Packet]) -> Option<Self> {
        let work = packets.iter().filter_map(|packet| packet.work());
        let mut queues = work.clone().filter_map(|work| records.place(work).queue);
        let forks = queues.next().is_some_and(|first| queues.any(|queue| queue != first));
        forks.then(|| Self { branches: Vec::new(), ends: FxHashMap::default(), remaining: work.count() })
    }

    pub fn tail(&self, queue: Option<QueueId>) -> Option<Tail> {
        self.branches.iter().find(|branch| branch.queue == queue).map(|branch| branch.tail)
    }

    pub fn tails(&self) -> Vec<Tail> {
        self.branches.iter().map(|branch| branch.tail).collect()
    }

    pub fn extend(&mut self, queue: Option<QueueId>, work: WorkId, tail: Tail, node: Option<GraphNode>) {
        match self.branches.iter_mut().find(|branch| branch.queue == queue) {
            Some(branch) => {
                branch.tail = tail;
                branch.work.push(work);
            }
            None => self.branches.push(Branch { queue, tail, work: vec![work] }),
        }
        self.ends.extend(node.map(|node| (node, tail.node)));
        self.remaining = self.remaining.saturating_sub(1);
    }
}

impl Builder<'_> {
    /// Adds the edges from other branches into `work`, which they had to reach by `deadline`.
    pub fn follow_branches(&mut self, launch: &Branches, work: WorkId, deadline: i64) {
        let records = self.records;
        if let Some(node) = records.graph_edges.node_of(work) {
            for end in records.graph_edges.producers(node, |producer| launch.ends.get(&producer).copied()) {
                self.follow(end, Reason::Signal, deadline);
            }
            return;
        }
        if !records.barriers.is_empty() {
            return;
        }
        let (start, queue) = (records.work[work].start, records.place(work).queue);
        let end = |work: WorkId| records.work[work].end;
        let others = launch.branches.iter().filter(|branch| branch.queue != queue);
        let last_ended_by = |time: i64| {
            others
                .clone()
                .filter_map(move |it| it.work[..it.work.partition_point(|&work| end(work) <= time)].last())
        };
        let nearest =
            last_ended_by(start).chain(last_ended_by(deadline)).min_by_key(|&&it| (start - end(it)).abs());
        if let Some(&producer) = nearest
            && end(producer) - self.ready() > (start - end(producer)).abs()
        {
            self.edges.extend(self.graph.work_end(producer).map(|end| Edge::new(end, Reason::GraphOrder)));
        }
        // Capture has to join every branch, so a last node that runs by itself most likely comes after that.
        let is_sink = launch.remaining == 1 && others.clone().all(|branch| self.time(branch.tail) <= start);
        let reason = if is_sink { Reason::Likely } else { Reason::Possible };
        for &producer in last_ended_by(start) {
            self.guesses.extend(self.graph.work_end(producer).map(|end| Edge::new(end, reason)));
        }
    }
}
