//! Loads the edges of HIP graphs as the program built them, which our capture records.

use rocpd_query::{Columns, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Records, or_zero, read};
use crate::Result;
use crate::ids::*;

/// A node of an instantiated graph: its `graph_exec_id` and its `graph_node_id`.
pub type GraphNode = (i64, i64);

#[derive(Default)]
pub struct GraphEdges {
    predecessors: FxHashMap<GraphNode, Vec<GraphNode>>,
    /// The node that each kernel or copy ran, for the graphs whose edges are known.
    nodes: FxHashMap<WorkId, GraphNode>,
}

impl GraphEdges {
    pub fn node_of(&self, work: WorkId) -> Option<GraphNode> {
        self.nodes.get(&work).copied()
    }

    /// What `ran` makes of each node that `node` waits for. It looks past those that ran nothing.
    pub fn producers<T>(&self, node: GraphNode, ran: impl Fn(GraphNode) -> Option<T>) -> Vec<T> {
        let (mut producers, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![node]);
        while let Some(node) = pending.pop() {
            for &before in self.predecessors.get(&node).into_iter().flatten().filter(|&&it| seen.insert(it)) {
                match ran(before) {
                    Some(producer) => producers.push(producer),
                    None => pending.push(before),
                }
            }
        }
        producers
    }
}

impl Records {
    pub(super) fn load_graph_edges(&mut self, recording: &Trace) -> Result<()> {
        let (mut edges, mut graphs) = (GraphEdges::default(), FxHashSet::default());
        let columns = ["graph_exec_id", "from_node_id", "to_node_id"];
        read(recording, "ext_graph_edge", &columns, |batch| {
            let [graph, from, to] = columns.map(|name| batch.integers(name));
            let (graph, from, to) = (graph?, from?, to?);
            for row in 0..batch.num_rows() {
                let node = |ids| (or_zero(graph, row), or_zero(ids, row));
                edges.predecessors.entry(node(to)).or_default().push(node(from));
                graphs.insert(or_zero(graph, row));
            }
            Ok(())
        })?;
        if graphs.is_empty() {
            return Ok(());
        }
        for (table, is_copy) in [("kernels", false), ("memory_copies", true)] {
            let rows = self.work_by_row(is_copy);
            let columns = ["id", "graph_exec_id", "graph_node_id"];
            read(recording, table, &columns, |batch| {
                let [ids, graph, node] = columns.map(|name| batch.integers(name));
                let (ids, graph, node) = (ids?, graph?, node?);
                let known = (0..batch.num_rows()).filter(|&row| graphs.contains(&or_zero(graph, row)));
                edges.nodes.extend(known.filter_map(|row| {
                    Some((rows.get(or_zero(ids, row))?, (or_zero(graph, row), or_zero(node, row))))
                }));
                Ok(())
            })?;
        }
        self.graph_edges = edges;
        Ok(())
    }
}
