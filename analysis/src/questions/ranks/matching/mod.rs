//! Finds the parts that make up each collective, by the best evidence that the traces have.

mod declared;
mod order;
mod timing;

use rocpd_query::Span;
use serde::Serialize;

use super::clocks::{Clocks, tolerance};
use super::roster::Roster;
use super::sets::Sets;
use crate::time::MICROSECOND;

/// Parts that ran at one time can seem to miss each other by this much, as clocks are estimated.
const OVERLAP_NS: i64 = 10 * MICROSECOND;
const UNMATCHED: u32 = u32::MAX;

/// What shows that some kernels are one collective, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MatchedBy {
    /// `rocpd trace` recorded their communicator.
    Communicator,
    /// PyTorch recorded their process group.
    ProcessGroup,
    /// They end together, time after time.
    Timing,
    /// They have the same place between collectives that were matched.
    Order,
}

impl MatchedBy {
    /// The word that tables use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Communicator => "communicator",
            Self::ProcessGroup => "process_group",
            Self::Timing => "timing",
            Self::Order => "order",
        }
    }
}

/// The matching so far.
struct Matcher<'a> {
    roster: &'a Roster,
    clocks: &'a Clocks,
    /// Each part's times on the clock of its frame.
    spans: Vec<Span>,
    sets: Sets,
    /// For each part that has been joined to another, the weakest evidence that did it.
    evidence: Vec<Option<MatchedBy>>,
}

impl Matcher<'_> {
    fn join(&mut self, a: u32, b: u32, evidence: MatchedBy) {
        if self.sets.join(a as usize, b as usize) {
            for part in [a, b] {
                self.evidence[part as usize] = self.evidence[part as usize].max(Some(evidence));
            }
        }
    }

    #[inline]
    fn set_of(&mut self, part: u32) -> usize {
        self.sets.find(part as usize)
    }

    #[inline]
    fn span(&self, part: u32) -> Span {
        self.spans[part as usize]
    }

    fn is_matched(&self, part: u32) -> bool {
        self.evidence[part as usize].is_some()
    }
}

#[inline]
fn overlap(a: Span, b: Span) -> bool {
    a.start.max(b.start) <= a.end.min(b.end).saturating_add(OVERLAP_NS)
}

#[inline]
fn end_together(a: Span, b: Span) -> bool {
    a.end.abs_diff(b.end) <= tolerance(a.duration().min(b.duration())) as u64
}

/// The collectives of a job, in the order of their first starts.
pub struct Collectives {
    /// The parts of each in turn, in the order of their arrivals.
    parts: Vec<u32>,
    /// Where each one's parts end in `parts`, and what matched them.
    list: Vec<(u32, MatchedBy)>,
    of_part: Vec<u32>,
}

impl Collectives {
    pub fn find(roster: &Roster, clocks: &Clocks) -> Self {
        let count = roster.parts.len();
        let spans = (0..count as u32).map(|part| clocks.span(roster, part)).collect();
        let mut matcher =
            Matcher { roster, clocks, spans, sets: Sets::new(count), evidence: vec![None; count] };
        matcher.match_declared();
        matcher.match_by_timing();
        let collectives = Self::gather(&mut matcher);
        if matcher.match_by_order(&collectives) { Self::gather(&mut matcher) } else { collectives }
    }

    fn gather(matcher: &mut Matcher) -> Self {
        let (roster, count) = (matcher.roster, matcher.spans.len());
        let mut by_set: Vec<(u32, u32)> =
            (0..count as u32).map(|part| (matcher.set_of(part) as u32, part)).collect();
        by_set.sort_unstable();
        let (mut found, mut kept) = (Vec::new(), Vec::new());
        for set in by_set.chunk_by(|a, b| a.0 == b.0) {
            let mut parts: Vec<u32> = set.iter().map(|&(_, part)| part).collect();
            let evidence = parts.iter().filter_map(|&part| matcher.evidence[part as usize]).max();
            // A rank is in a collective once. Where timing says otherwise, it is trusted for neither part.
            parts.sort_by_key(|&part| roster.member(part));
            let once =
                parts.chunk_by(|&a, &b| roster.member(a) == roster.member(b)).filter(|own| own.len() == 1);
            let first = kept.len();
            kept.extend(once.flatten());
            match evidence.filter(|_| kept.len() > first + 1) {
                Some(evidence) => {
                    let start = kept[first..].iter().map(|&part| matcher.span(part).start).min();
                    found.push((start, first, kept.len(), evidence));
                }
                None => kept.truncate(first),
            }
        }
        found.sort_unstable();
        let mut all =
            Self { parts: Vec::with_capacity(kept.len()), list: Vec::new(), of_part: vec![UNMATCHED; count] };
        for ((_, first, end, evidence), id) in found.into_iter().zip(0..) {
            kept[first..end].iter().for_each(|&part| all.of_part[part as usize] = id);
            all.parts.extend(&kept[first..end]);
            all.list.push((all.parts.len() as u32, evidence));
        }
        all
    }

    /// Puts the parts of each in the order of their arrivals, which is known once the clocks are.
    pub fn sort_arrivals(&mut self, start: impl Fn(u32) -> i64) {
        for id in 0..self.len() {
            let range = self.range(id);
            self.parts[range].sort_by_cached_key(|&part| start(part));
        }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    fn range(&self, id: usize) -> std::ops::Range<usize> {
        id.checked_sub(1).map_or(0, |before| self.list[before].0 as usize)..self.list[id].0 as usize
    }

    pub fn parts(&self, id: usize) -> &[u32] {
        &self.parts[self.range(id)]
    }

    pub fn evidence(&self, id: usize) -> MatchedBy {
        self.list[id].1
    }

    #[inline]
    pub fn of(&self, part: u32) -> Option<usize> {
        Some(self.of_part[part as usize]).filter(|&id| id != UNMATCHED).map(|id| id as usize)
    }

    /// The members that take part, in order.
    pub fn members(&self, roster: &Roster, id: usize) -> Vec<u32> {
        let mut members: Vec<u32> = self.parts(id).iter().map(|&part| roster.part(part).member).collect();
        members.sort_unstable();
        members
    }
}
