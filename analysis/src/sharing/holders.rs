//! Finds the kernels that were ready but had to wait for compute units, and who held them.

use rustc_hash::FxHashMap;

use super::Demand;
use super::overlaps::{Running, demanding};
use crate::Analysis;
use crate::graph::{BACK_TO_BACK_NS, Edge, Reason};
use crate::ids::*;

/// A kernel's wait for compute units.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    /// The kernel that had them last before it started.
    pub holder: WorkId,
    /// The edge that made it ready, and when.
    pub ready_by: Edge,
    pub ready: i64,
}

/// The latest stretch in which a GPU was full, but for the gaps between kernels.
#[derive(Clone, Copy, Default)]
struct Fullness {
    since: i64,
    until: i64,
    holder: Option<WorkId>,
}

pub fn find(analysis: &Analysis, demands: &[Demand]) -> FxHashMap<WorkId, Hold> {
    let records = analysis.records();
    let mut gpus = vec![(Running::default(), Fullness::default()); records.gpus.len()];
    let mut holds = FxHashMap::default();
    for (work, demand) in demanding(analysis, demands) {
        let (running, full) = &mut gpus[records.place(work).gpu];
        running.advance(records, records.work[work].start, |running, end, duration| {
            if running.load().is_full() {
                // Of several as wide, the oldest is the one that makes room.
                let widest = running.kernels.iter().rev().max_by(|a, b| a.1.share.total_cmp(&b.1.share));
                let goes_on = end - duration - full.until <= BACK_TO_BACK_NS;
                let since = if goes_on { full.since } else { end - duration };
                *full = Fullness { since, until: end, holder: widest.map(|&(work, _)| work) };
            }
        });
        holds.extend(hold(analysis, work, *full).map(|hold| (work, hold)));
        running.start(records, work, demand);
    }
    holds
}

/// A kernel was held if it started late, and the GPU was full for most of that time and nearly to its end.
fn hold(analysis: &Analysis, work: WorkId, full: Fullness) -> Option<Hold> {
    let (graph, records, holder) = (&analysis.graph, analysis.records(), full.holder?);
    // Without its call, a late kernel may as well have been launched late.
    records.work[work].call.filter(|&call| analysis.program.is_traced(call))?;
    let (node, start) = (graph.work_start(work)?, records.work[work].start);
    let (_, ready_by) = graph.strongest(node, |edge| edge.reason != Reason::Coincidence)?;
    let ready = graph.time(ready_by.from) + graph.typical(ready_by, graph.instant(node));
    let (waited, blocked) = (start - ready, full.until - full.since.max(ready));
    let is_held = waited > BACK_TO_BACK_NS
        && blocked > waited / 2
        && records.place(holder).queue != records.place(work).queue
        && graph.work_start(holder).is_some();
    is_held.then_some(Hold { holder, ready_by, ready })
}
