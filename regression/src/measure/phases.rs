//! The phases of a run that has several, such as prefill and decode. Each is timed on its own.

use rocpd_analysis::{Analysis, PathKind};
use rocpd_query::Span;

use super::MOST_PLACES;
use crate::statistics::ratio::LEAST_SAMPLES;
use crate::statistics::resample;

/// The steps of a short phase are cut into about this many samples in all.
const PIECES: usize = 30;
const LEAST_UNMARKED_STEPS: usize = 3;

/// The steps of one phase in one recording.
pub struct PhaseSteps {
    pub name: String,
    /// Each with its number among the steps of all phases.
    pub steps: Vec<(usize, Span)>,
    /// Whether they are ranges of the run's marker.
    pub is_marked: bool,
    host_share: f64,
}

/// One phase in one repeat.
pub struct PhaseTimes {
    pub name: String,
    pub steps: usize,
    /// Their mean is the time per step.
    pub series: Vec<f64>,
    /// The share of its critical path that is not in kernels.
    pub host_share: f64,
}

impl PhaseSteps {
    /// None for a run that has only one besides its warm-up. `warmup` is what the user set aside.
    pub fn all(analysis: &Analysis, marker: Option<&str>, warmup: usize) -> Vec<Self> {
        // An unknown marker is reported with the steps.
        let mut phases = analysis.phases(marker).unwrap_or_default();
        // A few repeats of some kernels may be chance, whereas a marker says that they are steps.
        phases.retain(|phase| {
            phase.is_steady && (phase.marker.is_some() || phase.steps.len() >= LEAST_UNMARKED_STEPS)
        });
        if phases.len() < 2 {
            return Vec::new();
        }
        for phase in &mut phases {
            phase.steps.retain(|step| step.number >= warmup as u64);
        }
        phases.retain(|phase| !phase.steps.is_empty());
        let of = |phase: rocpd_analysis::Phase| {
            let whole = analysis.breakdown_of_steps(&phase.steps);
            let kernels = whole.path.iter().filter(|part| part.kind == PathKind::Kernel);
            let kernel_ns: f64 = kernels.map(|part| part.duration_ns as f64).sum();
            let steps =
                phase.steps.iter().map(|it| (it.number as usize, Span { start: it.start, end: it.end }));
            Self {
                steps: steps.collect(),
                is_marked: phase.marker.is_some(),
                host_share: 1.0 - kernel_ns / whole.elapsed_ns.max(1) as f64,
                name: phase.name,
            }
        };
        phases.into_iter().map(of).collect()
    }

    /// Too few steps show no noise, so they are cut where equal numbers of their kernels have ended.
    /// A slowdown then shows in most pieces, and a hiccup in one. `kernel_ends` are in order.
    pub fn times(&self, kernel_ends: &[i64]) -> PhaseTimes {
        let within = |step: Span| {
            let later = &kernel_ends[kernel_ends.partition_point(|&end| end <= step.start)..];
            &later[..later.partition_point(|&end| end <= step.end)]
        };
        let fewest = self.steps.iter().map(|&(_, step)| within(step).len()).min().unwrap_or(0);
        let count = self.steps.len();
        let pieces = if count < LEAST_SAMPLES { (PIECES / count).min(fewest).max(1) } else { 1 };
        let mut series = Vec::new();
        for &(_, step) in &self.steps {
            let ends = within(step);
            let border = |piece: usize| match piece {
                0 => step.start,
                _ if piece == pieces => step.end,
                _ => ends[piece * ends.len() / pieces - 1],
            };
            series
                .extend((0..pieces).map(|piece| (border(piece + 1) - border(piece)) as f64 * pieces as f64));
        }
        let series = resample(&series, MOST_PLACES);
        PhaseTimes { name: self.name.clone(), steps: count, series, host_share: self.host_share }
    }
}

/// The first `warmup` steps are set aside from the main phase. These are those of them that belong to another.
pub fn mistaken_for_warm_up(phases: &[PhaseSteps], warmup: usize) -> Vec<Span> {
    let most = phases.iter().map(|phase| phase.steps.len()).max();
    let others = phases.iter().filter(|phase| phase.is_marked && Some(phase.steps.len()) != most);
    others.flat_map(|phase| &phase.steps).filter(|(number, _)| *number < warmup).map(|it| it.1).collect()
}
