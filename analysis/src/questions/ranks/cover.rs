//! A set of times that can say quickly how much of any span it covers.

use rocpd_query::Span;
use serde::{Deserialize, Serialize};

use crate::time::{reaching, union};

/// Disjoint spans in order. Each is its start, and the length of the set up to its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cover(Vec<(i64, i64)>);

impl Cover {
    /// `spans` come in the order of their starts.
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Self {
        let mut length = 0;
        let entry = |span: Span| {
            length += span.duration();
            (span.start, length)
        };
        let mut entries: Vec<_> = union(spans).into_iter().map(entry).collect();
        entries.shrink_to_fit();
        Self(entries)
    }

    pub fn length(&self) -> i64 {
        self.length_of_first(self.0.len())
    }

    pub fn within(&self, span: Span) -> i64 {
        self.before(span.end) - self.before(span.start)
    }

    pub fn without(&self, other: &Self) -> Self {
        let (holes, mut left): (Vec<Span>, _) = (other.spans().collect(), Vec::new());
        for Span { mut start, end } in self.spans() {
            for hole in reaching(&holes, Span { start, end }, |&hole| hole) {
                left.push(Span { start, end: hole.start });
                start = hole.end;
            }
            left.push(Span { start, end });
        }
        Self::of(left.into_iter().filter(|span| span.start < span.end))
    }

    fn length_of_first(&self, count: usize) -> i64 {
        count.checked_sub(1).map_or(0, |last| self.0[last].1)
    }

    fn before(&self, time: i64) -> i64 {
        let Some(last) = self.0.partition_point(|&(start, _)| start < time).checked_sub(1) else { return 0 };
        self.0[last].1.min(self.length_of_first(last).saturating_add(time - self.0[last].0))
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        let spans = self.0.iter().enumerate();
        spans.map(|(place, &(start, length))| Span {
            start,
            end: start + length - self.length_of_first(place),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cover_with_holes_measures_any_span() {
        let cover = |spans: &[(i64, i64)]| Cover::of(spans.iter().map(|&(start, end)| Span { start, end }));
        let left = cover(&[(0, 10), (5, 20), (30, 40)]).without(&cover(&[(-5, 2), (8, 9), (18, 35)]));
        assert_eq!(left.length(), 6 + 9 + 5);
        assert_eq!(left.within(Span { start: 5, end: 37 }), 3 + 9 + 2);
    }
}
