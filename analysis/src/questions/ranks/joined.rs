//! The ranks of a job as one: its collectives, its clocks, and who waited for whom in each collective.

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::RankProfile;
use super::clocks::{Clock, Clocks};
use super::matching::Collectives;
use super::roster::Roster;
use super::sets::Sets;
use crate::model::vocabulary::Operation;

/// Two ranks are stages of a pipeline if one in so many of their kernels is run by one alone
/// between two of their collectives.
const OUT_OF_PHASE_ONE_IN: u64 = 20;

pub struct Joined {
    pub roster: Roster,
    pub clocks: Clocks,
    pub collectives: Collectives,
    /// For each part, the last of its collective to start before it ended. That may be itself.
    awaited: Vec<u32>,
    /// For each collective, whether it hands data from one stage of a pipeline to another.
    is_link: Vec<bool>,
    /// For each recording, the first of those that collectives tie it to.
    pub teams: Vec<usize>,
    /// For each member, how many of its parts should have partners, and have none.
    pub unmatched: Vec<u64>,
}

impl Joined {
    pub fn of(profiles: Vec<RankProfile>) -> Self {
        let roster = Roster::of(profiles);
        let mut clocks = Clocks::search(&roster);
        let mut collectives = Collectives::find(&roster, &clocks);
        clocks.refine(&roster, &collectives);
        let start = |part: u32| clocks.span(&roster, part).start;
        collectives.sort_arrivals(start);

        let mut awaited: Vec<u32> = (0..roster.parts.len() as u32).collect();
        let mut teams = Sets::new(roster.recordings.len());
        let recording = |part: u32| roster.members[roster.member(part)].recording;
        for parts in (0..collectives.len()).map(|id| collectives.parts(id)) {
            let starts: Vec<i64> = parts.iter().map(|&part| start(part)).collect();
            for (place, &part) in parts.iter().enumerate() {
                let end = clocks.span(&roster, part).end;
                let last = starts.partition_point(|&start| start <= end).saturating_sub(1);
                awaited[part as usize] = if starts[last] > starts[place] { parts[last] } else { part };
                teams.join(recording(parts[0]), recording(part));
            }
        }
        let teams = (0..roster.recordings.len()).map(|recording| teams.find(recording)).collect();
        let is_alone =
            |&&part: &&u32| collectives.of(part).is_none() && roster.kind(part).group_size() != Some(1);
        let unmatched =
            roster.members.iter().map(|it| it.parts.iter().filter(is_alone).count() as u64).collect();
        Self { is_link: links(&roster, &collectives), roster, clocks, collectives, awaited, teams, unmatched }
    }

    /// On the job's clock.
    #[inline]
    pub fn span(&self, part: u32) -> Span {
        self.clocks.span(&self.roster, part)
    }

    pub fn clock(&self, member: usize) -> &Clock {
        &self.clocks.0[self.roster.members[member].node]
    }

    pub fn clock_of_recording(&self, recording: usize) -> &Clock {
        self.clock(self.roster.recordings[recording].member)
    }

    /// On the job's clock.
    pub fn recording_span(&self, recording: usize) -> Span {
        self.clock_of_recording(recording).align_span(self.roster.recordings[recording].span)
    }

    #[inline]
    pub fn awaited(&self, part: u32) -> u32 {
        self.awaited[part as usize]
    }

    /// From a part's start until the rank that it waited for arrived. The rest of it is transfer.
    #[inline]
    pub fn wait_ns(&self, part: u32) -> i64 {
        let wait = self.span(self.awaited(part)).start.saturating_sub(self.span(part).start);
        wait.clamp(0, self.roster.part(part).span().duration())
    }

    pub fn is_link(&self, collective: usize) -> bool {
        self.is_link[collective]
    }

    /// The part that started last, unless another started with it.
    pub fn last_arrival(&self, collective: usize) -> Option<u32> {
        let &[.., before, last] = self.collectives.parts(collective) else { return None };
        (self.span(last).start > self.span(before).start).then_some(last)
    }

    /// Of the sets of recordings that ran together, the time that the longest takes if each
    /// recording ends at `end`, and the recording that ends it.
    pub fn longest(&self, end: impl Fn(usize) -> i64) -> Option<(Span, usize)> {
        let mut teams = std::collections::BTreeMap::<usize, (Span, usize)>::new();
        for (recording, &team) in self.teams.iter().enumerate() {
            let own = Span { start: self.recording_span(recording).start, end: end(recording) };
            let (span, last) = teams.entry(team).or_insert((own, recording));
            if own.end > span.end {
                *last = recording;
            }
            *span = span.hull(own);
        }
        // A launcher outlives its workers, but it is they that used the GPU.
        let has_work = |recording: usize| {
            self.roster.members[self.roster.recordings[recording].member].it.rank.gpu.is_some()
        };
        teams.into_values().max_by_key(|&(span, last)| (has_work(last), span.end.saturating_sub(span.start)))
    }

    pub fn elapsed_ns(&self, end: impl Fn(usize) -> i64) -> i64 {
        self.longest(end).map_or(0, |(span, _)| span.end.saturating_sub(span.start))
    }
}

/// Where the operation is unknown, the work between collectives tells: the ranks of a group do the
/// same between two of theirs, whereas one stage of a pipeline works while the other waits.
fn links(roster: &Roster, collectives: &Collectives) -> Vec<bool> {
    #[derive(Default)]
    struct Pair {
        previous: Option<[u32; 2]>,
        unequal: u64,
        kernels: u64,
    }
    let two = |id: usize| {
        let &[a, b] = collectives.parts(id) else { return None };
        let parts = if roster.member(a) < roster.member(b) { [a, b] } else { [b, a] };
        Some((parts.map(|part| roster.member(part)), parts.map(|part| roster.part(part).kernels_before)))
    };
    let mut pairs = FxHashMap::<[usize; 2], Pair>::default();
    for (members, counts) in (0..collectives.len()).filter_map(two) {
        let pair = pairs.entry(members).or_default();
        if let Some(previous) = pair.previous.replace(counts) {
            let [a, b] = [0, 1].map(|side| u64::from(counts[side].abs_diff(previous[side])));
            (pair.unequal, pair.kernels) = (pair.unequal + a.abs_diff(b), pair.kernels + a + b);
        }
    }
    let is_link = |id: usize| {
        let kind = roster.kind(collectives.parts(id)[0]);
        match kind.operation {
            Some(Operation::Send | Operation::Recv) => true,
            Some(Operation::SendRecv) if !kind.requests.is_empty() => true,
            Some(Operation::SendRecv) | None => two(id).is_some_and(|(members, _)| {
                pairs[&members].unequal * OUT_OF_PHASE_ONE_IN > pairs[&members].kernels
            }),
            Some(_) => false,
        }
    };
    (0..collectives.len()).map(is_link).collect()
}
