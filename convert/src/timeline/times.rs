//! What becomes of rows whose times cannot be right.

use rocpd_query::Span;

/// Where a row is drawn. One that ends before it starts has no length; one without times is left out.
#[inline]
pub fn drawn_span(start: i64, end: i64) -> Option<Span> {
    (start > 0 || start == 0 && end > 0).then(|| Span { start, end: end.max(start) })
}

/// Counts the rows that [`drawn_span`] does not take as they are.
#[derive(Debug, Default)]
pub struct OddTimes {
    missing: u64,
    reversed: u64,
}

impl OddTimes {
    #[inline]
    pub fn drawn_span(&mut self, start: i64, end: i64) -> Option<Span> {
        let span = drawn_span(start, end);
        self.missing += u64::from(span.is_none());
        self.reversed += u64::from(span.is_some() && end < start);
        span
    }

    pub fn notices(&self) -> Vec<String> {
        let kinds = [
            (self.missing, "rows with zero or negative times, left off the timeline"),
            (self.reversed, "rows that end before they start, drawn with no length"),
        ];
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{kind}: {count}")).collect()
    }
}
