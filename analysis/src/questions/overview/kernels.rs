//! How the kernels of a phase were launched, and how many of them are very short.

use std::hash::BuildHasher;

use rocpd_query::{Columns, Span};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Serialize;

use crate::ids::*;
use crate::model::records::{Work, read};
use crate::model::vocabulary::{Purpose, Role};
use crate::time::{MICROSECOND, add};
use crate::{Analysis, Result};

/// A kernel this short spends much of its time starting and draining, whatever it computes.
const SHORT_KERNEL_NS: i64 = 10 * MICROSECOND;

/// The kernels of a phase, without the runtime's copies and fills.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelMix {
    /// How many ran.
    pub count: u64,
    /// Their durations, summed.
    pub duration_ns: i64,
    /// How many took under 10 µs.
    pub short_count: u64,
    /// The durations of those, summed.
    pub short_ns: i64,
    /// How many different graphs were launched.
    pub graphs: u64,
    /// How often.
    pub graph_launches: u64,
    /// The durations of the kernels in graphs, summed.
    pub graph_ns: i64,
}

impl Analysis {
    /// Of the kernels that start in `spans`.
    pub(super) fn kernel_mix(&self, spans: &[Span]) -> KernelMix {
        let (records, by_start, mut mix) = (self.records(), self.work_by_start(), KernelMix::default());
        let before = |time: i64| by_start.partition_point(|&id| records.work[id].start < time);
        let work = spans.iter().flat_map(|span| &by_start[before(span.start)..before(span.end)]);
        let is_kernel =
            |work: &&Work| matches!(records.purpose(work), Purpose::Compute | Purpose::Collective);
        // For each launch of a graph, the row of one of its kernels, and a hash of the names of all.
        let mut launches: FxHashMap<CallId, (i64, u64)> = FxHashMap::default();
        for kernel in work.map(|&id| &records.work[id]).filter(is_kernel) {
            let duration = kernel.span().duration();
            mix.count += 1;
            add(&mut mix.duration_ns, duration);
            if duration < SHORT_KERNEL_NS {
                mix.short_count += 1;
                mix.short_ns += duration;
            }
            if let Some(call) = kernel.call.filter(|&call| records.role(call) == Role::GraphLaunch) {
                let (_, names) = launches.entry(call).or_insert((kernel.row, 0));
                *names = names.wrapping_add(FxBuildHasher.hash_one(kernel.name));
                add(&mut mix.graph_ns, duration);
            }
        }
        mix.graph_launches = launches.len() as u64;
        let names_by_row: FxHashMap<i64, u64> = launches.into_values().collect();
        let by_names = || names_by_row.values().collect::<FxHashSet<_>>().len() as u64;
        mix.graphs = self.count_graphs(&names_by_row).unwrap_or_else(|_| by_names());
        mix
    }

    /// Not every tracer tells graphs apart, so those with different kernels count as different too.
    fn count_graphs(&self, names_by_row: &FxHashMap<i64, u64>) -> Result<u64> {
        let mut graphs = FxHashSet::default();
        if !names_by_row.is_empty() {
            read(self.recording(), "kernels", &["id", "graph_exec_id"], |batch| {
                let rows = batch.integers("id")?.values().iter().zip(batch.integers("graph_exec_id")?);
                graphs.extend(rows.filter_map(|(row, graph)| Some((graph, *names_by_row.get(row)?))));
                Ok(())
            })?;
        }
        Ok(graphs.len() as u64)
    }
}
