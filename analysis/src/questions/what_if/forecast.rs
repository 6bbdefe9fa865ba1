//! The prediction for one recording, or for several that collectives tie together.

use std::sync::Arc;

use rayon::prelude::*;

use super::rules::Usage;
use super::{Changes, Prediction, StepPrediction, Uncertainty, interval, outlook};
use crate::questions::ranks::Joined;
use crate::questions::steps::Loop;
use crate::replay::{Edits, Model, Times};
use crate::time::total;
use crate::{Analysis, PathTotal, Result, is_collective};

/// So many parts of the new critical path are named.
const BOUNDS: usize = 5;

/// Recordings that are replayed together, in the order of their guids.
pub struct Team {
    members: Vec<Arc<Analysis>>,
    joined: Option<Joined>,
}

/// All that is predicted of a team.
#[derive(Default)]
pub struct Forecast {
    pub is_joined: bool,
    pub measured_ns: i64,
    pub predicted_ns: i64,
    pub recordings: Vec<Prediction>,
    pub uncertainties: Vec<Uncertainty>,
    pub steps: Vec<StepPrediction>,
    pub bound_by: Vec<PathTotal>,
    pub notices: Vec<String>,
    /// The kernels, copies and ranges of the recordings that were changed.
    pub usage: Usage,
    /// The ranks that a change can be limited to.
    pub ranks: Vec<String>,
}

/// One recording, with its edits.
struct Plan<'a> {
    analysis: &'a Analysis,
    found: Option<Loop>,
    edits: Option<Edits>,
}

/// What is predicted of one recording.
struct Outcome {
    prediction: Prediction,
    uncertainties: Vec<Uncertainty>,
    steps: Vec<StepPrediction>,
    path: Vec<PathTotal>,
}

impl Team {
    pub fn alone(analysis: &Arc<Analysis>) -> Self {
        Self { members: vec![Arc::clone(analysis)], joined: None }
    }

    /// One team if any of their collectives match, and else one for each.
    pub fn join(members: Vec<Arc<Analysis>>, step: Option<&str>) -> Result<Vec<Self>> {
        let joined = Joined::of(members.par_iter().map(|it| it.rank_profile(step)).collect::<Result<_>>()?);
        Ok(match joined.collectives.len() {
            0 => members.iter().map(Self::alone).collect(),
            _ => vec![Self { members, joined: Some(joined) }],
        })
    }

