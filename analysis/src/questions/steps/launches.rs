//! When, and by which thread, each kernel and copy was launched.

use rustc_hash::FxHashMap;

use crate::Analysis;
use crate::ids::*;
use crate::model::records::Range;

/// The time of a launch, and what it launched.
pub type Launch = (i64, WorkId);

impl Range {
    /// The thread whose launches it holds; none if it holds those of all.
    pub fn owner(&self) -> Option<ThreadId> {
        (!self.is_process_wide).then_some(self.thread)
    }
}

/// The launches that ranges can hold, in order.
pub struct Launches {
    /// What each thread launched, or had another launch while it waited.
    by_thread: Vec<Vec<Launch>>,
    of_process: Vec<Launch>,
}

impl Launches {
    /// `ranges` are the places of the ranges that will ask.
    pub fn of(analysis: &Analysis, ranges: &[usize]) -> Self {
        let records = analysis.records();
        let mut of_process = analysis.launches();
        let mut by_thread = vec![Vec::new(); records.threads.len()];
        for &(time, id) in &of_process {
            let work = &records.work[id];
            by_thread[work.call.map_or(work.thread, |call| records.calls[call].thread)].push((time, id));
        }
        if !ranges.iter().any(|&at| records.ranges[at].is_process_wide) {
            of_process = Vec::new();
        }
        let mut delegated = vec![Vec::new(); by_thread.len()];
        for handoff in &analysis.graph.handoffs {
            let own: &[Launch] = &by_thread[handoff.worker];
            delegated[handoff.waiter]
                .extend_from_slice(&own[between(own, handoff.pause.start, handoff.pause.end)]);
        }
        for (launches, mut delegated) in by_thread.iter_mut().zip(delegated) {
            launches.append(&mut delegated);
            launches.sort();
        }
        Self { by_thread, of_process }
    }

    pub fn by(&self, owner: Option<ThreadId>) -> &[Launch] {
        owner.map_or(&self.of_process, |thread| &self.by_thread[thread])
    }
}

/// The places of the launches from `start` on, and before `end`.
pub fn between(launches: &[Launch], start: i64, end: i64) -> std::ops::Range<usize> {
    let before = |time: i64| launches.partition_point(|&(launched, _)| launched < time);
    before(start)..before(end.max(start))
}

impl Analysis {
    /// Every kernel and copy, in the order of their launches; those of one launch in the order that they ran.
    pub(crate) fn launches(&self) -> Vec<Launch> {
        let records = self.records();
        // When calls are not traced, a dispatch can have the id of the range that was open.
        let range_starts: FxHashMap<i64, i64> = match self.program.traced_calls {
            0 => records.ranges.iter().map(|range| (range.correlation, range.span.start)).collect(),
            _ => FxHashMap::default(),
        };
        let launch = |&id: &WorkId| {
            let work = &records.work[id];
            let in_range = || range_starts.get(&work.correlation).copied().filter(|_| work.correlation != 0);
            (work.call.map(|call| records.calls[call].start).or_else(in_range).unwrap_or(work.start), id)
        };
        let mut launches: Vec<Launch> = self.work_by_start().iter().map(launch).collect();
        launches.sort_by_key(|&(time, _)| time);
        launches
    }
}
