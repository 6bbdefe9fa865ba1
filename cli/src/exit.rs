//! Exit statuses, and how a failure becomes one.

use std::io::{self, ErrorKind, Write};

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;

/// What a subcommand returns: its exit status, unless it failed.
pub type Outcome = anyhow::Result<u8>;

/// Prints `error` and picks the status. A reader that closed the pipe has seen enough: no failure.
pub fn report(error: &anyhow::Error) -> u8 {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return DONE;
    }
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        return report_usage(usage);
    }
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "error: {error:#}");
    FAILED
}

/// Prints what clap has to say, which may also be the help or the version.
pub fn report_usage(error: &clap::Error) -> u8 {
    let _ = error.print();
    if error.use_stderr() { WRONG_USAGE } else { DONE }
}
