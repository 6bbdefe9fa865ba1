//! Arithmetic on nanoseconds. Sums saturate, as a file may hold any times at all.

use rocpd_query::Span;

pub const MICROSECOND: i64 = 1_000;

pub fn total(durations: impl IntoIterator<Item = i64>) -> i64 {
    durations.into_iter().fold(0, i64::saturating_add)
}

pub fn add(sum: &mut i64, duration: i64) {
    *sum = sum.saturating_add(duration);
}

/// The lower median. It reorders `values`.
pub fn median(values: &mut [i64]) -> Option<i64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// The time that two spans share.
pub fn shared(a: Span, b: Span) -> i64 {
    (a.end.min(b.end) - a.start.max(b.start)).max(0)
}

/// Disjoint spans that cover the same time as `spans`, which come in order of their starts.
pub fn union(spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => merged.push(span),
        }
    }
    merged
}

pub fn length(spans: &[Span]) -> i64 {
    total(spans.iter().map(|span| span.duration()))
}

/// Those of some disjoint, ordered items that reach into `span`.
pub fn reaching<T>(items: &[T], span: Span, span_of: impl Fn(&T) -> Span) -> &[T] {
    let items = &items[items.partition_point(|item| span_of(item).end <= span.start)..];
    &items[..items.partition_point(|item| span_of(item).start < span.end)]
}

/// The time that two lists of disjoint, ordered spans share.
pub fn intersection(some: &[Span], others: &[Span]) -> Vec<Span> {
    let parts = |&span: &Span| {
        let clip =
            move |other: &Span| Span { start: span.start.max(other.start), end: span.end.min(other.end) };
        reaching(others, span, |&other| other).iter().map(clip)
    };
    some.iter().flat_map(parts).collect()
}
