//! Agrees on one marker and one warm-up for all recordings, so that like is compared with like.

use std::collections::BTreeMap;

use rocpd_query::Trace;

use super::Sampling;
use super::repeats::{Grouped, group};
use super::timeline::{Steps, Timeline};
use crate::{Error, Result};

/// Each try analyses everything again.
const MOST_MARKERS_TRIED: usize = 3;

/// How every recording is to be sampled.
#[derive(Default)]
pub struct Plan {
    pub step_name: Option<String>,
    pub warmup_steps: usize,
    pub warmup_dispatches: usize,
    /// The fewest steps after warm-up in any recording.
    pub least_steps: usize,
    /// Whether the steps hold the run's work.
    pub per_step: bool,
    pub note: Option<String>,
}

pub fn read_in_common(traces: &[&Trace], sampling: &Sampling) -> Result<(Vec<Grouped>, Plan)> {
    let read = |step: Option<&str>| -> Result<Vec<Grouped>> {
        traces.iter().map(|trace| group(Timeline::read_all(trace, step, sampling.warmup)?)).collect()
    };
    let mut sides = read(sampling.step.as_deref())?;
    if let (Some(name), Some(lacking)) = (&sampling.step, without_steps(&sides)) {
        let problem =
            lacking.step_problem.clone().unwrap_or_else(|| format!("no marker range is named {name:?}"));
        return Err(Error::NoSteps { path: lacking.path().to_owned(), problem });
    }
    let markers = markers(&sides);
    let mut agreed = without_steps(&sides).is_none() && (markers.len() == 1 || sampling.step.is_some());
    for marker in markers.iter().take(MOST_MARKERS_TRIED) {
        if !agreed {
            sides = read(Some(marker))?;
            agreed = without_steps(&sides).is_none();
        }
    }
    let plain = Plan { warmup_dispatches: sampling.warmup.unwrap_or(1), ..Plan::default() };
    let plan = match markers.first() {
        None => plain,
        Some(_) if agreed => by_steps(&sides, sampling),
        Some(marker) => Plan {
            note: Some(format!("Only some runs have the marker {marker:?}, so steps are not used.")),
            ..plain
        },
    };
    Ok((sides, plan))
}

fn with_steps(sides: &[Grouped]) -> impl Iterator<Item = (&Timeline, &Steps)> {
    let timelines = sides.iter().flat_map(|side| side.repeats.iter().flatten());
    timelines.filter_map(|timeline| Some((timeline, timeline.steps.as_ref()?)))
}

/// A recording of a repeat in which no rank has steps.
fn without_steps(sides: &[Grouped]) -> Option<&Timeline> {
    let mut repeats = sides.iter().flat_map(|side| &side.repeats);
    repeats.find(|ranks| ranks.iter().all(|rank| rank.steps.is_none()))?.first()
}

/// The markers that recordings take for their steps, the most common first.
fn markers(sides: &[Grouped]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    with_steps(sides).for_each(|(_, steps)| *counts.entry(&steps.name).or_default() += 1);
    let mut markers: Vec<_> = counts.into_iter().collect();
    markers.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    markers.into_iter().map(|(marker, _)| marker.to_owned()).collect()
}

fn by_steps(sides: &[Grouped], sampling: &Sampling) -> Plan {
    let fewest = with_steps(sides).map(|(_, steps)| steps.count()).min().unwrap_or(1);
    let longest_warmup = with_steps(sides).map(|(_, steps)| steps.warmup).max().unwrap_or(0);
    let warmup_steps = sampling.warmup.unwrap_or(longest_warmup.min(fewest / 3).max(1)).min(fewest - 1);
    let step_name = with_steps(sides).next().map(|(_, steps)| steps.name.clone());
    // A marker that merely repeats, say around loading shards, must not hide the rest of the run.
    let holds_the_work =
        |(timeline, steps): (&Timeline, &Steps)| 2.0 * steps.gpu_busy_ns >= timeline.gpu_busy_ns as f64;
    let per_step = sampling.step.is_some() || with_steps(sides).all(holds_the_work);
    let note = step_name.as_ref().filter(|_| !per_step).map(|name| {
        format!("The steps ({name:?}) hold under half of the GPU work, so the rest is measured without them.")
    });
    Plan { step_name, warmup_steps, warmup_dispatches: 1, least_steps: fewest - warmup_steps, per_step, note }
}
