//! The `rocpd` command line, as a function so that the Python package can offer it too.
//!
//! ```
//! assert_eq!(rocpd_cli::run(["rocpd", "--version"]), 0);
//! ```

mod args;
mod commands;
mod exit;
mod interrupt;
mod json;
mod progress;
mod tables;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::exit::{DONE, Outcome};

/// Traces AMD GPU programs, then queries, converts and explains the result.
#[derive(Parser)]
#[command(
    name = "rocpd",
    bin_name = "rocpd",
    version,
    disable_version_flag = true,
    args_override_self = true
)]
#[command(after_help = "Example:\n  rocpd trace -o app -- ./app\n  rocpd analyze app_results.db")]
struct Cli {
    /// Print the version
    #[arg(short = 'v', long, short_alias = 'V')]
    version: bool,
    #[command(subcommand)]
    command: Option<commands::Command>,
}

/// The other names of the program, and what each stands for.
const ALIASES: [(&str, &[&str]); 4] = [
    ("rocpd2csv", &["convert", "--output-format=csv"]),
    ("rocpd2pftrace", &["convert", "--output-format=pftrace"]),
    ("rocpd2otf2", &["convert", "--output-format=otf2"]),
    ("rocpd2summary", &["summary"]),
];

/// Runs the command that `args` spell, the program's name first, and returns its exit status.
///
/// It is meant to be all that its process does: it handles signals, and may end the process on one.
/// `--memory-limit` holds in full if [`rocpd_spill::Allocator`] is the global allocator.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    stop_sqlite_counting_memory();
    let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let program = args.first().and_then(|path| Path::new(path).file_name());
    if let Some((_, words)) = ALIASES.iter().find(|(alias, _)| program.is_some_and(|name| name == *alias)) {
        args.splice(1..1, words.iter().map(OsString::from));
    }
    commands::mark_inputs_after_formats(&mut args);
    let matches = command().try_get_matches_from(&args);
    json::begin(&args, matches.as_ref().ok());
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    let outcome = cli.map_err(anyhow::Error::from).and_then(Cli::run);
    progress::stop();
    if let Some(error) = rocpd_spill::take_failure() {
        let directory = std::env::temp_dir();
        terminal::notice(format_args!(
            "--memory-limit was not kept, as {} took no more: {error}",
            directory.display()
        ));
    }
    if rocpd_spill::has_spilled_to_memory() {
        let directory = std::env::temp_dir();
        terminal::notice(format_args!(
            "--memory-limit was not kept, as {} is itself in memory (tmpfs); set TMPDIR to a directory on a disk",
            directory.display()
        ));
    }
    exit::conclude(outcome)
}

/// The definition of all flags.
fn command() -> clap::Command {
    json::add_flag(Cli::command())
}

/// SQLite keeps that count under one lock, for which threads that open inputs would queue.
fn stop_sqlite_counting_memory() {
    // SAFETY: the option takes one `int`. No other thread is starting SQLite, as this is all that the
    // process does; and once it has been started, the call only returns an error.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0 as std::ffi::c_int) };
}

impl Cli {
    fn run(self) -> Outcome {
        let mut out = terminal::stdout();
        match self.command {
            _ if self.version => {
                writeln!(out, "version: {}", env!("CARGO_PKG_VERSION"))?;
                writeln!(out, "schema_versions: 3 to {}", rocpd_schema::SchemaVersion::NEWEST)?;
                writeln!(out, "system_processor: {}", std::env::consts::ARCH)?;
            }
            Some(command) => return command.run(),
            None => write!(out, "{}", command().render_help())?,
        }
        out.flush()?;
        Ok(DONE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_subcommand_is_well_formed_and_shows_an_example() {
        let cli = command();
        for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
            let help = command.clone().render_long_help().to_string();
            assert!(help.contains("Example"), "`rocpd {}` has no example", command.get_name());
        }
        cli.debug_assert();
    }
}
