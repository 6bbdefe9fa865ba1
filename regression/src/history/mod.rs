//! Keeps the metrics of runs in a folder of Parquet files, and gates a run against those before it.

mod check;
mod entry;
mod parquet_file;
mod peers;
mod result;
mod store;
mod table;
mod trend;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use check::CheckOptions;
pub use result::{Check, Level, Run, Trend};
use rocpd_query::Trace;

use self::entry::Entry;
use self::store::Store;
use crate::measure::measure;
use crate::{Error, Gate, Result, Sampling};

/// A folder of runs. Any number of processes may add to it and read it at once.
#[derive(Clone, Debug)]
pub struct History {
    store: Store,
}

/// What is known of a run besides its trace.
#[derive(Clone, Debug, Default)]
pub struct RunInfo {
    /// The commit that it ran.
    pub commit: Option<String>,
    /// That commit's branch.
    pub branch: Option<String>,
    /// What else tells it from other runs.
    pub labels: BTreeMap<String, String>,
    /// Its place in time, in microseconds since 1970. By default, now.
    pub time_us: Option<i64>,
}

/// What [`History::add`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Added {
    /// The run, as the history has it.
    pub run: Run,
    /// False if it was there already.
    pub is_new: bool,
    /// What the user should know about how it was measured.
    pub notes: Vec<String>,
}

/// Picks runs. By default, all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only those of this branch.
    pub branch: Option<String>,
    /// Only those that have all of these labels.
    pub labels: BTreeMap<String, String>,
}

impl Selection {
    fn keeps(&self, run: &Run) -> bool {
        (self.branch.is_none() || self.branch == run.branch) && self.has_labels(run)
    }

    fn has_labels(&self, run: &Run) -> bool {
        self.labels.iter().all(|(key, value)| run.labels.get(key) == Some(value))
    }
}

impl History {
    /// The history in `directory`, which the first [`add`](Self::add) creates.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { store: Store::new(directory.into()) }
    }

    /// Measures a run and keeps its metrics. Repeats in `trace` are averaged into one run.
    ///
    /// Adding the same recordings with the same commit, branch and labels again changes nothing.
    pub fn add(&self, trace: &Trace, sampling: &Sampling, info: &RunInfo) -> Result<Added> {
        let [measured] = measure([trace], sampling)?;
        let (run, is_new) = self.store.add(Entry::of(trace, &measured, info))?;
        let problems = measured.problems.iter().map(|problem| match problem.is_severe {
            true => format!("{problem}; no check will judge this run, or judge by it"),
            false => problem.to_string(),
        });
        Ok(Added { run, is_new, notes: problems.chain(measured.notes.iter().cloned()).collect() })
    }

    /// The runs, oldest first.
    pub fn list(&self, selection: &Selection) -> Result<Vec<Run>> {
        let mut runs = self.store.runs()?;
        runs.retain(|run| selection.keeps(run));
        Ok(runs)
    }

    /// Gates a run against the spread of those before it, and finds the lasting shifts among them.
    pub fn check(&self, options: &CheckOptions, gate: &Gate) -> Result<Check> {
        check::check(&self.store, options, gate)
    }

    /// Every metric of the selected runs, oldest first, with the columns of the files. `time` is
    /// there as the integer `time_us`.
    pub fn metrics(&self, selection: &Selection) -> Result<arrow_array::RecordBatch> {
        table::of(&self.store.read(&self.list(selection)?)?)
    }

    /// The [`metrics`](Self::metrics), as a data frame.
    #[cfg(feature = "polars")]
    pub fn to_polars(&self, selection: &Selection) -> Result<polars::prelude::DataFrame> {
        Ok(rocpd_frames::ToPolars::to_polars(&self.metrics(selection)?)?)
    }
}

/// Reads an RFC 3339 time or seconds since 1970, for [`RunInfo::time_us`].
///
/// ```
/// assert_eq!(rocpd_regression::parse_time("1970-01-01T01:00:02+01:00")?, 2_000_000);
/// assert_eq!(rocpd_regression::parse_time("2")?, 2_000_000);
/// # Ok::<(), rocpd_regression::Error>(())
/// ```
pub fn parse_time(text: &str) -> Result<i64> {
    let time = text.parse().map_or_else(|_| text.parse(), jiff::Timestamp::from_second);
    time.map(jiff::Timestamp::as_microsecond).map_err(|_| Error::NotATime(text.to_owned()))
}
