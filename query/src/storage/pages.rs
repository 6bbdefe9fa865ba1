//! The file header, and reading pages.
//!
//! Pages are read, not mapped: a map would turn a truncated file into a crash, count against the
//! process's resident size, and be slow on the network file systems of clusters.

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::damaged;
use crate::InputProblem;

pub const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER_BYTES: usize = 100;

/// What the header says about a file, and which state of the file that was.
///
/// | Offset | Bytes | Meaning |
/// |---|---|---|
/// | 16 | 2 | page size, with 1 for 65536 |
/// | 19 | 1 | 2 if the file uses a write-ahead log |
/// | 20 | 1 | bytes reserved at the end of each page |
/// | 24, 92 | 4 | change counters; the page count holds only if they agree |
/// | 28 | 4 | page count |
/// | 56 | 4 | text encoding, with 1 for UTF-8 |
#[derive(Clone, Debug)]
pub struct Geometry {
    pub page_size: usize,
    pub usable_size: usize,
    pub page_count: u64,
    pub uses_wal: bool,
    declared_pages: u64,
    stamp: Stamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        }
    }
}

impl Geometry {
    pub fn read(path: &Path) -> Result<Self, InputProblem> {
        let file = File::open(path)?;
        let stamp = Stamp::from(file.metadata()?);
        if stamp.size < HEADER_BYTES as u64 {
            return Err(InputProblem::CutOff { expected: HEADER_BYTES as u64, found: stamp.size });
        }
        let mut header = [0; HEADER_BYTES];
        file.read_exact_at(&mut header, 0)?;
        let word =
            |at: usize| u32::from_be_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 1 << 16,
            size if size >= 512 && size.is_power_of_two() => usize::from(size),
            _ => return Err(damaged("its header has no valid page size")),
        };
        if word(56) > 1 {
            return Err(InputProblem::Unsupported("its text is stored as UTF-16".to_owned()));
        }
        Ok(Self {
            page_size,
            usable_size: page_size - usize::from(header[20]),
            page_count: stamp.size / page_size as u64,
            uses_wal: header[19] == 2,
            declared_pages: if word(24) == word(92) { word(28).into() } else { 0 },
            stamp,
        })
    }

    pub fn check_complete(&self) -> Result<(), InputProblem> {
        let expected = self.declared_pages.max(1) * self.page_size as u64;
        if self.stamp.size < expected {
            Err(InputProblem::CutOff { expected, found: self.stamp.size })
        } else {
            Ok(())
        }
    }
}

/// An open file. One lives only as long as one task, so that any number of inputs can be read.
pub struct Pages<'a> {
    file: File,
    pub geometry: &'a Geometry,
}

impl<'a> Pages<'a> {
    pub fn open(path: &Path, geometry: &'a Geometry) -> Result<Self, InputProblem> {
        Ok(Self { file: File::open(path)?, geometry })
    }

    /// Fills `buffer` from the start of page `first` on. Pages count from 1, and the first holds no table of ours.
    pub fn read(&self, first: u32, buffer: &mut [u8]) -> Result<(), InputProblem> {
        let outside = || damaged("a table points outside the file");
        if first < 2 {
            return Err(outside());
        }
        match self.file.read_exact_at(buffer, u64::from(first - 1) * self.geometry.page_size as u64) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(outside()),
            other => Ok(other?),
        }
    }

    /// No lock is held while reading, so what was read counts only if the file is still as it was.
    pub fn check_unchanged(&self) -> Result<(), InputProblem> {
        if Stamp::from(self.file.metadata()?) == self.geometry.stamp {
            Ok(())
        } else {
            Err(InputProblem::Changed)
        }
    }
}
