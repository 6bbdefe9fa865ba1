//! Matches what does not end together, such as a broadcast, by its place between collectives that do.
//!
//! If all ranks of a group ran equally many kernels on a stream between two of the group's
//! collectives, and timing could make no sense of the nth, then those are one collective too.

use rustc_hash::FxHashMap;

use super::{Collectives, MatchedBy, Matcher, overlap};

/// How far the order is trusted before a group's first collective and after its last.
const OUTSIDE: i64 = 8;

/// The collectives that one set of ranks has in common.
#[derive(Default)]
struct Group {
    size: usize,
    collectives: Vec<usize>,
}

/// Where a part stands among those of its rank and stream.
#[derive(Clone, Copy, Default)]
struct Place {
    stream: u32,
    nth: u32,
}

impl Matcher<'_> {
    /// Returns whether it has joined any.
    pub(super) fn match_by_order(&mut self, found: &Collectives) -> bool {
        let roster = self.roster;
        let (mut numbers, mut groups, mut group_of) = (FxHashMap::default(), Vec::<Group>::new(), Vec::new());
        for id in 0..found.len() {
            let number = *numbers.entry(found.members(roster, id)).or_insert_with_key(|members| {
                groups.push(Group { size: members.len(), ..Group::default() });
                groups.len() - 1
            });
            groups[number].collectives.push(id);
            group_of.push(number);
        }
        let is_doubtful = self.doubtful_parts(|part| found.of(part).map(|id| group_of[id]), &groups);
        if !is_doubtful.contains(&true) {
            return false;
        }
        let (streams, places) = self.streams();
        groups.sort_by_key(|group| std::cmp::Reverse(group.size));
        let mut has_joined = false;
        for group in groups.iter().filter(|group| group.collectives.len() > 1) {
            let anchor = |&id: &usize| {
                let mut parts = found.parts(id).to_vec();
                parts.sort_by_key(|&part| roster.member(part));
                parts.into_iter().map(|part| places[part as usize]).collect::<Vec<Place>>()
            };
            let mut anchors = group.collectives.iter().map(anchor);
            let Some(mut previous) = anchors.next() else { continue };
            let part_at = |place: &Place, shift: i64| {
                streams[place.stream as usize]
                    .get(usize::try_from(i64::from(place.nth) + shift).ok()?)
                    .copied()
            };
            // Goes outwards from an anchor for as long as every rank has a part there.
            let mut fill = |anchor: &[Place], shifts: &mut dyn Iterator<Item = i64>| {
                let column =
                    |shift| anchor.iter().map(|place| part_at(place, shift)).collect::<Option<Vec<u32>>>();
                for column in shifts.map_while(column) {
                    if column.iter().any(|&part| is_doubtful[part as usize])
                        && self.may_be_one(&column, found)
                    {
                        column[1..].iter().for_each(|&part| self.join(column[0], part, MatchedBy::Order));
                        has_joined = true;
                    }
                }
            };
            fill(&previous, &mut (1..=OUTSIDE).map(|shift| -shift));
            for next in anchors {
                let distance = |(a, b): (&Place, &Place)| {
                    (a.stream == b.stream).then(|| i64::from(b.nth) - i64::from(a.nth))
                };
                let mut distances = previous.iter().zip(&next).map(distance);
                if let Some(first) = distances.next().flatten()
                    && distances.all(|other| other == Some(first))
                {
                    fill(&previous, &mut (1..first));
                }
                previous = next;
            }
            fill(&previous, &mut (1..=OUTSIDE));
        }
        has_joined
    }

    /// A part is doubtful if it is unmatched, or its group is rare or is not the usual one of its site.
    fn doubtful_parts(&self, group_of: impl Fn(u32) -> Option<usize>, groups: &[Group]) -> Vec<bool> {
        const RARE: usize = 3;
        let mut is_doubtful = vec![false; self.spans.len()];
        for site in &self.roster.sites {
            let mut counts = FxHashMap::<Option<usize>, usize>::default();
            site.iter().for_each(|&part| *counts.entry(group_of(part)).or_default() += 1);
            let is_usual = |group: usize| {
                groups[group].collectives.len() >= RARE && 2 * counts[&Some(group)] > site.len()
            };
            for &part in site.iter().filter(|&&part| self.roster.kind(part).communicator().is_none()) {
                is_doubtful[part as usize] = !group_of(part).is_some_and(is_usual);
            }
        }
        is_doubtful
    }

    /// The parts of each stream in order, and the place of each part.
    fn streams(&self) -> (Vec<Vec<u32>>, Vec<Place>) {
        let (mut numbers, mut streams) = (FxHashMap::default(), Vec::<Vec<u32>>::new());
        let place = |part: u32| {
            let key = (self.roster.member(part), self.roster.kind(part).stream_id);
            let stream = *numbers.entry(key).or_insert_with(|| {
                streams.push(Vec::new());
                streams.len() - 1
            });
            streams[stream].push(part);
            Place { stream: stream as u32, nth: streams[stream].len() as u32 - 1 }
        };
        let places = (0..self.spans.len() as u32).map(place).collect();
        (streams, places)
    }

    /// Nothing says that the parts differ, and none has been matched with a part that is not among them.
    fn may_be_one(&self, column: &[u32], found: &Collectives) -> bool {
        let (first, span) = (self.roster.kind(column[0]), self.span(column[0]));
        let must_overlap = first.operation.is_some() && !first.may_end_apart();
        let mut matched = FxHashMap::<usize, usize>::default();
        column.iter().filter_map(|&part| found.of(part)).for_each(|id| *matched.entry(id).or_default() += 1);
        let is_alike = |&part: &u32| {
            let kind = self.roster.kind(part);
            kind.goes_with(first)
                && kind.name == first.name
                && (!must_overlap || overlap(span, self.span(part)))
        };
        column[1..].iter().all(is_alike)
            && column.iter().all(|&part| self.evidence[part as usize] != Some(MatchedBy::Order))
            && matched.iter().all(|(&id, &count)| found.parts(id).len() == count)
    }
}
