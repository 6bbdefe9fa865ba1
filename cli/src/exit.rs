//! Exit statuses, and how a failure becomes one.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use rocpd_query::{Error, InputProblem};

use crate::terminal;

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;

/// What a subcommand returns: its exit status, unless it failed.
pub type Outcome = anyhow::Result<u8>;

/// A mistake in the command line that clap cannot see.
pub fn wrong_usage(message: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")).into()
}

/// Prints `error` and picks the status. A reader that closed the pipe has seen enough: no failure.
pub fn report(error: &anyhow::Error) -> u8 {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if terminal::is_pipe_closed() || causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return DONE;
    }
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        // What clap has to say may also be the help.
        let _ = usage.print();
        return if usage.use_stderr() { WRONG_USAGE } else { DONE };
    }
    terminal::say(format_args!("error: {error:#}"));
    match error.downcast_ref() {
        Some(Error::Input { problem: InputProblem::NotFound, .. }) => WRONG_USAGE,
        _ => FAILED,
    }
}
