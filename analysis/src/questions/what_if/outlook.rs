//! What a replayed run looks like: the time of its steps, and what bounds it.

use std::cmp::Reverse;

use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::ids::*;
use crate::questions::path::{Label, activity};
use crate::questions::steps::Loop;
use crate::replay::{Model, Times};
use crate::time::{median, reaching, total};
use crate::{Analysis, PathTotal};

/// The time of one step of a phase, before and after a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepPrediction {
    /// The phase, as in the table `iterations`.
    pub phase: String,
    /// How many steps it has.
    pub steps: u64,
    /// Their median period.
    pub measured_ns: i64,
    /// The same, with the changes.
    pub predicted_ns: i64,
}

/// The steps of a replay.
#[derive(Default)]
pub struct ReplayedSteps {
    /// For each steady phase.
    pub phases: Vec<StepPrediction>,
    /// How far the run would be off if each step were as far from its phase's median as it is, all to one side.
    pub scatter_ns: i64,
}

impl Analysis {
    /// Compares the steps of a replay without edits with those of one with.
    pub(super) fn replayed_steps(&self, found: &Loop, unedited: &Times, edited: &Times) -> ReplayedSteps {
        let (unedited, edited) = (|node: NodeId| unedited[node], |node: NodeId| edited[node]);
        let landmarks = self.last_ends(found);
        // For each phase, the periods of its steps as measured and as predicted.
        let mut periods = vec![(Vec::new(), Vec::new()); found.phases.len()];
        for (steps, ends) in found.steps.windows(2).zip(landmarks.windows(2)) {
            if let (&[Some(from), Some(to)], true) = (ends, steps[0].phase == steps[1].phase) {
                let length = |time: &dyn Fn(NodeId) -> i64| time(to).saturating_sub(time(from)).max(0) as f64;
                let measured = length(&|node| self.graph.time(node));
                periods[steps[1].phase].0.push(measured as i64);
                periods[steps[1].phase]
                    .1
                    .push((measured * length(&edited) / length(&unedited).max(1.0)) as i64);
            }
        }
        let mut replayed = ReplayedSteps::default();
        for (phase, (mut before, mut after)) in periods.into_iter().enumerate() {
            let (Some(usual), Some(predicted)) = (median(&mut before), median(&mut after)) else { continue };
            let steps = found.steps.iter().filter(|step| step.phase == phase).count();
            let deviation = total(after.iter().map(|period| (period - predicted).abs())) / after.len() as i64;
            replayed.scatter_ns = replayed.scatter_ns.saturating_add(deviation.saturating_mul(steps as i64));
            // Other screens take a period from start to start, and this one must agree with them.
            let measured_ns = found.median_period(|step| step.phase == phase).unwrap_or(usual);
            replayed.phases.extend(found.phases[phase].is_steady.then(|| StepPrediction {
                phase: found.phases[phase].name.to_string(),
                steps: steps as u64,
                measured_ns,
                predicted_ns: (measured_ns as f64 * predicted as f64 / usual.max(1) as f64).round() as i64,
            }));
        }
        replayed
    }

    /// The end of each step's last kernel or copy. The host can run steps ahead, so only the GPU marks them.
    fn last_ends(&self, found: &Loop) -> Vec<Option<NodeId>> {
        let mut ends: Vec<Option<NodeId>> = vec![None; found.steps.len()];
        for end in WorkId::all(self.records().work.len()).filter_map(|work| self.graph.work_end(work)) {
            let time = self.graph.time(end);
            let number = found.steps.partition_point(|step| step.span.end < time);
            if found.steps.get(number).is_some_and(|step| step.span.start < time) {
                ends[number] = ends[number].filter(|&known| self.graph.time(known) > time).or(Some(end));
            }
        }
        ends
    }
}

/// The parts of the replay's critical path that were measured within `scope`, the largest first.
pub fn critical_path(model: Model<'_>, times: &Times, scope: &[Span]) -> Vec<PathTotal> {
    let (analysis, records) = (model.analysis, model.analysis.records());
    let is_inside = |end: i64| !reaching(scope, Span { start: end - 1, end }, |&span| span).is_empty();
    let mut sums: FxHashMap<_, (u64, i64)> = FxHashMap::default();
    for (node, edge) in model.critical_edges(times) {
        let duration = times[node].saturating_sub(times[edge.from]);
        if duration > 0 && is_inside(analysis.graph.time(node)) {
            let activity = activity(analysis, node, edge);
            let measured = Span { start: analysis.graph.time(edge.from), end: analysis.graph.time(node) };
            let (count, sum) =
                sums.entry((activity.kind(records), analysis.label_of(activity, measured))).or_default();
            (*count, *sum) = (*count + 1, sum.saturating_add(duration));
        }
    }
    let part = |((kind, label), (count, duration_ns)): ((_, Label), _)| PathTotal {
        kind,
        name: label.text(records).to_owned(),
        count,
        duration_ns,
    };
    let mut parts: Vec<PathTotal> = sums.into_iter().map(part).collect();
    parts.sort_by_cached_key(|part| (Reverse(part.duration_ns), part.name.clone()));
    parts
}
