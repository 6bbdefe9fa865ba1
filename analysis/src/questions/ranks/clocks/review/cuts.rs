//! The ways to cut a job in two that are worth trying.
//!
//! Nodes whose clocks are off together still end their collectives together. So the nodes are
//! clustered by how often they do, and an error lies at the border of a cluster.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Clocks, Fitter, Scatter, parts_around};
use crate::questions::ranks::sets::Sets;

/// So many of the ends that follow one are compared with it.
const MOST_NEIGHBOURS: usize = 32;

/// A tree of the nodes of each frame, which has the strongest ties between them.
pub struct Ties {
    /// The strongest first.
    list: Vec<[usize; 2]>,
    /// For each node, its neighbours, and the places of those ties in `list`.
    of_node: Vec<Vec<(usize, usize)>>,
}

/// One side is what `node` reaches without `tie`.
#[derive(Clone, Copy)]
pub struct Cut {
    node: usize,
    tie: usize,
    /// Whether the weaker ties are cut as well, which takes a cluster out of the middle of the tree.
    is_cluster: bool,
}

impl Ties {
    pub fn of(fitter: &Fitter, clocks: &Clocks, scatter: Scatter) -> Self {
        let (roster, count) = (fitter.roster, clocks.0.len());
        let middles = fitter.ends.iter().flat_map(|all| &all[parts_around(all.len() / 2, all.len())]);
        let mut ends: Vec<_> = middles
            .map(|it| (clocks.frame(roster, it.part), clocks.span(roster, it.part).end, roster.node(it.part)))
            .collect();
        ends.par_sort_unstable();

        let mut strengths = FxHashMap::<[usize; 2], f32>::default();
        for (place, &(frame, time, node)) in ends.iter().enumerate() {
            let is_near =
                |it: &&(usize, i64, usize)| it.0 == frame && it.1.saturating_sub(time) < scatter.reach();
            let near = ends[place + 1..].iter().take(MOST_NEIGHBOURS).take_while(is_near);
            for &(_, later, other) in near.filter(|it| it.2 != node) {
                *strengths.entry([node.min(other), node.max(other)]).or_default() +=
                    scatter.nearness(later - time);
            }
        }
        let mut strongest: Vec<_> = strengths.into_iter().collect();
        strongest.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));

        let (mut ties, mut joined) =
            (Self { list: Vec::new(), of_node: vec![Vec::new(); count] }, Sets::new(count));
        // A node can be so far off that nothing ends with it.
        let last_resorts = (0..count).map(|node| [node, clocks.0[node].frame]);
        for [a, b] in
            strongest.into_iter().map(|it| it.0).chain(last_resorts).filter(|&[a, b]| joined.join(a, b))
        {
            ties.of_node[a].push((b, ties.list.len()));
            ties.of_node[b].push((a, ties.list.len()));
            ties.list.push([a, b]);
        }
        ties
    }

    pub fn cuts(&self) -> Vec<Cut> {
        let of_tie = |(tie, &[a, b]): (usize, &[usize; 2])| {
            [(a, false), (a, true), (b, true)].map(|(node, is_cluster)| Cut { node, tie, is_cluster })
        };
        self.list.iter().enumerate().flat_map(of_tie).collect()
    }

    /// The nodes on each side, the nearest to the cut first. A cluster needs several nodes and several ties to count.
    pub fn sides(&self, Cut { node, tie, is_cluster }: Cut) -> Option<[Vec<usize>; 2]> {
        let (mut sides, mut is_seen) = ([vec![node], Vec::new()], vec![false; self.of_node.len()]);
        is_seen[node] = true;
        for side in [0, 1] {
            if side == 1 && is_cluster && sides.iter().any(|nodes| nodes.len() < 2) {
                return None;
            }
            let mut place = 0;
            while let Some(&at) = sides[side].get(place) {
                for &(next, by) in &self.of_node[at] {
                    if !std::mem::replace(&mut is_seen[next], true) {
                        let is_cut = by == tie || is_cluster && by > tie;
                        sides[if is_cut { 1 } else { side }].push(next);
                    }
                }
                place += 1;
            }
        }
        Some(sides)
    }
}
