//! Finds the offsets between nodes before anything is matched.
//!
//! Nodes are linked as a tree, the surest links first. A site that runs once a step proves little
//! alone, and can fit worse than a long one whose ranks merely run in step. But all the true fits
//! between two sets of linked nodes give one offset, so fits that agree count as one long fit.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::fit::{ALIKE, Fit, Fitter, Misfit, Shift};
use super::{Clocks, SAME_CLOCK_NS};
use crate::questions::ranks::roster::Roster;
use crate::questions::ranks::sets::Sets;
use crate::time::median;

/// How many further pairs of nodes are tried where neighbours share no collective: in any job, and for each node.
const LEAST_TRIES: usize = 512;
const TRIES_PER_NODE: usize = 8;
/// It does not follow the number of cores, as the result would then.
const TRIES_AT_ONCE: usize = 4;
/// Links whose scores are within this factor are made together. The others wait, as larger frames pool more fits.
const ONE_ROUND: f64 = 1.15;
/// How many fits with the next higher offsets, and with the next lower, can support one.
const MOST_SUPPORTERS: usize = 32;

/// A fit that would relate two frames.
#[derive(Clone, Copy)]
struct Link {
    shift: Shift,
    misfit: Misfit,
    /// The second frame's clock minus the first's.
    offset_ns: i64,
    /// When the site's first and last parts end, on the first frame's clock.
    site_ends: [i64; 2],
}

impl Link {
    /// The sites of a collective's other ranks end at the same times, and prove nothing more.
    fn repeats(&self, other: &Self) -> bool {
        self.site_ends.iter().zip(other.site_ends).all(|(a, b)| a.abs_diff(b) <= SAME_CLOCK_NS as u64)
    }

    /// The best score that it has together with any of `others`.
    fn score_with(&self, others: &[Self]) -> f64 {
        let at_own_offset = |other: &Self| {
            let apart = other.offset_ns.abs_diff(self.offset_ns) as f64;
            let squares = other.misfit.squares + (other.misfit.count + 1.0) * apart * apart;
            Self { misfit: Misfit { squares, ..other.misfit }, ..*other }
        };
        let (mut all, mut best) = (self.misfit, self.misfit.score());
        let mut others: Vec<Self> =
            others.iter().map(at_own_offset).filter(|it| it.misfit.scatter() < best).collect();
        others.sort_by(|a, b| a.misfit.scatter().total_cmp(&b.misfit.scatter()));
        let mut counted = vec![*self];
        for other in others {
            if !counted.iter().any(|it| it.repeats(&other)) {
                (all.count, all.squares) =
                    (all.count + other.misfit.count, all.squares + other.misfit.squares);
                best = best.min(all.score());
                counted.push(other);
            }
        }
        best
    }
}

impl Clocks {
    pub fn search(roster: &Roster) -> Self {
        let mut clocks = Self::apart(roster);
        let Some(fitter) = Fitter::new(roster) else { return clocks };
        let fits = clocks.fits(&fitter);
        let (mut tree, mut linked) = (vec![Vec::new(); roster.nodes.len()], Sets::new(roster.nodes.len()));
        let (mut bound, mut scatters) = (0.0_f64, Vec::new());
        while let links @ [(best, _), ..] = &clocks.links(roster, &fits)[..] {
            bound = bound.max(ONE_ROUND * best);
            for (_, link) in links.iter().take_while(|it| it.0 <= bound) {
                let pairs = fitter.pairs(link.shift);
                let (own, other) = (roster.node(pairs[0].0), roster.node(pairs[0].1));
                if linked.join(own, other) {
                    tree[own].push(pairs.iter().map(|&(own, other)| (other, own)).collect());
                    tree[other].push(pairs);
                    scatters.push(link.misfit.scatter() as i64);
                }
            }
            clocks = Self::along(roster, &tree);
        }
        clocks.review(&fitter, median(&mut scatters).unwrap_or(0));
        clocks
    }

