//! What a gate concludes, about one measure and about a run.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The version of the JSON that results serialise to. It rises when a field goes or changes its meaning.
pub const FORMAT_VERSION: u32 = 1;

/// The conclusion about a run as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing that is gated is shown to be slower.
    Pass,
    /// At least one [`Change`] [fails](Change::fails).
    Regression,
    /// There is too little evidence for either.
    TooFewSamples,
    /// A run lost records, or has other ranks than those it is held against.
    NotComparable,
}

impl Outcome {
    /// Whether it is a pass or a regression.
    pub fn is_verdict(self) -> bool {
        matches!(self, Self::Pass | Self::Regression)
    }
}

/// The conclusion about one measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Slower by more than the threshold, with confidence.
    Slower,
    /// Above the limit that a budget sets.
    OverBudget,
    /// Faster by more than the threshold, with confidence.
    Faster,
    /// Not slower by more than the threshold.
    WithinThreshold,
    /// The noise is too large to tell.
    Unclear,
    /// There are too few samples to tell.
    TooFewSamples,
    /// The runs did different amounts of work, or cannot be compared at all.
    NotComparable,
    /// No earlier run has this measure.
    New,
    /// Memory grew by more than the threshold.
    Larger,
}

impl Verdict {
    /// Whether there was enough to go by.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::TooFewSamples | Self::NotComparable | Self::New)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Slower => "slower",
            Self::OverBudget => "over budget",
            Self::Faster => "faster",
            Self::WithinThreshold => "ok",
            Self::Unclear => "unclear",
            Self::TooFewSamples => "too few samples",
            Self::NotComparable => "not comparable",
            Self::New => "new",
            Self::Larger => "larger",
        })
    }
}

/// From a low value to a high one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// How one measure changed. Relative values are fractions: 0.1 is 10% slower.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// The value before.
    pub base_ns: i64,
    /// The value after.
    pub new_ns: i64,
    /// The relative change.
    pub change: f64,
    /// Where the true relative change lies; `None` with too few samples.
    pub interval: Option<Interval>,
    /// How many isolated spikes the values and the interval leave out.
    pub outliers: usize,
    /// The relative slowdown that is allowed.
    pub threshold: f64,
    /// The limit that a budget sets.
    pub max_ns: Option<i64>,
    /// The conclusion.
    pub verdict: Verdict,
    /// Whether the measure can fail the gate.
    pub gated: bool,
}

impl Change {
    /// Whether this is a regression.
    pub fn fails(&self) -> bool {
        self.gated && matches!(self.verdict, Verdict::Slower | Verdict::OverBudget)
    }

    /// Takes the verdict back, as the runs cannot be compared.
    pub(crate) fn withdraw(&mut self) {
        (self.verdict, self.interval) = (Verdict::NotComparable, None);
    }
}
