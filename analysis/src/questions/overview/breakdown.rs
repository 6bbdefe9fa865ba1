//! Where the time of a run, or of a part of it, went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::time::{reaching, shared, total};
use crate::{Analysis, IdleCause, PathKind};

/// Two accounts of one stretch of time: busy and idle add up to it, and so does the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// When it begins.
    pub start: i64,
    /// When it ends.
    pub end: i64,
    /// Its length.
    pub elapsed_ns: i64,
    /// The time in which any kernel or copy ran.
    pub gpu_busy_ns: i64,
    /// The rest, by cause, the largest first.
    pub idle: Vec<IdleTotal>,
    /// The critical path, by kind and name, the largest first.
    pub path: Vec<PathTotal>,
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
        let gaps = reaching(self.device_gaps(), span, |gap| gap.span);
        let idle = largest_first(gaps.iter().map(|gap| (gap.cause, shared(gap.span, span))));
        Breakdown {
            start: span.start,
            end: span.end,
            elapsed_ns: span.duration(),
            gpu_busy_ns: span.duration() - total(idle.iter().map(|&(_, duration)| duration)),
            idle: idle.into_iter().map(|(cause, duration_ns)| IdleTotal { cause, duration_ns }).collect(),
            path: self.path_totals(span),
        }
    }

    pub(crate) fn path_totals(&self, span: Span) -> Vec<PathTotal> {
        let records = self.records();
        let mut sums: FxHashMap<_, (u64, i64)> = FxHashMap::default();
        for segment in reaching(self.path(), span, |segment| segment.span) {
            let sum =
                sums.entry((segment.activity.kind(records), segment.activity.label(records))).or_default();
            *sum = (sum.0 + 1, sum.1 + shared(segment.span, span));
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
