//! Says what limits a comparison, and what to do about it.

use rocpd_convert::screen::count;

use super::Comparison;
use crate::measure::Measured;
use crate::statistics::ratio::LEAST_SAMPLES;
use crate::{Gate, Metric, Outcome, Verdict};

pub fn about(comparison: &Comparison, sides: &[Measured; 2], gate: &Gate) -> Vec<String> {
    let Comparison { base, new, .. } = comparison;
    let mut notes = sides[0].notes.clone();
    notes.extend(sides[1].notes.iter().filter(|note| !sides[0].notes.contains(note)).cloned());
    if base.ranks != new.ranks {
        notes.push(format!("The number of ranks went from {} to {}.", base.ranks, new.ranks));
    }
    if sides[0].has_kernels() != sides[1].has_kernels() {
        notes.push("Only one side has kernels; check that both ran, and were traced alike.".to_owned());
    } else if comparison.per_step && base.steps != new.steps {
        notes.push(
            "The runs differ in their number of steps, so only steps and kernels are compared.".to_owned(),
        );
    } else if base.dispatches != new.dispatches && base.ranks == new.ranks {
        let (base, new) = (count(base.dispatches), count(new.dispatches));
        notes.push(format!("The number of dispatches went from {base} to {new}."));
    }

    let step = comparison.times.iter().find(|time| time.metric == Metric::Step);
    if step.is_none() {
        notes.push(
            "There are no steps. A ROCTx range around each iteration makes the comparison sharper."
                .to_owned(),
        );
    } else if step.is_some_and(|step| step.change.verdict == Verdict::TooFewSamples) {
        let steps = base.steps.min(new.steps);
        notes.push(format!("The time per step needs {LEAST_SAMPLES} steps after warm-up, and has {steps}."));
    }
    let is_unclear = |change: &crate::Change| change.gated && change.verdict == Verdict::Unclear;
    let any_unclear = comparison.times.iter().any(|time| is_unclear(&time.change))
        || comparison.kernels.iter().any(|kernel| is_unclear(&kernel.change));
    if any_unclear || comparison.outcome == Outcome::TooFewSamples {
        notes.push(
            "For a clear verdict, trace a longer run, or give several repeats on each side.".to_owned(),
        );
    } else if base.repeats == 1 && new.repeats == 1 {
        notes.push("One run on each side cannot show the noise between runs; repeats would.".to_owned());
    }

    let kernels: Vec<&str> = comparison.kernels.iter().map(|kernel| &*kernel.name).collect();
    notes.extend(gate.idle_budgets(step.is_some(), &kernels));
    notes
}
