//! Predicts a run in which kernels take another time, by replaying its graph.

mod scale_rule;

pub use self::scale_rule::ScaleRule;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use rocpd_query::{Trace, short_name};
use serde::Serialize;

use crate::replay::Edits;
use crate::tables::{Column, one_batch};
use crate::time::add;
use crate::{Analysis, Error, Job, Result};

/// What to change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    /// Changes to the durations of kernels. Where several rules match, all apply.
    pub scale: Vec<ScaleRule>,
    /// Launch calls take no time, and their work reaches the GPU at once.
    pub no_launch_overhead: bool,
}

/// The answer to a [`Scenario`]. With several recordings, each time is that of the longest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WhatIf {
    /// From the first record's start to the last one's end.
    pub measured_ns: i64,
    /// The graph, replayed with nothing changed.
    pub replayed_ns: i64,
    /// The graph, replayed with the changes.
    pub predicted_ns: i64,
    /// Replayed over predicted.
    pub speedup: f64,
    /// What each rule matched, over all recordings.
    pub rules: Vec<RuleMatch>,
    /// Each recording on its own.
    pub recordings: Vec<Prediction>,
    /// What limits the answer.
    pub notices: Vec<String>,
}

/// What a [`ScaleRule`] applied to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleMatch {
    /// The rule's pattern.
    pub pattern: String,
    /// The rule's factor.
    pub factor: f64,
    /// How many kernels and copies it matched.
    pub matched: u64,
    /// Their measured time in all.
    pub duration_ns: i64,
}

/// The times of [`WhatIf`], for one recording.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The recording.
    pub guid: String,
    /// Its rank.
    pub rank: Option<String>,
    /// As measured.
    pub measured_ns: i64,
    /// Replayed with nothing changed.
    pub replayed_ns: i64,
    /// Replayed with the changes.
    pub predicted_ns: i64,
}

impl WhatIf {
    /// A row for each recording.
    pub fn table(&self) -> Result<RecordBatch> {
        let columns: &[Column<(), Prediction>] = &[
            Column::text("guid", |_, it| Some(&it.guid)),
            Column::text("rank", |_, it| it.rank.as_deref()),
            Column::integer("measured_ns", |_, it| Some(it.measured_ns)),
            Column::integer("replayed_ns", |_, it| Some(it.replayed_ns)),
            Column::integer("predicted_ns", |_, it| Some(it.predicted_ns)),
        ];
        one_batch(columns, &(), &self.recordings)
    }
}

/// For each name and whether it is a copy's, how often it ran and for how long.
type Usage = BTreeMap<(String, bool), (u64, i64)>;

/// Replays each recording with the changes of `scenario`. A rule that matches nothing is an error.
pub fn what_if(trace: &Trace, scenario: &Scenario) -> Result<WhatIf> {
    Job::for_one_question(trace).what_if(scenario)
}

impl Job {
    /// Replays each recording with the changes of `scenario`. A rule that matches nothing is an error.
    pub fn what_if(&self, scenario: &Scenario) -> Result<WhatIf> {
        let results = self.each(|analysis| {
            let prediction = Prediction {
                guid: analysis.guid().to_owned(),
                rank: analysis.rank(),
                measured_ns: analysis.graph.span().duration(),
                replayed_ns: analysis.replay(&Edits::default()).elapsed(),
                predicted_ns: analysis.replay(&analysis.edits(scenario)).elapsed(),
            };
            Ok((prediction, analysis.usage()))
        })?;
        let (mut recordings, mut usage) = (Vec::new(), Usage::new());
        for (prediction, own_usage) in results {
            for (name, (count, duration)) in own_usage {
                let sum = usage.entry(name).or_default();
                *sum = (sum.0 + count, sum.1.saturating_add(duration));
            }
            recordings.push(prediction);
        }
        let mut notices = self.notices();
        if recordings.len() > 1 {
            notices.push(
                "each recording is replayed alone, so the time that it waited in collectives stays as it was"
                    .into(),
            );
        }
        let longest = |time: fn(&Prediction) -> i64| recordings.iter().map(time).max().unwrap_or(0);
        let (replayed_ns, predicted_ns) = (longest(|it| it.replayed_ns), longest(|it| it.predicted_ns));
        Ok(WhatIf {
            measured_ns: longest(|it| it.measured_ns),
            replayed_ns,
            predicted_ns,
            speedup: replayed_ns.max(1) as f64 / predicted_ns.max(1) as f64,
            rules: scenario.scale.iter().map(|rule| rule_match(rule, &usage)).collect::<Result<_>>()?,
            recordings,
            notices,
        })
    }
}

fn applies(rule: &ScaleRule, name: &str, is_copy: bool) -> bool {
    if is_copy { rule.matches_copy(name) } else { rule.matches(name) }
}

fn rule_match(rule: &ScaleRule, usage: &Usage) -> Result<RuleMatch> {
    let mut found =
        RuleMatch { pattern: rule.pattern().to_owned(), factor: rule.factor(), matched: 0, duration_ns: 0 };
    for (_, &(count, duration)) in usage.iter().filter(|((name, is_copy), _)| applies(rule, name, *is_copy)) {
        found.matched += count;
        add(&mut found.duration_ns, duration);
    }
    if found.matched > 0 {
        return Ok(found);
    }
    let mut names: Vec<_> = usage.iter().collect();
    names.sort_by_key(|(_, (_, duration))| Reverse(*duration));
    let longest = names.into_iter().take(5).map(|((name, _), _)| short_name(name)).collect();
    Err(Error::NothingToScale { pattern: found.pattern, longest })
}

impl Analysis {
    fn usage(&self) -> Usage {
        let records = self.records();
        let mut sums = vec![[(0, 0); 2]; records.names.len()];
        for work in &records.work {
            let sum = &mut sums[work.name][usize::from(work.is_copy)];
            sum.0 += 1;
            add(&mut sum.1, work.span().duration());
        }
        let named = records.names.values().iter().zip(sums).flat_map(|(name, sums)| {
            let used = [false, true].into_iter().zip(sums).filter(|(_, (count, _))| *count > 0);
            used.map(|(is_copy, sum)| ((name.to_string(), is_copy), sum))
        });
        named.collect()
    }

    fn edits(&self, scenario: &Scenario) -> Edits {
        let factor = |name: &str, is_copy| {
            scenario.scale.iter().filter(|rule| applies(rule, name, is_copy)).map(ScaleRule::factor).product()
        };
        let names = self.records().names.values().iter();
        Edits {
            factors: names.map(|name| [factor(name, false), factor(name, true)]).collect(),
            free_launches_after: scenario.no_launch_overhead.then_some(0),
            ..Edits::default()
        }
    }
}
