//! Matches parts by their times, where the trace stores no group.
//!
//! The parts of a collective end together. But so, nearly, do those of two groups that run in step,
//! and no tolerance tells the two apart on every machine. What does is how the times vary over all
//! the collectives of a site:
//!
//! ```text
//! one group                              two groups in step
//!   ▮··········transfer▮   ▮transfer▮      ▮transfer▮           ▮transfer▮
//!             ▮transfer▮ ▮··transfer▮       ▮transfer▮        ▮transfer▮
//! the starts vary, and the ends do not   the ends vary as the starts do
//! ```
//!
//! So each site is first joined to the one rank whose ends follow its own most closely. The sets
//! that result are then joined where a late start in one delays the end of the other.
//!
//! A site is compared only with the few ranks that end next to it, never with all.

use rayon::prelude::*;
use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::{MatchedBy, Matcher, end_together, overlap};
use crate::questions::ranks::profile::Part;
use crate::time::median;

/// How many parts of a site are compared with another rank's.
const SAMPLES: usize = 32;
/// So many of those name the ranks that are worth comparing: the owners of the nearest ends.
const SCOUTS: usize = 8;
const NEAREST_ENDS: usize = 32;
const MOST_CANDIDATES: usize = 16;
/// Sets that have grown show more clearly what belongs with them.
const ROUNDS: usize = 3;
/// Ends that scatter by no more than this are together, whatever else is known.
const EXACT_NS: f64 = 500.0;
/// The closest rank is a partner unless it scatters this many times as much as the best sites do.
const MOST_SCATTER: f64 = 4.0;

/// A rank whose parts end near those of a site.
struct Candidate {
    /// Samples of the site, each with its counterpart.
    pairs: Vec<(u32, u32)>,
    scatter: f64,
    /// Its parts start far less together with the site's than they end.
    is_awaited: bool,
    site: u32,
    member: u32,
}

/// The parts that are taken to be one collective so far.
#[derive(Clone, Copy)]
struct Piece {
    last_start: i64,
    mean_end: i64,
    parts: u32,
    /// Its least and its greatest member.
    members: (u32, u32),
}

struct Timing<'a, 'b> {
    matcher: &'a mut Matcher<'b>,
    /// Each member's parts, by their ends.
    lanes: Vec<Vec<(i64, u32)>>,
    /// For each set, at the number that stands for it.
    pieces: Vec<Piece>,
    /// The largest piece that each member was in after the last round.
    largest: Vec<Option<Piece>>,
}

impl Matcher<'_> {
    pub(super) fn match_by_timing(&mut self) {
        let roster = self.roster;
        let is_open = |&part: &u32| !self.is_matched(part) && roster.kind(part).group_size() != Some(1);
        let sites: Vec<u32> =
            (0..).zip(&roster.sites).filter(|(_, parts)| parts.iter().any(is_open)).map(|it| it.0).collect();
        if sites.is_empty() {
            return;
        }
        let mut timing = Timing::new(self);
        let mut candidates = timing.candidates(&sites);
        let typical = timing.join_closest(&candidates);
        // The closest come first, so that a group is whole before it is compared with its neighbours.
        candidates.sort_by(|a, b| a.scatter.total_cmp(&b.scatter));
        for _ in 0..ROUNDS {
            candidates.retain(|candidate| !timing.join_if_one_group(candidate, typical));
            timing.note_largest();
        }
        timing.adopt_loners();
    }
}

impl<'a, 'b> Timing<'a, 'b> {
    fn new(matcher: &'a mut Matcher<'b>) -> Self {
        let lane = |parts: &[u32]| {
            let mut lane: Vec<_> = parts.iter().map(|&part| (matcher.span(part).end, part)).collect();
            lane.sort_unstable();
            lane
        };
        let lanes = matcher.roster.members.par_iter().map(|member| lane(&member.parts)).collect();
        let piece = |(span, part): (&Span, &Part)| Piece {
            last_start: span.start,
            mean_end: span.end,
            parts: 1,
            members: (part.member, part.member),
        };
        let mut pieces: Vec<Piece> = matcher.spans.iter().zip(&matcher.roster.parts).map(piece).collect();
        for part in 0..pieces.len() {
            let set = matcher.sets.find(part);
            if set != part {
                pieces[set] = pieces[set].with(pieces[part]);
            }
        }
        Self { largest: vec![None; matcher.roster.members.len()], matcher, lanes, pieces }
    }

