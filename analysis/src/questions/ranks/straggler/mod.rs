//! Finds the rank that is slower than its peers, why it is, and what that costs the job.
//!
//! Arriving last proves little. The first stage of a pipeline always waits for the last, and a rank
//! that has waited for a slow one is itself late for the next group. But all ranks take equally long
//! for a step, so the one that holds up the rest is the one that spends the least of it in
//! collectives. Its *own time* is what is compared, with ranks that do the same work.

mod cause;
mod peers;
mod saving;

use rocpd_query::Span;
use serde::Serialize;

pub use self::cause::{Culprit, CulpritKind};
use super::joined::Joined;
use super::profile::Member;
use super::split::TimeSplit;
use crate::time::median;

/// A rank must be slower than its peers by one part in so many of their own time, and of the step.
const OF_OWN_TIME_ONE_IN: f64 = 50.0;
const OF_STEP_ONE_IN: f64 = 200.0;
/// It must be so by this many standard errors over its steps.
const STANDARD_ERRORS: f64 = 2.0;
/// Among enough peers, it must also lie this many standard deviations outside their spread.
const DEVIATIONS: f64 = 4.0;
const ENOUGH_PEERS: usize = 5;
/// A run without steps is cut into so many slices, to tell a steady lag from a single one.
const SLICES: i64 = 8;

/// Why the straggler is late, and what that costs. Times are for one step, or for the run if it has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lateness {
    /// How much longer than its peers it takes outside collectives.
    pub excess_ns: i64,
    /// How many ranks it was compared with.
    pub peers: u64,
    /// What takes longer than on them, the most first.
    pub causes: Vec<Culprit>,
    /// How much shorter the whole job would be if it were as fast as they are.
    pub saving_ns: i64,
    /// The places of the other ranks that are slower than their peers, the slowest first.
    pub also_slow: Vec<usize>,
}

/// A rank that is slower than its peers.
struct Suspect {
    member: usize,
    class: usize,
    /// As a share of the time that passes.
    excess: f64,
}

impl Joined {
    /// `splits` has those of each member's periods.
    pub(super) fn straggler(&self, splits: &[Vec<TimeSplit>]) -> Option<(usize, Lateness)> {
        let pace = Pace::of(self);
        let classes = self.peers(&pace);
        let of_class = |(class, members): (usize, &Vec<usize>)| self.suspects(class, members, splits, &pace);
        let mut suspects: Vec<Suspect> = classes.iter().enumerate().flat_map(of_class).collect();
        suspects.sort_by(|a, b| b.excess.total_cmp(&a.excess));
        let (&Suspect { member, class, excess }, others) = suspects.split_first()?;
        let peers: Vec<usize> = classes[class].iter().copied().filter(|&peer| peer != member).collect();
        let (causes, mending, explained_ns) = self.causes(member, &peers, &pace);
        let own = &self.roster.members[member].it;
        let excess_ns = (excess * own.window().duration() as f64 / own.periods.len() as f64) as i64;
        let lateness = Lateness {
            // A peer that is bound by its host waits in collectives for longer than it is ahead.
            excess_ns: if explained_ns > 0 { excess_ns.min(explained_ns) } else { excess_ns },
            peers: peers.len() as u64,
            causes,
            saving_ns: self.saving(member, mending),
            also_slow: others.iter().map(|suspect| suspect.member).collect(),
        };
        Some((member, lateness))
    }

    fn suspects(
        &self,
        class: usize,
        members: &[usize],
        splits: &[Vec<TimeSplit>],
        pace: &Pace,
    ) -> Vec<Suspect> {
        let (slots, own_times) = self.own_times(members, pace);
        let sorted = |slot: usize| {
            let mut times: Vec<i64> = own_times.iter().filter_map(|times| times[slot]).collect();
            times.sort_unstable();
            times
        };
        let sorted: Vec<Vec<i64>> = (0..slots.len()).map(sorted).collect();
        let samples = |times: &Vec<Option<i64>>| {
            let excess = |(time, all): (&Option<i64>, &Vec<i64>)| {
                Some(((*time)? - median_of_others(all, (*time)?)?) as f64)
            };
            Samples::of(times.iter().zip(&sorted).filter_map(excess).collect())
        };
        let excesses: Vec<Samples> = own_times.iter().map(samples).collect();

        let typical = |all: &Vec<i64>| all.get(all.len().saturating_sub(1) / 2).map(|&time| time as f64);
        let own_time = Samples::of(sorted.iter().filter_map(typical).collect()).mean;
        let step = Samples::of(slots.iter().map(|slot| slot.duration() as f64).collect()).mean.max(1.0);
        // The median deviation of normal noise is two thirds of its standard deviation.
        let spread = median(&mut excesses.iter().map(|it| it.mean.abs() as i64).collect::<Vec<_>>());
        let spread = spread.filter(|_| members.len() > ENOUGH_PEERS).map_or(0.0, |it| it as f64 * 1.5);
        let least = (own_time / OF_OWN_TIME_ONE_IN).max(step / OF_STEP_ONE_IN).max(DEVIATIONS * spread);

        // Its peers must spend the difference waiting, and not, say, in longer transfers.
        let stalled = |member: usize| {
            let mean = TimeSplit::mean(splits[member].iter());
            (1e6 * (mean.waiting_ns + mean.bubble_ns) as f64 / mean.total_ns().max(1) as f64) as i64
        };
        let mut all_stalled: Vec<i64> = members.iter().map(|&member| stalled(member)).collect();
        all_stalled.sort_unstable();
        let waits_less = |member: usize| {
            let own = stalled(member);
            median_of_others(&all_stalled, own).map_or(0.0, |peers| (peers - own) as f64 / 1e6)
        };
        let is_slow = |&(&member, excess): &(&usize, &Samples)| {
            excess.mean > least.max(STANDARD_ERRORS * excess.standard_error)
                && waits_less(member) > excess.mean / step / 4.0
        };
        let slow = members.iter().zip(&excesses).filter(is_slow);
        slow.map(|(&member, excess)| Suspect { member, class, excess: excess.mean / step }).collect()
    }

