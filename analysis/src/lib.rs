//! Summaries, cross-queue dependencies and the critical path of rocpd traces.
//!
//! A [`Job`] turns each recording into one dependency graph, an [`Analysis`], from which all else is
//! computed: who waited for whom, the critical path, the cause of idle time, slack and what-if.
//!
//! ```no_run
//! use rocpd_analysis::{Changes, Job};
//! use rocpd_query::Trace;
//!
//! let job = Job::of(&Trace::open(["results.db"])?);
//! for advice in &job.overviews()?[0].advice {
//!     println!("{} ns at stake: {}", advice.at_stake_ns, advice.finding);
//! }
//! let mut faster = Changes::default();
//! faster.scale.push("gemm*=0.5".parse()?);
//! println!("{:.2} times as fast", job.what_if(&faster)?.speedup);
//! println!("{} waits", job.with_tables().scan("dependencies").count()?);
//! # Ok::<(), rocpd_analysis::Error>(())
//! ```

mod analysis;
mod error;
mod graph;
mod ids;
mod job;
mod model;
mod notice;
mod questions;
mod replay;
mod sharing;
mod summary;
mod tables;
mod time;

pub use analysis::Analysis;
pub use error::{Error, Result};
pub use job::{Job, each_recording, side_by_side};
pub use model::program::{Evidence, WaitKind};
pub use model::vocabulary::is_collective;
pub use questions::advice::{Advice, AdviceKind};
pub use questions::idle::{IdleCause, IdleSpan};
#[doc(hidden)]
pub use questions::lanes::{Lane, Stretch, StretchWait};
pub use questions::overview::{
    Breakdown, GpuUse, IdleTotal, KernelMix, Overlap, Overview, PathTotal, PhaseOverview, overviews,
};
pub use questions::path::PathKind;
pub use questions::problems::Problem;
pub use questions::ranks::{
    Alignment, Culprit, CulpritKind, Lateness, MatchedBy, Rank, RankProfile, Ranks, TimeSplit, rank_profiles,
    ranks,
};
pub use questions::steps::{Iteration, Phase, Selection, StepNumbers, StepTimes, Steps};
pub use questions::totals::Totals;
pub use questions::waits::{Link, WaitTotal, WorkRow, links};
pub use questions::what_if::{
    Changes, Prediction, RuleMatch, ScaleRule, Scenario, StepPrediction, Uncertainty, WhatIf, what_if,
};
pub use summary::{KernelNames, Summary, SummaryOptions, SummaryPart, summarize};
pub use tables::{TABLES, Tables, with_tables};
