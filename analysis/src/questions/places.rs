//! Lays the host's time on the operator, range or line in which it passes.

use rocpd_query::Span;

use crate::Analysis;
use crate::ids::*;
use crate::model::vocabulary::is_whole_step;
use crate::questions::path::{Activity, Label, Segment};

/// A span in which the site changes more often than this is judged by so many instants instead.
/// With thousands of queues, every gap of each would otherwise be walked in full.
const MOST_PARTS: usize = 64;

impl Analysis {
    /// The name of what fills `span`. The program's own code goes by the place that has most of it.
    #[inline]
    pub(crate) fn label_of(&self, activity: Activity, span: Span) -> Label {
        let place =
            if let Activity::Code(Some(thread)) = activity { self.main_place(thread, span) } else { None };
        place.map_or_else(|| activity.label(self.records()), Label::Place)
    }

    /// The same path, with the program's own code cut wherever its place changes.
    pub(crate) fn cut_at_places(&self, path: Vec<Segment>) -> Vec<Segment> {
        if self.records().sites.tree.len() == 0 {
            return path;
        }
        let mut cut: Vec<Segment> = Vec::with_capacity(path.len());
        for segment in path {
            let Activity::Code(Some(thread)) = segment.activity else {
                cut.push(segment);
                continue;
            };
            let mut latest = None;
            for (span, place) in self.places_in(thread, segment.span) {
                match cut.last_mut().filter(|_| latest == Some(place)) {
                    Some(before) => before.span.end = span.end,
                    None => cut.push(Segment { span, ..segment }),
                }
                latest = Some(place);
            }
        }
        cut
    }

    fn places_in(&self, thread: ThreadId, span: Span) -> impl Iterator<Item = (Span, Option<TextId>)> {
        let parts = self.records().sites.during(thread, span);
        parts.map(move |(part, site)| (part, self.place_at(thread, part.start.midpoint(part.end), site)))
    }

    fn place_at(&self, thread: ThreadId, time: i64, site: Option<SiteId>) -> Option<TextId> {
        self.records().sites.place_of_code(thread, time, site.or_else(|| self.site_of_waiter(thread, time)))
    }

    pub(crate) fn main_place(&self, thread: ThreadId, span: Span) -> Option<TextId> {
        let mut parts = self.places_in(thread, span);
        let (first, place) = parts.next()?;
        if first == span {
            return place;
        }
        let rest = parts.take(MOST_PARTS).map(|(part, place)| (place, part.duration()));
        let mut times: Vec<_> = std::iter::once((place, first.duration())).chain(rest).collect();
        if times.len() > MOST_PARTS {
            let instants =
                (0..MOST_PARTS as i64).map(|nth| span.start + span.duration() / MOST_PARTS as i64 * nth);
            let place = |time| self.place_at(thread, time, self.records().sites.at(thread, time));
            times = instants.map(|time| (place(time), 1)).collect();
        }
        times.sort_unstable();
        let sums = times
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same.iter().map(|it| it.1).sum::<i64>(), same[0].0));
        sums.max()?.1
    }

    /// Such as `aten::item at train.py:31`: the operator or range of a site, and its line.
    pub(crate) fn describe_site(&self, site: Option<SiteId>) -> Option<String> {
        let file = self.file_of(site).and_then(|file| file.rsplit('/').next());
        let line = file.zip(self.line_of(site)).map(|(file, line)| format!("{file}:{line}"));
        let range = self.range_family_of(site).filter(|family| !is_whole_step(family));
        match (self.called_operator_of(site), line) {
            (Some(operator), Some(line)) => Some(format!("{operator} at {line}")),
            (operator, line) => line.or(operator.or(range).map(str::to_owned)),
        }
    }
}
