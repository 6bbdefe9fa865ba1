//! One module per subcommand: parsing and presentation only.

mod analyze;
mod capture;
mod files;
mod regression;

use clap::Subcommand;

use crate::exit::Outcome;

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Capture(capture::Command),
    #[command(flatten)]
    Analyze(analyze::Command),
    #[command(flatten)]
    Regression(regression::Command),
    #[command(flatten)]
    Files(files::Command),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Capture(command) => command.run(),
            Self::Analyze(command) => command.run(),
            Self::Regression(command) => command.run(),
            Self::Files(command) => command.run(),
        }
    }
}
