//! The tables `operator_tree` and `operator_kernels`.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Node, OUTSIDE, Sums, Tree};
use crate::ids::NameId;
use crate::model::sites::FrameKind;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};

impl Node {
    fn name<'a>(&self, analysis: &'a Analysis) -> &'a str {
        self.label.map_or(OUTSIDE, |(_, name)| &analysis.records().sites.texts[name])
    }
}

impl Tree {
    fn ancestry(&self, place: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(&self.nodes[place]), |node| Some(&self.nodes[node.parent?]))
    }

    /// The names from a root to a node. Semicolons join them, and so those in a name become commas.
    fn path(&self, place: usize, analysis: &Analysis) -> String {
        let mut names: Vec<String> =
            self.ancestry(place).map(|node| node.name(analysis).replace(';', ",")).collect();
        names.reverse();
        names.join(";")
    }
}

pub struct NodeRow {
    tree: Arc<Tree>,
    id: usize,
    path: String,
}

impl NodeRow {
    fn node(&self) -> &Node {
        &self.tree.nodes[self.id]
    }
}

impl Row for NodeRow {
    const TABLE: &'static str = "operator_tree";
    const DESCRIPTION: &'static str =
        "a range or an operator in the tree of them all, with its GPU and critical time";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("id", |_, row| Some(row.id as i64)),
        Column::integer("parent_id", |_, row| Some(row.node().parent? as i64)),
        Column::integer("depth", |_, row| Some(row.tree.ancestry(row.id).count() as i64 - 1)),
        Column::text("kind", |_, row| {
            Some(match row.node().label?.0 {
                FrameKind::Range => "range",
                FrameKind::Operator => "operator",
                FrameKind::Function(_) => "function",
            })
        }),
        Column::text("name", |a, row| Some(row.node().name(a))),
        Column::text("path", |_, row| Some(&row.path)),
        Column::integer("dispatches", |_, row| Some(row.node().inclusive.dispatches)),
        Column::integer("gpu_ns", |_, row| Some(row.node().inclusive.gpu_ns)),
        Column::integer("own_gpu_ns", |_, row| Some(row.node().own.gpu_ns)),
        Column::integer("critical_ns", |_, row| Some(row.node().inclusive.critical_ns)),
        Column::integer("own_critical_ns", |_, row| Some(row.node().own.critical_ns)),
        Column::integer("critical_host_ns", |_, row| Some(row.node().inclusive.critical_host_ns)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let (tree, analysis) = (Arc::new(Tree::of(analysis)), Arc::clone(analysis));
        let order = tree.in_order().into_iter();
        Ok(Box::new(order.map(move |id| Self {
            tree: Arc::clone(&tree),
            id,
            path: tree.path(id, &analysis),
        })))
    }
}

pub struct KernelRow {
    node: usize,
    path: String,
    name: NameId,
    sums: Sums,
}

impl Row for KernelRow {
    const TABLE: &'static str = "operator_kernels";
    const DESCRIPTION: &'static str =
        "the kernels or copies of one name that a row of operator_tree launched itself";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("operator_id", |_, row| Some(row.node as i64)),
        Column::text("path", |_, row| Some(&row.path)),
        Column::text("name", |a, row| Some(&a.records().names[row.name])),
        Column::integer("dispatches", |_, row| Some(row.sums.dispatches)),
        Column::integer("gpu_ns", |_, row| Some(row.sums.gpu_ns)),
        Column::integer("critical_ns", |_, row| Some(row.sums.critical_ns)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let (mut tree, analysis) = (Tree::of(analysis), Arc::clone(analysis));
        let mut kernels: Vec<_> = tree.kernels.drain().collect();
        kernels.sort_by_key(|&(key, sums)| (Reverse(sums.gpu_ns), key));
        let row = move |((node, name), sums)| Self { node, path: tree.path(node, &analysis), name, sums };
        Ok(Box::new(kernels.into_iter().map(row)))
    }
}
