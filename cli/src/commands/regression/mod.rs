//! The subcommands that compare runs.

pub mod args;
mod diff;
mod history;
mod publish;

use clap::Subcommand;

use crate::exit::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Diff(diff::Diff),
    /// Keep the metrics of runs, and gate the newest against the spread of recent ones
    #[command(subcommand, after_help = history::EXAMPLES)]
    History(history::Command),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Diff(command) => command.run(),
            Self::History(command) => command.run(),
        }
    }
}