    /// The fits of each node over the one before, and over further ones until good fits connect them all.
    fn fits(&self, fitter: &Fitter) -> Vec<Fit> {
        let count = fitter.nodes.len();
        let try_pair = |node: usize, other: usize, bound: f64| {
            let fits = fitter.fits(node, other, bound);
            Some((self.links(fitter.roster, &fits).first()?.0, (node, other), fits))
        };
        let mut found: Vec<_> =
            (1..count).into_par_iter().filter_map(|node| try_pair(node, node - 1, f64::MAX)).collect();
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Some neighbours share a collective, and they show how well true fits score. But a neighbour
        // can fit nearly as well by running in step, and another node far better.
        let good = found.get(found.len() / 4).map_or(f64::MAX, |it| ALIKE * it.0);
        let near = (2..count).flat_map(|distance| (distance..count).map(move |node| (node, node - distance)));
        let further: BTreeSet<_> = near.take(LEAST_TRIES).chain((2..count).map(|node| (node, 0))).collect();
        found.par_extend(further.par_iter().filter_map(|&(node, other)| try_pair(node, other, good)));
        let good = found.iter().map(|it| ALIKE * ALIKE * it.0).fold(good, f64::min);
        let mut linked = Sets::new(count);
        found.iter().filter(|it| it.0 <= good).for_each(|it| _ = linked.join(it.1.0, it.1.1));
        // Where one stage of a pipeline ends and the next begins, the partner is some nodes back. One node
        // of each set looks for a good fit. If there is none, as in short traces, all look for any.
        for (is_thorough, bound) in [(false, good), (true, f64::MAX)] {
            let (mut tried, most) = (FxHashSet::default(), LEAST_TRIES + TRIES_PER_NODE * count);
            for node in 1..count {
                let mut others = (0..node - 1).rev().chain(node + 2..count).peekable();
                while others.peek().is_some()
                    && tried.len() < most
                    && (is_thorough || linked.find(node) == node)
                {
                    let is_new = |&other: &usize| {
                        linked.find(other) != linked.find(node)
                            && tried.insert((node.min(other), node.max(other)))
                    };
                    let batch: Vec<usize> = others.by_ref().filter(is_new).take(TRIES_AT_ONCE).collect();
                    let unknown =
                        batch.into_par_iter().filter(|&it| is_thorough || !further.contains(&(node, it)));
                    let new: Vec<_> = unknown.filter_map(|it| try_pair(node, it, bound)).collect();
                    new.iter().filter(|it| it.0 <= good).for_each(|it| _ = linked.join(it.1.0, it.1.1));
                    found.extend(new);
                }
            }
        }
        found.into_iter().flat_map(|it| it.2).collect()
    }

    /// The best of `fits` between each two frames, by their scores.
    fn links(&self, roster: &Roster, fits: &[Fit]) -> Vec<(f64, Link)> {
        let mut between = BTreeMap::<(usize, usize), Vec<Link>>::new();
        for fit @ &Fit { shift, misfit, parts: (own, other), .. } in fits {
            let (frames, end) =
                ((self.frame(roster, own), self.frame(roster, other)), |it| self.span(roster, it).end);
            let offset_ns = fit.offset_ns(roster, self);
            let site = &roster.sites[shift.site as usize];
            let link = Link { shift, misfit, offset_ns, site_ends: [site[0], site[site.len() - 1]].map(end) };
            if frames.0 < frames.1 {
                between.entry(frames).or_default().push(link);
            } else if frames.1 < frames.0 {
                let site_ends = link.site_ends.map(|end| end.saturating_add(offset_ns));
                let turned = Link { offset_ns: offset_ns.saturating_neg(), site_ends, ..link };
                between.entry((frames.1, frames.0)).or_default().push(turned);
            }
        }
        let best = |mut links: Vec<Link>| {
            links.sort_by_key(|link| link.offset_ns);
            let near = |at: usize| {
                &links[at.saturating_sub(MOST_SUPPORTERS)..links.len().min(at + MOST_SUPPORTERS + 1)]
            };
            let scores = links.iter().enumerate().map(|(at, link)| (link.score_with(near(at)), *link));
            scores.min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mut links: Vec<_> = between.into_values().filter_map(best).collect();
        links.sort_by(|a, b| a.0.total_cmp(&b.0));
        links
    }

    /// `tree` has for each node the pairs that set each of its neighbours, with the neighbour's parts first.
    fn along(roster: &Roster, tree: &[Vec<Vec<(u32, u32)>>]) -> Self {
        let (mut clocks, mut is_set) = (Self::apart(roster), vec![false; tree.len()]);
        for root in 0..tree.len() {
            let mut queue =
                VecDeque::from_iter((!std::mem::replace(&mut is_set[root], true)).then_some(root));
            while let Some(node) = queue.pop_front() {
                for pairs in &tree[node] {
                    let next = roster.node(pairs[0].0);
                    if !std::mem::replace(&mut is_set[next], true) {
                        clocks.set(roster, pairs);
                        queue.push_back(next);
                    }
                }
            }
        }
        clocks
    }
}
