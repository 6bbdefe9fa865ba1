//! `rocpd analyze`: the subcommand that explains a trace.

mod answer;
mod job;
mod kernels;
mod memory;
mod operators;
mod output;
mod overview;
mod phases;
mod queue_graph;
mod ranks;
mod screen;
mod sections;
mod views;
mod what_if;

use clap::{Args, Subcommand};

use self::output::Common;
use crate::exit::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Analyze(Analyze),
}

/// Explain where the time went: who waited for whom, the critical path, and what to change
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = "Without a command, it prints the findings on one screen.

Examples:
  rocpd analyze app_results.db
  rocpd analyze critical-path app_results.db --phase decode
  rocpd analyze what-if app_results.db --scale 'gemm*=0.5'")]
pub struct Analyze {
    #[command(subcommand)]
    question: Option<Question>,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Question {
    /// Who waited for whom: events, barriers and host synchronisation
    #[command(after_help = "Examples:
  rocpd analyze deps app_results.db
  rocpd analyze deps app_results.db --format dot | dot -Tsvg > queues.svg")]
    Deps(views::View),
    /// The chain of kernels, copies and calls that decided how long the run took
    #[command(after_help = "Examples:
  rocpd analyze critical-path app_results.db
  rocpd analyze critical-path app_results.db --all --format parquet -d results")]
    CriticalPath(views::View),
    /// When each queue ran nothing, and what is to blame
    #[command(after_help = "Example:
  rocpd analyze idle app_results.db")]
    Idle(views::View),
    /// Marker ranges, with the GPU work that was launched in them
    #[command(after_help = "Example:
  rocpd analyze steps app_results.db --all --format csv")]
    Steps(views::View),
    Operators(operators::Operators),
    Kernels(kernels::Kernels),
    Memory(memory::Memory),
    WhatIf(what_if::WhatIf),
    Ranks(ranks::Ranks),
}

impl Command {
    pub fn run(self) -> Outcome {
        let Self::Analyze(Analyze { question, common }) = self;
        match question {
            None => overview::run(&common),
            Some(Question::Deps(view)) => view.run(&views::DEPENDENCIES),
            Some(Question::CriticalPath(view)) => view.run(&views::CRITICAL_PATH),
            Some(Question::Idle(view)) => view.run(&views::IDLE_GAPS),
            Some(Question::Steps(view)) => view.run(&views::STEPS),
            Some(Question::Operators(command)) => command.run(),
            Some(Question::Kernels(command)) => command.run(),
            Some(Question::Memory(command)) => command.run(),
            Some(Question::WhatIf(command)) => command.run(),
            Some(Question::Ranks(command)) => command.run(),
        }
    }
}
