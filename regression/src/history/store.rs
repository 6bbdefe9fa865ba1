//! The folder of a history.
//!
//! ```text
//! v1/runs/<run id>.parquet    one run; appears whole and never changes
//! v1/index.cache              the outlines of some of the runs, so that listing need not open them
//! ```
//!
//! No lock is needed. Jobs that add different runs write different files, and of two that add the
//! same run, the first wins. The index may lag, or be replaced by an older one: the files in `runs`
//! decide what is there, and those that it lacks are opened.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rocpd_query::Temporary;

use super::entry::Entry;
use super::{Run, parquet_file};
use crate::{Error, Result};

const LAYOUT: u32 = 1;
/// The index is rewritten once it lacks this many runs.
const MOST_UNINDEXED: usize = 64;

#[derive(Clone, Debug)]
pub struct Store {
    directory: PathBuf,
}

fn cannot(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |problem| Error::Io { action, path: path.to_owned(), problem }
}

impl Store {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn home(&self) -> PathBuf {
        self.directory.join(format!("v{LAYOUT}"))
    }

    fn index_path(&self) -> PathBuf {
        self.home().join("index.cache")
    }

    fn runs_path(&self) -> PathBuf {
        self.home().join("runs")
    }

    fn run_path(&self, id: &str) -> PathBuf {
        self.runs_path().join(format!("{id}.parquet"))
    }

    fn check_layout(&self) -> Result<()> {
        let version =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix('v')?.parse::<u32>().ok();
        let folders = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let newest = folders.filter(|entry| entry.path().join("runs").is_dir()).filter_map(version).max();
        if newest > Some(LAYOUT) { Err(Error::NewerHistory(self.directory.clone())) } else { Ok(()) }
    }

    /// Returns the run as it is stored, and whether this call stored it.
    pub fn add(&self, entry: Entry) -> Result<(Run, bool)> {
        self.check_layout()?;
        let target = self.run_path(&entry.run.id);
        let link = |staged: &Path| match fs::hard_link(staged, &target) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            // Mounted buckets have no links. There the second of two equal runs replaces the first.
            Err(_) => fs::rename(staged, &target).map(|()| true),
            Ok(()) => Ok(true),
        };
        if target.exists()
            || !self.publish(std::slice::from_ref(&entry), link).map_err(cannot("write", &target))?
        {
            return Ok((self.read_one(&entry.run.id)?.run, false));
        }
        // The run is safe. The index only saves time, so no trouble with it may fail this job.
        let _ = self.refresh_index();
        Ok((entry.run, true))
    }

    /// Writes a file out of sight, and has `place` give it its name.
    fn publish<T>(&self, entries: &[Entry], place: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        fs::create_dir_all(self.runs_path())?;
        let home = Temporary::new_in(&self.home())?;
        let staged = home.path().join("unfinished");
        let mut file = File::create_new(&staged)?;
        file.write_all(&parquet_file::encode(entries)?)?;
        file.sync_all()?;
        place(&staged)
    }

    fn refresh_index(&self) -> Result<()> {
        let (mut runs, unindexed) = self.survey()?;
        if unindexed.len() >= MOST_UNINDEXED {
            runs.par_extend(unindexed.par_iter().filter_map(|id| Some(self.read_one(id).ok()?.run)));
            let (outlines, path): (Vec<_>, _) =
                (runs.into_iter().map(Entry::outline).collect(), self.index_path());
            self.publish(&outlines, |staged| fs::rename(staged, &path)).map_err(cannot("write", &path))?;
        }
        Ok(())
    }

    /// The runs that the index knows, and the ids of the others.
    fn survey(&self) -> Result<(Vec<Run>, Vec<String>)> {
        let path = self.runs_path();
        let listing = fs::read_dir(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Error::NoHistory(self.directory.clone()),
            _ => cannot("read", &path)(error),
        })?;
        let mut ids = HashSet::new();
        for entry in listing {
            let name = entry.map_err(cannot("read", &path))?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".parquet"));
            ids.extend(id.filter(|id| !id.starts_with('.')).map(str::to_owned));
        }
        let index = fs::read(self.index_path()).ok().and_then(|file| parquet_file::decode(file).ok());
        let indexed =
            index.into_iter().flatten().map(|entry| entry.run).filter(|run| ids.remove(&run.id)).collect();
        Ok((indexed, ids.into_iter().collect()))
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        self.check_layout()?;
        let (mut runs, unindexed) = self.survey()?;
        runs.extend(unindexed.par_iter().map(|id| Ok(self.read_one(id)?.run)).collect::<Result<Vec<_>>>()?);
        runs.sort_by(|a, b| (a.time_us, &a.id).cmp(&(b.time_us, &b.id)));
        Ok(runs)
    }

    pub fn read(&self, runs: &[Run]) -> Result<Vec<Entry>> {
        runs.par_iter().map(|run| self.read_one(&run.id)).collect()
    }

    fn read_one(&self, id: &str) -> Result<Entry> {
        let path = self.run_path(id);
        let damaged = |problem: String| Error::DamagedRun { path: path.clone(), problem };
        let entries = parquet_file::decode(fs::read(&path).map_err(cannot("read", &path))?);
        match <[Entry; 1]>::try_from(entries.map_err(|error| damaged(error.to_string()))?) {
            Ok([entry]) if entry.run.id == id => Ok(entry),
            Ok([entry]) => Err(damaged(format!("it holds the run {:?}", entry.run.id))),
            Err(entries) => Err(damaged(format!("it holds {} runs", entries.len()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(number: usize) -> Run {
        let (id, time_us) = (format!("{number:016x}"), 1000 - number as i64);
        let labels = [("gpu".to_owned(), "\"mi300\"".to_owned())].into();
        Run { id, time_us, labels, elapsed_ns: i64::MAX - time_us, step_ns: Some(7), ..Run::default() }
    }

    #[test]
    fn the_files_decide_and_the_index_only_saves_time() {
        let directory = tempfile::tempdir().unwrap();
        let (store, count) = (Store::new(directory.path().to_owned()), MOST_UNINDEXED + 3);
        (0..count).for_each(|number| assert!(store.add(Entry::outline(run(number))).unwrap().1));
        let (indexed, unindexed) = store.survey().unwrap();
        assert_eq!((indexed.len(), unindexed.len()), (MOST_UNINDEXED, 3));

        fs::remove_file(store.run_path(&run(0).id)).unwrap();
        let expected: Vec<Run> = (1..count).rev().map(run).collect();
        assert_eq!(store.runs().unwrap(), expected);
        fs::write(store.index_path(), "damaged").unwrap();
        assert_eq!(store.runs().unwrap(), expected);
    }

    #[test]
    fn of_many_who_add_one_run_at_once_exactly_one_stores_it() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::new(directory.path().join("new"));
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let store = &store;
            let add =
                |time_us| scope.spawn(move || store.add(Entry::outline(Run { time_us, ..run(1) })).unwrap());
            (0..8).map(add).collect::<Vec<_>>().into_iter().map(|job| job.join().unwrap()).collect()
        });
        assert_eq!(outcomes.iter().filter(|(_, is_new)| *is_new).count(), 1);
        let stored = store.runs().unwrap();
        assert!(outcomes.iter().all(|(run, _)| std::slice::from_ref(run) == stored));
    }
}
