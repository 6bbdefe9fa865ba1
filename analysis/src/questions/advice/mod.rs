//! What could be gained, and how. Each piece of advice is an edit, and its stake is the saving of that replay.

mod causes;
mod host;
mod kernel;
mod kind;
mod streams;
mod table;
mod transfers;

use std::cmp::Reverse;
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

pub use self::kind::AdviceKind;
use crate::questions::path::{Activity, Segment};
use crate::replay::Edits;
use crate::time::{add, reaching, shared};
use crate::{Analysis, Breakdown};

/// Advice is worth giving if the time that it is about is at most this many times its stake.
const LEAST_SHARE: i64 = 100;

const ADVISERS: &[fn(&Scope<'_>) -> Option<Advice>] = &[
    kernel::to_tune,
    host::launches,
    host::synchronisation,
    host::own_work,
    host::tracer,
    transfers::blocking_copies,
    transfers::exposed_copies,
    transfers::exposed_collectives,
    streams::shared_queues,
    streams::null_stream,
    causes::leak,
];

/// Something to change. Stakes overlap, so they do not add up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// What it is about.
    pub kind: AdviceKind,
    /// What a replay saves in which it is followed.
    pub at_stake_ns: i64,
    /// What was found, in a sentence.
    pub finding: String,
    /// What to do, in a sentence or two.
    pub action: String,
    /// The whole name of the kernel, copy, call or range that it is about, or its streams.
    pub subject: String,
}

impl Analysis {
    /// The advice on the part of the run that `breakdown` covers, a leak and then the most at stake first.
    pub(crate) fn advice(&self, breakdown: &Breakdown) -> Vec<Advice> {
        if self.records().work.is_empty() {
            return Vec::new();
        }
        let scope = Scope { analysis: self, breakdown };
        let mut all: Vec<Advice> = ADVISERS.par_iter().filter_map(|adviser| adviser(&scope)).collect();
        // A leak costs no time until it ends the run, so it cannot be left behind all that does.
        all.sort_by_key(|advice| (advice.kind != AdviceKind::Leak, Reverse(advice.at_stake_ns), advice.kind));
        all
    }
}

/// The part of a recording that is being advised on.
struct Scope<'a> {
    analysis: &'a Analysis,
    breakdown: &'a Breakdown,
}

impl Scope<'_> {
    fn is_worthwhile(&self, duration: i64) -> bool {
        duration > self.breakdown.elapsed_ns / LEAST_SHARE
    }

    /// Edits that change nothing yet, and never anything outside the scope.
    fn edits(&self) -> Edits {
        Edits::within(self.breakdown.spans.clone())
    }

    /// What following advice of this kind saves, if that is worthwhile.
    fn stake(&self, kind: AdviceKind) -> Option<i64> {
        let saving = self.analysis.saving(&self.edits().with(self.analysis, kind.remedy()?));
        Some(saving.min(self.breakdown.elapsed_ns)).filter(|&stake| self.is_worthwhile(stake))
    }

    fn holds(&self, time: i64) -> bool {
        let spans = &self.breakdown.spans;
        spans.get(spans.partition_point(|span| span.end < time)).is_some_and(|span| span.start <= time)
    }

    /// The time on the critical path by what `key` makes of each activity.
    fn path_by<K: Copy + Ord + Hash>(&self, key: impl Fn(Activity) -> Option<K>) -> Tally<K> {
        let mut tally = Tally::default();
        for &span in &self.breakdown.spans {
            for &Segment { span: own, activity } in reaching(self.analysis.path(), span, |it| it.span) {
                key(activity).into_iter().for_each(|key| tally.add(key, shared(own, span)));
            }
        }
        tally
    }
}

/// Time by some key.
struct Tally<K>(FxHashMap<K, i64>);

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Ord + Hash> Tally<K> {
    fn add(&mut self, key: K, duration: i64) {
        add(self.0.entry(key).or_default(), duration);
    }

    fn total(&self) -> i64 {
        crate::time::total(self.0.values().copied())
    }

    fn largest_first(&self) -> Vec<(K, i64)> {
        let mut sums: Vec<(K, i64)> = self.0.iter().map(|(&key, &sum)| (key, sum)).collect();
        sums.sort_by_key(|&(key, sum)| (Reverse(sum), key));
        sums
    }

    fn top(&self) -> Option<K> {
        self.0.iter().max_by_key(|&(&key, &sum)| (sum, Reverse(key))).map(|(&key, _)| key)
    }
}
