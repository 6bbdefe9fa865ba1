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

mod candidates;
mod piece;

use rayon::prelude::*;
use rocpd_query::Span;
use rustc_hash::FxHashMap;

use self::candidates::{Candidate, Partner, SAMPLES, SCOUTS};
use self::piece::Piece;
use super::{MatchedBy, Matcher, end_together, overlap};
use crate::questions::ranks::clocks::tolerance;
use crate::questions::ranks::ends::Ends;
use crate::questions::ranks::roster::Seat;
use crate::time::median;

/// Sets that have grown show more clearly what belongs with them.
const ROUNDS: usize = 3;
/// Ends that scatter by no more than this are together, whatever else is known.
const EXACT_NS: f64 = 500.0;
/// The closest rank is a partner unless it scatters this many times as much as the best sites do.
const MOST_SCATTER: f64 = 4.0;

/// How much the ends of true partners scatter. A network can add to it.
#[derive(Clone, Copy)]
struct Typical {
    within_node: f64,
    across_nodes: f64,
}

impl Typical {
    fn given(self, crosses_nodes: bool) -> f64 {
        if crosses_nodes { self.across_nodes } else { self.within_node }
    }
}

struct Timing<'a, 'b> {
    matcher: &'a mut Matcher<'b>,
    /// For each member.
    lanes: Vec<Ends>,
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
        let lane = |member: &Seat| Ends::of(&member.parts, |part| matcher.span(part).end);
        let lanes = matcher.roster.members.par_iter().map(lane).collect();
        let roster = matcher.roster;
        let piece =
            |part: u32| Piece::of(matcher.span(part), roster.part(part).member, roster.node(part) as u32);
        let mut pieces: Vec<Piece> = (0..roster.parts.len() as u32).map(piece).collect();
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

    /// A site whose partners were not traced has a closest rank too, so the best sites set the scale.
    fn typical(&self, closest: &[&Candidate]) -> Typical {
        let size = |it: &&Candidate| self.site(it.partner.site).len();
        let of_best = |is_counted: fn(&Candidate) -> bool| {
            // All the sites that cross nodes may be short, as they run only once a step.
            let enough = closest.iter().filter(|it| is_counted(it)).map(size).max().unwrap_or(0).min(SCOUTS);
            let counted = closest.iter().filter(|it| size(it) >= enough && is_counted(it));
            let mut scatters: Vec<f64> = counted.map(|it| it.scatter).collect();
            scatters.sort_by(f64::total_cmp);
            scatters.get(scatters.len() / 8).map_or(EXACT_NS, |it| it.max(EXACT_NS))
        };
        let within_node = of_best(|_| true);
        Typical { within_node, across_nodes: of_best(|it| it.crosses_nodes).max(within_node) }
    }

