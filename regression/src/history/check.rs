//! Gates one run of a history.

use std::collections::HashMap;

use super::entry::{ALL_LAUNCHES, Entry, Value};
use super::store::Store;
use super::trend::{LEAST_RUNS, Series};
use super::{Check, Selection, Trend, peers};
use crate::gate::Rule;
use crate::statistics::median;
use crate::{Error, FORMAT_VERSION, Gate, MemoryChange, Metric, Outcome, Result, Verdict};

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
    let (earlier, gated) = (&entries[..entries.len() - 1], &entries[entries.len() - 1]);
    let measures = measures(gated, gate);
    let tail = FALSE_ALARMS / measures.iter().filter(|(_, rule)| rule.gated).count().max(1) as f64;
    let window = options.window.max(LEAST_RUNS);
    let peers: Vec<&Entry> = earlier.iter().filter(|entry| is_peer(entry, gated)).collect();
    let is_of_other_branch = earlier.last().is_some_and(|head| head.run.branch != gated.run.branch);
    let trend = |(values, &(newest, rule)): (_, &(&Value, Rule))| {
        let has_steps = gated.run.steps > 0;
        let mut trend = Series { values, newest, rule, window, has_steps, is_of_other_branch }.trend(tail);
        let is_new = !peers.iter().any(|peer| peer.values.iter().any(|value| value.key() == newest.key()));
        if is_new && trend.change.verdict == Verdict::TooFewSamples {
            trend.change.verdict = if peers.is_empty() { Verdict::TooFewSamples } else { Verdict::New };
        }
        trend
    };
    let mut trends: Vec<Trend> = series(&entries, &measures).into_iter().zip(&measures).map(trend).collect();
    let usual_peak = usual_peak(&peers[peers.len().saturating_sub(window)..], is_of_other_branch);
    let mut memory = gated.peak_bytes().map(|peak| MemoryChange::of(usual_peak, peak, gate));

    let obstacles = obstacles(earlier, gated, peers.len());
    let outcome = if !obstacles.is_empty() {
        trends.iter_mut().for_each(|trend| trend.change.withdraw());
        memory.iter_mut().for_each(|memory| memory.verdict = Verdict::NotComparable);
        Outcome::NotComparable
    } else if trends.iter().any(|trend| trend.change.fails()) || memory.iter().any(MemoryChange::fails) {
        Outcome::Regression
    } else if trends.iter().any(|trend| trend.change.gated && trend.change.verdict.is_judged()) {
        Outcome::Pass
    } else {
        Outcome::TooFewSamples
    };
    if peers.len() < earlier.len() {
        let count = earlier.len() - peers.len();
        notes.push(format!("Earlier runs that are damaged or have other ranks are left out: {count}."));
    }
    if trends.iter().any(|trend| trend.change.gated && trend.change.verdict == Verdict::TooFewSamples) {
        notes.push(format!("A measure needs {LEAST_RUNS} earlier runs that did the same work."));
    }
    let kernels = gated.values.iter().filter(|value| value.metric == Metric::Kernel);
    let kernels: Vec<&str> = kernels.map(|kernel| &*kernel.name).collect();
    notes.extend(gate.idle_budgets(gated.run.step_ns.is_some(), memory.is_some(), &kernels));
    let (format_version, threshold) = (FORMAT_VERSION, gate.threshold);
    Ok(Check { format_version, outcome, threshold, runs, trends, notes, obstacles, memory })
}

/// Whether `gated` can be held against an earlier run.
fn is_peer(earlier: &Entry, gated: &Entry) -> bool {
    earlier.damage().is_none() && earlier.run.ranks == gated.run.ranks
}

/// What keeps the gated run from being compared, in words that can follow a colon.
fn obstacles(earlier: &[Entry], gated: &Entry, peers: usize) -> Vec<String> {
    let other = earlier.iter().rfind(|entry| entry.damage().is_none() && entry.run.ranks != gated.run.ranks);
    let ranks = other
        .filter(|_| peers < LEAST_RUNS)
        .map(|other| format!("the number of ranks went from {} to {}", other.run.ranks, gated.run.ranks));
    let damage = gated.damage().map(|kind| format!("the run's trace was damaged ({kind})"));
    ranks.into_iter().chain(damage).collect()
}

/// The median peak of memory; or that of the head of another branch, if that is higher.
fn usual_peak(recent: &[&Entry], is_of_other_branch: bool) -> Option<i64> {
    let peaks: Vec<f64> = recent.iter().filter_map(|entry| Some(entry.peak_bytes()? as f64)).collect();
    let (head, usual) = (*peaks.last()?, median(&peaks));
    Some(if is_of_other_branch { usual.max(head) } else { usual } as i64)
}

/// The values of the gated run that get a trend, with what applies to each.
fn measures<'a>(entry: &'a Entry, gate: &Gate) -> Vec<(&'a Value, Rule)> {
    let share = |value: &Value| value.share.unwrap_or(0.0);
    let timed =
        entry.values.iter().filter(|value| !matches!(value.metric, Metric::PeakMemory | Metric::Problem));
    let (kernels, times): (Vec<&Value>, Vec<&Value>) =
        timed.partition(|value| value.metric == Metric::Kernel);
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
    let (last, gated) = (entries.len() - 1, &entries[entries.len() - 1]);
    let steps = gated.run.steps;
    let mut series = vec![vec![None; entries.len()]; measures.len()];
    for (run, entry) in
        entries.iter().enumerate().filter(|&(run, entry)| run == last || is_peer(entry, gated))
    {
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
