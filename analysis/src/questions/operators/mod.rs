//! The tree of ranges and operators, with the GPU time and the critical path laid on it.

mod table;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

pub use self::table::{KernelRow, NodeRow};
use crate::Analysis;
use crate::ids::*;
use crate::model::sites::FrameKind;
use crate::model::vocabulary::Owner;
use crate::questions::path::Activity;
use crate::time::add;

/// The name of the root that has what happened in no range and no operator.
const OUTSIDE: &str = "(outside)";

#[derive(Clone, Copy, Default)]
struct Sums {
    /// Kernels and copies.
    dispatches: i64,
    gpu_ns: i64,
    critical_ns: i64,
    /// The part of `critical_ns` in which the host ran the program's code or a call.
    critical_host_ns: i64,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        add(&mut self.gpu_ns, other.gpu_ns);
        add(&mut self.critical_ns, other.critical_ns);
        add(&mut self.critical_host_ns, other.critical_host_ns);
    }
}

/// All sites with the same ranges and operators, whatever their thread, shapes and step.
struct Node {
    parent: Option<usize>,
    /// `None` for [`OUTSIDE`].
    label: Option<(FrameKind, TextId)>,
    own: Sums,
    inclusive: Sums,
}

struct Tree {
    /// A node comes after its parent, and the first is [`OUTSIDE`].
    nodes: Vec<Node>,
    node_of_site: Vec<Option<usize>>,
    /// What each node launched itself, by name.
    kernels: FxHashMap<(usize, NameId), Sums>,
}

impl Analysis {
    /// For each kernel and copy, the `id` in `operator_tree` of what launched it.
    pub(crate) fn operators_of_work(&self) -> Vec<usize> {
        let tree = Tree::without_times(self);
        self.sites_of_work().into_iter().map(|site| tree.node(site)).collect()
    }
}

impl Tree {
    fn of(analysis: &Analysis) -> Self {
        let (records, mut tree) = (analysis.records(), Self::without_times(analysis));
        let nodes: Vec<usize> = analysis.sites_of_work().into_iter().map(|site| tree.node(site)).collect();
        for ((work, &node), critical_ns) in
            records.work.iter().zip(&nodes).zip(analysis.critical_time_of_work())
        {
            let sums =
                Sums { dispatches: 1, gpu_ns: work.span().duration(), critical_ns, critical_host_ns: 0 };
            tree.nodes[node].own.add(sums);
            tree.kernels.entry((node, work.name)).or_default().add(sums);
        }
        for segment in analysis.path() {
            let Some(thread) = segment.activity.thread(records) else { continue };
            let mut lay = |site, duration| {
                let node = tree.node(site);
                tree.nodes[node].own.add(Sums {
                    critical_ns: duration,
                    critical_host_ns: duration,
                    ..Sums::default()
                });
            };
            if let Activity::Call(call) | Activity::Wake(call) = segment.activity {
                lay(analysis.site_of_call(call), segment.span.duration());
                continue;
            }
            for (part, site) in records.sites.during(thread, segment.span) {
                lay(site.or_else(|| analysis.site_at(thread, part.start)), part.duration());
            }
        }
        for place in (0..tree.nodes.len()).rev() {
            let node = &mut tree.nodes[place];
            node.inclusive.add(node.own);
            if let (Some(parent), sums) = (node.parent, node.inclusive) {
                tree.nodes[parent].inclusive.add(sums);
            }
        }
        tree
    }

    fn without_times(analysis: &Analysis) -> Self {
        let sites = &analysis.records().sites;
        let new = |parent, label| Node { parent, label, own: Sums::default(), inclusive: Sums::default() };
        let (mut nodes, mut node_of_site) = (vec![new(None, None)], Vec::<Option<usize>>::new());
        // Where a framework names its operators, the functions around them only make the tree deeper.
        let has_operators = sites.frames.values().iter().any(|frame| frame.kind == FrameKind::Operator);
        let mut places = FxHashMap::default();
        for site in sites.tree.values() {
            let (frame, parent) =
                (&sites.frames[site.frame], site.parent.and_then(|parent| node_of_site[parent]));
            let is_left_out =
                matches!(frame.kind, FrameKind::Function(owner) if has_operators || owner == Owner::Platform);
            let label = Some((frame.kind, frame.family));
            // The engine's wrapper around a backward operator goes by that operator's name.
            let is_repeat = parent.is_some_and(|parent| nodes[parent].label == label);
            node_of_site.push(match is_left_out || is_repeat {
                true => parent,
                false => Some(*places.entry((parent, label)).or_insert_with(|| {
                    nodes.push(new(parent, label));
                    nodes.len() - 1
                })),
            });
        }
        Self { nodes, node_of_site, kernels: FxHashMap::default() }
    }

    fn node(&self, site: Option<SiteId>) -> usize {
        site.and_then(|site| self.node_of_site[site]).unwrap_or(0)
    }

    /// The nodes that have any time, each followed by its children, and those with the most GPU time first.
    fn in_order(&self) -> Vec<usize> {
        let weight =
            |&place: &usize| (self.nodes[place].inclusive.gpu_ns, self.nodes[place].inclusive.critical_ns);
        let is_used = |place: &usize| weight(place) != (0, 0) || self.nodes[*place].inclusive.dispatches > 0;
        let mut lightest_first: Vec<usize> = (0..self.nodes.len()).filter(is_used).collect();
        lightest_first.sort_by_key(|place| (weight(place), Reverse(*place)));
        let (mut children, mut pending) = (vec![Vec::new(); self.nodes.len()], Vec::new());
        for place in lightest_first {
            self.nodes[place].parent.map_or(&mut pending, |parent| &mut children[parent]).push(place);
        }
        let mut order = Vec::new();
        while let Some(place) = pending.pop() {
            order.push(place);
            pending.append(&mut children[place]);
        }
        order
    }
}
