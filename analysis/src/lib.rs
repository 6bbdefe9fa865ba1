//! Summaries, cross-queue dependencies and the critical path of rocpd traces.
//!
//! Each recording becomes one dependency graph, an [`Analysis`], from which all else is computed:
//! who waited for whom, the critical path, the cause of idle time, slack and what-if.
//!
//! ```no_run
//! use rocpd_analysis::{Scenario, overviews, what_if, with_tables};
//! use rocpd_query::Trace;
//!
//! let trace = Trace::open(["results.db"])?;
//! for advice in &overviews(&trace)?[0].advice {
//!     println!("{} ns at stake: {}", advice.at_stake_ns, advice.finding);
//! }
//! let faster = Scenario { scale: vec!["gemm*=0.5".parse()?], ..Scenario::default() };
//! println!("{:.2} times as fast", what_if(&trace, &faster)?.speedup);
//! println!("{} waits", with_tables(trace).scan("dependencies").count()?);
//! # Ok::<(), rocpd_analysis::Error>(())
//! ```

mod advice;
mod breakdown;
mod derived;
mod error;
mod findings;
mod graph;
mod idle;
mod ids;
mod notices;
mod overview;
mod path;
mod program;
mod ranges;
mod ranks;
mod recording;
mod records;
mod rows;
mod scale_rule;
mod steps;
mod summary;
mod table;
mod time;
mod totals;
mod waits;
mod what_if;

pub use advice::{Advice, AdviceKind};
pub use breakdown::{Breakdown, IdleTotal, PathTotal};
pub use derived::{TABLES, Tables, with_tables};
pub use error::{Error, Result};
pub use idle::{IdleCause, IdleSpan};
pub use overview::{GpuUse, Overlap, Overview, overviews};
pub use path::PathKind;
pub use program::{Evidence, WaitKind};
pub use ranks::{Rank, RankProfile, Ranks, is_collective, rank_profiles, ranks};
pub use recording::{Analysis, each_recording, side_by_side};
pub use scale_rule::ScaleRule;
pub use steps::{StepTimes, Steps};
pub use summary::{KernelNames, Summary, SummaryOptions, SummaryPart, summarize};
pub use totals::Totals;
pub use waits::{Link, WaitTotal, WorkRow, links};
pub use what_if::{Prediction, RuleMatch, Scenario, WhatIf, what_if};
