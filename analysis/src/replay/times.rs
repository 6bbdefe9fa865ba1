//! When each node comes in a replay, on the clock of the trace.
//!
//! Most replays are asked only how long the run takes, and nearly all edges are short. So the times
//! lie in pages, and such a replay reuses the room of a page that no later node reads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Index, IndexMut};

use crate::ids::*;

const PAGE_NODES: usize = 1 << 12;

/// For each page, the last page with a node that needs one of its times.
#[derive(Clone)]
pub struct LastReaders {
    nodes: usize,
    pages: Vec<usize>,
}

impl LastReaders {
    pub(super) fn new(nodes: usize) -> Self {
        Self { nodes, pages: (0..nodes.div_ceil(PAGE_NODES)).collect() }
    }

    #[inline]
    pub(super) fn add(&mut self, reader: NodeId, read: NodeId) {
        let last = &mut self.pages[read.index() / PAGE_NODES];
        *last = (reader.index() / PAGE_NODES).max(*last);
    }
}

pub struct Times {
    values: Vec<i64>,
    /// Where each page begins in `values`.
    pages: Vec<usize>,
    nodes: usize,
}

impl Times {
    /// Room for all of `nodes`, each at `time`.
    pub(super) fn whole(nodes: usize, time: i64) -> Self {
        Self { values: vec![time; nodes], pages: (0..nodes).step_by(PAGE_NODES).collect(), nodes }
    }

    /// Room for one sweep in the order of the nodes, after which only [`elapsed`](Self::elapsed) holds.
    pub(super) fn for_sweep(LastReaders { nodes, pages: mut last_readers }: LastReaders) -> Self {
        // The run begins on the first page.
        last_readers.iter_mut().take(1).for_each(|reader| *reader = usize::MAX);
        let mut rooms = BinaryHeap::new();
        let mut place = |(page, last_reader): (usize, usize)| {
            let is_free = rooms.peek().is_some_and(|&Reverse((reader, _))| reader < page);
            let reused = is_free.then(|| rooms.pop()).flatten();
            let room = reused.map_or(rooms.len() * PAGE_NODES, |Reverse((_, room))| room);
            rooms.push(Reverse((last_reader, room)));
            room
        };
        let pages = last_readers.into_iter().enumerate().map(&mut place).collect();
        Self { values: vec![0; rooms.len() * PAGE_NODES], pages, nodes }
    }

    /// How long the run takes.
    pub fn elapsed(&self) -> i64 {
        let last = NodeId::all(self.nodes).next_back();
        last.map_or(0, |last| self[last].saturating_sub(self[NodeId::at(0)]).max(0))
    }

    #[inline]
    fn place(&self, node: NodeId) -> usize {
        self.pages[node.index() / PAGE_NODES] + node.index() % PAGE_NODES
    }
}

impl Index<NodeId> for Times {
    type Output = i64;

    #[inline]
    fn index(&self, node: NodeId) -> &i64 {
        &self.values[self.place(node)]
    }
}

impl IndexMut<NodeId> for Times {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut i64 {
        let place = self.place(node);
        &mut self.values[place]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_reads_what_it_wrote_in_little_room() {
        let nodes = 40 * PAGE_NODES + 7;
        let far = |at: usize| at.is_multiple_of(50_000).then_some(at / 3);
        let sources =
            |at: usize| [Some(at - 1), at.checked_sub(PAGE_NODES + 9), far(at)].into_iter().flatten();
        let mut readers = LastReaders::new(nodes);
        (1..nodes).for_each(|at| sources(at).for_each(|it| readers.add(NodeId::at(at), NodeId::at(it))));
        let mut times = Times::for_sweep(readers);
        for at in 1..nodes {
            assert!(sources(at).all(|source| times[NodeId::at(source)] == source as i64), "{at}");
            times[NodeId::at(at)] = at as i64;
        }
        assert_eq!(times.elapsed(), nodes as i64 - 1);
        assert!(times.values.len() <= 7 * PAGE_NODES);
    }
}
