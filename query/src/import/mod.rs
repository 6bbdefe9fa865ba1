//! Turns traces of other formats into rocpd files.

pub(crate) mod csv;
mod dictionary;
pub(crate) mod foreign;
mod json;
mod output;
mod pytorch;
mod sorter;

use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rusqlite::ErrorCode;

use crate::input::Content;
use crate::{Error, InputProblem, Monitor};

/// How much of a file tells its format. The longest header of a CSV file takes a quarter of it.
pub(crate) const HEAD_BYTES: u64 = 8 << 10;

/// A format that is imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Pytorch,
    Csv,
}

/// The format of a file whose content begins with `head`. One that is known but not read is an error.
pub(crate) fn detect(head: &[u8]) -> std::result::Result<Option<Format>, InputProblem> {
    let mut text = Vec::new();
    decoded(head).read_to_end(&mut text)?;
    if csv::Header::find(&text).is_some() {
        return Ok(Some(Format::Csv));
    }
    if let Some(problem) = foreign::by_head(&text) {
        return Err(problem);
    }
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    let is_json =
        matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"') | None) | (Some(b'['), Some(b'{')));
    Ok(is_json.then_some(Format::Pytorch))
}

/// Whether a file that was found in a directory is a trace, though perhaps a damaged one.
pub(crate) fn is_trace(path: &Path) -> bool {
    let text = || open_text(path, &Monitor::default());
    match head_of(path).map(|head| detect(&head)) {
        Ok(Ok(Some(Format::Csv))) => true,
        Ok(Ok(Some(Format::Pytorch))) => text().is_ok_and(pytorch::is_trace),
        Ok(_) => false,
        // It will fail again when it is opened, which is better than to leave a rank out.
        Err(_) => path.file_name().is_some_and(|name| name.to_string_lossy().contains(".json")),
    }
}

/// The error for a file of a format that is known but not read.
pub(crate) fn refusal(path: &Path) -> Option<Error> {
    Some(detect(&head_of(path).ok()?).err()?.of(path))
}

/// Writes the PyTorch trace `content` to a new rocpd file at `target`. Errors blame the file `named`.
pub(crate) fn import_pytorch(
    content: impl Read,
    named: &Path,
    target: &Path,
    monitor: &Monitor,
) -> crate::Result<()> {
    let content = Interruptible(decoded(content), monitor.clone());
    pytorch::import(content, target, monitor).map_err(|fault| fault.blame(named))
}

/// Drops a byte-order mark, and turns the UTF-16 that one may announce into UTF-8.
fn decoded(content: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content)
}

fn open_text(path: &Path, monitor: &Monitor) -> Result<Box<dyn Read>> {
    Ok(Box::new(Interruptible(decoded(Content::of(path)?.bytes), monitor.clone())))
}

fn head_of(path: &Path) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    open_text(path, &Monitor::default())?.take(HEAD_BYTES).read_to_end(&mut head).map_err(Fault::reading)?;
    Ok(head)
}

/// Fails once the work has been cancelled.
struct Interruptible<R>(R, Monitor);

impl<R: Read> Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why an import failed, before it is known which file to name.
#[derive(Debug)]
enum Fault {
    Input(InputProblem),
    Scratch(io::Error),
    Other(Error),
}

impl Fault {
    fn blame(self, path: &Path) -> Error {
        match self {
            Self::Input(problem) => problem.of(path),
            Self::Scratch(error) => Error::Scratch(error),
            Self::Other(error) => error,
        }
    }

    /// For a failure to read the content. Only a decompressor fails without an error of the system's.
    fn reading(error: io::Error) -> Self {
        match error.downcast::<Error>() {
            Ok(error) => error.into(),
            Err(error) if error.raw_os_error().is_some() => InputProblem::Io(error).into(),
            Err(error) => InputProblem::Compression(error).into(),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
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
