//! Writes the spool's files.
//!
//! No descriptor is kept open. A program may close them all, and we would then write to its files.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rocpd_spool::{Counter, Position, Settings, Spool, Status, block, database_names, placeholders};

use crate::process;

/// A collector frees the disk in steps of at most this.
const SEGMENT_BYTES: u64 = 4 << 20;

pub struct Output {
    pub spool: Spool,
    pub position: Position,
    /// The mapping that holds the lock on the status file.
    claim: usize,
    segment_bytes: u64,
    most_segments: u32,
    definitions_written: u64,
    definitions_due: Vec<u8>,
    block: Vec<u8>,
}

impl Output {
    /// Makes a spool under a name that no other process has.
    pub fn create(settings: &Settings) -> io::Result<Self> {
        let directory = placeholders::expand(&settings.directory.to_string_lossy());
        let stem = std::path::absolute(Path::new(&directory).join(placeholders::expand(&settings.name)))?;
        // Ranks that share a name are told apart by rank, whichever of them comes first.
        let is_shared = !names_its_process(&format!("{}/{}", settings.directory.display(), settings.name));
        let rank =
            placeholders::rank().filter(|_| is_shared && placeholders::size().is_none_or(|size| size != "1"));
        let names = database_names(&stem, rank.as_deref(), std::process::id());
        let spool = Spool::reserve(names)?;
        let claim = claim(&spool).inspect_err(|_| drop(std::fs::remove_dir_all(spool.path())))?;
        let limit = u64::from(settings.spool_mib.max(1)) << 20;
        let segment_bytes = SEGMENT_BYTES.min(limit / 4);
        let mut definitions_due = Vec::new();
        block::append(&mut definitions_due, &process::describe());
        Ok(Self {
            spool,
            position: Position::default(),
            claim,
            segment_bytes,
            most_segments: (limit / segment_bytes) as u32,
            definitions_written: 0,
            definitions_due,
            block: Vec::new(),
        })
    }

    /// Adds blocks of definitions. Those that cannot be written now are tried again.
    pub fn define(&mut self, blocks: &[u8]) {
        self.definitions_due.extend_from_slice(blocks);
        let due = &self.definitions_due;
        if !due.is_empty() && write_at(&self.spool.definitions(), due, self.definitions_written).is_ok() {
            self.definitions_written += std::mem::take(&mut self.definitions_due).len() as u64;
        }
    }

    /// Adds a block of activity, or says why it is lost.
    pub fn append(&mut self, records: &[u8]) -> Result<(), Counter> {
        if !self.definitions_due.is_empty() {
            return Err(Counter::Unwritten);
        }
        if self.position.offset >= self.segment_bytes {
            self.start_segment()?;
        }
        self.block.clear();
        block::append(&mut self.block, records);
        let path = self.spool.segment(self.position.segment);
        if write_at(&path, &self.block, self.position.offset).is_err() {
            // The next block takes the place of this torn one.
            let _ =
                File::options().write(true).open(&path).and_then(|file| file.set_len(self.position.offset));
            if self.position.offset > 0 {
                // A new file lets the collector remove this one, and so make room.
                let _ = self.start_segment();
            }
            return Err(Counter::Unwritten);
        }
        self.position.offset += self.block.len() as u64;
        Ok(())
    }

    fn start_segment(&mut self) -> Result<(), Counter> {
        let segment = self.position.segment + 1;
        if segment.checked_sub(self.most_segments).is_some_and(|old| self.spool.segment(old).exists()) {
            return Err(Counter::Overrun);
        }
        File::create(self.spool.segment(segment)).map_err(|_| Counter::Unwritten)?;
        self.position = Position { segment, offset: 0 };
        Ok(())
    }

    pub fn report(&self, status: &Status) -> io::Result<()> {
        File::options().write(true).open(self.spool.status())?.write_all_at(&status.encode(), 0)
    }

    /// Lets the collector know that nothing more will come.
    pub fn close(self) -> Spool {
        // SAFETY: `claim` made this mapping, and nothing refers to it.
        unsafe { libc::munmap(self.claim as *mut _, 1) };
        self.spool
    }
}

/// Whether a name differs from process to process by itself.
fn names_its_process(name: &str) -> bool {
    ["%p", "{pid}", "%r", "{rank}", "nid%", "{nid}", "%q{", "env{"].iter().any(|key| name.contains(key))
}

fn write_at(path: &Path, bytes: &[u8], offset: u64) -> io::Result<()> {
    File::options().write(true).create(true).truncate(false).open(path)?.write_all_at(bytes, offset)
}

/// Locks the status file for as long as this process runs this program.
///
/// A mapping keeps the lock in place of a descriptor, and no child inherits it.
fn claim(spool: &Spool) -> io::Result<usize> {
    let file = File::options().read(true).write(true).create_new(true).open(spool.status())?;
    // Without locks, the collector goes by the process id.
    let _ = file.lock();
    file.write_all_at(&Status { time_ns: rocpd_spool::now_ns(), ..Status::default() }.encode(), 0)?;
    // SAFETY: it is a new mapping, which is never accessed.
    unsafe {
        let mapping =
            libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_SHARED, file.as_raw_fd(), 0);
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        libc::madvise(mapping, 1, libc::MADV_DONTFORK);
        Ok(mapping as usize)
    }
}
