//! Finds the ranks whose parts end with those of a site. It compares the few that end next to it, never all.

use rayon::prelude::*;
use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::super::{end_together, overlap};
use super::{EXACT_NS, Timing, scatter};

/// How many parts of a site are compared with another rank's.
pub const SAMPLES: usize = 32;
/// So many of those name the ranks that are worth comparing: the owners of the nearest ends.
pub const SCOUTS: usize = 8;
const NEAREST_ENDS: usize = 32;
const MOST_CANDIDATES: usize = 16;

/// A site, and where the counterparts of its parts are.
#[derive(Clone, Copy)]
pub struct Partner {
    pub site: u32,
    pub member: u32,
    /// Collectives on the member's other streams can end at the same time by chance.
    pub stream_id: i64,
}

/// A rank whose parts end near those of a site.
pub struct Candidate {
    pub partner: Partner,
    /// Samples of the site, each with its counterpart.
    pub pairs: Vec<(u32, u32)>,
    /// How much the differences of their ends vary.
    pub scatter: f64,
    /// The logarithm of how much shorter and steadier the site's parts are without their waits for this rank.
    pub explains: f64,
    pub crosses_nodes: bool,
}

impl Timing<'_, '_> {
    /// The candidates of each of `sites` in turn, the closest first.
    pub(super) fn candidates(&self, sites: &[u32]) -> Vec<Candidate> {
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
                let explains = scatter(spans().map(|(own, _)| own.duration())).max(EXACT_NS)
                    / scatter(spans().map(|(a, b)| a.end - a.start.max(b.start))).max(EXACT_NS);
                let crosses_nodes = roster.node(pairs[0].0) != roster.node(pairs[0].1);
                let scatter = scatter(spans().map(|(a, b)| a.end - b.end));
                Some(Candidate {
                    partner: self.partner(site, &pairs),
                    pairs,
                    scatter,
                    explains: explains.ln(),
                    crosses_nodes,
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

    /// The part of `member` that ran with `part` and ended nearest to it, on the given stream or on any.
    #[inline]
    pub(super) fn counterpart(
        &self,
        part: u32,
        member: u32,
        stream_id: Option<i64>,
        fit: fn(Span, Span) -> bool,
    ) -> Option<u32> {
        const NEAREST: usize = 4;
        let (roster, span) = (self.matcher.roster, self.matcher.span(part));
        self.lanes[member as usize].around(span.end).take(NEAREST).map(|end| end.part).find(|&other| {
            let others = self.matcher.span(other);
            overlap(span, others)
                && fit(span, others)
                && stream_id.is_none_or(|id| id == roster.kind(other).stream_id)
                && roster.kind(part).goes_with(roster.kind(other))
        })
    }

    /// Samples of a site with their counterparts, if most have one while `member` was traced.
    pub(super) fn pairs(
        &self,
        site: u32,
        member: u32,
        fit: fn(Span, Span) -> bool,
    ) -> Option<Vec<(u32, u32)>> {
        let (site, lane) = (self.site(site), &self.lanes[member as usize]);
        let (first, last) = (self.matcher.span(lane.first()?.part).start, lane.last()?.time);
        let site = &site[site.partition_point(|&part| self.matcher.span(part).end < first)..];
        let site = &site[..site.partition_point(|&part| self.matcher.span(part).start <= last)];
        let (mut pairs, mut misses) = (Vec::new(), 0..site.len().min(SAMPLES) / 4);
        for part in spread(site, SAMPLES) {
            match self.counterpart(part, member, None, fit) {
                Some(other) => pairs.push((part, other)),
                None => _ = misses.next()?,
            }
        }
        (!pairs.is_empty()).then_some(pairs)
    }

    /// Its stream is that of most of the counterparts in `pairs`, which is not empty.
    pub(super) fn partner(&self, site: u32, pairs: &[(u32, u32)]) -> Partner {
        let roster = self.matcher.roster;
        let mut streams: Vec<i64> = pairs.iter().map(|&(_, other)| roster.kind(other).stream_id).collect();
        streams.sort_unstable();
        let stream_id = streams.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0]);
        Partner { site, member: roster.part(pairs[0].1).member, stream_id }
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
