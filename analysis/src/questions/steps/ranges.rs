//! Projects marker ranges onto the GPU work that was launched inside them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use crate::Analysis;
use crate::ids::*;
use crate::time::add;

/// The GPU work of one range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Projection {
    pub kernels: i64,
    pub copies: i64,
    /// From its first start to its last end.
    pub span: Option<Span>,
    /// The union of its times.
    pub busy_ns: i64,
    pub critical_ns: i64,
}

/// A projection that can take in more work.
#[derive(Default)]
struct Growing {
    projection: Projection,
    /// Which of a thread's launches it holds.
    launches: Range<usize>,
    /// Disjoint spans, by start.
    busy: BTreeMap<i64, i64>,
}

impl Growing {
    fn add(&mut self, work: &crate::model::records::Work, critical_ns: i64) {
        let projection = &mut self.projection;
        *(if work.is_copy { &mut projection.copies } else { &mut projection.kernels }) += 1;
        add(&mut projection.critical_ns, critical_ns);
        projection.span = Some(projection.span.unwrap_or(work.span()).hull(work.span()));
        let mut merged = work.span();
        while let Some((&start, &end)) =
            self.busy.range(..=merged.end).next_back().filter(|(_, end)| **end >= merged.start)
        {
            self.busy.remove(&start);
            projection.busy_ns -= end - start;
            merged = merged.hull(Span { start, end });
        }
        self.busy.insert(merged.start, merged.end);
        projection.busy_ns += merged.duration();
    }
}

impl Analysis {
    /// The projection of each of these ranges, which are given by their places.
    pub(crate) fn project(&self, ranges: &[usize]) -> Vec<Projection> {
        let records = self.records();
        let mut projections = vec![Projection::default(); ranges.len()];
        if ranges.is_empty() {
            return projections;
        }
        let (launches, critical) = (self.launches_by_thread(), self.critical_time_of_work());
        let range = |at: usize| &records.ranges[ranges[at]];
        // Inner ranges come first, and the one around them goes on from the last of those. So ranges
        // that were never closed, each around the next, do not take quadratic time.
        let mut order: Vec<usize> = (0..ranges.len()).collect();
        order.sort_by_key(|&at| (range(at).thread, range(at).span.end, Reverse(range(at).span.start)));
        for of_thread in order.chunk_by(|&a, &b| range(a).thread == range(b).thread) {
            let (launches, mut growing) = (&launches[range(of_thread[0]).thread], Growing::default());
            for &at in of_thread {
                let before = |time: i64| launches.partition_point(|&(launched, _)| launched < time);
                let wanted = before(range(at).span.start)..before(range(at).span.end);
                if wanted.start > growing.launches.start || growing.launches.is_empty() {
                    growing = Growing { launches: wanted.start..wanted.start, ..Growing::default() };
                }
                for new in (wanted.start..growing.launches.start).chain(growing.launches.end..wanted.end) {
                    let work = launches[new].1;
                    growing.add(&records.work[work], critical[work]);
                }
                (projections[at], growing.launches) = (growing.projection, wanted);
            }
        }
        projections
    }

    /// What each thread launched, or had another launch while it waited, in order.
    fn launches_by_thread(&self) -> Vec<Vec<(i64, WorkId)>> {
        let records = self.records();
        // When calls are not traced, a dispatch can have the id of the range that was open.
        let range_starts: FxHashMap<i64, i64> = match self.program.traced_calls {
            0 => records.ranges.iter().map(|range| (range.correlation, range.span.start)).collect(),
            _ => FxHashMap::default(),
        };
        let mut launches = vec![Vec::new(); records.threads.len()];
        for (id, work) in WorkId::all(records.work.len()).zip(&records.work) {
            let call = work.call.map(|call| &records.calls[call]);
            let in_range = || range_starts.get(&work.correlation).copied().filter(|_| work.correlation != 0);
            let launched = call.map(|call| call.start).or_else(in_range).unwrap_or(work.start);
            launches[call.map_or(work.thread, |call| call.thread)].push((launched, id));
        }
        launches.iter_mut().for_each(|launches| launches.sort());
        let mut delegated = vec![Vec::new(); launches.len()];
        for handoff in &self.graph.handoffs {
            let own: &[(i64, WorkId)] = &launches[handoff.worker];
            let before = |time: i64| own.partition_point(|&(launched, _)| launched < time);
            delegated[handoff.waiter]
                .extend_from_slice(&own[before(handoff.pause.start)..before(handoff.pause.end)]);
        }
        for (launches, mut delegated) in launches.iter_mut().zip(delegated) {
            launches.append(&mut delegated);
            launches.sort();
        }
        launches
    }
}
