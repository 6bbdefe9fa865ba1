//! Compares each phase that both sides have.

use super::PhaseChange;
use super::host::HostPace;
use super::measure::Measure;
use crate::measure::{Measured, PhaseTimes};
use crate::statistics::ratio::{LEAST_SAMPLES, Pairs};
use crate::{Gate, Metric};

pub struct MatchedPhase {
    name: String,
    steps: [usize; 2],
    host_share: f64,
    pub measure: Measure,
}

/// In the order of their first steps.
pub fn matched(sides: &[Measured; 2], gate: &Gate) -> Vec<MatchedPhase> {
    let repeats = || sides.iter().flat_map(|side| &side.repeats);
    let of_first = repeats().next().map_or(&[][..], |repeat| &repeat.phases);
    // Loops are numbered as they come, so one more on one side may shift the numbers of the others.
    let are_numbered_alike = repeats().all(|repeat| repeat.phases.len() == of_first.len());
    let compare = |phase: &PhaseTimes| {
        let [base, new] = sides.each_ref().map(|side| side.phase(&phase.name));
        let is_everywhere = base.len() + new.len() == repeats().count();
        if !is_everywhere || !are_numbered_alike && phase.name.ends_with(|last: char| last.is_ascii_digit()) {
            return None;
        }
        let steps = [base[0].steps, new[0].steps];
        let [base_series, new_series] =
            [&base, &new].map(|side| side.iter().map(|it| &it.series[..]).collect::<Vec<_>>());
        let measure = Measure {
            pairs: Pairs::align(&base_series, &new_series).made_from(steps.map(|steps| steps as f64)),
            rule: gate.time_rule(Metric::Phase),
            // The pieces of a few steps only correspond if the steps do.
            is_comparable: steps[0] == steps[1] || steps[0].min(steps[1]) >= LEAST_SAMPLES,
        };
        Some(MatchedPhase { name: phase.name.clone(), steps, host_share: new[0].host_share, measure })
    };
    of_first.iter().filter_map(compare).collect()
}

impl MatchedPhase {
    pub fn judge(self, tail: f64, pace: Option<HostPace>) -> PhaseChange {
        let Self { name, steps: [base_steps, new_steps], host_share, measure } = self;
        PhaseChange { name, base_steps, new_steps, change: measure.judge_on_host(tail, pace, host_share) }
    }
}
