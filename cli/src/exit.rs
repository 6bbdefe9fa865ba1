//! Exit statuses, and how a failure becomes one.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use rocpd_query::{Error, InputProblem};

use crate::{json, terminal};

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;

/// What a subcommand returns: its exit status, unless it failed.
pub type Outcome = anyhow::Result<u8>;

/// A mistake in the command line that clap cannot see.
pub fn wrong_usage(message: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")).into()
}

/// Prints what is left to say of an outcome, and picks the status.
pub fn conclude(outcome: Outcome) -> u8 {
    match outcome {
        // A reader that leaves early does not open a gate.
        Ok(status) => json::finish(None).map_or_else(|error| report(&error.into()).max(status), |()| status),
        Err(error) => report(&error),
    }
}

/// A reader that closed the pipe has seen enough: no failure.
fn report(error: &anyhow::Error) -> u8 {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if terminal::is_pipe_closed() || causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return DONE;
    }
    let (kind, message) = (kind_of(error), format!("{error:#}"));
    match error.downcast_ref::<clap::Error>() {
        // What clap has to say may also be the help.
        Some(help) if !help.use_stderr() => {
            json::cancel();
            let _ = help.print();
            return DONE;
        }
        Some(usage) => _ = usage.print(),
        None => terminal::say(format_args!("error: {message}")),
    }
    // The message is on stderr already, should standard output fail too.
    let _ = json::finish(Some((kind, message.trim().trim_start_matches("error: "))));
    let is_missing =
        matches!(error.downcast_ref(), Some(Error::Input { problem: InputProblem::NotFound, .. }));
    if kind == "usage" || is_missing { WRONG_USAGE } else { FAILED }
}

/// The word by which scripts tell failures apart.
fn kind_of(error: &anyhow::Error) -> &'static str {
    use {
        rocpd_analysis as analysis, rocpd_convert as convert, rocpd_files as files,
        rocpd_regression as regression,
    };
    let of_query = |error: &Error| match error {
        Error::Input { problem: InputProblem::NotFound, .. } => "not_found",
        Error::Input { .. } | Error::NoInputs | Error::DuplicateRecording { .. } => "input",
        Error::Sql { .. } | Error::UnknownTable { .. } | Error::UnknownColumn { .. } => "query",
        Error::UnknownMarker { .. }
        | Error::AmbiguousMarker { .. }
        | Error::ReversedWindow(_)
        | Error::WindowOutside { .. }
        | Error::NoTimes => "selection",
        _ => "other",
    };
    let of_analysis = |error: &analysis::Error| match error {
        analysis::Error::Query(error) => of_query(error),
        analysis::Error::TooLarge(_) => "other",
        _ => "selection",
    };
    let of_convert = |error: &convert::Error| match error {
        convert::Error::Query(error) => of_query(error),
        _ => "output",
    };
    let of_files = |error: &files::Error| match error {
        files::Error::Output(error) => of_convert(error),
        files::Error::Write { .. } => "output",
        files::Error::SeveralOccurrences { .. } | files::Error::NoSuchOccurrence { .. } => "selection",
        _ => "other",
    };
    let of_regression = |error: &regression::Error| match error {
        regression::Error::Query(error) => of_query(error),
        regression::Error::NoHistory(_) => "not_found",
        regression::Error::NoRun { .. } | regression::Error::NoSteps { .. } => "selection",
        regression::Error::Io { .. } => "other",
        _ => "input",
    };
    (error.is::<clap::Error>().then_some("usage"))
        .or(error.downcast_ref().map(of_query))
        .or(error.downcast_ref().map(of_analysis))
        .or(error.downcast_ref().map(of_convert))
        .or(error.downcast_ref().map(of_files))
        .or(error.downcast_ref().map(of_regression))
        .unwrap_or("other")
}
