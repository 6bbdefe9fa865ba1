//! `rocpd merge`.

use clap::Args;
use rocpd_files::SliceOptions;

use super::{database_path, report};
use crate::args::{InputArgs, OutputArgs};
use crate::exit::Outcome;

/// Join databases into one file, by default merged.db
#[derive(Args)]
#[command(after_help = "Example:\n  rocpd merge 'ranks/*.db' -o job -d .")]
pub struct Merge {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Merge {
    pub fn run(self) -> Outcome {
        let target = database_path(&self.output, "merged")?;
        let trace = self.input.open()?;
        let written = match trace.window() {
            None => rocpd_files::merge(&trace, &target),
            Some(_) => rocpd_files::slice(&trace, &SliceOptions::default(), &target),
        };
        report(written, "Merge completed successfully! Output saved to")
    }
}
