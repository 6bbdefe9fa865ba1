//! Compares the ranks of a job, and finds the one that the others wait for.
//!
//! A collective ends at about the same moment on every rank, and cannot end before the last has
//! arrived. So the rank on which it is shortest came last, whatever the clocks say:
//!
//! ```text
//! rank 0   ── compute ──▮·········waiting·········▮ transfer ▮
//! rank 1   ── compute ────────────────────────────▮ transfer ▮
//! ```
//!
//! It also means that the two kernels ran at one time, which bounds the offset between their clocks.

mod table;

use rocpd_query::Trace;
use serde::{Deserialize, Serialize};

pub use self::table::RankRow;
use crate::model::vocabulary::Purpose;
use crate::notice::{self, Notice, Topic};
use crate::time::{add, length, median, union};
use crate::{Analysis, Job, Result};

/// The ranks of a job, side by side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ranks {
    /// In the order of their numbers. A process that drives several GPUs has a rank for each.
    pub ranks: Vec<Rank>,
    /// How many collectives were matched across the ranks that have any.
    pub matched_collectives: u64,
    /// The place in `ranks` of the one that made the others wait longest, if it stands out.
    pub straggler: Option<usize>,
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
    /// How many collectives it ran.
    pub collectives: u64,
    /// The time in which it ran any.
    pub collective_ns: i64,
    /// How much longer its matched collectives took than on the rank that came last.
    pub waiting_ns: i64,
    /// To how many it came last.
    pub last_arrivals: u64,
    /// How long the other ranks waited in those, on average.
    pub caused_wait_ns: i64,
    /// Its clock minus that of the first rank with collectives.
    pub clock_offset_ns: Option<i64>,
    /// How far the true offset can be from that.
    pub clock_error_ns: Option<i64>,
}

/// All that [`Ranks::of`] needs to know of one recording. It can be made on another machine and sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RankProfile {
    members: Vec<Member>,
    notices: Vec<Notice>,
}

/// A rank, with its collectives in the order of their launches.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Member {
    rank: Rank,
    collectives: Vec<Collective>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Collective {
    start: i64,
    end: i64,
}

/// Compares the recordings of `trace`. Steps are the ranges named `step`, or else are found.
pub fn ranks(trace: &Trace, step: Option<&str>) -> Result<Ranks> {
    Ok(Ranks::of(rank_profiles(trace, step)?))
}

/// The first half of [`ranks`]: a profile of each recording.
pub fn rank_profiles(trace: &Trace, step: Option<&str>) -> Result<Vec<RankProfile>> {
    Job::for_one_question(trace).rank_profiles(step)
}

impl Job {
    /// A profile of each recording, for [`Ranks::of`]. Steps are the ranges named `step`, or else are found.
    pub fn rank_profiles(&self, step: Option<&str>) -> Result<Vec<RankProfile>> {
        self.each(|analysis| {
            let has_work = !analysis.records().work.is_empty();
            let mut notices = if has_work { Vec::new() } else { analysis.typed_notices() };
            // A launcher or a data loader has no steps, and that is no reason to fail.
            let steps = analysis.step_times(step).unwrap_or_else(|error| {
                notices.push(analysis.notice(Topic::Unanswered(error.to_string()), 1));
                None
            });
            Ok(RankProfile { members: analysis.members(steps), notices })
        })
    }
}

impl Analysis {
    fn members(&self, steps: Option<crate::StepTimes>) -> Vec<Member> {
        let records = self.records();
        let process = Rank {
            guid: self.guid().to_owned(),
            rank: self.rank(),
            hostname: self.process().and_then(|process| process.hostname.clone()),
            pid: self.process().map(|process| process.pid),
            elapsed_ns: self.graph.span().duration(),
            steps: steps.as_ref().map_or(0, |steps| steps.count),
            step_ns: steps.map(|steps| steps.median_ns),
            ..Rank::default()
        };
        let mut members = Vec::new();
        for (gpu, work) in self.work_by_gpu() {
            let busy_ns = length(&union(work.iter().map(|work| work.span())));
            let mut own: Vec<_> =
                work.into_iter().filter(|work| records.purpose(work) == Purpose::Collective).collect();
            let collective_ns = length(&union(own.iter().map(|work| work.span())));
            // Only two ranks take part in a send and its receive.
            let count = own.len() as u64;
            own.retain(|work| !records.names[work.name].contains("SendRecv"));
            own.sort_by_key(|work| work.dispatch_id());
            members.push(Member {
                rank: Rank { gpu: Some(gpu), busy_ns, collectives: count, collective_ns, ..process.clone() },
                collectives: own.iter().map(|work| Collective { start: work.start, end: work.end }).collect(),
            });
        }
        if members.is_empty() {
            members.push(Member { rank: process, collectives: Vec::new() });
        }
        members
    }
}

