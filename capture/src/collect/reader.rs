//! Reads a spool's files while they grow.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rocpd_spool::{Position, Spool, block};

use super::store::Store;
use crate::Error;

pub enum Failure {
    Spool(PathBuf, io::Error),
    Store(rocpd_schema::Error),
}

impl Failure {
    pub fn or_database(self, database: &Path) -> Error {
        match self {
            Self::Spool(path, cause) => Error::Io { path, cause },
            Self::Store(cause) => Error::Database { path: database.into(), cause },
        }
    }
}

pub struct Reader {
    spool: Spool,
    position: Position,
    definitions_offset: u64,
    is_behind: bool,
    activity: Vec<u8>,
    definitions: Vec<u8>,
}

impl Reader {
    /// It reads the definitions from their start, whatever `position` is.
    pub fn new(spool: Spool, position: Position) -> Self {
        let (activity, definitions) = Default::default();
        Self { spool, position, definitions_offset: 0, is_behind: false, activity, definitions }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// Whether the last read has left more to be read.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Passes the next stretch of the spool to `store`, and says whether there was one.
    pub fn read(&mut self, is_agent_alive: bool, store: &mut Store) -> Result<bool, Failure> {
        let before = (self.position, self.definitions_offset);
        // Before reading: a segment that has a successor is whole.
        let next = segments(&self.spool).filter(|&segment| segment > self.position.segment).min();
        let path = self.spool.segment(self.position.segment);
        let is_cut = load(&path, self.position.offset, &mut self.activity)?;
        // After the activity, so that they cover it.
        self.read_definitions(is_agent_alive, store)?;
        let is_whole = !is_cut && (next.is_some() || !is_agent_alive);
        let read = consume(&self.activity, is_whole, is_cut, store).map_err(Failure::Store)?;
        self.position.offset += read as u64;
        if let Some(segment) = next.filter(|_| !is_cut) {
            if self.activity.is_empty() && !path.exists() || segment > self.position.segment + 1 {
                store
                    .notice("a part of the spool is missing, and its records are lost")
                    .map_err(Failure::Store)?;
            }
            self.position = Position { segment, offset: 0 };
        }
        self.is_behind = is_cut || next.is_some();
        Ok((self.position, self.definitions_offset) != before)
    }

    fn read_definitions(&mut self, is_agent_alive: bool, store: &mut Store) -> Result<(), Failure> {
        loop {
            let is_cut = load(&self.spool.definitions(), self.definitions_offset, &mut self.definitions)?;
            let read = consume(&self.definitions, !is_cut && !is_agent_alive, is_cut, store);
            self.definitions_offset += read.map_err(Failure::Store)? as u64;
            if !is_cut {
                return Ok(());
            }
        }
    }

    pub fn remove_read_segments(&self) {
        for segment in segments(&self.spool).filter(|&segment| segment < self.position.segment) {
            // One that stays goes with the spool.
            let _ = fs::remove_file(self.spool.segment(segment));
        }
    }

    /// The size of the activity that has not been read.
    pub fn bytes_left(&self) -> u64 {
        let unread = segments(&self.spool).filter(|&segment| segment >= self.position.segment);
        let sizes = unread.filter_map(|segment| fs::metadata(self.spool.segment(segment)).ok());
        sizes.map(|metadata| metadata.len()).sum::<u64>().saturating_sub(self.position.offset)
    }
}

fn segments(spool: &Spool) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(spool.path())
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// Reads as much of a file from `offset` on as holds any one block, and says whether it stopped there.
fn load(path: &Path, offset: u64, bytes: &mut Vec<u8>) -> Result<bool, Failure> {
    bytes.clear();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.take(block::MAX_BYTES as u64).read_to_end(bytes)
    });
    match read {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Failure::Spool(path.into(), error)),
        _ => Ok(bytes.len() == block::MAX_BYTES),
    }
}

/// Stores the blocks at the front of `bytes`, and gives how many bytes that has used up.
///
/// What is no block may be one that is still being written, or one that the read has cut. It is
/// damage if the file `is_whole`, or if it starts a read that `is_cut`, as any block would fit there.
pub fn consume(
    bytes: &[u8],
    is_whole: bool,
    is_cut: bool,
    store: &mut Store,
) -> Result<usize, rocpd_schema::Error> {
    let mut rest = bytes;
    while !rest.is_empty() {
        if let Some(payload) = block::take(&mut rest) {
            store.add_all(payload)?;
        } else if is_whole || is_cut && rest.len() == bytes.len() {
            let distance = block::distance_to_next(rest);
            store.skip(distance);
            rest = &rest[distance..];
        } else {
            break;
        }
    }
    Ok(bytes.len() - rest.len())
}
