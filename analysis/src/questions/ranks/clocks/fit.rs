//! Lays the collectives of one node over those of another.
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
//! Ranks that merely run in step fit too, but less well.

use std::ops::Range;

use rayon::prelude::*;

use super::{Clocks, tolerance};
use crate::questions::ranks::ends::{End, Ends};
use crate::questions::ranks::roster::Roster;

/// How many parts on each side of the first are fitted at every shift, and how many at the best.
const PROBE_SIDE: usize = 12;
const PROOF_SIDE: usize = 32;
/// How many of a rank's sites are tried, the largest first.
const MOST_SITES: usize = 24;
/// How many shifts are tried in all. A large job tries those nearest to traces that begin together.
const MOST_SHIFTS: usize = 1 << 25;
const LEAST_SHIFTS: usize = 128;
/// A job with no more nodes than this tries every rank of each. A larger one tries as many as its shifts allow.
const FEW_NODES: usize = 8;
/// Fits whose scores are within this factor are about as sure.
pub const ALIKE: f64 = 1.75;

/// How well some ends fit.
#[derive(Clone, Copy)]
pub struct Misfit {
    /// How many ends were fitted, without the one that gave the shift.
    pub count: f64,
    /// The sum of the squares of their distances from a line.
    pub squares: f64,
    /// The share of the shorter trace that the other covers at this shift.
    pub overlap: f64,
}

impl Misfit {
    pub fn scatter(self) -> f64 {
        (self.squares / self.count).sqrt()
    }

    /// The scatter in nanoseconds, raised if it rests on few ends or the traces barely overlap.
    pub fn score(self) -> f64 {
        /// Among many shifts, some fit a few ends well by chance.
        const LUCK: f64 = 1e5;
        /// Fits that are better than this count as equal, and then the longer one wins.
        const EXACT_NS: f64 = 250.0;
        self.scatter().max(EXACT_NS) * LUCK.powf(1.0 / self.count) / self.overlap
    }
}

/// A site, laid over the ends of a rank on another node.
#[derive(Clone, Copy)]
pub struct Shift {
    pub site: u32,
    member: usize,
    /// The part of the site, and the end of the member, that are taken to be one collective.
    anchor: (usize, usize),
}

#[derive(Clone, Copy)]
pub struct Fit {
    pub shift: Shift,
    pub misfit: Misfit,
    /// The anchor's parts, the site's first.
    pub parts: (u32, u32),
    /// How much later than the anchor suggests the member's parts end.
    lag_ns: i64,
}

impl Fit {
    /// How much later the member's parts end than the site's, by `clocks`.
    pub fn offset_ns(&self, roster: &Roster, clocks: &Clocks) -> i64 {
        let [own, other] = [self.parts.0, self.parts.1].map(|part| clocks.span(roster, part).end);
        other.saturating_sub(own).saturating_add(self.lag_ns)
    }
}

pub struct Fitter<'a> {
    pub roster: &'a Roster,
    /// The members of each node that have collectives, without the nodes that have none.
    pub nodes: Vec<Vec<usize>>,
    /// For each member.
    pub ends: Vec<Ends>,
}

impl<'a> Fitter<'a> {
    /// There is none unless several nodes have collectives.
    pub fn new(roster: &'a Roster) -> Option<Self> {
        let mut nodes: Vec<Vec<_>> =
            (0..roster.nodes.len()).map(|node| roster.participants(node).collect()).collect();
        nodes.retain(|members| !members.is_empty());
        let end = |part: u32| roster.part(part).end;
        let ends = || roster.members.par_iter().map(|member| Ends::of(&member.parts, end)).collect();
        (nodes.len() > 1).then(|| Self { roster, ends: ends(), nodes })
    }