/// Takes the nth collective of each rank to be the same one. Returns how many all have.
fn match_collectives(peers: &mut [&mut Member], notices: &mut Vec<String>) -> usize {
    if peers.len() < 2 {
        notices.push("fewer than two ranks ran RCCL kernels, so who waits for whom is unknown; give every rank's file to -i".into());
        return 0;
    }
    let counts = || peers.iter().map(|peer| peer.collectives.len());
    let (fewest, most) = (counts().min().unwrap_or(0), counts().max().unwrap_or(0));
    if fewest < most {
        notices.push(format!(
            "the ranks ran between {fewest} and {most} collectives; the first {fewest} of each are matched, \
             which is right only if all were traced from the same one on"
        ));
    }
    for nth in 0..fewest {
        let durations: Vec<i64> =
            peers.iter().map(|peer| peer.collectives[nth].end - peer.collectives[nth].start).collect();
        let Some((last, &shortest)) = durations.iter().enumerate().min_by_key(|&(_, duration)| duration)
        else {
            continue;
        };
        let mut waited = 0;
        for (peer, duration) in peers.iter_mut().zip(&durations) {
            add(&mut peer.rank.waiting_ns, duration - shortest);
            add(&mut waited, duration - shortest);
        }
        let others = peers.len() as i64 - 1;
        peers[last].rank.last_arrivals += u64::from(waited > 0);
        add(&mut peers[last].rank.caused_wait_ns, waited / others);
    }
    let reference = peers[0].collectives[..fewest].to_vec();
    (peers[0].rank.clock_offset_ns, peers[0].rank.clock_error_ns) = (Some(0), Some(0));
    let mut unsteady = 0;
    for peer in &mut peers[1..] {
        let clock = Clock::between(&reference, &peer.collectives[..fewest]);
        (peer.rank.clock_offset_ns, peer.rank.clock_error_ns) = (Some(clock.offset_ns), Some(clock.error_ns));
        unsteady += usize::from(!clock.is_steady);
    }
    if unsteady > 0 {
        notices.push(format!(
            "for {unsteady} of {} ranks no single clock offset fits every collective: the clocks drift, or the ranks \
             are in different groups; the error given spans the whole disagreement",
            peers.len()
        ));
    }
    fewest
}

struct Clock {
    offset_ns: i64,
    error_ns: i64,
    is_steady: bool,
}

impl Clock {
    /// Each pair overlapped in true time, so the offset lies between `own.start - reference.end` and
    /// `own.end - reference.start`. Within all those bounds, the ends are taken to be simultaneous.
    fn between(reference: &[Collective], own: &[Collective]) -> Self {
        let pairs = || reference.iter().zip(own);
        let lowest = pairs().map(|(reference, own)| own.start - reference.end).max().unwrap_or(0);
        let highest = pairs().map(|(reference, own)| own.end - reference.start).min().unwrap_or(0);
        let typical =
            median(&mut pairs().map(|(reference, own)| own.end - reference.end).collect::<Vec<_>>());
        let offset_ns = typical.unwrap_or(0).clamp(lowest.min(highest), lowest.max(highest));
        Self {
            offset_ns,
            error_ns: (offset_ns - lowest).abs().max((offset_ns - highest).abs()),
            is_steady: lowest <= highest,
        }
    }
}

/// Some rank always comes last. One is named only if it causes half as much again as the next.
fn straggler(ranks: &[Rank]) -> Option<usize> {
    let mut caused: Vec<(i64, usize)> = ranks.iter().map(|rank| rank.caused_wait_ns).zip(0..).collect();
    caused.sort_unstable();
    let [.., (next, _), (most, place)] = caused[..] else { return None };
    (most > next.saturating_add(next / 2)).then_some(place)
}

impl Ranks {
    /// The second half of [`ranks`]: compares profiles, which may come in any order.
    pub fn of(mut profiles: Vec<RankProfile>) -> Self {
        profiles.sort_by_cached_key(|profile| profile.members.first().map(|member| member.rank.guid.clone()));
        let (members, notices): (Vec<_>, Vec<_>) =
            profiles.into_iter().map(|it| (it.members, it.notices)).unzip();
        let (mut members, mut notices) =
            (members.into_iter().flatten().collect::<Vec<_>>(), notice::merge(notices));
        members.sort_by_cached_key(|Member { rank, .. }| {
            let number = rank.rank.as_ref().and_then(|rank| rank.parse::<u64>().ok());
            (number.is_none(), number, rank.hostname.clone(), rank.pid, rank.gpu)
        });
        let mut peers: Vec<&mut Member> =
            members.iter_mut().filter(|member| !member.collectives.is_empty()).collect();
        let matched = match_collectives(&mut peers, &mut notices);
        let ranks: Vec<Rank> = members.into_iter().map(|member| member.rank).collect();
        Self { straggler: straggler(&ranks), ranks, matched_collectives: matched as u64, notices }
    }
}
