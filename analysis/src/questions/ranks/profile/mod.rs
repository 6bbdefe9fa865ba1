//! Reduces a recording to what is needed to join it with the other ranks.

mod outline;
mod parts;
mod requests;
mod usage;

use rocpd_query::Span;
use serde::{Deserialize, Serialize};

pub use self::outline::{Lead, Leads};
pub use self::parts::{Kind, Part};
pub use self::requests::Request;
pub use self::usage::{Tally, Usage};
use super::Rank;
use super::cover::Cover;
use crate::model::records::Work;
use crate::model::vocabulary::{Purpose, Tool};
use crate::notice::{Notice, Topic};
use crate::time::median;
use crate::{Analysis, Result};

/// All that [`Ranks::of`](super::Ranks::of) needs to know of one recording. It can be made on another machine and sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RankProfile {
    pub(super) guid: String,
    #[serde(with = "SpanFields")]
    pub(super) span: Span,
    pub(super) members: Vec<Member>,
    /// In the order of their launches.
    pub(super) parts: Vec<Part>,
    pub(super) kinds: Vec<Kind>,
    /// What the recording's end followed.
    pub(super) last_leads: Leads,
    pub(super) notices: Vec<Notice>,
}

/// One GPU of a recording.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub rank: Rank,
    /// Its steps after warm-up, each from the end of the one before. Without steps, one has all of its work.
    pub periods: Vec<Period>,
    /// When it ran collectives and nothing else.
    pub exposed: Cover,
    pub usage: Usage,
    /// Whether its communicators are PyTorch's process groups.
    pub has_process_groups: bool,
}

impl Member {
    /// The time that its periods and its usage cover.
    pub fn window(&self) -> Span {
        self.periods.iter().map(|period| period.span).reduce(Span::hull).unwrap_or(Span { start: 0, end: 0 })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Period {
    #[serde(with = "SpanFields")]
    pub span: Span,
    /// The time in which any kernel or copy ran that is no collective.
    pub compute_ns: i64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Span")]
struct SpanFields {
    start: i64,
    end: i64,
}

impl Analysis {
    /// Whether any of its kernels is a collective, so that it may have waited for other ranks.
    pub(crate) fn has_collectives(&self) -> bool {
        let records = self.records();
        records.work.iter().any(|work| records.purpose(work) == Purpose::Collective)
    }

    /// Its profile, if it has any collective to be joined by.
    #[doc(hidden)]
    pub fn profile_for_joining(&self, step: Option<&str>) -> Result<Option<RankProfile>> {
        self.has_collectives().then(|| self.rank_profile(step)).transpose()
    }

    /// Steps are the ranges named `step`, or else are found.
    pub(crate) fn rank_profile(&self, step: Option<&str>) -> Result<RankProfile> {
        let records = self.records();
        let mut notices = if records.work.is_empty() { self.typed_notices() } else { Vec::new() };
        // A launcher or a data loader has no steps, and that is no reason to fail.
        let found = self.find_loop(step).unwrap_or_else(|error| {
            notices.push(self.notice(Topic::Unanswered(error.to_string()), 1));
            None
        });
        let steps: Vec<Span> = found.iter().flat_map(|it| &it.steps).map(|step| step.span).collect();
        let warm_up = found.and_then(|it| it.steps.iter().position(|step| it.is_steady(step))).unwrap_or(0);
        let process = Rank {
            guid: self.guid().to_owned(),
            rank: self.rank(),
            hostname: self.process().and_then(|process| process.hostname.clone()),
            pid: self.process().map(|process| process.pid),
            elapsed_ns: self.graph.span().duration(),
            steps: steps.len() as u64,
            step_ns: median(&mut steps.iter().map(|step| step.duration()).collect::<Vec<_>>()),
            ..Rank::default()
        };
        let periods =
            if steps.is_empty() { vec![self.active_span()] } else { without_gaps(steps).split_off(warm_up) };
        let window = periods.iter().copied().reduce(Span::hull).unwrap_or(self.graph.span());

        let mut gpus: Vec<_> = self.work_by_gpu().into_iter().map(|(gpu, work)| (Some(gpu), work)).collect();
        if gpus.is_empty() {
            gpus.push((None, Vec::new()));
        }
        let member = |(gpu, work): &(Option<i64>, Vec<&Work>)| {
            self.member(Rank { gpu: *gpu, ..process.clone() }, work, &periods, window)
        };
        let members: Vec<Member> = gpus.iter().map(member).collect();
        let (mut parts, kinds) = self.parts(&members)?;
        let last_leads = self.outline(&mut parts, window);
        Ok(RankProfile {
            guid: process.guid,
            span: self.graph.span(),
            members,
            parts,
            kinds,
            last_leads,
            notices,
        })
    }

    /// `work` comes in the order of its starts.
    fn member(&self, mut rank: Rank, work: &[&Work], periods: &[Span], window: Span) -> Member {
        let is_collective = |work: &Work| self.records().purpose(work) == Purpose::Collective;
        let busy_with = |collectives: bool| {
            Cover::of(work.iter().filter(|work| is_collective(work) == collectives).map(|work| work.span()))
        };
        let (compute, collectives) = (busy_with(false), busy_with(true));
        let exposed = collectives.without(&compute);
        rank.collectives = work.iter().filter(|work| is_collective(work)).count() as u64;
        (rank.compute_ns, rank.collective_ns) = (compute.length(), collectives.length());
        rank.busy_ns = rank.compute_ns + exposed.length();
        Member {
            usage: if rank.collectives > 0 { self.usage_within(work, window) } else { Usage::default() },
            periods: periods.iter().map(|&span| Period { span, compute_ns: compute.within(span) }).collect(),
            has_process_groups: self.records().tool == Tool::PyTorch,
            exposed,
            rank,
        }
    }
}

/// What happens between two steps, such as loading data, holds up the second.
fn without_gaps(mut steps: Vec<Span>) -> Vec<Span> {
    for place in 1..steps.len() {
        steps[place].start = steps[place - 1].end;
    }
    steps
}