    /// The best fit of the sites of `node` over the ranks of `other`, and those that more ends could prove better.
    /// None scatters by more than `best`.
    pub fn fits(&self, node: usize, other: usize, mut best: f64) -> Vec<Fit> {
        let (members, others) = (&self.nodes[node], &self.nodes[other]);
        let probes = 3 * self.roster.members[members[0]].sites.len().min(MOST_SITES);
        let shifts = MOST_SHIFTS / (self.nodes.len() * probes * others.len());
        let tried = match self.nodes.len() {
            ..=FEW_NODES => members.len(),
            _ => (shifts / (2 * self.ends[others[0]].len())).clamp(1, members.len()),
        };
        let mut fits = Vec::new();
        for &own in &members[..tried] {
            let mut sites = self.roster.members[own].sites.clone();
            sites.sort_by_key(|&site| std::cmp::Reverse(self.site(site).len()));
            for &site in sites.iter().take(MOST_SITES) {
                for &member in others {
                    let fit = self.best_fit(site, member, (shifts / tried).max(LEAST_SHIFTS), best);
                    best = fit.map_or(best, |it| it.misfit.score().min(best));
                    fits.extend(fit);
                }
            }
        }
        fits.retain(|fit| fit.misfit.scatter() <= best);
        fits
    }

    /// Of the fits that scatter by less than `bound`.
    fn best_fit(&self, site: u32, member: usize, shifts: usize, mut bound: f64) -> Option<Fit> {
        let (parts, ends) = (self.site(site), &self.ends[member]);
        let mut best: Option<Fit> = None;
        let mut try_shift = |shift: Shift, reach: usize| {
            let is_better = |fit: &Fit| best.is_none_or(|it| fit.misfit.score() < it.misfit.score());
            if let Some(fit) = self.fit(shift, reach, bound).filter(is_better) {
                (best, bound) = (Some(fit), bound.min(fit.misfit.score()));
            }
            best
        };
        let mut found = None;
        // The traces may overlap only at one end.
        for place in [4, 1, 7].map(|eighths| parts.len() * eighths / 8) {
            let elapsed =
                self.roster.part(parts[place]).end - self.ends[self.roster.member(parts[0])][0].time;
            let likely = ends.before(ends[0].time.saturating_add(elapsed));
            let outwards = (0..shifts.min(2 * ends.len() + 1)).filter_map(|nth| {
                if nth % 2 == 0 { Some(likely + nth / 2) } else { likely.checked_sub(nth / 2 + 1) }
            });
            for end in outwards.filter(|&end| end < ends.len()) {
                found = try_shift(Shift { site, member, anchor: (place, end) }, PROBE_SIDE);
            }
        }
        try_shift(found?.shift, PROOF_SIDE)
    }

    /// The fits of the site of `part` that lay it over one of the `ends` of `member`, and scatter by less than `bound`.
    pub fn fits_of_part(
        &self,
        part: u32,
        member: usize,
        ends: Range<usize>,
        bound: f64,
    ) -> impl Iterator<Item = Fit> {
        let site = self.roster.part(part).site;
        let place = self.site(site).partition_point(|&it| it < part);
        ends.filter_map(move |end| self.fit(Shift { site, member, anchor: (place, end) }, PROBE_SIDE, bound))
    }

    fn site(&self, site: u32) -> &[u32] {
        &self.roster.sites[site as usize]
    }

    fn anchor(&self, shift: Shift) -> (u32, u32) {
        (self.site(shift.site)[shift.anchor.0], self.ends[shift.member][shift.anchor.1].part)
    }

