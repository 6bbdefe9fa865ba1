//! Predicts a changed run by replaying its graph.

mod changes;
mod forecast;
mod interval;
mod outlook;
mod rules;
mod scale_rule;

use std::sync::Arc;

use arrow_array::RecordBatch;
use rocpd_query::Trace;
use serde::Serialize;

pub use self::changes::{Changes, Scenario};
use self::forecast::{Forecast, Team};
pub use self::interval::Uncertainty;
pub use self::outlook::StepPrediction;
pub use self::rules::RuleMatch;
use self::rules::Usage;
pub use self::scale_rule::ScaleRule;
use crate::tables::{Column, one_batch};
use crate::{AdviceKind, Analysis, Error, Job, PathTotal, Result};

/// So many ranks are offered in place of one that the trace lacks.
const OFFERED_RANKS: usize = 8;

/// The answer to some [`Changes`]. With several recordings, each time is that of the job that their
/// collectives make of them, or else that of the longest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WhatIf {
    /// From the first record's start to the last one's end.
    pub measured_ns: i64,
    /// What the prediction is for no change at all, which is the measured time.
    pub replayed_ns: i64,
    /// The graph, replayed with the changes.
    pub predicted_ns: i64,
    /// The least that the changed run should take.
    pub predicted_low_ns: i64,
    /// The most.
    pub predicted_high_ns: i64,
    /// Replayed over predicted.
    pub speedup: f64,
    /// What sets those two apart, the widest first.
    pub uncertainties: Vec<Uncertainty>,
    /// The time of a step before and after, for each steady phase.
    pub steps: Vec<StepPrediction>,
    /// What would bound the program next: the largest parts of the new critical path.
    pub bound_by: Vec<PathTotal>,
    /// What each rule for kernels matched, over all recordings.
    pub rules: Vec<RuleMatch>,
    /// What each rule for ranges matched.
    pub host_rules: Vec<RuleMatch>,
    /// The advice that was followed.
    pub applied: Vec<AdviceKind>,
    /// Each recording on its own.
    pub recordings: Vec<Prediction>,
    /// What limits the answer.
    pub notices: Vec<String>,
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
    /// With nothing changed.
    pub replayed_ns: i64,
    /// With the changes.
    pub predicted_ns: i64,
    /// The least that it should take with them.
    pub predicted_low_ns: i64,
    /// The most.
    pub predicted_high_ns: i64,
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
            Column::integer("predicted_low_ns", |_, it| Some(it.predicted_low_ns)),
            Column::integer("predicted_high_ns", |_, it| Some(it.predicted_high_ns)),
        ];
        one_batch(columns, &(), &self.recordings)
    }
}

/// Replays each recording with the changes of `scenario`. A rule that matches nothing is an error.
pub fn what_if(trace: &Trace, scenario: &Scenario) -> Result<WhatIf> {
    Job::for_one_question(trace).what_if(&scenario.into())
}

impl Job {
    /// Predicts the run with `changes`. A rule that matches nothing is an error.
    pub fn what_if(&self, changes: &Changes) -> Result<WhatIf> {
        if let Some(kind) = changes.apply.iter().find(|kind| kind.remedy().is_none()) {
            return Err(Error::NotApplicable(kind.as_str().to_owned()));
        }
        // Only recordings with collectives depend on others, so only their graphs are held at once.
        let alone_or_kept = |analysis: &Arc<Analysis>| {
            Ok(match self.may_have_peers(analysis) {
                true => (None, Some(Arc::clone(analysis))),
                false => (Some(Team::alone(analysis).forecast(changes)?), None),
            })
        };
        let (alone, kept): (Vec<_>, Vec<_>) = self.each(alone_or_kept)?.into_iter().unzip();
        let mut forecasts: Vec<Forecast> = alone.into_iter().flatten().collect();
        for team in Team::join(kept.into_iter().flatten().collect(), changes.step.as_deref())? {
            forecasts.push(team.forecast(changes)?);
        }
        let ranks = || forecasts.iter().flat_map(|it| &it.ranks);
        if let Some(rank) = changes.rank.clone().filter(|rank| ranks().all(|known| known != rank)) {
            return Err(Error::UnknownRank { rank, known: ranks().take(OFFERED_RANKS).cloned().collect() });
        }

        let (mut usage, mut recordings, mut notices) = (Usage::default(), Vec::new(), self.notices());
        for forecast in &mut forecasts {
            usage.absorb(std::mem::take(&mut forecast.usage));
            recordings.append(&mut forecast.recordings);
        }
        recordings.sort_by(|a, b| a.guid.cmp(&b.guid));
        let has_job = forecasts.iter().any(|it| it.is_joined);
        if recordings.len() > 1 && !has_job {
            notices.push("no collective ties the recordings together, so each is replayed alone".into());
        }
        // A launcher outlives its workers, but it is they that make up the job.
        forecasts.retain(|it| it.is_joined == has_job);
        let measured_ns = forecasts.iter().map(|it| it.measured_ns).max().unwrap_or(0);
        let slowest = forecasts.into_iter().max_by_key(|it| it.predicted_ns).unwrap_or_default();
        let (predicted_low_ns, predicted_high_ns) =
            interval::around(slowest.predicted_ns, &slowest.uncertainties);
        notices.extend(slowest.notices);
        Ok(WhatIf {
            measured_ns,
            replayed_ns: measured_ns,
            predicted_ns: slowest.predicted_ns,
            predicted_low_ns,
            predicted_high_ns,
            speedup: measured_ns.max(1) as f64 / slowest.predicted_ns.max(1) as f64,
            uncertainties: slowest.uncertainties,
            steps: slowest.steps,
            bound_by: slowest.bound_by,
            rules: changes.scale.iter().map(|rule| usage.of_work(rule)).collect::<Result<_>>()?,
            host_rules: changes.scale_host.iter().map(|rule| usage.of_ranges(rule)).collect::<Result<_>>()?,
            applied: changes.apply.clone(),
            recordings,
            notices,
        })
    }

    fn may_have_peers(&self, analysis: &Analysis) -> bool {
        (self.recordings().len() > 1 || analysis.records().gpus.len() > 1) && analysis.has_collectives()
    }
}
