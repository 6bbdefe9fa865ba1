//! The ranks of a job in the order in which they matter, and what the page calls them.

use rocpd_analysis::{Overview, Rank, Ranks};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::trace::activity::Activity;
use crate::trace::choice::Choice;

/// More ranks than this would not fit one screen of a timeline.
pub const MOST_LANES: usize = 8;

/// One GPU of one recording.
#[derive(Clone, Serialize)]
pub struct Member<'a> {
    #[serde(flatten)]
    pub rank: &'a Rank,
    /// Its place in the order of ranks.
    pub seat: usize,
    /// The place of its recording.
    pub place: usize,
    pub label: String,
    reason: Option<&'static str>,
}

pub struct Lineup<'a> {
    pub ranks: &'a Ranks,
    /// Those that ran collectives, and first those that matter most.
    members: Vec<Member<'a>>,
    by_gpu: FxHashMap<(&'a str, Option<i64>), usize>,
    /// The place of each recording.
    places: FxHashMap<&'a str, usize>,
}

impl<'a> Lineup<'a> {
    pub fn of(ranks: &'a Ranks, overviews: &'a [Overview], choices: &[Choice]) -> Self {
        let order: FxHashMap<&str, usize> =
            choices.iter().map(|it| &*overviews[it.place].guid).zip(0..).collect();
        let member = |(seat, rank): (usize, &'a Rank)| {
            let order = *order.get(&*rank.guid).filter(|_| rank.collectives > 0)?;
            let (Choice { place, reason }, is_straggler) = (choices[order], ranks.straggler == Some(seat));
            let (label, reason) = match rank.gpu.filter(|_| overviews[place].gpus.len() > 1) {
                Some(gpu) => (format!("{} GPU {gpu}", process(rank)), reason.filter(|_| is_straggler)),
                None => (process(rank), reason),
            };
            Some(((order, !is_straggler), Member { rank, seat, place, label, reason }))
        };
        let mut members: Vec<_> = ranks.ranks.iter().enumerate().filter_map(member).collect();
        members.sort_by_key(|&(order, _)| order);
        let members: Vec<Member<'_>> = members.into_iter().map(|(_, member)| member).collect();
        Self {
            ranks,
            by_gpu: members.iter().map(|it| (&*it.rank.guid, it.rank.gpu)).zip(0..).collect(),
            places: overviews.iter().map(|overview| &*overview.guid).zip(0..).collect(),
            members,
        }
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    /// The `most` that matter most, in the order of their ranks.
    pub fn foremost(&self, most: usize) -> Vec<&Member<'a>> {
        let mut members: Vec<_> = self.members.iter().take(most).collect();
        members.sort_by_key(|member| member.seat);
        members
    }

    pub fn member(&self, guid: Option<&str>, gpu: Option<i64>) -> Option<&Member<'a>> {
        self.members.get(*self.by_gpu.get(&(guid?, gpu))?)
    }

    pub fn place(&self, guid: Option<&str>) -> Option<usize> {
        self.places.get(guid?).copied()
    }

    /// What the job's timeline needs of the recording at `place`, which comes back with it.
    pub fn work_of(&self, place: usize, mut all: Activity) -> (usize, Activity) {
        let has_lane = self.members.iter().take(MOST_LANES).any(|member| member.place == place);
        all.tracks.retain(|track| has_lane && track.kind.is_work());
        (place, Activity { waits: Vec::new(), ..all })
    }
}

fn process(rank: &Rank) -> String {
    rank.rank.as_ref().map_or_else(|| format!("process {}", rank.pid.unwrap_or(0)), |it| format!("rank {it}"))
}
