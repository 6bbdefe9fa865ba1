//! Splits a rank's time into compute, transfer, waiting for peers, pipeline bubbles and idle time.

use rocpd_query::Span;
use serde::Serialize;

use super::cover::Cover;
use super::joined::Joined;
use super::profile::Period;

/// Where some time of a GPU went. The parts add up to it, and what compute hides counts as compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TimeSplit {
    /// Kernels and copies that are no collectives.
    pub compute_ns: i64,
    /// Collectives in which all ranks had arrived, and those that could not be matched.
    pub transfer_ns: i64,
    /// Collectives that waited for another rank of their group.
    pub waiting_ns: i64,
    /// Sends and receives that waited for another stage of a pipeline.
    pub bubble_ns: i64,
    /// Nothing ran.
    pub idle_ns: i64,
}

impl TimeSplit {
    /// The whole time.
    pub fn total_ns(&self) -> i64 {
        crate::time::total([self.compute_ns, self.transfer_ns, self.waiting_ns, self.bubble_ns, self.idle_ns])
    }

    pub(super) fn mean<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let count = all.clone().count().max(1) as i128;
        let mean = |part: fn(&Self) -> i64| {
            (all.clone().map(|it| i128::from(part(it))).sum::<i128>() / count) as i64
        };
        Self {
            compute_ns: mean(|it| it.compute_ns),
            transfer_ns: mean(|it| it.transfer_ns),
            waiting_ns: mean(|it| it.waiting_ns),
            bubble_ns: mean(|it| it.bubble_ns),
            idle_ns: mean(|it| it.idle_ns),
        }
    }
}

impl Joined {
    /// The split of each of a member's periods.
    pub(super) fn splits(&self, member: usize) -> Vec<TimeSplit> {
        let seat = &self.roster.members[member];
        let (mut transfers, mut waits) = (Vec::new(), Vec::new());
        for &part in &seat.parts {
            let Span { start, end } = self.roster.part(part).span();
            let arrival = start + self.wait_ns(part);
            transfers.push(Span { start: arrival, end });
            if self.collectives.of(part).is_some_and(|id| !self.is_link(id)) {
                waits.push(Span { start, end: arrival });
            }
        }
        let cover = |mut spans: Vec<Span>| {
            spans.sort_by_key(|span| span.start);
            Cover::of(spans)
        };
        let exposed = &seat.it.exposed;
        let stalled = exposed.without(&cover(transfers));
        let bubbles = stalled.without(&cover(waits));
        let split = |&Period { span, compute_ns, .. }: &Period| {
            let [exposed, stalled, bubble_ns] = [exposed, &stalled, &bubbles].map(|cover| cover.within(span));
            TimeSplit {
                compute_ns,
                transfer_ns: exposed - stalled,
                waiting_ns: stalled - bubble_ns,
                bubble_ns,
                idle_ns: span.duration() - compute_ns - exposed,
            }
        };
        seat.it.periods.iter().map(split).collect()
    }
}