    /// Stretches of the job's clock, and each member's time outside collectives in those that it has.
    fn own_times(&self, members: &[usize], pace: &Pace) -> (Vec<Span>, Vec<Vec<Option<i64>>>) {
        let profile = |member: usize| &self.roster.members[member].it;
        let own_time = |member: usize, span: Span| span.duration() - profile(member).exposed.within(span);
        if let Some(&first) = members.iter().max_by_key(|&&member| profile(member).periods.len())
            && members.iter().all(|&member| pace.is_in_step(profile(member)))
        {
            let slots: Vec<Span> =
                profile(first).periods.iter().map(|it| self.clock(first).align_span(it.span)).collect();
            let of_member = |&member: &usize| {
                let mut times = vec![None; slots.len()];
                for span in profile(member).periods.iter().map(|period| period.span) {
                    let middle = self.clock(member).align(span.start + span.duration() / 2);
                    let slot = slots.partition_point(|slot| slot.end < middle);
                    if slots.get(slot).is_some_and(|slot| slot.start <= middle) {
                        *times[slot].get_or_insert(0) += own_time(member, span);
                    }
                }
                times
            };
            let times = members.iter().map(of_member).collect();
            return (slots, times);
        }
        let windows = members.iter().map(|&member| self.clock(member).align_span(profile(member).window()));
        let start = windows.clone().map(|window| window.start).max().unwrap_or(0);
        let length =
            windows.map(|window| window.end.saturating_sub(start)).min().unwrap_or(0).max(0) / SLICES;
        let slots: Vec<Span> = (0..SLICES)
            .map(|nth| Span { start: start + nth * length, end: start + (nth + 1) * length })
            .collect();
        let of_member = |&member: &usize| {
            let local = |time: i64| time.saturating_add(time.saturating_sub(self.clock(member).align(time)));
            slots
                .iter()
                .map(|slot| Some(own_time(member, Span { start: local(slot.start), end: local(slot.end) })))
                .collect()
        };
        let times = members.iter().map(of_member).collect();
        (slots, times)
    }
}

/// How long the job's steps take, so that ranks can be compared whose traces cover different stretches.
struct Pace {
    step_ns: f64,
}

impl Pace {
    fn of(job: &Joined) -> Self {
        let with_parts = job.roster.members.iter().filter(|member| !member.parts.is_empty());
        let mut steps: Vec<i64> = with_parts.map(|member| Self::step_of(&member.it) as i64).collect();
        Self { step_ns: median(&mut steps).unwrap_or(0).max(1) as f64 }
    }

    fn step_of(member: &Member) -> f64 {
        member.window().duration() as f64 / member.periods.len().max(1) as f64
    }

    /// Without markers, one stage's steps may be another's microbatches.
    fn is_in_step(&self, member: &Member) -> bool {
        member.rank.steps > 0 && (0.67..1.5).contains(&(Self::step_of(member) / self.step_ns))
    }

    /// How many of the job's steps a member's usage covers.
    fn steps(&self, member: &Member) -> f64 {
        match self.is_in_step(member) {
            true => member.periods.len() as f64,
            false => member.window().duration().max(1) as f64 / self.step_ns,
        }
    }
}

struct Samples {
    mean: f64,
    standard_error: f64,
}

impl Samples {
    fn of(values: Vec<f64>) -> Self {
        let count = values.len().max(1) as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance =
            values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        Self { mean, standard_error: (variance / count).sqrt() }
    }
}

/// The lower median of `sorted` without one of its values, `own`.
fn median_of_others(sorted: &[i64], own: i64) -> Option<i64> {
    let middle = sorted.len().checked_sub(2)? / 2;
    Some(if own <= sorted[middle] { sorted[middle + 1] } else { sorted[middle] })
}
