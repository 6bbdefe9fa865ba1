//! Finds the offsets between nodes before anything is matched.
//!
//! The collectives of one site end at uneven intervals, as no two steps take quite as long. A rank
//! that takes part in them has ends at the same intervals, whatever its clock says:
//!
//! ```text
//! a site on node B          |      |     |       |
//! a rank on node A    | | |  | | |  | ||  | |  |  | |
//!                            ^      ^     ^       ^      the shift at which all four fit
//! ```
//!
//! Ranks that merely run in step fit too, but less well. So only the best fits are used, as a tree.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::{Clocks, tolerance};
use crate::questions::ranks::roster::Roster;
use crate::questions::ranks::sets::Sets;
use crate::time::MICROSECOND;

/// How many parts on each side of the first are fitted.
const PROBE_SIDE: usize = 12;
/// How many of a rank's sites are tried, the largest first.
const MOST_SITES: usize = 24;
/// How many shifts are tried in all. A large job tries those nearest to traces that begin together.
const MOST_SHIFTS: usize = 1 << 25;
const LEAST_SHIFTS: usize = 128;
/// A job with no more nodes than this tries every rank of each. A larger one tries the first.
const FEW_NODES: usize = 8;
/// How many further nodes are tried for each node of the job, where neighbours share no collective.
const TRIES_PER_NODE: usize = 8;
/// It does not follow the number of cores, as the result would then.
const TRIES_AT_ONCE: usize = 4;
/// Fits that are better than this count as equal, and then the longer one wins.
const EXACT_NS: f64 = 250.0;

/// A site, laid over the ends of a rank on another node.
#[derive(Clone, Copy)]
struct Fit {
    /// How far the ends scatter about a line, in nanoseconds, raised if it rests on few parts or the traces barely overlap.
    score: f64,
    site: u32,
    member: usize,
    /// The part of the site, and the end of the member, that are taken to be one collective.
    anchor: (usize, usize),
}

struct Search<'a> {
    roster: &'a Roster,
    /// Each member's parts, by their ends.
    ends: Vec<Vec<(i64, u32)>>,
    /// The members of each node that have collectives, without the nodes that have none.
    nodes: Vec<Vec<usize>>,
}

impl Clocks {
    pub fn search(roster: &Roster) -> Self {
        let mut clocks = Self::apart(roster);
        let mut nodes = roster.nodes.clone();
        nodes.iter_mut().for_each(|members| members.retain(|&it| !roster.members[it].parts.is_empty()));
        nodes.retain(|members| !members.is_empty());
        if nodes.len() < 2 {
            return clocks;
        }
        let by_end = |parts: &[u32]| {
            let mut ends: Vec<_> = parts.iter().map(|&part| (roster.part(part).end, part)).collect();
            ends.sort_unstable();
            ends
        };
        let ends = roster.members.par_iter().map(|member| by_end(&member.parts)).collect();
        let search = Search { roster, ends, nodes };
        let tree = search.tree();
        let mut is_set = vec![false; tree.len()];
        for root in 0..tree.len() {
            let mut queue =
                VecDeque::from_iter((!std::mem::replace(&mut is_set[root], true)).then_some(root));
            while let Some(node) = queue.pop_front() {
                for &(next, fit) in &tree[node] {
                    if !std::mem::replace(&mut is_set[next], true) {
                        clocks.set(roster, &search.pairs(fit, next));
                        queue.push_back(next);
                    }
                }
            }
        }
        clocks
    }
}

