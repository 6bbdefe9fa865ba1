//! Joins the ranks of a job by their collectives.
//!
//! ```text
//! recording ─► profile ─┐             ┌─► waits, and the split of a step
//! recording ─► profile ─┼─► clocks ─► matching ─► the straggler, its cause and its cost
//! recording ─► profile ─┘             └─► the job's critical path, and its replay
//! ```
//!
//! A profile is far smaller than a graph, so any number of ranks can be joined, also from other machines.

mod alignment;
mod clocks;
mod cover;
mod ends;
mod joined;
mod matching;
mod notices;
mod path;
mod profile;
mod replay;
mod roster;
mod sets;
mod split;
mod straggler;
mod tables;
mod verdict;

use std::collections::HashMap;

use rayon::prelude::*;
use rocpd_query::Trace;
use serde::{Deserialize, Serialize};

pub use self::alignment::Alignment;
use self::clocks::tolerance;
pub use self::joined::Joined;
pub use self::matching::MatchedBy;
pub use self::profile::RankProfile;
pub use self::split::TimeSplit;
pub use self::straggler::{Culprit, CulpritKind, Lateness};
pub use self::tables::{CollectiveRow, JobPathRow, RankRow, RankStepRow};
use crate::time::{add, median};
use crate::{Analysis, Job, Overview, Result};

/// The ranks of a job, side by side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ranks {
    /// In the order of their numbers. A process that drives several GPUs has a rank for each.
    pub ranks: Vec<Rank>,
    /// From the first start to the last end of the ranks that ran together, on one clock.
    pub elapsed_ns: i64,
    /// The mean step of a rank with collectives, after warm-up; without steps, its whole active time.
    pub step: TimeSplit,
    /// How many collectives were matched across ranks.
    pub matched_collectives: u64,
    /// The kinds of evidence that matched them, the best first.
    pub matched_by: Vec<MatchedBy>,
    /// The place in `ranks` of the one that is slowest beside its peers, if any is slower beyond noise.
    pub straggler: Option<usize>,
    /// Why the straggler is late, and what that costs.
    pub lateness: Option<Lateness>,
    /// What limits these findings.
    pub notices: Vec<String>,
}

/// One GPU of one recording.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rank {
    /// Its recording.
    pub guid: String,
    /// Its rank, as its environment spells it.
    pub rank: Option<String>,
    /// The machine that it ran on.
    pub hostname: Option<String>,
    /// Its process.
    pub pid: Option<i64>,
    /// The GPU's number on that machine.
    pub gpu: Option<i64>,
    /// From the recording's first start to its last end.
    pub elapsed_ns: i64,
    /// How many steps it made.
    pub steps: u64,
    /// Their median time.
    pub step_ns: Option<i64>,
    /// The time in which it ran any kernel or copy.
    pub busy_ns: i64,
    /// The part of that in which it ran any that is no collective.
    pub compute_ns: i64,
    /// How many collectives it ran.
    pub collectives: u64,
    /// The time in which it ran any.
    pub collective_ns: i64,
    /// How many of them could not be matched with another rank's.
    pub unmatched: u64,
    /// How long its collectives waited for other ranks to arrive, also behind compute.
    pub waiting_ns: i64,
    /// To how many it came last.
    pub last_arrivals: u64,
    /// How long the other ranks waited in those, on average.
    pub caused_wait_ns: i64,
    /// How much later than on the other ranks its collectives ended, where they should end together.
    pub late_end_ns: i64,
    /// Its time on the job's critical path.
    pub critical_ns: i64,
    /// Its clock minus that of the first rank with collectives, at the first collective that relates them.
    pub clock_offset_ns: Option<i64>,
    /// How far the true offset can be from that.
    pub clock_error_ns: Option<i64>,
    /// The nanoseconds by which the offset grows in a second.
    pub clock_drift_ppb: Option<i64>,
}

/// Compares the recordings of `trace`. Steps are the ranges named `step`, or else are found.
pub fn ranks(trace: &Trace, step: Option<&str>) -> Result<Ranks> {
    Job::for_one_question(trace).ranks(step)
}

/// The first half of [`ranks`]: a profile of each recording.
pub fn rank_profiles(trace: &Trace, step: Option<&str>) -> Result<Vec<RankProfile>> {
    Job::for_one_question(trace).rank_profiles(step)
}

impl Job {
    /// Compares the recordings. Steps are the ranges named `step`, or else are found.
    pub fn ranks(&self, step: Option<&str>) -> Result<Ranks> {
        match step {
            Some(_) => Ok(Ranks::of(self.rank_profiles(step)?)),
            None => Ok(self.joined()?.ranks()),
        }
    }

    /// The overview of each recording, and the ranks if any collective ties two together.
    pub fn overviews_and_ranks(&self, step: Option<&str>) -> Result<(Vec<Overview>, Option<Ranks>)> {
        let has_ranks =
            |analysis: &Analysis| self.recordings().len() > 1 || analysis.records().gpus.len() > 1;
        let profile =
            |analysis: &Analysis| has_ranks(analysis).then(|| analysis.rank_profile(step)).transpose();
        let (overviews, profiles): (_, Vec<_>) = match step {
            Some(step) => (self.overviews_by(step)?, self.each(|analysis| profile(analysis))?),
            None => self.each(|analysis| Ok((analysis.overview(), profile(analysis)?)))?.into_iter().unzip(),
        };
        let ranks = Ranks::of(profiles.into_iter().flatten().collect());
        Ok((overviews, Some(ranks).filter(|ranks| ranks.matched_collectives > 0)))
    }

