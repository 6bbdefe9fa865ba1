//! The stretches in which the tracer itself held the program up.

use rocpd_query::{Columns, Span, Trace};
use rustc_hash::FxHashMap;

use super::{Records, Times, optional, read};
use crate::ids::ThreadId;
use crate::{Result, time};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Victim {
    Thread(ThreadId),
    Queue(i64),
    Everything,
}

/// For each victim, disjoint spans in order.
#[derive(Default)]
pub struct Stalls(FxHashMap<Victim, Vec<Span>>);

impl Stalls {
    pub(super) fn add(&mut self, span: Span, thread: Option<ThreadId>, queue_id: Option<i64>) {
        let everything = (thread.is_none() && queue_id.is_none()).then_some(Victim::Everything);
        for victim in
            [thread.map(Victim::Thread), queue_id.map(Victim::Queue), everything].into_iter().flatten()
        {
            self.0.entry(victim).or_default().push(span);
        }
    }

    /// Cuts `span` into parts, in order, and tells `part` of each whether the thread or the queue was stalled.
    #[inline]
    pub fn split(
        &self,
        span: Span,
        thread: Option<ThreadId>,
        queue_id: Option<i64>,
        mut part: impl FnMut(Span, bool),
    ) {
        let mut start = span.start;
        if !self.0.is_empty() && span.start < span.end {
            let victims = [thread.map(Victim::Thread), queue_id.map(Victim::Queue), Some(Victim::Everything)];
            let lists = victims.into_iter().filter_map(|victim| self.0.get(&victim?));
            let mut stalls: Vec<Span> =
                lists.flat_map(|list| time::reaching(list, span, |&stall| stall)).copied().collect();
            stalls.sort_by_key(|stall| stall.start);
            for stall in time::union(stalls).into_iter().filter(|stall| stall.start < stall.end) {
                if start < stall.start {
                    part(Span { start, end: stall.start }, false);
                }
                let end = stall.end.min(span.end);
                part(Span { start: start.max(stall.start), end }, true);
                start = end;
            }
        }
        if start < span.end {
            part(Span { start, end: span.end }, false);
        }
    }
}

impl Records {
    pub(super) fn load_stalls(&mut self, recording: &Trace) -> Result<()> {
        let mut tids = FxHashMap::default();
        read(recording, "rocpd_info_thread", &["id", "tid"], |batch| {
            tids.extend(batch.integers("id")?.iter().zip(batch.integers("tid")?));
            Ok(())
        })?;
        read(recording, "ext_stall", &["tid", "queue_id", "start", "end"], |batch| {
            let (times, threads, queues) =
                (Times::of(&batch)?, batch.integers("tid")?, batch.integers("queue_id")?);
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let thread =
                    tids.get(&optional(threads, row)).copied().flatten().map(|tid| self.threads.id(tid));
                self.stalls.add(span, thread, optional(queues, row));
            }
            Ok(())
        })?;
        for spans in self.stalls.0.values_mut() {
            spans.sort_by_key(|span| span.start);
            *spans = time::union(spans.drain(..));
        }
        Ok(())
    }
}
