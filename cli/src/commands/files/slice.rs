//! `rocpd slice`.

use std::num::NonZeroUsize;

use clap::Args;
use rocpd_files::{MarkerRange, SliceOptions};

use super::{database_path, report};
use crate::args::{InputArgs, OutputArgs};
use crate::exit::Outcome;

/// Write a time window or one marker range as a small database, by default slice.db
#[derive(Args)]
#[command(after_help = "Examples:\n  rocpd slice app_results.db --start 40% --end 41%\n  \
                  rocpd slice app_results.db --marker step --occurrence 3 --redact -o bug -d .")]
pub struct Slice {
    #[command(flatten)]
    input: InputArgs,
    /// Keep the marker range with this message, and the GPU work launched in it
    #[arg(long, value_name = "MESSAGE", help_heading = "Time window")]
    #[arg(conflicts_with_all = ["start", "end", "start_marker", "end_marker"])]
    marker: Option<String>,
    /// Which of each process's ranges with that message, counting from 1; the column steps.occurrence counts from 0, so add 1 to it
    #[arg(long, value_name = "N", help_heading = "Time window", requires = "marker")]
    occurrence: Option<NonZeroUsize>,
    /// Remove host names, user names, paths, command arguments and the environment
    #[arg(long)]
    redact: bool,
    #[command(flatten)]
    output: OutputArgs,
}

impl Slice {
    pub fn run(self) -> Outcome {
        let target = database_path(&self.output, "slice")?;
        let (occurrence, overlapping) = (self.occurrence, self.input.read.window().overlapping);
        let marker = self.marker.map(|message| MarkerRange { message, occurrence, overlapping });
        let options = SliceOptions { marker, redact: self.redact };
        report(rocpd_files::slice(&self.input.open()?, &options, &target), "Slice saved to")
    }
}