impl Search<'_> {
    /// For each node, the nodes that it fits best, with no cycle among them.
    fn tree(&self) -> Vec<Vec<(usize, Fit)>> {
        let count = self.nodes.len();
        let with_previous = |node: usize| Some((node, node - 1, self.best_fit(node, node - 1)?));
        let mut fits: Vec<_> = (1..count).into_par_iter().filter_map(with_previous).collect();
        fits.sort_by(|a, b| a.2.score.total_cmp(&b.2.score));
        let good = fits.get(fits.len() / 4).map_or(f64::MAX, |it| 2.0 * it.2.score + MICROSECOND as f64);
        let mut linked = Sets::new(count);
        fits.iter().filter(|it| it.2.score <= good).for_each(|&(a, b, _)| _ = linked.join(a, b));
        // Where one stage of a pipeline ends and the next begins, the partner is some nodes back.
        let mut tries = 0..TRIES_PER_NODE * count;
        for node in 1..count {
            let others: Vec<usize> = (0..node - 1).rev().chain(node + 2..count).collect();
            for batch in others.chunks(TRIES_AT_ONCE) {
                let is_first_of_its_set = linked.find(node) == node;
                let is_tried = |&other: &usize| {
                    (is_first_of_its_set || count <= FEW_NODES && other < node)
                        && (count <= FEW_NODES || linked.find(other) != node)
                        && tries.next().is_some()
                };
                let tried: Vec<usize> = batch.iter().copied().filter(is_tried).collect();
                let fit_with = |other: usize| Some((node, other, self.best_fit(node, other)?));
                let found: Vec<_> = tried.into_par_iter().filter_map(fit_with).collect();
                found.iter().filter(|it| it.2.score <= good).for_each(|&(a, b, _)| _ = linked.join(a, b));
                fits.extend(found);
            }
        }
        fits.sort_by(|a, b| a.2.score.total_cmp(&b.2.score));
        let (mut tree, mut linked) = (vec![Vec::new(); count], Sets::new(count));
        for (a, b, fit) in fits.into_iter().filter(|&(a, b, _)| linked.join(a, b)) {
            tree[a].push((b, fit));
            tree[b].push((a, fit));
        }
        tree
    }

    fn best_fit(&self, node: usize, other: usize) -> Option<Fit> {
        let tried = if self.nodes.len() <= FEW_NODES { usize::MAX } else { 1 };
        let mut probes = Vec::new();
        for &member in self.nodes[node].iter().take(tried) {
            let mut sites = self.roster.members[member].sites.clone();
            sites.sort_by_key(|&site| std::cmp::Reverse(self.site(site).len()));
            // The traces may overlap only at one end.
            for eighths in [4, 1, 7] {
                probes.extend(
                    sites
                        .iter()
                        .take(MOST_SITES)
                        .map(|&site| (member, site, self.site(site).len() * eighths / 8)),
                );
            }
        }
        let share = MOST_SHIFTS / (self.nodes.len() * probes.len() * self.nodes[other].len()).max(1);
        let mut best: Option<Fit> = None;
        for (own, site, place) in probes {
            let elapsed = self.roster.part(self.site(site)[place]).end - self.ends[own][0].0;
            for &member in &self.nodes[other] {
                let ends = &self.ends[member];
                let likely = ends.partition_point(|&(end, _)| end - ends[0].0 < elapsed);
                let outwards = (0..share.max(LEAST_SHIFTS).min(2 * ends.len() + 1)).filter_map(|nth| {
                    if nth % 2 == 0 { Some(likely + nth / 2) } else { likely.checked_sub(nth / 2 + 1) }
                });
                for end in outwards.filter(|&end| end < ends.len()) {
                    let fit = Fit {
                        score: best.map_or(f64::MAX, |it| it.score),
                        site,
                        member,
                        anchor: (place, end),
                    };
                    best = self.improve(fit).or(best);
                }
            }
        }
        best
    }

    fn site(&self, site: u32) -> &[u32] {
        &self.roster.sites[site as usize]
    }

    /// The fit with its true score, if that is less than the one that it comes with.
    fn improve(&self, fit: Fit) -> Option<Fit> {
        /// Among many shifts, some fit a few parts well by chance.
        const LUCK: f64 = 1e5;
        /// By chance an end is a quarter of the gap from the nearest. A true fit is far closer.
        const GAP_SHARE: f64 = 1.0 / 12.0;
        let (own, other) = (self.site(fit.site)[fit.anchor.0], self.ends[fit.member][fit.anchor.1].1);
        let most = (self.site(fit.site).len() - 1).min(2 * PROBE_SIDE) as f64;
        let (mut count, mut misfit, mut gaps, mut allowed) = (0.0, 0.0, 0.0, 0.0);
        let mut points = [(0.0, 0.0); 2 * PROBE_SIDE + 1];
        let anchor = (self.roster.part(own).end, self.roster.part(other).end);
        for (step, point) in self.walk(fit, PROBE_SIDE).zip(&mut points[1..]) {
            let time = (self.roster.part(step.own).end - anchor.0) as f64;
            *point = (time, (self.roster.part(step.other).end - anchor.1) as f64 - time);
            (count, misfit) = (count + 1.0, misfit + step.misfit.min(step.tolerance) as f64);
            (gaps, allowed) = (gaps + step.gap as f64, allowed + step.tolerance as f64);
            if misfit >= fit.score * most {
                return None;
            }
        }
        let is_fit = count > 0.0 && misfit <= GAP_SHARE * gaps && misfit <= allowed / 2.0;
        let score = scatter_about_line(&points[..=count as usize]).max(EXACT_NS) * LUCK.powf(1.0 / count)
            / self.overlap(self.roster.member(own), fit.member, anchor.1 - anchor.0);
        (is_fit && score < fit.score && self.roster.kind(own).goes_with(self.roster.kind(other)))
            .then_some(Fit { score, ..fit })
    }

    /// The share of the shorter of two members' traces that the other covers, if the first is moved by `shift`.
    fn overlap(&self, own: usize, other: usize, shift: i64) -> f64 {
        let range = |member: usize| {
            (self.ends[member][0].0 as f64, self.ends[member][self.ends[member].len() - 1].0 as f64)
        };
        let (own, other, shift) = (range(own), range(other), shift as f64);
        let shared = (own.1 + shift).min(other.1) - (own.0 + shift).max(other.0);
        (shared.max(1.0) / (own.1 - own.0).min(other.1 - other.0).max(1.0)).min(1.0)
    }

    /// Goes both ways from the anchor. Each part is placed by the last that fitted, so drift does not add up.
    fn walk(&self, fit: Fit, reach: usize) -> impl Iterator<Item = Step> {
        let (site, ends, (place, end)) = (self.site(fit.site), &self.ends[fit.member], fit.anchor);
        let start = ends[end].0 - self.roster.part(site[place]).end;
        let step = move |shift: &mut i64, &own: &u32| {
            let part = self.roster.part(own);
            let (time, tolerance) = (part.end.saturating_add(*shift), tolerance(part.end - part.start));
            let next = ends.partition_point(|&(end, _)| end < time).max(1).min(ends.len() - 1);
            let (before, after) = (ends[next.saturating_sub(1)], ends[next]);
            let (end, other) = if time.abs_diff(before.0) < time.abs_diff(after.0) { before } else { after };
            let misfit = time.abs_diff(end).min(i64::MAX as u64) as i64;
            if misfit <= tolerance {
                *shift = end - part.end;
            }
            let is_traced = misfit <= tolerance || (before.0..=after.0).contains(&time);
            is_traced.then_some(Step { own, other, misfit, tolerance, gap: after.0 - before.0 })
        };
        let later = site[place + 1..].iter().take(reach).scan(start, step);
        later.chain(site[..place].iter().rev().take(reach).scan(start, step))
    }

    /// All the parts that fit, those of `node` first in each pair.
    fn pairs(&self, fit: Fit, node: usize) -> Vec<(u32, u32)> {
        let anchor = (self.site(fit.site)[fit.anchor.0], self.ends[fit.member][fit.anchor.1].1);
        let steps = self.walk(fit, usize::MAX).filter(|step| step.misfit <= step.tolerance);
        let is_turned = self.nodes[node].contains(&fit.member);
        let pairs = steps.map(|step| (step.own, step.other)).chain([anchor]);
        pairs.map(|(own, other)| if is_turned { (other, own) } else { (own, other) }).collect()
    }
}

/// The root mean square of what a line leaves unexplained. Through few points, the line is level.
fn scatter_about_line(points: &[(f64, f64)]) -> f64 {
    const SLOPED_FROM: usize = 8;
    /// The fastest that NTP slews a clock.
    const MOST_DRIFT: f64 = 500e-6;
    let count = points.len() as f64;
    let (x, y) =
        points.iter().fold((0.0, 0.0), |sum, point| (sum.0 + point.0 / count, sum.1 + point.1 / count));
    let sum = |of: fn(f64, f64) -> f64| points.iter().map(|point| of(point.0 - x, point.1 - y)).sum::<f64>();
    let (xx, xy, yy) = (sum(|x, _| x * x), sum(|x, y| x * y), sum(|_, y| y * y));
    let slope =
        if points.len() < SLOPED_FROM { 0.0 } else { (xy / xx.max(1.0)).clamp(-MOST_DRIFT, MOST_DRIFT) };
    ((yy - 2.0 * slope * xy + slope * slope * xx).max(0.0) / count).sqrt()
}

/// A part of a site, and the part of the other rank that ends nearest to it.
struct Step {
    own: u32,
    other: u32,
    misfit: i64,
    tolerance: i64,
    /// Between the other rank's ends, there.
    gap: i64,
}
