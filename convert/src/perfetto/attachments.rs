//! Joins counter values and arguments to their slices.
//!
//! Both sides are scanned in order of time, so the join is a merge, and holds a few batches only.

use std::collections::VecDeque;

use arrow_array::RecordBatch;
use rocpd_query::{Batches, Cells, Columns, Result, Span, Texts, Trace, Value};

use super::block::{Event, Pool, StringId, Strings};
use super::layers::Attachment;
use crate::timeline::Roster;

/// A place in a sorted scan: the recording, then the start.
type Position = (usize, i64);

/// The scan of an attachment, as far as the slices have come.
pub struct Feed {
    batches: Batches,
    /// Each with the position of its last row.
    held: VecDeque<(Position, RecordBatch)>,
}

impl Feed {
    pub fn open(trace: &Trace, roster: &Roster, Attachment { view, name }: Attachment) -> Result<Self> {
        let scan = roster.aligned_scan(trace, view, &[name, "value", "start", "event_id"])?;
        Ok(Self { batches: Box::new(scan.fuse()), held: VecDeque::new() })
    }

    /// The rows that start within `starts`. Calls have to come in the order of the scan.
    pub fn take(&mut self, roster: &Roster, recording: usize, starts: Span) -> Result<Vec<RecordBatch>> {
        loop {
            self.held.retain(|(last, _)| *last >= (recording, starts.start));
            let is_enough = self.held.back().is_some_and(|(last, _)| *last > (recording, starts.end));
            let Some(batch) = (!is_enough).then(|| self.batches.next()).flatten().transpose()? else { break };
            let last = batch.integers("start")?.values().last().copied().unwrap_or_default();
            self.held.push_back(((roster.recording(&batch)?, last), batch));
        }
        let within = |(_, batch): &(Position, RecordBatch)| {
            let times = batch.integers("start")?.values();
            let first = times.partition_point(|&time| time < starts.start);
            Ok(batch.slice(first, times[first..].partition_point(|&time| time <= starts.end)))
        };
        self.held.iter().filter(|(last, _)| last.0 == recording).map(within).collect()
    }
}

/// The attached rows of one block, by event.
pub struct Attached {
    /// The event, the batch and the row.
    rows: Vec<(i64, u32, u32)>,
    /// The names, the ids of their dictionary, and the values.
    batches: Vec<(Texts, Vec<StringId>, Cells)>,
}

impl Attached {
    /// A name that the layer's own annotations have taken gets a prefix, or one would hide the other.
    pub fn index(batches: &[RecordBatch], taken: &[&str], strings: &mut Strings) -> Result<Self> {
        let mut attached = Self { rows: Vec::new(), batches: Vec::new() };
        for (batch, number) in batches.iter().zip(0..) {
            let events = batch.integers("event_id")?.iter().zip(0..);
            attached.rows.extend(events.filter_map(|(event, row)| Some((event?, number, row))));
            let names = batch.texts(batch.schema_ref().field(0).name())?;
            let intern = |name: &str| {
                let prefix = if taken.contains(&name) { "arg_" } else { "" };
                strings.intern(Pool::AnnotationName, &format!("{prefix}{name}"))
            };
            let ids = names.dictionary().map(intern).collect();
            attached.batches.push((names, ids, Cells::of(batch.column(1))?));
        }
        attached.rows.sort();
        Ok(attached)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn annotate(&self, event_id: i64, event: &mut Event<'_>) {
        let first = self.rows.partition_point(|row| row.0 < event_id);
        for &(_, batch, row) in self.rows[first..].iter().take_while(|row| row.0 == event_id) {
            let (names, ids, values) = &self.batches[batch as usize];
            let Some(name) = names.key(row as usize).map(|key| ids[key]) else { continue };
            match values.get(row as usize) {
                Value::Integer(number) => event.integer(name, number),
                Value::Real(number) => event.real(name, number),
                Value::Text(text) => event.text(name, text),
                Value::Null => {}
            }
        }
    }
}
