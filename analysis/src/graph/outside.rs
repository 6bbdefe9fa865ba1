//! Waits for something outside the trace, such as the process of a data loader.
//!
//! The loader delivers at its own pace. A faster GPU only brings the program to its wait earlier, so
//! each delivery that was waited for follows the one before it by as much as it did:
//!
//! ```text
//! measured   ▮·· wait ··▮ step ═════▮·· wait ··▮ step ═════▮
//! faster     ▮·· wait ··▮ step ══▮···· wait ···▮ step ══▮
//! ```

use std::collections::VecDeque;

use super::builder::Builder;
use super::{Edge, Reason, SLOW_NS, UNEXPLAINED_NS};
use crate::ids::*;
use crate::model::records::Records;
use crate::model::vocabulary::is_outside_wait;

/// A loader that was not waited for in so many fetches had run ahead, and did not set the pace.
const MOST_FETCHES_BETWEEN: usize = 16;

/// A fetch that had to wait.
#[derive(Clone, Copy)]
struct Delivery {
    time: i64,
    waited_ns: i64,
    /// Which fetch of its thread it was.
    number: usize,
}

/// The deliveries that one thread has yet to pass, and the last that it has.
#[derive(Clone, Default)]
pub struct Deliveries {
    coming: VecDeque<Delivery>,
    latest: Option<(NodeId, usize)>,
}

/// Those of each thread.
pub fn deliveries(records: &Records) -> Vec<Deliveries> {
    let is_fetch: Vec<bool> = records.names.values().iter().map(|name| is_outside_wait(name)).collect();
    let fetches = records.ranges.iter().filter(|range| is_fetch[range.name]);
    // Taking over a batch that is there already costs something too, and the quickest fetch shows how much.
    let handover_ns = fetches.clone().map(|range| range.span.duration()).fold(UNEXPLAINED_NS, i64::min);
    let (mut threads, mut counts) =
        (vec![Deliveries::default(); records.threads.len()], vec![0; records.threads.len()]);
    for range in fetches {
        let waited_ns = range.span.duration() - handover_ns;
        counts[range.thread] += 1;
        let delivery = Delivery { time: range.span.end, waited_ns, number: counts[range.thread] };
        threads[range.thread].coming.extend((waited_ns > handover_ns + SLOW_NS).then_some(delivery));
    }
    threads
}

impl Builder<'_> {
    /// The edge that paces the start of `call`, which will be the next node, if its thread was just served.
    #[inline]
    pub fn follow_delivery(&mut self, call: CallId) -> Option<Edge> {
        let (call, node) = (&self.records.calls[call], NodeId::at(self.graph.len()));
        let thread = &mut self.deliveries[call.thread];
        let delivery =
            std::iter::from_fn(|| thread.coming.pop_front_if(|it| it.time <= call.start)).last()?;
        let (previous, number) = thread.latest.replace((node, delivery.number))?;
        if delivery.number - number > MOST_FETCHES_BETWEEN {
            return None;
        }
        let paused = self.thread_tails[call.thread].map_or(0, |tail| call.start - self.graph.time(tail));
        self.graph.outside_waits.insert(node, delivery.waited_ns.min(paused).max(0));
        Some(Edge::new(previous, Reason::Outside))
    }
}
