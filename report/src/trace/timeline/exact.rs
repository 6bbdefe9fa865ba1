//! The stretches of a timeline in which every item is kept.

use rocpd_query::Span;

use crate::trace::activity::Activity;

/// Disjoint windows, in order.
pub struct Exact {
    pub windows: Vec<Span>,
    /// From the first item's start to the last one's end.
    pub whole: Span,
}

impl Exact {
    /// Windows in which `most` items start, in equal numbers around each of `centres`, or else in the middle.
    pub fn choose(activity: &Activity, centres: &[Span], most: usize) -> Self {
        let spans = || activity.items(|_| true).map(|(_, item)| item.span);
        let whole = spans().reduce(Span::hull).unwrap_or(Span { start: 0, end: 0 });
        let mut starts: Vec<i64> = spans().map(|span| span.start).collect();
        if starts.len() <= most {
            return Self { windows: vec![whole], whole };
        }
        let before = |time: i64| starts.iter().filter(|&&start| start < time).count();
        let mut middles: Vec<usize> =
            centres.iter().map(|it| (before(it.start) + before(it.end)) / 2).collect();
        if middles.is_empty() {
            middles.push(starts.len() / 2);
        }
        middles.sort_unstable();
        let (count, mut windows) = ((most / middles.len()).max(1), Vec::<Span>::new());
        for middle in middles {
            let first = middle.saturating_sub(count / 2).min(starts.len() - count);
            let [start, end] = [first, first + count - 1].map(|place| *starts.select_nth_unstable(place).1);
            match windows.last_mut().filter(|last| start <= last.end) {
                Some(last) => last.end = end,
                None => windows.push(Span { start, end }),
            }
        }
        Self { windows, whole }
    }

    pub fn is_whole(&self) -> bool {
        self.windows == [self.whole]
    }

    /// Whether an item with this span is kept.
    pub fn touches(&self, span: Span) -> bool {
        self.windows.iter().any(|window| window.start <= span.end && span.start <= window.end)
    }

    /// Whether all of `span` is exact.
    pub fn covers(&self, span: Span) -> bool {
        self.windows.iter().any(|window| window.start <= span.start && span.end <= window.end)
    }

    /// The first exact part of `span`, or else the first window.
    pub fn within(&self, span: Span) -> Span {
        let shared = |it: &Span| Span { start: it.start.max(span.start), end: it.end.min(span.end) };
        self.windows.iter().map(shared).find(|it| it.start < it.end).unwrap_or(self.windows[0])
    }
}
