//! Says what limits a comparison, and what to do about it.

use rocpd_convert::screen::{count, counted};

use super::Comparison;
use super::obstacles::MOST_PROBLEMS_NAMED;
use crate::measure::Measured;
use crate::statistics::ratio::LEAST_SAMPLES;
use crate::{Gate, Metric, Outcome, Verdict};

/// A smaller change in the host's speed is not worth a word.
const LEAST_HOST_CHANGE: f64 = 0.02;

pub fn about(comparison: &Comparison, sides: &[Measured; 2], gate: &Gate) -> Vec<String> {
    let Comparison { base, new, .. } = comparison;
    let mut notes = sides[0].notes.clone();
    notes.extend(sides[1].notes.iter().filter(|note| !sides[0].notes.contains(note)).cloned());
    for (name, side) in ["base", "new"].into_iter().zip(sides) {
        let mild = side.problems.iter().filter(|problem| !problem.is_severe).take(MOST_PROBLEMS_NAMED);
        notes.extend(mild.map(|problem| format!("The {name} run has a flaw: {problem}.")));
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

    if comparison.outcome == Outcome::NotComparable {
        return notes;
    }
    if sides[1].warmup_steps > new.warmup_steps {
        let steps = counted((sides[1].warmup_steps - new.warmup_steps) as u64, "early step");
        notes.push(format!("The time per step leaves out {steps} that the time of a phase has."));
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
    let any_unclear = comparison.changes().any(is_unclear);
    if let Some(change) = comparison.host_change.filter(|it| any_unclear && it.abs() >= LEAST_HOST_CHANGE) {
        notes.push(format!(
            "The new run's host was {:.0}% {}, by its launch calls; the intervals of the times allow for that.",
            100.0 * change.abs(),
            if change > 0.0 { "slower" } else { "faster" }
        ));
    }
    if any_unclear || comparison.outcome == Outcome::TooFewSamples {
        notes.push(
            "For a clear verdict, trace a longer run, or give several repeats on each side.".to_owned(),
        );
    } else if base.repeats == 1 && new.repeats == 1 {
        notes.push("One run on each side cannot show the noise between runs; repeats would.".to_owned());
    }

    let retuned = comparison.retuned.iter().flat_map(|it| it.base.first().into_iter().chain(it.new.first()));
    let kernels = comparison.kernels.iter().map(|kernel| &*kernel.name);
    let kernels: Vec<&str> = kernels.chain(retuned.map(|kernel| &*kernel.name)).collect();
    notes.extend(gate.idle_budgets(step.is_some(), comparison.memory.is_some(), &kernels));
    notes
}
