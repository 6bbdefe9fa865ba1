//! Compares two sides, each of any number of repeats and ranks.

mod kernels;
mod measure;
mod notes;
mod parts;
mod result;
mod unmatched;

pub use result::{
    Comparison, Distribution, KernelChange, KernelUse, PartChange, Renamed, Resized, Side, TimeChange,
};
use rocpd_query::Trace;

use self::measure::Measure;
use crate::measure::{Measured, Repeat, measure};
use crate::statistics::mean_series;
use crate::statistics::ratio::Pairs;
use crate::{FORMAT_VERSION, Gate, Metric, Outcome, Result, Sampling};

const CONFIDENCE: f64 = 0.95;

/// Compares `new` with `base`. Recordings of different ranks are one run, and those of one rank are repeats.
pub fn diff(base: &Trace, new: &Trace, sampling: &Sampling, gate: &Gate) -> Result<Comparison> {
    let sides = measure([base, new], sampling)?;
    let times = time_measures(&sides, gate);
    let matched = kernels::matched(&sides, gate);

    // Bonferroni's correction, which holds however the measures depend on each other.
    let measures =
        times.iter().map(|(_, measure)| measure).chain(matched.iter().map(|kernel| &kernel.measure));
    let comparisons = measures.filter(|measure| measure.is_tested()).count();
    let tail = (1.0 - CONFIDENCE) / 2.0 / comparisons.max(1) as f64;

    let unmatched = unmatched::find(&sides);
    let mut comparison = Comparison {
        format_version: FORMAT_VERSION,
        outcome: Outcome::Pass,
        threshold: gate.threshold,
        confidence: CONFIDENCE,
        comparisons,
        base: describe(base, &sides[0]),
        new: describe(new, &sides[1]),
        times: times.iter().map(|(metric, measure)| time_change(*metric, measure, &sides, tail)).collect(),
        per_step: sides[0].per_step,
        gpu: parts::gpu(&sides),
        critical_path: parts::critical_path(&sides),
        kernels: matched.into_iter().map(|kernel| kernel.judge(tail)).collect(),
        resized: unmatched.resized,
        renamed: unmatched.renamed,
        added: unmatched.added,
        removed: unmatched.removed,
        notes: Vec::new(),
    };
    comparison.outcome = outcome(&comparison);
    comparison.notes = notes::about(&comparison, &sides, gate);
    Ok(comparison)
}

fn series_of(metric: Metric, repeat: &Repeat) -> &[f64] {
    match metric {
        Metric::Steady => &repeat.steady,
        Metric::Step => &repeat.step,
        _ => std::slice::from_ref(&repeat.elapsed_ns),
    }
}

fn time_measures(sides: &[Measured; 2], gate: &Gate) -> Vec<(Metric, Measure)> {
    let same_kind = sides[0].has_kernels() == sides[1].has_kernels();
    let same_work = !sides[0].per_step || sides[0].steps() == sides[1].steps();
    let measure = |metric| {
        let [base, new] = sides
            .each_ref()
            .map(|side| side.repeats.iter().map(|repeat| series_of(metric, repeat)).collect::<Vec<_>>());
        let pairs = Pairs::align(&base, &new).made_from(sides.each_ref().map(|side| side.steps() as f64));
        let is_comparable = same_kind && (same_work || metric == Metric::Step);
        (pairs.places() > 0).then(|| (metric, Measure { pairs, rule: gate.time_rule(metric), is_comparable }))
    };
    [Metric::Elapsed, Metric::Steady, Metric::Step].into_iter().filter_map(measure).collect()
}

fn time_change(metric: Metric, measure: &Measure, sides: &[Measured; 2], tail: f64) -> TimeChange {
    let [base_series_ns, new_series_ns] = sides.each_ref().map(|side| {
        let repeats: Vec<_> = side.repeats.iter().map(|repeat| series_of(metric, repeat)).collect();
        let course = mean_series(&Pairs::align(&repeats, &[]).base);
        let stretches = if metric == Metric::Steady { course.len() as f64 } else { 1.0 };
        course.iter().map(|value| (value / stretches).round() as i64).collect()
    });
    TimeChange { metric, change: measure.judge(tail), base_series_ns, new_series_ns }
}

fn describe(trace: &Trace, side: &Measured) -> Side {
    let dispatches = |repeat: &Repeat| repeat.kernels.values().map(|kernel| kernel.count as f64).sum();
    let slowest = side.repeats.iter().max_by(|a, b| a.elapsed_ns.total_cmp(&b.elapsed_ns));
    Side {
        files: trace.inputs().iter().map(|input| input.path().display().to_string()).collect(),
        repeats: side.repeats.len(),
        ranks: side.ranks(),
        slowest_rank: slowest.and_then(|repeat| repeat.slowest_rank.clone()),
        step_name: side.step_name.clone(),
        steps: side.steps(),
        warmup_steps: side.warmup_steps,
        dispatches: side.mean(dispatches).round() as u64,
    }
}

/// A pass needs a verdict on a time of the whole run, or on most of the kernel time.
fn outcome(comparison: &Comparison) -> Outcome {
    let judged_kernels = comparison.kernels.iter().filter(|kernel| kernel.change.verdict.is_judged());
    let judged_share: f64 = judged_kernels.map(|kernel| kernel.share).sum();
    let times = || comparison.times.iter().map(|time| &time.change);
    if times().chain(comparison.kernels.iter().map(|kernel| &kernel.change)).any(|change| change.fails()) {
        Outcome::Regression
    } else if times().any(|change| change.verdict.is_judged()) || judged_share >= 0.5 {
        Outcome::Pass
    } else {
        Outcome::TooFewSamples
    }
}
