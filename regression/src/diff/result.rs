//! What a comparison finds. These types are also its JSON.

use serde::{Deserialize, Serialize};

use crate::{Change, Launch, MemoryChange, Metric, Outcome};

/// Two sides, compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// [`FORMAT_VERSION`](crate::FORMAT_VERSION).
    pub format_version: u32,
    /// The conclusion.
    pub outcome: Outcome,
    /// The relative slowdown that is allowed where no budget says otherwise.
    pub threshold: f64,
    /// The chance that the intervals of all gated measures hold at once.
    pub confidence: f64,
    /// The number of gated measures, which the intervals are widened for.
    pub comparisons: usize,
    /// The runs before.
    pub base: Side,
    /// The runs after.
    pub new: Side,
    /// Elapsed time, the time after warm-up and the time per step, where both sides have them.
    pub times: Vec<TimeChange>,
    /// Whether `gpu` and `critical_path` are per step. Otherwise they are per run.
    pub per_step: bool,
    /// GPU time: first the kind `busy`, then the kind `idle`, named by cause.
    pub gpu: Vec<PartChange>,
    /// What the critical path is made of, with the part that grew most first.
    pub critical_path: Vec<PartChange>,
    /// The kernels that both sides have, with the largest share first.
    pub kernels: Vec<KernelChange>,
    /// Kernels of which one side has launch sizes that the other lacks.
    pub resized: Vec<Resized>,
    /// Kernels that probably only changed their name.
    pub renamed: Vec<Renamed>,
    /// Kernels that only the new side has.
    pub added: Vec<KernelUse>,
    /// Kernels that only the base side has.
    pub removed: Vec<KernelUse>,
    /// What limits the comparison, and what to do about it.
    pub notes: Vec<String>,
    /// Why the outcome is [`Outcome::NotComparable`]; otherwise empty.
    #[serde(default)]
    pub obstacles: Vec<String>,
    /// The time per step of each phase, if both sides have several.
    #[serde(default)]
    pub phases: Vec<PhaseChange>,
    /// The verdicts on the kernels of `resized`, `renamed`, `added` and `removed`, with the largest share first.
    #[serde(default)]
    pub retuned: Vec<Retuned>,
    /// The peak of GPU memory, if the new side has allocations.
    #[serde(default)]
    pub memory: Option<MemoryChange>,
    /// The relative change in the duration of launch calls, if the intervals of the times allow for it.
    #[serde(default)]
    pub host_change: Option<f64>,
}

impl Comparison {
    /// The changes of all times, phases and kernels.
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> + Clone {
        let times = self.times.iter().map(|it| &it.change).chain(self.phases.iter().map(|it| &it.change));
        times.chain(self.kernels.iter().map(|it| &it.change)).chain(self.retuned.iter().map(|it| &it.change))
    }
}

/// What one side consists of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Side {
    /// The files, as they were named.
    pub files: Vec<String>,
    /// How often the program was run.
    pub repeats: usize,
    /// The most processes in one repeat.
    pub ranks: usize,
    /// The rank that took longest, if there are several.
    pub slowest_rank: Option<String>,
    /// The marker that the steps are named by.
    pub step_name: Option<String>,
    /// The steps of a repeat, after warm-up.
    pub steps: usize,
    /// The steps set aside before those, and timed with no phase.
    pub warmup_steps: usize,
    /// The dispatches of a repeat, warm-up included.
    pub dispatches: u64,
}

/// How a time of the whole run changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TimeChange {
    /// Which time.
    pub metric: Metric,
    /// How it changed.
    #[serde(flatten)]
    pub change: Change,
    /// The course of the base side, as the mean of its repeats: each step, or stretches of a long run.
    pub base_series_ns: Vec<i64>,
    /// The course of the new side.
    pub new_series_ns: Vec<i64>,
}

/// How the time per step of one phase changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PhaseChange {
    /// Its name, as in the table `iterations`.
    pub name: String,
    /// Its steps before.
    pub base_steps: usize,
    /// Its steps after.
    pub new_steps: usize,
    /// How it changed.
    #[serde(flatten)]
    pub change: Change,
}

/// How one part of a total changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartChange {
    /// What sort of part it is.
    pub kind: String,
    /// Which one; empty if the kind says all.
    pub name: String,
    /// Its time before.
    pub base_ns: i64,
    /// Its time after.
    pub new_ns: i64,
}

impl PartChange {
    /// How much it grew.
    pub fn growth_ns(&self) -> i64 {
        self.new_ns.saturating_sub(self.base_ns)
    }
}

/// How a kernel changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelChange {
    /// Its whole name, demangled.
    pub name: String,
    /// Its launch size; `None` for the launch sizes that are too small to gate alone, taken together.
    pub launch: Option<Launch>,
    /// Its share of all kernel time, on the side where that is larger.
    pub share: f64,
    /// How its mean duration changed.
    #[serde(flatten)]
    pub change: Change,
    /// Its durations before.
    pub base: Distribution,
    /// Its durations after.
    pub new: Distribution,
    /// What it takes up more or less of.
    #[serde(default)]
    pub resources: Vec<ResourceChange>,
}

/// A change in a kernel's registers, LDS or scratch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResourceChange {
    /// Its column in `kernels`: `vgpr_count`, `accum_vgpr_count`, `sgpr_count`, `lds_size` or `scratch_size`.
    pub name: String,
    /// The registers or bytes before.
    pub base: i64,
    /// Those after.
    pub new: i64,
}

/// Kernels that only the base side has, held against those that took their place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Retuned {
    /// What went: one kernel, or all that have no counterpart.
    pub base: Vec<KernelUse>,
    /// What came.
    pub new: Vec<KernelUse>,
    /// Their share of all kernel time, on the side where that is larger.
    pub share: f64,
    /// How the time for the work of one base dispatch changed.
    #[serde(flatten)]
    pub change: Change,
    /// What the first of them takes up more or less of.
    pub resources: Vec<ResourceChange>,
}

/// The durations of a kernel after warm-up, over all ranks and repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the statistics are named")]
pub struct Distribution {
    /// Dispatches per repeat.
    pub count: u64,
    /// Their time per repeat.
    pub total_ns: i64,
    pub min_ns: i64,
    pub p25_ns: i64,
    pub median_ns: i64,
    pub p75_ns: i64,
    pub p95_ns: i64,
    pub max_ns: i64,
}

/// A kernel on one side, with some of its launch sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelUse {
    /// Its whole name, demangled.
    pub name: String,
    /// The launch sizes, with the one that takes most time first.
    pub launches: Vec<Launch>,
    /// Dispatches per repeat, warm-up included.
    pub count: u64,
    /// Their time per repeat.
    pub total_ns: i64,
}

/// The launch sizes of one kernel that only one side has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resized {
    /// Those that went, which may be none.
    pub base: KernelUse,
    /// Those that came, which may be none.
    pub new: KernelUse,
}

/// A kernel that went, and one that came and is much like it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Renamed {
    /// The one that went.
    pub base: KernelUse,
    /// The one that came.
    pub new: KernelUse,
}
