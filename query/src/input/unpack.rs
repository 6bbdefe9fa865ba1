//! Recognises a file by its first bytes, whatever it is called, and decompresses or imports it if need be.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::Plain;
use crate::import::csv::{self, Set};
use crate::import::{self, Format};
use crate::storage::SQLITE_MAGIC;
use crate::{Error, InputProblem, Monitor, Result};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// What parallel compressors put first: a frame that holds no data.
const ZSTD_SKIPPABLE_MAGIC: &[u8] = &[0x50, 0x2a, 0x4d, 0x18];

/// Traces shrink 5 to 30 times. Past this ratio, and this size, a file is a bomb and not a trace.
const MOST_EXPANSION: u64 = 200;
const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;

pub(super) fn unpack(path: &Path, monitor: &Monitor) -> Result<Plain> {
    let mut content = Content::of(path)?;
    let unreadable = |error| InputProblem::Compression(error).of(path);
    let mut head = read_head(&mut content.bytes).map_err(unreadable)?;
    if !head.starts_with(SQLITE_MAGIC) {
        content.bytes.by_ref().take(import::HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        if let Some(format) = import::detect(&head).map_err(|problem| problem.of(path))? {
            let (plain, whole) = (Plain::scratch()?, head.chain(content.bytes));
            match format {
                Format::Pytorch => import::import_pytorch(whole, path, &plain.path, monitor)?,
                Format::Csv => {
                    // A pipe can be read only once.
                    let copy = plain.path.with_extension("csv");
                    spool(whole, content.limit, path, &copy)?;
                    csv::import(&Set::alone(path, &copy).into(), &plain.path, monitor)?;
                }
            }
            return Ok(plain);
        }
    }
    check_head(&head).map_err(|problem| problem.of(path))?;
    if content.is_plain_file {
        // Side files lie beside the target of a link.
        let target = fs::canonicalize(path).map_err(|error| InputProblem::from(error).of(path))?;
        return Ok(Plain { path: target, home: None });
    }
    let plain = Plain::scratch()?;
    spool(head.chain(content.bytes), content.limit, path, &plain.path)?;
    Ok(plain)
}

/// Writes the content of `path`, whatever that is, to `target`.
pub(super) fn unpack_to(path: &Path, target: &Path) -> Result<()> {
    let content = Content::of(path)?;
    spool(content.bytes, content.limit, path, target)
}

/// What a file holds, decompressed.
pub(crate) struct Content {
    pub bytes: Box<dyn Read>,
    /// The size past which it is refused.
    limit: u64,
    /// Whether it can be read where it lies.
    is_plain_file: bool,
}

impl Content {
    pub fn of(path: &Path) -> Result<Self> {
        let blame = |error: io::Error| InputProblem::from(error).of(path);
        let mut file = File::open(path).map_err(blame)?;
        let metadata = file.metadata().map_err(blame)?;
        let head = read_head(&mut file).map_err(blame)?;
        let whole = io::Cursor::new(head.clone()).chain(file);
        // A pipe has no size to go by.
        let limit = if metadata.is_file() {
            ALWAYS_ALLOWED_BYTES.max(metadata.len().saturating_mul(MOST_EXPANSION))
        } else {
            u64::MAX
        };
        let (bytes, is_plain_file): (Box<dyn Read>, _) = if head.starts_with(GZIP_MAGIC) {
            (Box::new(flate2::read::MultiGzDecoder::new(whole)), false)
        } else if head.starts_with(ZSTD_MAGIC) || head.starts_with(ZSTD_SKIPPABLE_MAGIC) {
            let mut decoder = zstd::Decoder::new(whole).map_err(blame)?;
            decoder.window_log_max(30).map_err(blame)?;
            (Box::new(decoder), false)
        } else {
            (Box::new(whole), metadata.is_file())
        };
        Ok(Self { bytes, limit, is_plain_file })
    }
}

fn read_head(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(64).read_to_end(&mut head)?;
    Ok(head)
}

fn check_head(head: &[u8]) -> Result<(), InputProblem> {
    if head.is_empty() {
        return Err(InputProblem::Empty);
    }
    if head.starts_with(SQLITE_MAGIC) || SQLITE_MAGIC.starts_with(head) {
        return Ok(());
    }
    let text = String::from_utf8_lossy(head);
    let first_line: String = text.lines().next().unwrap_or_default().chars().take(40).collect();
    let found = if head.starts_with(b"PAR1") {
        "it is a Parquet file".to_owned()
    } else if first_line.chars().any(|c| c.is_control() && c != '\t' || c == char::REPLACEMENT_CHARACTER) {
        "it holds some other binary format".to_owned()
    } else {
        format!("it is text that begins `{first_line}`")
    };
    Err(InputProblem::NotSqlite(format!(
        "{found}; give the .db file that `rocprofv3 --output-format rocpd` writes, its CSV, or a PyTorch trace"
    )))
}

fn spool(mut source: impl Read, limit: u64, path: &Path, target: &Path) -> Result<()> {
    let unreadable = |error| InputProblem::Compression(error).of(path);
    let mut target = File::create(target).map_err(Error::Scratch)?;
    let (mut buffer, mut size) = (vec![0; 256 << 10], 0);
    loop {
        let count = source.read(&mut buffer).map_err(unreadable)?;
        if count == 0 {
            return Ok(());
        }
        size += count as u64;
        if size > limit {
            let rule = format!(
                "a compressed input may grow {MOST_EXPANSION}-fold or to 256 MiB; decompress it first"
            );
            return Err(InputProblem::TooLarge(rule).of(path));
        }
        target.write_all(&buffer[..count]).map_err(Error::Scratch)?;
    }
}