    /// Joins each site to its closest candidate.
    fn join_closest<'c>(&mut self, candidates: &'c [Candidate]) -> Typical {
        let closest: Vec<&Candidate> =
            candidates.chunk_by(|a, b| a.partner.site == b.partner.site).map(|all| &all[0]).collect();
        let typical = self.typical(&closest);
        let roster = self.matcher.roster;
        let pair = |it: &Candidate| {
            let own = roster.part(roster.sites[it.partner.site as usize][0]).member;
            (own.min(it.partner.member), own.max(it.partner.member))
        };
        let mut shared = FxHashMap::<(u32, u32), usize>::default();
        closest
            .iter()
            .for_each(|it| *shared.entry(pair(it)).or_default() += self.site(it.partner.site).len());
        // A rank can come closest by chance. Of those about as close, one that the site waits for is more
        // likely, and so is one that is the closest at other sites.
        let likeliest = |all: &'c [Candidate]| {
            let possible =
                all.iter().filter(|it| it.scatter <= MOST_SCATTER * typical.given(it.crosses_nodes));
            let best = possible.clone().next()?;
            let (samples, least) = (best.pairs.len() as f64, typical.given(best.crosses_nodes));
            let reach = best.scatter.max(least) * 100_f64.powf(1.0 / samples).max(2.0);
            let odds = |it: &Candidate| {
                let is_closest = it.partner.member == all[0].partner.member;
                let own = if is_closest { self.site(it.partner.site).len() } else { 0 };
                let others = shared.get(&pair(it)).map_or(0, |parts| parts - own).min(SAMPLES) as f64;
                samples * (it.explains - 2.0 * (it.scatter / least).max(1.0).ln()) + 2.0 * others.ln_1p()
            };
            let close = possible.filter(|it| it.scatter <= reach);
            close.map(|it| (odds(it), it)).min_by(|a, b| b.0.total_cmp(&a.0))
        };
        let mut chosen: Vec<_> =
            candidates.chunk_by(|a, b| a.partner.site == b.partner.site).filter_map(likeliest).collect();
        chosen.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, it) in chosen {
            if it.pairs.iter().any(|&(own, _)| !self.matcher.is_matched(own)) {
                self.join(it.partner, end_together);
            }
        }
        typical
    }

    /// Returns whether the candidate is settled, by this call or before it.
    fn join_if_one_group(&mut self, candidate: &Candidate, typical: Typical) -> bool {
        let &Candidate { partner, ref pairs, .. } = candidate;
        let sets = pairs.iter().map(|&(a, b)| (self.matcher.set_of(a), self.matcher.set_of(b)));
        let apart: Vec<(usize, usize)> = sets.filter(|(a, b)| a != b).collect();
        if apart.is_empty() {
            return true;
        }
        let pieces = || apart.iter().map(|&(a, b)| (self.pieces[a], self.pieces[b]));
        let typical = typical.given(pieces().all(|(a, b)| a.with(b).crosses_nodes()));
        let ends = || pieces().map(|(a, b)| a.mean_end - b.mean_end);
        let transfers = || pieces().map(|(a, b)| a.transfer() - b.transfer());
        // Few samples can mislead, and so must show a greater difference.
        let margin = std::f64::consts::SQRT_2 * 10_f64.powf(1.0 / apart.len() as f64);
        let fits_known_group = |(a, b): (Piece, Piece)| {
            let (both, known) = (a.with(b), self.largest[partner.member as usize]);
            known.is_some_and(|it| both.parts <= it.parts && it.with(both).members == it.members)
        };
        let is_one_way = self.matcher.roster.kind(pairs[0].0).operation.is_some_and(|it| it.is_one_way());
        let is_one_group = match scatter(ends()) {
            ends if ends <= EXACT_NS => true,
            // A send needs a receive, and those that are left over have lost theirs to a pair in step.
            ends if is_one_way && pieces().all(|(a, b)| a.parts + b.parts == 2) => {
                ends <= MOST_SCATTER * typical
            }
            // Collectives that run back to back have no late starts to tell by.
            ends if ends <= 1.25 * typical && pieces().all(fits_known_group) => true,
            ends if ends <= MOST_SCATTER / 2.0 * typical => {
                2 * apart.len() < pairs.len() || ends * margin < scatter(transfers())
            }
            // Ends may scatter more across nodes, or after a long transfer. But so do those of collectives
            // that follow one cause, and then one odd start or a constant lead proves nothing.
            scattered if apart.len() >= SCOUTS => {
                let transfer = pieces().map(|(a, b)| a.with(b).transfer()).max().unwrap_or(0);
                let spread = median(&mut pieces().filter_map(|(a, b)| a.spread_with(b)).collect::<Vec<_>>());
                // Any ends within the tolerance were paired, so chance alone scatters by half of it.
                4.0 * scattered < tolerance(transfer) as f64
                    && spread.is_none_or(|spread| scattered <= MOST_SCATTER * spread as f64)
                    && 1.5 * margin * scattered < scatter(transfers())
                    && 1.5 * margin * median_deviation(ends()) < median_deviation(transfers())
            }
            _ => false,
        };
        if is_one_group {
            self.join(partner, end_together);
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
                    (pairs.len() > 2).then(|| {
                        (starts.fold(0, u64::saturating_add) / pairs.len() as u64, self.partner(site, &pairs))
                    })
                };
                let others =
                    neighbours.iter().filter(|&&other| other != loner && frame(other) == frame(loner));
                if let Some((_, partner)) = others.filter_map(distance).min_by_key(|it| it.0) {
                    self.join(partner, overlap);
                }
            }
        }
    }

    fn join(&mut self, Partner { site, member, stream_id }: Partner, fit: fn(Span, Span) -> bool) {
        let roster = self.matcher.roster;
        for &part in self.site(site) {
            let Some(other) = self.counterpart(part, member, Some(stream_id), fit) else { continue };
            let (a, b) = (self.matcher.set_of(part), self.matcher.set_of(other));
            let both = self.pieces[a].with(self.pieces[b]);
            let most = |part: u32| match roster.kind(part) {
                kind if kind.operation.is_some_and(|it| it.is_one_way()) => 2,
                kind => kind.group_size().unwrap_or(i64::MAX),
            };
            if a != b
                && i64::from(both.parts) <= most(part).min(most(other))
                && self.counterpart(other, roster.part(part).member, Some(roster.kind(part).stream_id), fit)
                    == Some(part)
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
            let place = lane.before(self.matcher.span(part).end);
            let mut neighbours =
                [place.wrapping_sub(1), place, place + 1].into_iter().filter_map(|it| lane.get(it));
            neighbours.any(|neighbour| self.matcher.set_of(neighbour.part) == larger)
        })
    }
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
