//! Compares two sides, each of any number of repeats and ranks.

mod host;
mod kernels;
mod measure;
mod notes;
mod obstacles;
mod parts;
mod phases;
mod resources;
mod result;
mod retuned;
mod unmatched;

pub use result::{
    Comparison, Distribution, KernelChange, KernelUse, PartChange, PhaseChange, Renamed, Resized,
    ResourceChange, Retuned, Side, TimeChange,
};
use rocpd_query::Trace;

use self::host::HostPace;
use self::measure::Measure;
use crate::measure::{Measured, Repeat, measure};
use crate::statistics::mean_series;
use crate::statistics::ratio::Pairs;
use crate::{Change, FORMAT_VERSION, Gate, MemoryChange, Metric, Outcome, Result, Sampling, Verdict};

const CONFIDENCE: f64 = 0.95;

/// Compares `new` with `base`. Recordings of different ranks are one run, and those of one rank are repeats.
pub fn diff(base: &Trace, new: &Trace, sampling: &Sampling, gate: &Gate) -> Result<Comparison> {
    let sides = measure([base, new], sampling)?;
    let times = time_measures(&sides, gate);
    let phases = phases::matched(&sides, gate);
    let (matched, work) = kernels::matched(&sides, gate);
    let unmatched = unmatched::find(&sides);
    let replacements = retuned::find(&sides, &unmatched, work, gate);

    // Bonferroni's correction, which holds however the measures depend on each other.
    let measures = (times.iter().map(|(_, measure)| measure))
        .chain(phases.iter().map(|phase| &phase.measure))
        .chain(matched.iter().map(|kernel| &kernel.measure))
        .chain(replacements.iter().map(|kernel| &kernel.measure));
    let comparisons = measures.filter(|measure| measure.is_tested()).count();
    let tail = (1.0 - CONFIDENCE) / 2.0 / comparisons.max(1) as f64;

    let kernels: Vec<_> = matched.into_iter().map(|kernel| kernel.judge(tail)).collect();
    let retuned: Vec<_> = replacements.into_iter().map(|kernel| kernel.judge(tail)).collect();
    // A slower host cannot explain slower kernels, which in turn can hold up launches.
    let mut of_kernels = kernels.iter().map(|it| &it.change).chain(retuned.iter().map(|it| &it.change));
    let pace = HostPace::of(&sides).filter(|_| !of_kernels.any(Change::fails));
    let time_change = |(metric, measure): &(Metric, Measure)| {
        time_change(*metric, measure.judge_on_host(tail, pace, sides[1].host_share()), &sides)
    };
    let mut comparison = Comparison {
        format_version: FORMAT_VERSION,
        outcome: Outcome::Pass,
        threshold: gate.threshold,
        confidence: CONFIDENCE,
        comparisons,
        base: describe(base, &sides[0]),
        new: describe(new, &sides[1]),
        times: times.iter().map(time_change).collect(),
        per_step: sides[0].per_step,
        gpu: parts::gpu(&sides),
        critical_path: parts::critical_path(&sides),
        kernels,
        resized: unmatched.resized,
        renamed: unmatched.renamed,
        added: unmatched.added,
        removed: unmatched.removed,
        notes: Vec::new(),
        obstacles: obstacles::find(&sides),
        phases: phases.into_iter().map(|phase| phase.judge(tail, pace)).collect(),
        retuned,
        memory: sides[1].peak_bytes().map(|peak| MemoryChange::of(sides[0].peak_bytes(), peak, gate)),
        host_change: pace.map(|pace| pace.0 - 1.0),
    };
    if !comparison.obstacles.is_empty() {
        withdraw_verdicts(&mut comparison);
    }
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
    let same_work = !sides[0].per_step || sides[0].steps() == sides[1].steps();
    let measure = |metric| {
        let [base, new] = sides
            .each_ref()
            .map(|side| side.repeats.iter().map(|repeat| series_of(metric, repeat)).collect::<Vec<_>>());
        let pairs = Pairs::align(&base, &new).made_from(sides.each_ref().map(|side| side.steps() as f64));
        let is_comparable = same_work || metric == Metric::Step;
        (pairs.places() > 0).then(|| (metric, Measure { pairs, rule: gate.time_rule(metric), is_comparable }))
    };
    [Metric::Elapsed, Metric::Steady, Metric::Step].into_iter().filter_map(measure).collect()
}

fn time_change(metric: Metric, change: Change, sides: &[Measured; 2]) -> TimeChange {
    let [base_series_ns, new_series_ns] = sides.each_ref().map(|side| {
        let repeats: Vec<_> = side.repeats.iter().map(|repeat| series_of(metric, repeat)).collect();
        let course = mean_series(&Pairs::align(&repeats, &[]).base);
        let stretches = if metric == Metric::Steady { course.len() as f64 } else { 1.0 };
        course.iter().map(|value| (value / stretches).round() as i64).collect()
    });
    TimeChange { metric, change, base_series_ns, new_series_ns }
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
        warmup_steps: side.warmup_steps - side.repeats.first().map_or(0, |it| it.steps_of_other_phases),
        dispatches: side.mean(dispatches).round() as u64,
    }
}

fn withdraw_verdicts(comparison: &mut Comparison) {
    comparison.times.iter_mut().for_each(|time| time.change.withdraw());
    comparison.phases.iter_mut().for_each(|phase| phase.change.withdraw());
    comparison.kernels.iter_mut().for_each(|kernel| kernel.change.withdraw());
    comparison.retuned.iter_mut().for_each(|kernel| kernel.change.withdraw());
    comparison.memory.iter_mut().for_each(|memory| memory.verdict = Verdict::NotComparable);
    (comparison.comparisons, comparison.host_change) = (0, None);
}

/// A pass needs a verdict on a time of the whole run, or on most of the kernel time.
fn outcome(comparison: &Comparison) -> Outcome {
    let kernels = comparison.kernels.iter().map(|kernel| (kernel.share, &kernel.change));
    let kernels = kernels.chain(comparison.retuned.iter().map(|kernel| (kernel.share, &kernel.change)));
    let judged_share: f64 = kernels.filter(|(_, change)| change.verdict.is_judged()).map(|it| it.0).sum();
    if !comparison.obstacles.is_empty() {
        Outcome::NotComparable
    } else if comparison.changes().any(Change::fails) || comparison.memory.iter().any(MemoryChange::fails) {
        Outcome::Regression
    } else if comparison.times.iter().any(|time| time.change.verdict.is_judged()) || judged_share >= 0.5 {
        Outcome::Pass
    } else {
        Outcome::TooFewSamples
    }
}
