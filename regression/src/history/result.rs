//! What a history holds, and what a check of it finds. These types are also its JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Change, Interval, MemoryChange, Metric, Outcome};

/// One run in a history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// Follows from its recordings, commit, branch and labels.
    pub id: String,
    /// Its place in time, in microseconds since 1970 (UTC).
    pub time_us: i64,
    /// The commit that it ran.
    pub commit: Option<String>,
    /// That commit's branch.
    pub branch: Option<String>,
    /// What else tells it from other runs, such as the GPU or the benchmark.
    pub labels: BTreeMap<String, String>,
    /// How many processes it had.
    pub ranks: i64,
    /// How many steps it had, warm-up included.
    pub steps: i64,
    /// Its elapsed time.
    pub elapsed_ns: i64,
    /// Its time per step.
    pub step_ns: Option<i64>,
}

/// One run, held against those before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// [`FORMAT_VERSION`](crate::FORMAT_VERSION).
    pub format_version: u32,
    /// The conclusion.
    pub outcome: Outcome,
    /// The relative slowdown that is allowed where no budget says otherwise.
    pub threshold: f64,
    /// The runs that were looked at, oldest first. The last is the one that is gated.
    pub runs: Vec<Run>,
    /// Its times, its GPU time and its main kernels.
    pub trends: Vec<Trend>,
    /// What limits the check, and what to do about it.
    pub notes: Vec<String>,
    /// Why the outcome is [`Outcome::NotComparable`]; otherwise empty.
    #[serde(default)]
    pub obstacles: Vec<String>,
    /// The peak of GPU memory against that of recent runs, if the gated run has allocations.
    #[serde(default)]
    pub memory: Option<MemoryChange>,
}

/// The course of one measure over the runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trend {
    /// The kind of measure.
    pub metric: Metric,
    /// The kernel's whole name, the phase, the cause of idle time or the steps' marker; otherwise empty.
    pub name: String,
    /// The kernel's launch size, as [`Launch`](crate::Launch) spells it, or `all`; otherwise empty.
    pub launch: String,
    /// One value for each of [`Check::runs`]; `None` where a run has none that compares.
    pub values_ns: Vec<Option<i64>>,
    /// The stretches of runs between lasting shifts, oldest first.
    pub levels: Vec<Level>,
    /// The last run against the level before it.
    #[serde(flatten)]
    pub change: Change,
}

/// A stretch of runs without a lasting shift. Each level but the first begins with one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Level {
    /// Its first run, as an index into [`Check::runs`].
    pub first_run: usize,
    /// Its last run.
    pub last_run: usize,
    /// The median of its values.
    pub median_ns: i64,
    /// The band, in nanoseconds, within which noise keeps about 95% of its runs.
    pub band_ns: Interval,
    /// The relative change from the level before.
    pub shift: Option<f64>,
}