    /// A profile of each recording, for [`Ranks::of`]. Steps are the ranges named `step`, or else are found.
    pub fn rank_profiles(&self, step: Option<&str>) -> Result<Vec<RankProfile>> {
        self.each(|analysis| analysis.rank_profile(step))
    }
}

impl Ranks {
    /// The second half of [`ranks`]: compares profiles, which may come in any order.
    pub fn of(profiles: Vec<RankProfile>) -> Self {
        Joined::of(profiles).ranks()
    }

    /// The same; and for each guid, how long its matched kernels waited for other ranks, by their `id`.
    #[doc(hidden)]
    pub fn with_waits(profiles: Vec<RankProfile>) -> (Self, HashMap<String, HashMap<i64, i64>>) {
        let (joined, mut waits) = (Joined::of(profiles), HashMap::<_, HashMap<_, _>>::new());
        let roster = &joined.roster;
        for parts in (0..joined.collectives.len()).map(|id| joined.collectives.parts(id)) {
            // Where all end together, the shortest part is all transfer, whatever the error of the clocks.
            let duration = |part: u32| roster.part(part).span().duration();
            let is_rooted = roster.kind(parts[0]).is_rooted();
            let transfer = parts.iter().map(|&part| duration(part)).min().filter(|_| !is_rooted);
            for &part in parts {
                let wait =
                    transfer.map_or_else(|| joined.wait_ns(part), |transfer| duration(part) - transfer);
                let guid = roster.members[roster.member(part)].it.rank.guid.clone();
                waits.entry(guid).or_default().insert(roster.part(part).row, wait);
            }
        }
        (joined.ranks(), waits)
    }
}

impl Joined {
    pub(crate) fn ranks(&self) -> Ranks {
        let members = &self.roster.members;
        let mut ranks: Vec<Rank> = members.iter().map(|member| member.it.rank.clone()).collect();
        (0..self.collectives.len()).for_each(|id| self.add_collective(id, &mut ranks));
        self.legs().iter().for_each(|leg| add(&mut ranks[leg.member].critical_ns, leg.span.duration()));
        let is_matched = |&part: &u32| self.collectives.of(part).is_some();
        let first = members.iter().position(|member| member.parts.iter().any(is_matched));
        for (place, rank) in ranks.iter_mut().enumerate() {
            rank.unmatched = self.unmatched[place];
            let clock = self.clock(place);
            if first.is_some_and(|first| self.clock(first).frame == clock.frame) {
                (rank.clock_offset_ns, rank.clock_error_ns) = (Some(clock.offset_ns), Some(clock.error_ns));
                rank.clock_drift_ppb = Some((clock.drift * 1e9) as i64);
            }
        }
        let splits: Vec<Vec<TimeSplit>> =
            (0..members.len()).into_par_iter().map(|it| self.splits(it)).collect();
        let counts = |member: &roster::Seat| first.is_none() || !member.parts.is_empty();
        let steps =
            members.iter().zip(&splits).filter(|(member, _)| counts(member)).flat_map(|(_, steps)| steps);
        let evidence: std::collections::BTreeSet<_> =
            (0..self.collectives.len()).map(|id| self.collectives.evidence(id)).collect();
        let (straggler, lateness) = self.straggler(&splits).unzip();
        Ranks {
            elapsed_ns: self.elapsed_ns(|recording| self.recording_span(recording).end),
            step: TimeSplit::mean(steps),
            matched_collectives: self.collectives.len() as u64,
            matched_by: evidence.into_iter().collect(),
            notices: self.notices(&ranks),
            ranks,
            straggler,
            lateness,
        }
    }

    fn add_collective(&self, id: usize, ranks: &mut [Rank]) {
        let (roster, parts) = (&self.roster, self.collectives.parts(id));
        let usual_end = median(&mut parts.iter().map(|&part| self.span(part).end).collect::<Vec<_>>());
        let ends_together =
            !roster.kind(parts[0]).may_end_apart() && self.collectives.evidence(id) != MatchedBy::Order;
        for &part in parts {
            let (wait, span) = (self.wait_ns(part), self.span(part));
            add(&mut ranks[roster.member(part)].waiting_ns, wait);
            add(
                &mut ranks[roster.member(self.awaited(part))].caused_wait_ns,
                wait / (parts.len() as i64 - 1),
            );
            let lateness = usual_end.map_or(0, |usual| span.end.saturating_sub(usual));
            if ends_together && lateness > tolerance(span.duration() - wait) {
                add(&mut ranks[roster.member(part)].late_end_ns, lateness);
            }
        }
        if let Some(last) = self.last_arrival(id) {
            ranks[roster.member(last)].last_arrivals += 1;
        }
    }
}