    fn note_largest(&mut self) {
        for part in 0..self.pieces.len() as u32 {
            let piece = self.pieces[self.matcher.set_of(part)];
            let largest = &mut self.largest[self.matcher.roster.member(part)];
            *largest = largest.filter(|it| it.parts >= piece.parts).or(Some(piece));
        }
    }

    fn site(&self, site: u32) -> &'b [u32] {
        &self.matcher.roster.sites[site as usize]
    }

    /// The candidates of each of `sites` in turn, the closest first.
    fn candidates(&self, sites: &[u32]) -> Vec<Candidate> {
        let (roster, clocks) = (self.matcher.roster, self.matcher.clocks);
        let key = |part: u32| {
            (clocks.frame(roster, part) as u32, self.matcher.span(part).end, roster.part(part).member)
        };
        let mut ends: Vec<_> = (0..roster.parts.len() as u32).map(key).collect();
        ends.par_sort_unstable();
        let of_site = |&site: &u32| {
            let mut votes = FxHashMap::<u32, usize>::default();
            for own in spread(self.site(site), SCOUTS).map(key) {
                let at = ends.partition_point(|&end| end < own);
                let mut near =
                    ends[at.saturating_sub(NEAREST_ENDS)..ends.len().min(at + NEAREST_ENDS + 1)].to_vec();
                near.retain(|other| other.0 == own.0 && other.2 != own.2);
                near.sort_by_key(|other| other.1.abs_diff(own.1));
                // The nearer an end, the more its vote counts.
                for (other, weight) in near.iter().zip((1..=2 * NEAREST_ENDS).rev()) {
                    *votes.entry(other.2).or_default() += weight * weight;
                }
            }
            let mut members: Vec<(u32, usize)> = votes.into_iter().collect();
            members.sort_by_key(|&(member, votes)| (std::cmp::Reverse(votes), member));
            let compare = |&(member, _): &(u32, usize)| {
                let pairs = self.pairs(site, member, end_together)?;
                let spans = || pairs.iter().map(|&(a, b)| (self.matcher.span(a), self.matcher.span(b)));
                let (starts, ends) = (
                    scatter(spans().map(|(a, b)| a.start - b.start)),
                    scatter(spans().map(|(a, b)| a.end - b.end)),
                );
                Some(Candidate {
                    pairs,
                    scatter: ends,
                    is_awaited: starts > MOST_SCATTER * ends,
                    site,
                    member,
                })
            };
            let mut found: Vec<Candidate> =
                members.iter().take(2 * MOST_CANDIDATES).filter_map(compare).collect();
            found.sort_by(|a, b| a.scatter.total_cmp(&b.scatter));
            found.truncate(MOST_CANDIDATES);
            found
        };
        sites.par_iter().flat_map_iter(of_site).collect()
    }

    /// The part of `member` that ran with `part` and ended nearest to it.
    #[inline]
    fn counterpart(&self, part: u32, member: u32, fit: fn(Span, Span) -> bool) -> Option<u32> {
        let (roster, lane, span) =
            (self.matcher.roster, &self.lanes[member as usize], self.matcher.span(part));
        let next = lane.partition_point(|&(end, _)| end < span.end);
        let mut near: [_; 4] = std::array::from_fn(|nth| lane.get((next + nth).wrapping_sub(2)));
        near.sort_by_key(|other| other.map_or(u64::MAX, |&(end, _)| end.abs_diff(span.end)));
        near.into_iter().flatten().map(|&(_, other)| other).find(|&other| {
            let others = self.matcher.span(other);
            overlap(span, others) && fit(span, others) && roster.kind(part).goes_with(roster.kind(other))
        })
    }

    /// Samples of a site with their counterparts, if most have one while `member` was traced.
    fn pairs(&self, site: u32, member: u32, fit: fn(Span, Span) -> bool) -> Option<Vec<(u32, u32)>> {
        let (site, lane) = (self.site(site), &self.lanes[member as usize]);
        let (first, last) = (self.matcher.span(lane.first()?.1).start, lane.last()?.0);
        let site = &site[site.partition_point(|&part| self.matcher.span(part).end < first)..];
        let site = &site[..site.partition_point(|&part| self.matcher.span(part).start <= last)];
        let (mut pairs, mut misses) = (Vec::new(), 0..site.len().min(SAMPLES) / 4);
        for part in spread(site, SAMPLES) {
            match self.counterpart(part, member, fit) {
                Some(other) => pairs.push((part, other)),
                None => _ = misses.next()?,
            }
        }
        (!pairs.is_empty()).then_some(pairs)
    }

    /// Joins each site to its closest candidate. Returns how much the ends of true partners scatter.
    fn join_closest(&mut self, candidates: &[Candidate]) -> f64 {
        let closest: Vec<&Candidate> =
            candidates.chunk_by(|a, b| a.site == b.site).map(|all| &all[0]).collect();
        // A site whose partners were not traced has a closest rank too, so the best sites set the scale.
        let enough = closest.iter().map(|it| self.site(it.site).len()).max().unwrap_or(0).min(SCOUTS);
        let mut scatters: Vec<f64> =
            closest.iter().filter(|it| self.site(it.site).len() >= enough).map(|it| it.scatter).collect();
        scatters.sort_by(f64::total_cmp);
        let typical = scatters.get(scatters.len() / 8).map_or(EXACT_NS, |it| it.max(EXACT_NS));
        let roster = self.matcher.roster;
        let pair = |it: &Candidate| {
            let own = roster.part(roster.sites[it.site as usize][0]).member;
            (own.min(it.member), own.max(it.member))
        };
        let mut shared = FxHashMap::<(u32, u32), usize>::default();
        closest.iter().for_each(|it| *shared.entry(pair(it)).or_default() += self.site(it.site).len());
        // A rank can come closest by chance. Of those about as close, one that is waited for is more
        // likely, and then the one that is the closest at the most other sites.
        for all in candidates
            .chunk_by(|a, b| a.site == b.site)
            .filter(|all| all[0].scatter <= MOST_SCATTER * typical)
        {
            let close = all.iter().rev().filter(|it| it.scatter <= 2.0 * all[0].scatter.max(typical));
            if let Some(it) = close.max_by_key(|it| (it.is_awaited, shared.get(&pair(it)))) {
                self.join(it.site, it.member, end_together);
            }
        }
        typical
    }

    /// Returns whether the candidate is settled, by this call or before it.
    fn join_if_one_group(&mut self, candidate: &Candidate, typical: f64) -> bool {
        let &Candidate { site, member, ref pairs, .. } = candidate;
        let sets = pairs.iter().map(|&(a, b)| (self.matcher.set_of(a), self.matcher.set_of(b)));
        let apart: Vec<(usize, usize)> = sets.filter(|(a, b)| a != b).collect();
        if apart.is_empty() {
            return true;
        }
        let pieces = || apart.iter().map(|&(a, b)| (self.pieces[a], self.pieces[b]));
        let ends = || pieces().map(|(a, b)| a.mean_end - b.mean_end);
        let transfers = || pieces().map(|(a, b)| (a.mean_end - a.last_start) - (b.mean_end - b.last_start));
        // Few samples can mislead, and so must show a greater difference.
        let margin = std::f64::consts::SQRT_2 * 10_f64.powf(1.0 / apart.len() as f64);
        let fits_known_group = |(a, b): (Piece, Piece)| {
            let (both, known) = (a.with(b), self.largest[member as usize]);
            known.is_some_and(|it| both.parts <= it.parts && it.with(both).members == it.members)
        };
        let is_one_group = match scatter(ends()) {
            ends if ends <= EXACT_NS => true,
            // Collectives that run back to back have no late starts to tell by.
            ends if ends <= 1.25 * typical && pieces().all(fits_known_group) => true,
            ends if ends <= MOST_SCATTER / 2.0 * typical => {
                2 * apart.len() < pairs.len() || ends * margin < scatter(transfers())
            }
            // Ends on different nodes may scatter more, but then one odd start or a constant lead proves nothing.
            _ => {
                apart.len() >= SCOUTS
                    && 1.5 * margin * median_deviation(ends()) < median_deviation(transfers())
            }
        };
        if is_one_group {
            self.join(site, member, end_together);
        }
        is_one_group
    }

    /// A rank that ends with no other, and yet runs its collectives when they do, ends them late or early.
    fn adopt_loners(&mut self) {
        let (roster, clocks) = (self.matcher.roster, self.matcher.clocks);
        let active: Vec<usize> = (0..roster.members.len()).filter(|&it| !self.lanes[it].is_empty()).collect();
        let frame = |member: usize| clocks.0[roster.members[member].node].frame;
        for (place, &loner) in active.iter().enumerate() {
            if roster.members[loner].parts.iter().any(|&part| self.matcher.is_matched(part)) {
                continue;
            }
            let neighbours = &active[place.saturating_sub(SCOUTS)..active.len().min(place + SCOUTS)];
            for &site in &roster.members[loner].sites {
                let distance = |&member: &usize| {
                    let pairs = self.pairs(site, member as u32, overlap)?;
                    let starts = pairs
                        .iter()
                        .map(|&(a, b)| self.matcher.span(a).start.abs_diff(self.matcher.span(b).start));
                    (pairs.len() > 2)
                        .then(|| (starts.fold(0, u64::saturating_add) / pairs.len() as u64, member))
                };
                let others =
                    neighbours.iter().filter(|&&other| other != loner && frame(other) == frame(loner));
                if let Some((_, member)) = others.filter_map(distance).min() {
                    self.join(site, member as u32, overlap);
                }
            }
        }
    }

    fn join(&mut self, site: u32, member: u32, fit: fn(Span, Span) -> bool) {
        let roster = self.matcher.roster;
        for &part in self.site(site) {
            let Some(other) = self.counterpart(part, member, fit) else { continue };
            let (a, b) = (self.matcher.set_of(part), self.matcher.set_of(other));
            let both = self.pieces[a].with(self.pieces[b]);
            let most = |part: u32| match roster.kind(part) {
                kind if kind.operation.is_some_and(|it| it.is_one_way()) => 2,
                kind => kind.group_size().unwrap_or(i64::MAX),
            };
            if a != b
                && i64::from(both.parts) <= most(part).min(most(other))
                && self.counterpart(other, roster.part(part).member, fit) == Some(part)
                && !self.share_a_member(a, b)
            {
                self.pieces[a.min(b)] = both;
                self.matcher.join(part, other, MatchedBy::Timing);
            }
        }
    }

    /// Two collectives that a rank runs back to back end in step, as the second waits for the first.
    fn share_a_member(&mut self, a: usize, b: usize) -> bool {
        let (smaller, larger) = if self.pieces[a].parts <= self.pieces[b].parts { (a, b) } else { (b, a) };
        let mut part = smaller as u32;
        (0..self.pieces[smaller].parts).any(|_| {
            part = self.matcher.sets.next(part);
            let lane = &self.lanes[self.matcher.roster.member(part)];
            let place = lane.partition_point(|&it| it < (self.matcher.span(part).end, part));
            let mut neighbours = [place.wrapping_sub(1), place + 1].into_iter().filter_map(|it| lane.get(it));
            neighbours.any(|&(_, neighbour)| self.matcher.set_of(neighbour) == larger)
        })
    }
}

