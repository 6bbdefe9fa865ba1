//! What a what-if changes, and the edits that this comes to in one recording.

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::ScaleRule;
use crate::ids::ThreadId;
use crate::questions::steps::Loop;
use crate::replay::Edits;
use crate::time::union;
use crate::{AdviceKind, Analysis};

/// What to change. [`Changes`] can say more.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    /// Changes to the durations of kernels. Where several rules match, all apply.
    pub scale: Vec<ScaleRule>,
    /// Launch calls take no time, and their work reaches the GPU at once.
    pub no_launch_overhead: bool,
}

/// What to change. Start from the default, which changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Changes {
    /// Changes to the durations of kernels. Where several rules match, all apply.
    pub scale: Vec<ScaleRule>,
    /// Changes to the time that a thread works inside the marker ranges whose names match.
    pub scale_host: Vec<ScaleRule>,
    /// Launch calls take no time, and their work reaches the GPU at once. One-time costs stay.
    pub no_launch_overhead: bool,
    /// Advice to follow, of the [applicable](AdviceKind::applicable) kinds.
    pub apply: Vec<AdviceKind>,
    /// The name of the ranges that mark steps. Without it, steps are found.
    pub step: Option<String>,
    /// The only rank to change. If no process has a rank, it numbers the GPUs that run collectives.
    pub rank: Option<String>,
}

impl Changes {
    /// Whether they save time on the host, where a tracer adds its own.
    pub(super) fn spare_the_host(&self) -> bool {
        use AdviceKind::*;
        let is_for_host = |kind| matches!(kind, &(LaunchBound | Synchronisation | HostBound));
        self.no_launch_overhead || !self.scale_host.is_empty() || self.apply.iter().any(is_for_host)
    }
}

impl From<&Scenario> for Changes {
    fn from(Scenario { scale, no_launch_overhead }: &Scenario) -> Self {
        Self { scale: scale.clone(), no_launch_overhead: *no_launch_overhead, ..Self::default() }
    }
}

impl Analysis {
    /// Advice is followed where it was given: in the `steps`, if there are any.
    pub(crate) fn edits(&self, changes: &Changes, steps: Option<&Loop>) -> Edits {
        let mut edits = match changes.apply.is_empty() {
            true => Edits::default(),
            false => Edits::within(self.selected(&self.advice_spans(steps))),
        };
        let factor = |name: &str, is_copy| {
            changes.scale.iter().filter(|rule| rule.applies(name, is_copy)).map(ScaleRule::factor).product()
        };
        let names = self.records().names.values().iter();
        edits.factors = names.map(|name| [factor(name, false), factor(name, true)]).collect();
        for rule in &changes.scale_host {
            let ranges = self.ranges_matching(rule).into_iter();
            edits.host_factors.extend(ranges.map(|(thread, spans)| (thread, union(spans), rule.factor())));
        }
        edits.has_free_launches = changes.no_launch_overhead;
        changes
            .apply
            .iter()
            .filter_map(|kind| kind.remedy())
            .fold(edits, |edits, remedy| edits.with(self, remedy))
    }

    /// For each thread, the ranges that a rule matches, by start.
    pub(super) fn ranges_matching(&self, rule: &ScaleRule) -> FxHashMap<ThreadId, Vec<Span>> {
        let (records, mut matches, mut threads) =
            (self.records(), FxHashMap::default(), FxHashMap::default());
        for range in &records.ranges {
            if *matches.entry(range.name).or_insert_with(|| rule.matches(&records.names[range.name])) {
                threads.entry(range.thread).or_insert_with(Vec::new).push(range.span);
            }
        }
        threads
    }
}
