//! The `rocpd` command line, as a function so that the Python package can offer it too.
//!
//! ```
//! assert_eq!(rocpd_cli::run(["rocpd", "--version"]), 0);
//! ```

mod commands;
mod exit;

use std::ffi::OsString;

use clap::Parser;

/// Traces AMD GPU programs, then queries, converts and explains the result.
#[derive(Parser)]
#[command(name = "rocpd", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command that `args` spell, the program's name first, and returns its exit status.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    match Cli::try_parse_from(args.into_iter().map(Into::into)) {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| exit::report(&error)),
        Err(error) => exit::report_usage(&error),
    }
}
