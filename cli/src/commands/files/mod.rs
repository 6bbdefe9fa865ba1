//! The subcommands that manage database files.

mod merge;
mod migrate;
mod package;
mod slice;

use std::path::PathBuf;

use clap::Subcommand;
use rocpd_files::Written;

use crate::args::OutputArgs;
use crate::exit::{DONE, Outcome, wrong_usage};
use crate::{json, terminal};

#[derive(Subcommand)]
pub enum Command {
    Merge(merge::Merge),
    Package(package::Package),
    Slice(slice::Slice),
    Migrate(migrate::Migrate),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Merge(command) => command.run(),
            Self::Package(command) => command.run(),
            Self::Slice(command) => command.run(),
            Self::Migrate(command) => command.run(),
        }
    }
}

/// The database that `-o` and `-d` name.
fn database_path(output: &OutputArgs, default_name: &str) -> anyhow::Result<PathBuf> {
    if output.is_stdout() {
        return Err(wrong_usage("a database cannot go to standard output; give -o a name"));
    }
    output.notice_other_format(["db"]);
    Ok(output.destination(default_name).with_extension("db"))
}

fn report(written: rocpd_files::Result<Written>, words: &str) -> Outcome {
    let written = written.map_err(|error| match error {
        // Unwrapped, as the exit status depends on it.
        rocpd_files::Error::Query(error) => anyhow::Error::from(error),
        other => other.into(),
    })?;
    written.notices.iter().for_each(terminal::notice);
    json::add_files(std::slice::from_ref(&written.path));
    terminal::say(format_args!("{words}: {}", written.path.display()));
    Ok(DONE)
}
