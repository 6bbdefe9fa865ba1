//! Notices counters that did not count.

use rocpd_query::{Columns, Trace};
use rustc_hash::FxHashSet;

use super::{Finding, counted};
use crate::Result;
use crate::model::vocabulary::counts_any_kernel;

/// A pass of a few counters can truly be all zero, as one of `LDSInsts` and `GDSInsts` has been seen to be.
const MOST_TRULY_ZERO: usize = 3;

pub fn finding(recording: &Trace) -> Result<Option<Finding>> {
    let (mut names, mut count) = (FxHashSet::<String>::default(), 0);
    for batch in recording.scan("pmc_events").columns(&["counter_name", "counter_value"]).batches()? {
        let batch = batch?;
        if batch.reals("counter_value")?.iter().flatten().any(|value| value != 0.0) {
            return Ok(None);
        }
        let texts = batch.texts("counter_name")?;
        let used: FxHashSet<&str> = (0..batch.num_rows()).filter_map(|row| texts.get(row)).collect();
        names.extend(used.into_iter().map(str::to_owned));
        count += batch.num_rows() as u64;
    }
    let is_impossible = names.len() > MOST_TRULY_ZERO || names.iter().any(|name| counts_any_kernel(name));
    Ok(is_impossible.then(|| Finding {
        kind: "counters_all_zero",
        count,
        message: format!(
            "the counters are all zero ({}), so the GPU did not count; a Radeon needs a stable power \
             state for that: amd-smi set --perf-level STABLE_STD",
            counted(count, "value", "values")
        ),
        is_severe: false,
    }))
}
