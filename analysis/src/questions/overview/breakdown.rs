//! Where the time of a run, or of a part of it, went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::time::{length, reaching, shared, total};
use crate::{Analysis, IdleCause, PathKind};

/// Two accounts of one stretch of time: busy and idle add up to it, and so does the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// When it begins.
    pub start: i64,
    /// When it ends.
    pub end: i64,
    /// Its length, without any parts between its start and its end that it leaves out.
    pub elapsed_ns: i64,
    /// The time in which any kernel or copy ran.
    pub gpu_busy_ns: i64,
    /// The rest, by cause, the largest first.
    pub idle: Vec<IdleTotal>,
    /// The critical path, by kind and name, the largest first.
    pub path: Vec<PathTotal>,
    /// What it covers, in order. The steps of a phase may have those of another between them.
    #[serde(skip)]
    pub(crate) spans: Vec<Span>,
}

/// The idle time that has one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IdleTotal {
    /// Why nothing ran.
    pub cause: IdleCause,
    /// For how long.
    pub duration_ns: i64,
}

/// The segments of the critical path that have one kind and name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PathTotal {
    /// What they are spent on.
    pub kind: PathKind,
    /// The kernel, copy or call, or words such as `host code`.
    pub name: String,
    /// How many there are.
    pub count: u64,
    /// Their length in all.
    pub duration_ns: i64,
}

impl Breakdown {
    /// The critical path by kind, the largest first.
    pub fn path_by_kind(&self) -> Vec<(PathKind, i64)> {
        largest_first(self.path.iter().map(|total| (total.kind, total.duration_ns)))
    }
}

/// Sums by key durations that cannot add up to more than the run.
fn largest_first<K: Ord>(durations: impl Iterator<Item = (K, i64)>) -> Vec<(K, i64)> {
    let mut sums = BTreeMap::new();
    durations.for_each(|(key, duration)| *sums.entry(key).or_insert(0) += duration);
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(_, sum)| Reverse(sum));
    sums
}

impl Analysis {
    /// The whole run, from the first record's start to the last one's end.
    pub fn breakdown(&self) -> Breakdown {
        self.breakdown_of(self.graph.span())
    }

    /// The run without its start-up and shutdown: from the first kernel or copy to the last.
    pub fn active(&self) -> Breakdown {
        self.breakdown_of(self.active_span())
    }

    pub(crate) fn breakdown_of(&self, span: Span) -> Breakdown {
        self.breakdown_over(&[span])
    }

    /// `spans` are disjoint and in order.
    pub(crate) fn breakdown_over(&self, spans: &[Span]) -> Breakdown {
        let (start, end) = (spans.first().map_or(0, |it| it.start), spans.last().map_or(0, |it| it.end));
        let spans = self.selected(spans);
        let idle = largest_first(spans.iter().flat_map(|&span| {
            let gaps = reaching(self.device_gaps(), span, |gap| gap.span);
            gaps.iter().map(move |gap| (gap.cause, shared(gap.span, span)))
        }));
        let elapsed_ns = length(&spans);
        Breakdown {
            start,
            end,
            elapsed_ns,
            gpu_busy_ns: elapsed_ns - total(idle.iter().map(|&(_, duration)| duration)),
            idle: idle.into_iter().map(|(cause, duration_ns)| IdleTotal { cause, duration_ns }).collect(),
            path: self.path_totals(&spans),
            spans,
        }
    }

    /// The time in `span` in which any kernel or copy ran.
    pub(crate) fn busy_time(&self, span: Span) -> i64 {
        let gaps = reaching(self.device_gaps(), span, |gap| gap.span);
        span.duration() - total(gaps.iter().map(|gap| shared(gap.span, span)))
    }

    pub(crate) fn path_totals(&self, spans: &[Span]) -> Vec<PathTotal> {
        let records = self.records();
        let mut sums: FxHashMap<_, (u64, i64)> = FxHashMap::default();
        for &span in spans {
            for segment in reaching(self.path(), span, |segment| segment.span) {
                let key = (segment.activity.kind(records), self.label_of(segment.activity, segment.span));
                let sum = sums.entry(key).or_default();
                *sum = (sum.0 + 1, sum.1 + shared(segment.span, span));
            }
        }
        let mut totals: Vec<PathTotal> = (sums.into_iter())
            .map(|((kind, label), (count, duration_ns))| PathTotal {
                kind,
                name: label.text(records).to_owned(),
                count,
                duration_ns,
            })
            .collect();
        totals.sort_by(|a, b| (b.duration_ns, a.kind, &a.name).cmp(&(a.duration_ns, b.kind, &b.name)));
        totals
    }
}