    pub fn forecast(&self, changes: &Changes) -> Result<Forecast> {
        let plans = (0..self.members.len()).into_par_iter().map(|place| self.plan(place, changes));
        let (plans, nothing) = (plans.collect::<Result<Vec<Plan<'_>>>>()?, Edits::default());
        let unedited: Vec<Model<'_>> = plans.iter().map(|it| it.analysis.model(&nothing)).collect();
        let edited: Vec<Model<'_>> =
            plans.iter().map(|it| it.analysis.model(it.edits.as_ref().unwrap_or(&nothing))).collect();
        let (before, after) = rayon::join(|| self.replay(&unedited), || self.replay(&edited));
        let replays = plans.par_iter().zip(&edited).zip(before).zip(after);
        let mut outcomes: Vec<Outcome> = replays
            .map(|(((plan, &model), before), after)| self.outcome(plan, model, before, after))
            .collect();

        let recordings: Vec<Prediction> = outcomes.iter().map(|it| it.prediction.clone()).collect();
        let (measured_ns, predicted_ns) = match &self.joined {
            Some(joined) => {
                let end = |place: usize| joined.recording_span(place).end;
                let saving = |place: usize| recordings[place].measured_ns - recordings[place].predicted_ns;
                (joined.elapsed_ns(end), joined.elapsed_ns(|place| end(place).saturating_sub(saving(place))))
            }
            None => (recordings[0].measured_ns, recordings[0].predicted_ns),
        };
        let width = |it: &&Outcome| it.prediction.predicted_high_ns - it.prediction.predicted_low_ns;
        let uncertainties =
            outcomes.iter().max_by_key(width).map_or(Vec::new(), |it| it.uncertainties.clone());
        // The rank that spends least in collectives is the one that the others wait for.
        outcomes.sort_by_cached_key(|it| {
            total(it.path.iter().filter(|part| is_collective(&part.name)).map(|part| part.duration_ns))
        });
        let Outcome { steps, path: mut bound_by, .. } = outcomes.swap_remove(0);
        bound_by.truncate(BOUNDS);
        let mut usage = Usage::default();
        plans.iter().filter(|it| it.edits.is_some()).for_each(|it| usage.absorb(Usage::of(it.analysis)));
        let is_inflated = changes.spare_the_host() && predicted_ns < measured_ns;
        let caveat = is_inflated.then(|| self.members[0].records().tool.cost_on_host().to_owned());
        Ok(Forecast {
            is_joined: self.joined.is_some(),
            measured_ns,
            predicted_ns,
            recordings,
            uncertainties,
            steps,
            bound_by,
            notices: self.joined.iter().flat_map(Joined::gaps).chain(caveat).collect(),
            usage,
            ranks: (0..self.members.len())
                .flat_map(|place| self.ranks(place))
                .map(|(rank, _)| rank)
                .collect(),
        })
    }

    /// The ranks of a recording. One that stands for a single GPU of its process comes with that GPU.
    fn ranks(&self, place: usize) -> Vec<(String, Option<i64>)> {
        if let Some(rank) = self.members[place].rank() {
            return vec![(rank, None)];
        }
        let seats =
            self.joined.iter().flat_map(|it| &it.roster.members).filter(|seat| seat.recording == place);
        seats.filter_map(|seat| Some((seat.label.clone()?, seat.it.rank.gpu))).collect()
    }

    fn plan(&self, place: usize, changes: &Changes) -> Result<Plan<'_>> {
        let analysis = &*self.members[place];
        // A launcher or a data loader has no steps, and that is no reason to fail.
        let step = changes.step.as_deref().filter(|_| !analysis.records().work.is_empty());
        let found = analysis.find_loop(step)?;
        let target = match &changes.rank {
            Some(wanted) => {
                self.ranks(place).into_iter().find(|(rank, _)| rank == wanted).map(|(_, gpu)| gpu)
            }
            None => Some(None),
        };
        let edits = target.map(|gpu| {
            let mut edits = analysis.edits(changes, found.as_ref());
            edits.only_gpu = gpu;
            edits
        });
        Ok(Plan { analysis, found, edits })
    }

    fn replay(&self, models: &[Model<'_>]) -> Vec<Times> {
        match &self.joined {
            Some(joined) => joined.replay(models),
            None => models.iter().map(|model| model.replay()).collect(),
        }
    }

    fn outcome(&self, plan: &Plan<'_>, model: Model<'_>, before: Times, after: Times) -> Outcome {
        let analysis = plan.analysis;
        let saving = analysis.saving_between(before.elapsed(), after.elapsed());
        let steps = plan.found.as_ref().map(|found| analysis.replayed_steps(found, &before, &after));
        let scope = analysis.advice_spans(plan.found.as_ref());
        let (steps, path) = (steps.unwrap_or_default(), outlook::critical_path(model, &after, &scope));
        drop((before, after));
        // The other readings of a trace are replayed without its peers, and must be held against the same.
        let own_saving = if self.joined.is_some() { analysis.saving(model.edits) } else { saving };
        let uncertainties = analysis.uncertainties(model, own_saving, &path, steps.scatter_ns);
        let measured_ns = analysis.graph.span().duration();
        let predicted_ns = measured_ns.saturating_sub(saving);
        let (predicted_low_ns, predicted_high_ns) = interval::around(predicted_ns, &uncertainties);
        let prediction = Prediction {
            guid: analysis.guid().to_owned(),
            rank: analysis.rank(),
            measured_ns,
            replayed_ns: measured_ns,
            predicted_ns,
            predicted_low_ns,
            predicted_high_ns,
        };
        Outcome { prediction, uncertainties, steps: steps.phases, path }
    }
}
