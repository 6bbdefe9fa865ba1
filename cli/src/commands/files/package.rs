//! `rocpd package`.

use std::path::PathBuf;

use clap::Args;
use rocpd_files::{PackageOptions, Placement};

use super::report;
use crate::args::Paths;
use crate::exit::Outcome;
use crate::progress;

/// List databases in an index.yaml, or gather them in a .rpdb folder
#[derive(Args)]
#[command(mut_arg("traces", |arg| arg.help("Databases, patterns, directories, .rpdb folders or index.yaml files")))]
#[command(after_help = "Example:\n  rocpd package 'ranks/*/*.db' -d job -c --copy\n  rocpd summary job.rpdb")]
pub struct Package {
    #[command(flatten)]
    paths: Paths,
    /// Write NAME.rpdb/index.yaml [default: ./index.yaml, or with -c a folder named after the time]
    #[arg(short = 'd', long, value_name = "NAME")]
    output_path: Option<PathBuf>,
    /// Move the databases into the folder
    #[arg(short, long)]
    consolidate: bool,
    /// Copy them into it instead
    #[arg(long)]
    copy: bool,
}

impl Package {
    pub fn run(self) -> Outcome {
        let placement = match (self.consolidate, self.copy) {
            (_, true) => Placement::Copy,
            (true, false) => Placement::Move,
            (false, false) => Placement::InPlace,
        };
        let options = PackageOptions { folder: self.output_path, placement, monitor: progress::monitor() };
        report(rocpd_files::package(&self.paths.all()?, &options), "rocPD package created at")
    }
}
