//! Moves records from a spool to its database.
//!
//! Each commit stores how far the spool has been read, so a collector can be killed at any moment
//! and another can go on from there. The spool is removed once the database is complete.

mod activity;
mod call_stacks;
mod calls;
mod database_file;
mod definitions;
mod extdata;
mod pending;
mod ranges;
mod reader;
mod report;
mod store;
mod symbols;

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rocpd_spool::{Position, Spool, Status};

use crate::Error;
use database_file::DatabaseFile;
use reader::Reader;
pub use report::{Ending, Loss, Report};
use store::Store;
pub use store::collect_bytes;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How often rows become visible while the collector keeps up, and while it does not.
const COMMIT_INTERVAL: Duration = Duration::from_millis(50);
const BUSY_COMMIT_INTERVAL: Duration = Duration::from_millis(250);
/// How soon to try again after the database could not be written.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// Room that is given up at the end of a run that has filled the disk, to store that it has.
const RESERVE_BYTES: usize = 512 << 10;

/// Whoever runs a collector, and knows more than the spool does.
pub(crate) trait Overseer {
    /// How a process that has let go of its spool has ended.
    fn status_of(&self, _pid: u32) -> Option<ExitStatus> {
        None
    }

    /// Whether the run is over, so that a failure will not be tried again.
    fn has_ended(&self) -> bool;

    /// Whether to stop before the database is complete.
    fn wants_to_leave(&self, is_agent_alive: bool) -> bool;
}

struct Recovery;

impl Overseer for Recovery {
    fn has_ended(&self) -> bool {
        true
    }

    fn wants_to_leave(&self, _: bool) -> bool {
        false
    }
}

struct Follower;

impl Overseer for Follower {
    fn has_ended(&self) -> bool {
        false
    }

    fn wants_to_leave(&self, _: bool) -> bool {
        false
    }
}

/// The spools that `path` stands for: that of a database, itself, or those in a directory.
pub fn spools_at(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let spool = Spool::at(path);
    if Spool::is_named_like_one(spool.path()) && spool.path().is_dir() {
        return Ok(vec![spool.path().into()]);
    }
    if !fs::metadata(path).map_err(Error::at(path))?.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(path).map_err(Error::at(path))?.flatten().map(|entry| entry.path());
    let mut spools: Vec<PathBuf> =
        entries.filter(|path| Spool::is_named_like_one(path) && path.is_dir()).collect();
    spools.sort();
    Ok(spools)
}

/// Completes the database of a spool. If the program still runs, it brings the database up to date.
pub fn recover(spool: &Path) -> Result<Report, Error> {
    let mut collector = Collector::open(Spool::at(spool))?;
    collector.stops_when_caught_up = true;
    collector.run(&Recovery)
}

/// Collects a spool until its program has ended, and completes the database.
pub fn follow(spool: &Path) -> Result<Report, Error> {
    Collector::open(Spool::at(spool))?.run(&Follower)
}

pub(crate) struct Collector {
    spool: Spool,
    /// Kept open, as the agent's lock outlasts the file's name.
    status_file: File,
    status: Status,
    /// Locked for as long as this lives.
    progress: File,
    stops_when_caught_up: bool,
}

impl Collector {
    pub fn open(spool: Spool) -> Result<Self, Error> {
        let not_a_spool = || Error::NotASpool(spool.path().into());
        let status_file = File::open(spool.status()).map_err(|_| not_a_spool())?;
        let status = read_status(&status_file).ok_or_else(not_a_spool)?;
        let path = spool.progress();
        let progress =
            File::options().write(true).create(true).truncate(false).open(&path).map_err(Error::at(&path))?;
        // An agent that looks for its collector holds the lock for an instant.
        let is_taken =
            |_| matches!(progress.try_lock(), Err(TryLockError::WouldBlock)).then(|| sleep(POLL_INTERVAL));
        if (0..50).map(is_taken).all(|taken| taken.is_some()) {
            return Err(Error::Busy(spool.database()));
        }
        Ok(Self { spool, status_file, status, progress, stops_when_caught_up: false })
    }

    pub fn run(mut self, overseer: &impl Overseer) -> Result<Report, Error> {
        let reserve = self.spool.path().join("reserve");
        // Without it there is only less to fall back on.
        let _ = fs::write(&reserve, vec![0; RESERVE_BYTES]);
        loop {
            let error = match self.attempt(overseer) {
                Err(error @ Error::Database { .. }) => error,
                outcome => return outcome,
            };
            let retry = Instant::now() + RETRY_INTERVAL;
            while Instant::now() < retry && !overseer.has_ended() && self.is_agent_alive(None) {
                sleep(POLL_INTERVAL);
            }
            if overseer.has_ended() || !self.is_agent_alive(None) {
                let _ = fs::remove_file(&reserve);
                self.mark_incomplete(overseer);
                return Err(error);
            }
        }
    }

