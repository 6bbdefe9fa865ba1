//! Errors, each of which says what was found and what to do about it.

use std::io;
use std::path::PathBuf;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why runs could not be compared, or a history not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A trace or a text file could not be read, or the work was cancelled.
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
    /// A trace has nothing to time. Letting it pass would hide a broken tracing step.
    #[error("{} has no timed records; check that the program ran and was traced", .0.display())]
    NothingTimed(PathBuf),
    /// A trace lacks the steps that were asked for.
    #[error("{}: {problem}", path.display())]
    NoSteps {
        /// The trace.
        path: PathBuf,
        /// What is wrong, with names like the one asked for.
        problem: String,
    },
    /// A file of budgets is wrong.
    #[error("{}, line {line}: {problem}", path.display())]
    Budgets {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong.
        problem: String,
    },
    /// The text is not a percentage.
    #[error("{0:?} is not a percentage; write one like 5%")]
    NotAPercentage(String),
    /// The number could be a fraction or a percentage.
    #[error("{0} could be a fraction or a percentage; write it with a % sign")]
    AmbiguousPercentage(f64),
    /// The text is not a length of time.
    #[error("{0:?} is not a length of time; write one like \"12ms\", in ns, us, ms, s or min")]
    NotADuration(String),
    /// The text is not an amount of memory.
    #[error(
        "{0:?} is not an amount of memory; write one like \"12GiB\", in B, KiB, MiB, GiB, TiB, kB, MB, GB or TB"
    )]
    NotASize(String),
    /// The text is not an instant.
    #[error("{0:?} is not a time; write one like 2026-03-01T12:00:00Z, or seconds since 1970")]
    NotATime(String),
    /// The folder is no history.
    #[error("{} holds no history; start one with `rocpd history add`", .0.display())]
    NoHistory(PathBuf),
    /// The history was written by a later release.
    #[error("{} has a newer layout than this release knows (v1); upgrade rocpd", .0.display())]
    NewerHistory(PathBuf),
    /// No run is the one that was asked for.
    #[error("{} has no run {wanted}; see `rocpd history list`", path.display())]
    NoRun {
        /// The history.
        path: PathBuf,
        /// What was asked for, in words.
        wanted: String,
    },
    /// A file in a history is not what the layout says.
    #[error("{} is not a run of a history: {problem}; remove it", path.display())]
    DamagedRun {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        problem: String,
    },
    /// The operating system refused.
    #[error("cannot {action} {}: {problem}", path.display())]
    Io {
        /// `read` or `write`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The refusal.
        problem: io::Error,
    },
    /// An operation on a data frame failed.
    #[cfg(feature = "polars")]
    #[error(transparent)]
    Frame(#[from] rocpd_frames::Error),
}

impl From<rocpd_analysis::Error> for Error {
    fn from(error: rocpd_analysis::Error) -> Self {
        Self::Query(error.into())
    }
}

#[cfg(feature = "polars")]
impl From<polars::prelude::PolarsError> for Error {
    fn from(error: polars::prelude::PolarsError) -> Self {
        Self::Frame(error.into())
    }
}
