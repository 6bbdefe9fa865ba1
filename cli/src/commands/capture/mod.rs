//! The subcommands that record a program.

mod process;
mod recover;
mod report;
mod trace;

use clap::Subcommand;

use crate::exit::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Trace(Box<trace::Trace>),
    Recover(recover::Recover),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Trace(command) => command.run(),
            Self::Recover(command) => command.run(),
        }
    }
}