    /// Gives up as soon as the scatter must exceed `bound`.
    #[inline]
    fn fit(&self, shift: Shift, reach: usize, bound: f64) -> Option<Fit> {
        /// By chance an end is a quarter of the gap from the nearest. A true fit is far closer.
        const GAP_SHARE: f64 = 1.0 / 12.0;
        // A step's misfit is the difference of two distances from the line.
        let most_squares = 4.0 * bound * bound * (self.site(shift.site).len() - 1).min(2 * reach) as f64;
        let mut squares = 0.0;
        let is_within_bound = |step: Step| {
            squares += (step.misfit as f64).powi(2);
            squares <= most_squares
        };
        if !self.walk(shift, reach).all(is_within_bound) {
            return None;
        }
        let (own, other) = self.anchor(shift);
        let anchor = (self.roster.part(own).end, self.roster.part(other).end);
        let (mut points, mut misfit, mut gaps, mut allowed) = (vec![(0.0, 0.0)], 0.0, 0.0, 0.0);
        for step in self.walk(shift, reach) {
            let time = (self.roster.part(step.own).end - anchor.0) as f64;
            points.push((time, (self.roster.part(step.other).end - anchor.1) as f64 - time));
            misfit += step.misfit.min(step.tolerance) as f64;
            (gaps, allowed) = (gaps + step.gap as f64, allowed + step.tolerance as f64);
        }
        let is_fit = points.len() > 1 && misfit <= GAP_SHARE * gaps && misfit <= allowed / 2.0;
        let (lag, squares) = line_through(&points);
        let overlap = self.overlap(self.roster.member(own), shift.member, anchor.1 - anchor.0);
        let misfit = Misfit { count: (points.len() - 1) as f64, squares, overlap };
        (is_fit && misfit.scatter() <= bound && self.roster.kind(own).goes_with(self.roster.kind(other)))
            .then_some(Fit { shift, misfit, parts: (own, other), lag_ns: lag as i64 })
    }

    /// The share of the shorter of two members' traces that the other covers, if the first is moved by `shift`.
    fn overlap(&self, own: usize, other: usize, shift: i64) -> f64 {
        let range = |member: usize| {
            (self.ends[member][0].time as f64, self.ends[member][self.ends[member].len() - 1].time as f64)
        };
        let (own, other, shift) = (range(own), range(other), shift as f64);
        let shared = (own.1 + shift).min(other.1) - (own.0 + shift).max(other.0);
        (shared.max(1.0) / (own.1 - own.0).min(other.1 - other.0).max(1.0)).min(1.0)
    }

    /// Goes both ways from the anchor. Each part is placed by the last that fitted, so drift does not add up.
    #[inline]
    fn walk(&self, shift: Shift, reach: usize) -> impl Iterator<Item = Step> {
        let (site, ends, (place, end)) = (self.site(shift.site), &self.ends[shift.member], shift.anchor);
        let start = ends[end].time - self.roster.part(site[place]).end;
        let step = move |shift: &mut i64, &own: &u32| {
            let part = self.roster.part(own);
            let (time, tolerance) = (part.end.saturating_add(*shift), tolerance(part.end - part.start));
            let next = ends.before(time).max(1).min(ends.len() - 1);
            let (before, after) = (ends[next.saturating_sub(1)], ends[next]);
            let End { time: end, part: other } =
                if time.abs_diff(before.time) < time.abs_diff(after.time) { before } else { after };
            let misfit = time.abs_diff(end).min(i64::MAX as u64) as i64;
            if misfit <= tolerance {
                *shift = end - part.end;
            }
            let is_traced = misfit <= tolerance || (before.time..=after.time).contains(&time);
            is_traced.then_some(Step { own, other, misfit, tolerance, gap: ends.gap_around(next) })
        };
        let later = site[place + 1..].iter().take(reach).scan(start, step);
        later.chain(site[..place].iter().rev().take(reach).scan(start, step))
    }

    /// All the parts that fit, the site's first in each pair.
    pub fn pairs(&self, shift: Shift) -> Vec<(u32, u32)> {
        let steps = self.walk(shift, usize::MAX).filter(|step| step.misfit <= step.tolerance);
        steps.map(|step| (step.own, step.other)).chain([self.anchor(shift)]).collect()
    }
}

/// The line's height at 0, and the sum of the squares that it leaves. Through few points, it is level.
fn line_through(points: &[(f64, f64)]) -> (f64, f64) {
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
    (y - slope * x, (yy - 2.0 * slope * xy + slope * slope * xx).max(0.0))
}

/// A part of a site, and the part of the other rank that ends nearest to it.
struct Step {
    own: u32,
    other: u32,
    misfit: i64,
    tolerance: i64,
    /// The usual time between the other rank's ends, there.
    gap: i64,
}
