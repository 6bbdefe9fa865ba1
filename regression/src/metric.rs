//! The names of what is measured.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// From the first record to the last.
    Elapsed,
    /// From the end of warm-up to the end of the last step or, without steps, of the last kernel.
    Steady,
    /// The mean time per step.
    Step,
    /// The time during which the GPU had work.
    GpuBusy,
    /// The time during which it had none, for one cause.
    GpuIdle,
    /// The mean duration of a kernel.
    Kernel,
    /// The mean time per step of one phase, in a run that has several.
    Phase,
    /// The most memory that was live on one GPU.
    PeakMemory,
    /// Damage that keeps a run of a history from being compared.
    Problem,
}

impl Metric {
    const ALL: [Self; 9] = [
        Self::Elapsed,
        Self::Steady,
        Self::Step,
        Self::GpuBusy,
        Self::GpuIdle,
        Self::Kernel,
        Self::Phase,
        Self::PeakMemory,
        Self::Problem,
    ];

    /// Its name in files.
    pub fn key(self) -> &'static str {
        match self {
            Self::Elapsed => "elapsed",
            Self::Steady => "steady",
            Self::Step => "step",
            Self::GpuBusy => "gpu_busy",
            Self::GpuIdle => "gpu_idle",
            Self::Kernel => "kernel",
            Self::Phase => "phase",
            Self::PeakMemory => "peak_memory",
            Self::Problem => "problem",
        }
    }

    pub(crate) fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|metric| metric.key() == key)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Elapsed => "elapsed time",
            Self::Steady => "time after warm-up",
            Self::Step => "time per step",
            Self::GpuBusy => "GPU busy",
            Self::GpuIdle => "GPU idle",
            Self::Kernel => "kernel",
            Self::Phase => "phase",
            Self::PeakMemory => "peak memory",
            Self::Problem => "problem",
        })
    }
}

/// The size of a launch, in work-items. It is all zeros where the tracer did not record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Launch {
    /// The whole grid.
    pub grid: [i64; 3],
    /// One workgroup.
    pub workgroup: [i64; 3],
}

/// As `65536x4/256`: the grid, then the workgroup, each without its trailing ones.
impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.grid == [0; 3] {
            return f.write_str("unknown");
        }
        let spell = |size: [i64; 3]| match size {
            [x, 1, 1] => format!("{x}"),
            [x, y, 1] => format!("{x}x{y}"),
            [x, y, z] => format!("{x}x{y}x{z}"),
        };
        write!(f, "{}/{}", spell(self.grid), spell(self.workgroup))
    }
}