    /// `pid` is for a file system without locks.
    fn is_agent_alive(&self, pid: Option<u32>) -> bool {
        match self.status_file.try_lock_shared() {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(_)) => {
                self.status.exit_status.is_none()
                    && pid.is_none_or(|pid| Path::new(&format!("/proc/{pid}")).exists())
            }
        }
    }

    fn attempt(&mut self, overseer: &impl Overseer) -> Result<Report, Error> {
        let (file, mut store) = DatabaseFile::open(&self.spool)?;
        let path = self.spool.database();
        let failed = |cause| Error::Database { path: path.clone(), cause };
        let mut reader = Reader::new(self.spool.clone(), store.position());
        let (mut last_commit, mut is_dirty) = (Instant::now(), true);
        let is_complete = loop {
            // Asked first: all that a dead agent wrote is then there to be read.
            let is_alive = self.is_agent_alive(store.pid());
            let before = self.status.counters;
            self.status = read_status(&self.status_file).unwrap_or(self.status);
            let has_read = reader.read(is_alive, &mut store).map_err(|error| error.or_database(&path))?;
            is_dirty |= has_read || before != self.status.counters;
            if !has_read && !is_alive {
                break true;
            }
            // Asked again, as the read may have taken long.
            let is_alive = is_alive && self.is_agent_alive(store.pid());
            if overseer.wants_to_leave(is_alive)
                || self.stops_when_caught_up && is_alive && !reader.is_behind()
            {
                break false;
            }
            if is_dirty
                && last_commit.elapsed()
                    >= if reader.is_behind() { BUSY_COMMIT_INTERVAL } else { COMMIT_INTERVAL }
            {
                store.commit(reader.position(), &self.status, &Ending::Running).map_err(failed)?;
                self.publish(&reader);
                (last_commit, is_dirty) = (Instant::now(), false);
            }
            if !reader.is_behind() {
                sleep(POLL_INTERVAL);
            }
        };
        if !is_complete {
            store.commit(reader.position(), &self.status, &Ending::Running).map_err(failed)?;
            self.publish(&reader);
            return Ok(store.report(path, Ending::Running));
        }
        if !self.spool.status().exists() {
            store
                .notice("the spool was removed during the run, so the records from then on are lost")
                .map_err(failed)?;
        }
        let ending = self.ending(&store, overseer);
        store.finish(reader.position(), &self.status, &ending).map_err(failed)?;
        let report = file.close(store, ending)?;
        self.remove_spool();
        Ok(report)
    }

    /// The status goes last, so that `recover` can finish a removal that was cut short.
    fn remove_spool(&self) {
        let files = fs::read_dir(self.spool.path()).into_iter().flatten().flatten().map(|entry| entry.path());
        for file in files.filter(|file| *file != self.spool.status()) {
            let _ = fs::remove_file(file);
        }
        let _ = fs::remove_dir_all(self.spool.path());
    }

    fn ending(&self, store: &Store, overseer: &impl Overseer) -> Ending {
        let observed = || Some(Ending::from(overseer.status_of(store.pid()?)?));
        self.status
            .exit_status
            .map(Ending::Exited)
            .or_else(observed)
            .or(store.stored_ending())
            .unwrap_or(Ending::Unknown)
    }

    /// Frees the committed part of the spool, and tells an agent that waits for a flush.
    fn publish(&self, reader: &Reader) {
        reader.remove_read_segments();
        let position: Position = reader.position();
        // The database holds the position that counts.
        let _ = self.progress.write_all_at(format!("{:32}", position.to_string()).as_bytes(), 0);
    }

    /// Stores in the database that it lacks records, as far as there is room to.
    fn mark_incomplete(&self, overseer: &impl Overseer) {
        if let Ok((_, mut store)) = DatabaseFile::open(&self.spool) {
            let ending = if self.is_agent_alive(store.pid()) {
                Ending::Running
            } else {
                self.ending(&store, overseer)
            };
            let waiting = Reader::new(self.spool.clone(), store.position()).bytes_left();
            let _ = store.mark_incomplete(&self.status, &ending, waiting);
        }
    }
}

fn read_status(file: &File) -> Option<Status> {
    let mut bytes = [0; 256];
    let length = file.read_at(&mut bytes, 0).ok()?;
    Status::decode(&bytes[..length])
}
