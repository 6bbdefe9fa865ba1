//! Projects marker ranges onto the GPU work that was launched inside them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rocpd_query::Span;

use super::launches::{Launches, between};
use crate::Analysis;
use crate::model::records::Work;
use crate::model::vocabulary::Purpose;
use crate::time::add;

/// The GPU work of one range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Projection {
    pub kernels: i64,
    pub copies: i64,
    pub fills: i64,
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
    fn add(&mut self, work: &Work, purpose: Purpose, critical_ns: i64) {
        let projection = &mut self.projection;
        match purpose {
            Purpose::Copy => projection.copies += 1,
            Purpose::Fill => projection.fills += 1,
            Purpose::Compute | Purpose::Collective => projection.kernels += 1,
        }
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
        let (launches, critical) = (Launches::of(self, ranges), self.critical_time_of_work());
        let range = |at: usize| &records.ranges[ranges[at]];
        // Inner ranges come first, and the one around them goes on from the last of those. So ranges
        // that were never closed, each around the next, do not take quadratic time.
        let mut order: Vec<usize> = (0..ranges.len()).collect();
        order.sort_by_key(|&at| (range(at).owner(), range(at).span.end, Reverse(range(at).span.start)));
        for of_thread in order.chunk_by(|&a, &b| range(a).owner() == range(b).owner()) {
            let (launches, mut growing) = (launches.by(range(of_thread[0]).owner()), Growing::default());
            for &at in of_thread {
                let wanted = between(launches, range(at).span.start, range(at).span.end);
                if wanted.start > growing.launches.start || growing.launches.is_empty() {
                    growing = Growing { launches: wanted.start..wanted.start, ..Growing::default() };
                }
                for new in (wanted.start..growing.launches.start).chain(growing.launches.end..wanted.end) {
                    let work = launches[new].1;
                    growing.add(&records.work[work], records.purpose(&records.work[work]), critical[work]);
                }
                (projections[at], growing.launches) = (growing.projection, wanted);
            }
        }
        projections
    }
}
