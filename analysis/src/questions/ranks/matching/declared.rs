//! Matches the parts whose communicator or process group the trace records.
//!
//! All ranks of a group issue its collectives in one order, and so do a sender and its receiver. No
//! trace has a sequence number, and traces may begin at different steps or lose a kernel. So the
//! order is followed, and timing says where it begins and where it slips.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{MatchedBy, Matcher, end_together, overlap};
use crate::model::vocabulary::Operation;
use crate::questions::ranks::profile::Request;
use crate::time::median;

/// So many parts that end together vote on where a rank's order begins.
const VOTERS: usize = 33;

/// Requests that all their ranks make in one order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Channel<'a> {
    communicator: &'a str,
    members: Option<&'a str>,
    /// The sender and the receiver, as ranks of the group.
    link: Option<(i64, i64)>,
    size: Option<i64>,
}

impl<'a> Channel<'a> {
    fn of(request: &'a Request) -> Option<Self> {
        let ends = || {
            let own = request.group_rank?;
            Some((own, request.peer.or((request.group_size == Some(2)).then_some(1 - own.clamp(0, 1)))?))
        };
        let link = match request.operation {
            Some(Operation::Send) => Some(ends()?),
            Some(Operation::Recv) => Some(ends().map(|(own, peer)| (peer, own))?),
            Some(Operation::SendRecv) if request.group_size != Some(2) => return None,
            _ => None,
        };
        Some(Self {
            communicator: request.communicator.as_deref()?,
            members: request.members.as_deref(),
            size: if link.is_some() { Some(2) } else { request.group_size },
            link,
        })
    }
}

impl Matcher<'_> {
    pub(super) fn match_declared(&mut self) {
        let roster = self.roster;
        let mut numbers = BTreeMap::<Channel, usize>::new();
        let mut number = |channel| {
            let next = numbers.len();
            *numbers.entry(channel).or_insert(next)
        };
        let of_kind: Vec<Vec<usize>> = (roster.kinds.iter())
            .map(|kind| kind.requests.iter().filter_map(Channel::of).map(&mut number).collect())
            .collect();
        // For each channel, the parts of each of its ranks.
        let mut lists = vec![Vec::<Vec<u32>>::new(); numbers.len()];
        for &part in roster.members.iter().flat_map(|member| &member.parts) {
            for &channel in &of_kind[roster.part(part).kind as usize] {
                match lists[channel].last_mut().filter(|list| roster.member(list[0]) == roster.member(part)) {
                    Some(list) if list.last() == Some(&part) => {}
                    Some(list) => list.push(part),
                    None => lists[channel].push(vec![part]),
                }
            }
        }
        for (channel, number) in numbers {
            // More ranks than the group has are several runs, whose groups have the same names.
            if channel.size.is_none_or(|size| lists[number].len() as i64 <= size) {
                self.match_channel(&lists[number]);
            }
        }
    }

    fn match_channel(&mut self, lists: &[Vec<u32>]) {
        let Some(reference) = lists.iter().rev().max_by_key(|list| list.len()) else { return };
        let evidence = if self.roster.members[self.roster.member(reference[0])].it.has_process_groups {
            MatchedBy::ProcessGroup
        } else {
            MatchedBy::Communicator
        };
        // Places before and after the reference's own can still be shared by the others.
        let mut first_at = FxHashMap::<i64, u32>::default();
        for list in std::iter::once(reference).chain(lists.iter().filter(|list| list[0] != reference[0])) {
            let places = if list[0] == reference[0] {
                (0..list.len() as i64).collect()
            } else {
                self.places(list, reference)
            };
            for (&part, place) in list.iter().zip(places) {
                let first = *first_at.entry(place).or_insert(part);
                if self.are_alike(first, part) {
                    self.join(first, part, evidence);
                }
            }
        }
    }

    /// The operations agree, and so do the sizes where all ranks must give the same.
    fn are_alike(&self, a: u32, b: u32) -> bool {
        let (a, b) = (self.roster.kind(a), self.roster.kind(b));
        let has_one_size = matches!(a.operation, Some(Operation::AllReduce | Operation::Broadcast));
        a.operation.zip(b.operation).is_none_or(|(a, b)| a.goes_with(b) || a.is_point_to_point() && a == b)
            && (!has_one_size || a.bytes().zip(b.bytes()).is_none_or(|(a, b)| a == b))
    }

    /// The place of each part of `list` in the order of `reference`.
    fn places(&self, list: &[u32], reference: &[u32]) -> Vec<i64> {
        let is_timed =
            self.clocks.frame(self.roster, list[0]) == self.clocks.frame(self.roster, reference[0]);
        if !is_timed {
            return (0..list.len() as i64).collect();
        }
        let nearest = |part: u32| {
            let end = self.span(part).end;
            let next = reference.partition_point(|&other| self.span(other).end < end);
            let near = (next.saturating_sub(2)..reference.len().min(next + 2))
                .filter(|&at| self.are_alike(part, reference[at]));
            near.min_by_key(|&at| self.span(reference[at]).end.abs_diff(end))
        };
        let together = |part: u32| {
            let spans = |at: usize| (self.span(part), self.span(reference[at]));
            nearest(part)
                .filter(|&at| overlap(spans(at).0, spans(at).1) && end_together(spans(at).0, spans(at).1))
        };
        let vote = |find: &dyn Fn(u32) -> Option<usize>| {
            let shifts = list.iter().zip(0..).filter_map(|(&part, place)| Some(find(part)? as i64 - place));
            median(&mut shifts.take(VOTERS).collect::<Vec<_>>())
        };
        let unless_complete = || vote(&nearest).filter(|_| list.len() != reference.len());
        let mut place = vote(&together).or_else(unless_complete).unwrap_or(0) - 1;
        let next_place = |&part: &u32| {
            place += 1;
            let expected = usize::try_from(place).ok().and_then(|at| reference.get(at));
            let may_miss = self.roster.kind(part).may_end_apart();
            let fits = |&other: &u32| {
                self.are_alike(part, other) && (may_miss || overlap(self.span(part), self.span(other)))
            };
            if !expected.is_some_and(fits) {
                match together(part) {
                    Some(at) => place = at as i64,
                    // The reference lost this one, so it gets a place that no other has.
                    None if expected.is_some() => {
                        place -= 1;
                        return i64::MIN + i64::from(part);
                    }
                    None => {}
                }
            }
            place
        };
        list.iter().map(next_place).collect()
    }
}
