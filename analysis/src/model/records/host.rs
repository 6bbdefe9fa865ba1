//! Loads calls and marker ranges.

use std::cmp::Reverse;

use rocpd_query::{Columns, Span, Trace};

use super::{Call, Range, Records, Times, or_zero, read};
use crate::Result;
use crate::ids::*;
use crate::model::vocabulary::{RegionKind, Role, is_process_range};
use crate::time::{MICROSECOND, union};

/// A [trivial](Role::Trivial) call shorter than this is left out.
const NOTEWORTHY_NS: i64 = 5 * MICROSECOND;

#[derive(Clone, Copy)]
enum Region {
    Call(ApiId),
    Range(NameId),
    Tracer,
    QueueFull,
    Ignored,
}

impl Records {
    /// Returns the `event_id` of each call, which its arguments refer to.
    pub(super) fn load_regions(&mut self, recording: &Trace) -> Result<Vec<i64>> {
        let columns = ["category", "name", "label", "tid", "start", "end", "stack_id", "event_id"];
        let mut event_ids = Vec::new();
        read(recording, "regions", &columns, |batch| {
            let (categories, labels, times) =
                (batch.texts("category")?, batch.texts("label")?, Times::of(&batch)?);
            let (tids, stacks, events) =
                (batch.integers("tid")?, batch.integers("stack_id")?, batch.integers("event_id")?);
            let functions = batch.texts("name")?;
            // For each label, the category that it had last, and what the two make.
            let mut regions = vec![None; labels.dictionary().len() + 1];
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let (known, category) =
                    (&mut regions[labels.key(row).map_or(0, |key| key + 1)], categories.key(row));
                *known = known.filter(|&(of, _)| of == category);
                let (_, region) = *known.get_or_insert_with(|| {
                    (
                        category,
                        self.region(
                            categories.get(row).unwrap_or_default(),
                            labels.get(row).unwrap_or_default(),
                        ),
                    )
                });
                let (thread, correlation) = (self.threads.id(or_zero(tids, row)), or_zero(stacks, row));
                match region {
                    Region::Call(api) => {
                        let role = self.apis[api].role;
                        self.call_count += 1;
                        self.submissions += usize::from(role.submits_work());
                        if role != Role::Trivial || span.duration() >= NOTEWORTHY_NS {
                            self.calls.push(Call::new(span, correlation, api, thread));
                            event_ids.push(or_zero(events, row));
                        }
                    }
                    Region::Range(name) => {
                        let is_process_wide = functions.get(row).is_some_and(is_process_range);
                        self.ranges.push(Range { span, correlation, name, thread, is_process_wide });
                    }
                    Region::Tracer => self.stalls.add(span, Some(thread), None),
                    Region::QueueFull => self.queue_full.push(span),
                    Region::Ignored => {}
                }
                // A range around the whole program would stretch every window to the whole trace.
                let window = recording.window().filter(|_| !matches!(region, Region::Call(_)));
                self.cover(window.map_or(span, |window| clip(span, window.span)));
            }
            self.check_size()
        })?;
        self.calls.shrink_to_fit();
        self.ranges.sort_by_key(|range| (range.span.start, Reverse(range.span.end)));
        self.queue_full.sort_by_key(|span| span.start);
        self.queue_full = union(self.queue_full.drain(..));
        Ok(event_ids)
    }

    fn region(&mut self, category: &str, name: &str) -> Region {
        match RegionKind::of(category, name) {
            RegionKind::Call => Region::Call(self.api_named(name)),
            RegionKind::Range => Region::Range(self.names.id(name.into())),
            RegionKind::Tracer => Region::Tracer,
            RegionKind::QueueFull => Region::QueueFull,
            RegionKind::Ignored => Region::Ignored,
        }
    }
}

/// The part of `span` in a window that it touches.
fn clip(span: Span, window: Span) -> Span {
    Span { start: span.start.max(window.start).min(span.end), end: span.end.min(window.end).max(span.start) }
}

impl Call {
    pub fn new(Span { start, end }: Span, correlation: i64, api: ApiId, thread: ThreadId) -> Self {
        Self { start, end, correlation, api, thread, target: None, event: None, stream: None }
    }
}
