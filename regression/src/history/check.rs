//! Gates one run of a history.

use std::collections::HashMap;

use super::entry::{ALL_LAUNCHES, Entry, Value};
use super::store::Store;
use super::trend::{LEAST_RUNS, Series};
use super::{Check, Selection, Trend, peers};
use crate::gate::Rule;
use crate::{Error, FORMAT_VERSION, Gate, Metric, Outcome, Result, Verdict};

/// The chance that noise puts any gated measure of a run above its band. A gate runs on every commit.
const FALSE_ALARMS: f64 = 0.005;
/// This many of the costliest kernels get a trend, gated or not.
const LEAST_KERNELS_SHOWN: usize = 10;

/// Which run to gate, and against which.
#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// The newest of these is gated. Earlier runs have to have the labels named here or, if none
    /// is, the same labels as that run.
    pub selection: Selection,
    /// Gates the newest run with this id or commit instead.
    pub run: Option<String>,
    /// The branch of the earlier runs. By default the run's own or, if that has too few, the busiest.
    pub against: Option<String>,
    /// Forgets the runs before the one with this id or commit, which accepts a shift.
    pub since: Option<String>,
    /// How many earlier runs show the spread. A slower level is accepted once it fills half of them.
    pub window: usize,
    /// How many earlier runs are searched for shifts.
    pub depth: usize,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            run: None,
            against: None,
            since: None,
            window: 20,
            depth: 200,
        }
    }
}

pub fn check(store: &Store, options: &CheckOptions, gate: &Gate) -> Result<Check> {
    let peers::Peers { runs, mut notes } = peers::choose(&store.runs()?, options)
        .map_err(|wanted| Error::NoRun { path: store.directory().to_owned(), wanted })?;
    let entries = store.read(&runs)?;
    let gated = &entries[entries.len() - 1];
    let measures = measures(gated, gate);
    let tail = FALSE_ALARMS / measures.iter().filter(|(_, rule)| rule.gated).count().max(1) as f64;
    let trends: Vec<Trend> = series(&entries, &measures)
        .into_iter()
        .zip(&measures)
        .map(|(values, &(value, rule))| {
            let window = options.window.max(LEAST_RUNS);
            Series { values, newest: value, rule, window, has_steps: gated.run.steps > 0 }.trend(tail)
        })
        .collect();

    let outcome = if trends.iter().any(|trend| trend.change.fails()) {
        Outcome::Regression
    } else if trends.iter().any(|trend| trend.change.gated && trend.change.verdict.is_judged()) {
        Outcome::Pass
    } else {
        Outcome::TooFewSamples
    };
    if trends.iter().any(|trend| trend.change.gated && trend.change.verdict == Verdict::TooFewSamples) {
        notes.push(format!("A measure needs {LEAST_RUNS} earlier runs that did the same work."));
    }
    let kernels = gated.values.iter().filter(|value| value.metric == Metric::Kernel);
    let kernels: Vec<&str> = kernels.map(|kernel| &*kernel.name).collect();
    notes.extend(gate.idle_budgets(gated.run.step_ns.is_some(), &kernels));
    Ok(Check { format_version: FORMAT_VERSION, outcome, threshold: gate.threshold, runs, trends, notes })
}

/// The values of the gated run that get a trend, with what applies to each.
fn measures<'a>(entry: &'a Entry, gate: &Gate) -> Vec<(&'a Value, Rule)> {
    let share = |value: &Value| value.share.unwrap_or(0.0);
    let (kernels, times): (Vec<&Value>, Vec<&Value>) =
        entry.values.iter().partition(|value| value.metric == Metric::Kernel);
    let mut measures: Vec<_> = times.into_iter().map(|time| (time, gate.time_rule(time.metric))).collect();
    for (place, &kernel) in kernels.iter().enumerate() {
        if kernel.launch == ALL_LAUNCHES {
            // It stands in for the sizes that are too small to gate alone.
            let sizes = kernels.iter().filter(|size| size.name == kernel.name && size.launch != ALL_LAUNCHES);
            let gated_alone: f64 =
                sizes.map(|size| share(size)).filter(|&share| share >= gate.min_share).sum();
            if share(kernel) - gated_alone < gate.min_share.max(1e-9) {
                continue;
            }
        }
        let rule = gate.kernel_rule(&kernel.name, share(kernel));
        if rule.gated || place < LEAST_KERNELS_SHOWN {
            measures.push((kernel, rule));
        }
    }
    measures
}

/// For each measure, its value in each run that has one that compares with the last run's.
fn series<'a>(entries: &'a [Entry], measures: &[(&'a Value, Rule)]) -> Vec<Vec<Option<&'a Value>>> {
    let places: HashMap<_, usize> = measures.iter().map(|(value, _)| value.key()).zip(0..).collect();
    let steps = entries.last().map_or(0, |entry| entry.run.steps);
    let mut series = vec![vec![None; entries.len()]; measures.len()];
    for (run, entry) in entries.iter().enumerate() {
        let compares = |value: &&Value| match value.metric {
            Metric::Elapsed => entry.run.steps == steps,
            Metric::GpuBusy | Metric::GpuIdle => (entry.run.steps > 0) == (steps > 0),
            _ => true,
        };
        for value in entry.values.iter().filter(compares) {
            if let Some(&place) = places.get(&value.key()) {
                series[place][run] = Some(value);
            }
        }
    }
    series
}
