//! What can go wrong while writing.

use std::io;
use std::path::{Path, PathBuf};

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an output could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The trace could not be read.
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
    /// The operating system refused. For a staged file, the message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// An output has the path of an input.
    #[error("{} is an input and will not be overwritten; choose another name or directory", .0.display())]
    OutputIsInput(PathBuf),
    /// A word that is not one of the choices.
    #[error("{given:?} is not one of {}", choices.join(", "))]
    UnknownChoice {
        /// The word.
        given: String,
        /// What it could have been.
        choices: &'static [&'static str],
    },
    /// A dashboard's template is at fault.
    #[error("the template cannot be rendered: {0}")]
    Template(String),
    /// The library that writes OTF2 is missing.
    #[error(
        "OTF2 needs libotf2 3, and {0}; install it (on Debian and Ubuntu: apt install libotf2-trace-dev), \
         or set ROCPD_OTF2_LIBRARY to its path"
    )]
    NoOtf2Library(String),
    /// Columns could not be encoded.
    #[error("cannot encode the table: {0}")]
    Encoding(String),
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => Self::Io(error),
            other => Self::Encoding(other.to_string()),
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(error) => {
                error.downcast().map_or_else(|other| Self::Encoding(other.to_string()), |io| Self::Io(*io))
            }
            other => Self::Encoding(other.to_string()),
        }
    }
}

/// Puts the path into the error's message, as it has to pass through writers that know no paths.
pub(crate) fn cannot_write(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}
