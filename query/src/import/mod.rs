//! Turns traces of other formats into rocpd files.

mod dictionary;
mod json;
mod output;
mod pytorch;
mod sorter;

use std::io::{self, Read};
use std::path::Path;

use rusqlite::ErrorCode;

use crate::{Error, InputProblem};

/// A format that is imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Pytorch,
}

/// The format of a file whose content begins with `head`.
pub(crate) fn detect(head: &[u8]) -> Option<Format> {
    let text = head.strip_prefix(json::BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
    let (first, rest) = text.split_first()?;
    matches!((first, rest.trim_ascii_start().first()), (b'{', Some(b'"') | None) | (b'[', Some(b'{')))
        .then_some(Format::Pytorch)
}

/// Writes what `content` holds to a new rocpd file at `target`. Errors blame the file `named`.
pub(crate) fn import(format: Format, content: impl Read, named: &Path, target: &Path) -> crate::Result<()> {
    match format {
        Format::Pytorch => pytorch::import(content, target).map_err(|fault| fault.blame(named)),
    }
}

type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why an import failed, before it is known which file to name.
#[derive(Debug)]
enum Fault {
    Input(InputProblem),
    Scratch(io::Error),
}

impl Fault {
    fn blame(self, path: &Path) -> Error {
        match self {
            Self::Input(problem) => problem.of(path),
            Self::Scratch(error) => Error::Scratch(error),
        }
    }

    /// For a failure to read the content. Only a decompressor fails without an error of the system's.
    fn reading(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(_) => InputProblem::Io(error).into(),
            None => InputProblem::Compression(error).into(),
        }
    }
}

impl From<InputProblem> for Fault {
    fn from(problem: InputProblem) -> Self {
        Self::Input(problem)
    }
}

impl From<rocpd_schema::Error> for Fault {
    fn from(error: rocpd_schema::Error) -> Self {
        match error {
            rocpd_schema::Error::Sqlite(error)
                if matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure)
                ) =>
            {
                Self::Scratch(io::Error::other(error))
            }
            error => Self::Input(error.into()),
        }
    }
}
