//! Finds the marker range to cut out.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use rocpd_query::{Bound, Columns, Span, Trace, Window};

use super::selection::Cut;
use crate::{Error, Result};

/// One marker range in each process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MarkerRange {
    /// Its message.
    pub message: String,
    /// Which of a process's ranges with that message, by start. `None` demands that there is only one.
    pub occurrence: Option<NonZeroUsize>,
    /// Whether rows that lie only partly inside are kept too.
    pub overlapping: bool,
}

/// Where a [`MarkerRange`] lies. Ranks reach a step at different times, and nodes have different clocks.
pub(super) struct Ranges {
    by_guid: HashMap<String, Span>,
    /// Covers them all, and serves for the processes that have no such range.
    hull: Span,
    overlapping: bool,
}

impl MarkerRange {
    pub(super) fn find(&self, trace: &Trace) -> Result<Ranges> {
        let trace = trace.within(&Window::default())?;
        let all = self.occurrences(&trace)?;
        let (message, count) = (self.message.clone(), all.values().map(Vec::len).max().unwrap_or_default());
        if count == 0 {
            // This fails too, with an error that suggests similar messages.
            trace.within(&Window { start: Some(Bound::Marker(message.clone())), ..Window::default() })?;
        }
        if count > 1 && self.occurrence.is_none() {
            return Err(Error::SeveralOccurrences { message, count });
        }
        let occurrence = self.occurrence.map_or(1, NonZeroUsize::get);
        let pick = |(guid, mut spans): (String, Vec<Span>)| {
            spans.sort_by_key(|span| span.start);
            Some((guid, *spans.get(occurrence - 1)?))
        };
        let by_guid: HashMap<String, Span> = all.into_iter().filter_map(pick).collect();
        let hull = by_guid.values().copied().reduce(Span::hull).ok_or(Error::NoSuchOccurrence {
            message,
            occurrence,
            count,
        })?;
        Ok(Ranges { by_guid, hull, overlapping: self.overlapping })
    }

    fn occurrences(&self, trace: &Trace) -> rocpd_query::Result<HashMap<String, Vec<Span>>> {
        let mut found: HashMap<String, Vec<Span>> = HashMap::new();
        for batch in trace.scan("markers").columns(&["guid", "message", "start", "end"]).batches()? {
            let batch = batch?;
            let (guids, messages) = (batch.texts("guid")?, batch.texts("message")?);
            let (starts, ends) = (batch.integers("start")?, batch.integers("end")?);
            for row in (0..batch.num_rows()).filter(|&row| messages.get(row) == Some(&self.message)) {
                let span = Span { start: starts.value(row), end: ends.value(row) };
                found.entry(guids.get(row).unwrap_or_default().to_owned()).or_default().push(span);
            }
        }
        Ok(found)
    }
}

impl Ranges {
    pub fn cut_for(&self, guid: &str) -> Cut {
        let span = self.by_guid.get(guid).copied().unwrap_or(self.hull);
        Cut { span, overlapping: self.overlapping, follow_launches: true, is_excerpt: false }
    }
}
