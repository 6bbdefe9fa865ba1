//! One module per subcommand: parsing and presentation only.

mod analyze;
mod capture;
mod convert;
mod files;
mod info;
mod manual;
mod query;
mod regression;
mod report;
mod summary;

use clap::Subcommand;

pub use self::convert::mark_inputs_after_formats;
use crate::exit::Outcome;

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Capture(capture::Command),
    Info(info::Info),
    Convert(convert::Convert),
    Query(query::Query),
    Summary(summary::Summary),
    #[command(flatten)]
    Analyze(Box<analyze::Command>),
    #[command(flatten)]
    Regression(regression::Command),
    Report(report::Report),
    #[command(flatten)]
    Files(files::Command),
    Completions(manual::Completions),
    Man(manual::Man),
}

impl Command {
    pub fn run(self) -> Outcome {
        // Signals belong to the traced program.
        if !matches!(self, Self::Capture(_)) {
            crate::interrupt::install()?;
        }
        match self {
            Self::Capture(command) => command.run(),
            Self::Info(command) => command.run(),
            Self::Convert(command) => command.run(),
            Self::Query(command) => command.run(),
            Self::Summary(command) => command.run(),
            Self::Analyze(command) => command.run(),
            Self::Regression(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Files(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
    }
}
