//! Errors, each of which names the file and says what to do.

use std::io;
use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be made. Except after [`NotRemoved`](Self::NotRemoved), no file has changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input could not be read, or the work was cancelled.
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
    /// The output could not be put in place.
    #[error(transparent)]
    Output(#[from] rocpd_convert::Error),
    /// The output could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The output.
        path: PathBuf,
        /// What the system or SQLite said.
        cause: io::Error,
    },
    /// A recording does not reach the schema version asked for.
    #[error("{}: cannot migrate it: {cause}", path.display())]
    Migration {
        /// The input.
        path: PathBuf,
        /// What stands in the way.
        cause: rocpd_migrations::Error,
    },
    /// A message does not single out one range.
    #[error(
        "{count} markers of one process have the message {message:?}; choose one with --occurrence 1 to {count}"
    )]
    SeveralOccurrences {
        /// The message.
        message: String,
        /// The most that one process has.
        count: usize,
    },
    /// No process has that many ranges with this message.
    #[error("there is no occurrence {occurrence} of the marker {message:?}; the last is {count}")]
    NoSuchOccurrence {
        /// The message.
        message: String,
        /// The one asked for.
        occurrence: usize,
        /// The most that one process has.
        count: usize,
    },
    /// The names to remove could not be made into a pattern.
    #[error("cannot redact a trace with this many host and user names: {0}")]
    TooManyNames(regex::Error),
    /// An input cannot be part of a package.
    #[error("{}: cannot package it, as {reason}", path.display())]
    NotPackable {
        /// The input.
        path: PathBuf,
        /// Why not, and what to do.
        reason: &'static str,
    },
    /// The package is whole, but a file that was to be moved is still in its old place too.
    #[error("the package {} is complete, but {} could not be removed: {cause}; --copy leaves files in place", package.display(), path.display())]
    NotRemoved {
        /// The package's folder.
        package: PathBuf,
        /// The first file that stayed.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn writing(path: &Path, cause: io::Error) -> Self {
        Self::Write { path: path.to_owned(), cause }
    }

    pub(crate) fn reading(path: &Path, problem: impl Into<rocpd_query::InputProblem>) -> Self {
        rocpd_query::Error::Input { path: path.to_owned(), problem: problem.into() }.into()
    }
}

/// What can go wrong in a statement that reads an input and writes the output, before it is known which is to blame.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Migration(#[from] rocpd_migrations::Error),
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
}

impl Fault {
    pub fn blame(self, input: &Path, output: &Path) -> Error {
        use rusqlite::ErrorCode::{DiskFull, SystemIoFailure};
        match self {
            Self::Sqlite(error) | Self::Migration(rocpd_migrations::Error::Sqlite(error))
                if matches!(error.sqlite_error_code(), Some(DiskFull | SystemIoFailure)) =>
            {
                Error::writing(output, io::Error::other(error))
            }
            Self::Sqlite(error) => Error::reading(input, error),
            Self::Migration(cause) => Error::Migration { path: input.to_owned(), cause },
            Self::Query(error) => error.into(),
        }
    }
}
