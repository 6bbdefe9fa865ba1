//! The peak of a run's GPU memory, and the verdict on it.

use rocpd_analysis::Job;
use rocpd_query::{Columns, Trace};
use serde::{Deserialize, Serialize};

use crate::{Gate, Verdict};

/// How the most memory that was live on one GPU changed. It has no noise to speak of, and so no interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemoryChange {
    /// The peak before; `None` if no allocations were recorded then.
    pub base_bytes: Option<i64>,
    /// The peak after.
    pub new_bytes: i64,
    /// The relative change.
    pub change: Option<f64>,
    /// The relative growth that is allowed.
    pub threshold: f64,
    /// The limit that a budget sets.
    pub max_bytes: Option<i64>,
    /// `larger`, `over_budget`, `within_threshold`, `new` or `not_comparable`.
    pub verdict: Verdict,
    /// Whether a budget names it, so that it can fail the gate.
    pub gated: bool,
}

impl MemoryChange {
    pub(crate) fn of(base_bytes: Option<i64>, new_bytes: i64, gate: &Gate) -> Self {
        let rule = gate.memory_rule();
        let change = base_bytes.map(|base| new_bytes as f64 / base.max(1) as f64 - 1.0);
        let verdict = match change {
            _ if rule.max_bytes.is_some_and(|max| new_bytes > max) => Verdict::OverBudget,
            None => Verdict::New,
            Some(change) if change > rule.threshold => Verdict::Larger,
            Some(_) => Verdict::WithinThreshold,
        };
        let (threshold, max_bytes, gated) = (rule.threshold, rule.max_bytes, rule.gated);
        Self { base_bytes, new_bytes, change, threshold, max_bytes, verdict, gated }
    }

    /// Whether this is a regression.
    pub fn fails(&self) -> bool {
        self.gated && matches!(self.verdict, Verdict::Larger | Verdict::OverBudget)
    }
}

/// The most bytes that were live on one GPU, if allocations were recorded.
pub(crate) fn peak(recording: &Trace) -> rocpd_analysis::Result<Option<i64>> {
    let mut peak = None;
    for batch in Job::of(recording).with_tables().scan("memory_usage").batches()? {
        let batch = batch?;
        let (types, bytes) = (batch.texts("agent_type")?, batch.integers("live_bytes")?);
        let of_gpus = bytes.iter().enumerate().filter(|&(row, _)| types.get(row) == Some("GPU"));
        peak = peak.max(of_gpus.filter_map(|(_, bytes)| bytes).max());
    }
    Ok(peak.filter(|&bytes| bytes > 0))
}