impl Piece {
    fn with(self, other: Self) -> Self {
        let parts = self.parts + other.parts;
        let moved = other.mean_end.saturating_sub(self.mean_end) / i64::from(parts) * i64::from(other.parts);
        Self {
            last_start: self.last_start.max(other.last_start),
            mean_end: self.mean_end + moved,
            parts,
            members: (self.members.0.min(other.members.0), self.members.1.max(other.members.1)),
        }
    }
}

/// At most `count` of `parts`, with the first and the last, and out of step with any period.
fn spread(parts: &[u32], count: usize) -> impl Iterator<Item = u32> {
    let count = count.min(parts.len());
    let stride = parts.len() / count.max(1);
    (0..count).map(move |nth| {
        parts[if nth + 1 == count { parts.len() - 1 } else { nth * parts.len() / count + nth * nth % stride }]
    })
}

/// How much most of the differences vary, whatever they have in common.
fn median_deviation(differences: impl Iterator<Item = i64>) -> f64 {
    let mut values: Vec<i64> = differences.collect();
    let middle = median(&mut values).unwrap_or(0);
    values.iter_mut().for_each(|value| *value = value.saturating_sub(middle).saturating_abs());
    median(&mut values).unwrap_or(0) as f64
}

/// How much differences vary. Their mean counts as one more deviation, so that a constant skew
/// matters little where there are many, and a single difference is taken as it is.
fn scatter(differences: impl Iterator<Item = i64>) -> f64 {
    let values: Vec<f64> = differences.map(|it| it as f64).collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    ((values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() + mean * mean) / count).sqrt()
}
