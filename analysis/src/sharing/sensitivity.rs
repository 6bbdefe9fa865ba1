//! Learns from the trace how much each kernel suffers from company.
//!
//! Workgroups alone do not tell: a narrow kernel that is bound by memory can take three times as long
//! beside a GEMM, and two kernels that use different parts of a compute unit may not notice each other.
//! But the runs of one shape mostly do the same work, with more or less company. So the sensitivity
//! is chosen under which their own work comes out most alike.

use rustc_hash::FxHashMap;

use super::Demand;
use super::overlaps::{demanding, for_each_overlap};
use crate::Analysis;
use crate::ids::*;

const CANDIDATES: [f32; 11] = [0.0, 0.125, 0.25, 0.5, 0.7, 1.0, 1.4, 2.0, 4.0, 8.0, 16.0];
/// So many runs of a shape are enough to learn from.
const SAMPLE_RUNS: usize = 128;
/// The runs of a kernel differ by about this much for no reason. A sensitivity that is `e` times
/// further from 1 has to explain that much more of their scatter.
const ORDINARY_SCATTER: f32 = 0.02;

/// A run's delay under each of the [`CANDIDATES`].
type Delays = [f32; CANDIDATES.len()];

pub fn learn(analysis: &Analysis, demands: &mut [Demand]) {
    let records = analysis.records();
    let mut samples: Vec<Vec<WorkId>> = vec![Vec::new(); demands.len()];
    let mut is_sampled = vec![false; records.work.len()];
    for (work, _) in demanding(analysis, demands) {
        let sample = &mut samples[records.shape_of_work[work].index()];
        is_sampled[work] = sample.len() < SAMPLE_RUNS;
        sample.extend(is_sampled[work].then_some(work));
    }
    let mut delays: FxHashMap<WorkId, Delays> = FxHashMap::default();
    for_each_overlap(analysis, demands, |duration, running, load| {
        for &(work, demand) in running.iter().filter(|&&(work, _)| is_sampled[work]) {
            for (delay, sensitivity) in delays.entry(work).or_default().iter_mut().zip(CANDIDATES) {
                *delay += duration as f32 * (1.0 - load.pace(Demand { sensitivity, ..demand }) as f32);
            }
        }
    });
    for (demand, sample) in demands.iter_mut().zip(samples) {
        if sample.iter().any(|work| delays.contains_key(work)) {
            let run = |work: &WorkId| {
                (records.work[*work].span().duration() as f32, delays.get(work).copied().unwrap_or_default())
            };
            demand.sensitivity = most_consistent(&sample.iter().map(run).collect::<Vec<_>>());
        }
    }
}

/// The best of the [`CANDIDATES`] for some runs, each a duration with its delays.
fn most_consistent(runs: &[(f32, Delays)]) -> f32 {
    let cost = |(candidate, sensitivity): (usize, f32)| {
        let mut logs: Vec<f32> =
            runs.iter().map(|(duration, delays)| (duration - delays[candidate]).max(1.0).ln()).collect();
        let median = *logs.select_nth_unstable_by(runs.len() / 2, f32::total_cmp).1;
        let scatter = logs.iter().map(|log| (log - median).abs()).sum::<f32>() / runs.len() as f32;
        // The quarter gives 0 a finite distance from 1.
        let distance_from_one = ((sensitivity + 0.25) / 1.25).ln().abs();
        (scatter + ORDINARY_SCATTER * distance_from_one, sensitivity)
    };
    let best = CANDIDATES.into_iter().enumerate().map(cost).min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(1.0, |(_, sensitivity)| sensitivity)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run of this duration, of which `shared` was spent on a GPU with a quarter too much to do.
    fn run(duration: f32, shared: f32) -> (f32, Delays) {
        (duration, CANDIDATES.map(|sensitivity| shared * (1.0 - 1.0 / (1.0 + 0.25 * sensitivity))))
    }

    #[test]
    fn runs_alone_and_in_company_tell_the_sensitivity() {
        assert_eq!(most_consistent(&[run(1e5, 0.0), run(3e5, 3e5), run(2e5, 1.5e5)]), 8.0);
        assert_eq!(most_consistent(&[run(1e5, 0.0), run(1e5, 1e5)]), 0.0);
    }

    #[test]
    fn runs_that_all_had_the_same_company_tell_nothing() {
        assert_eq!(most_consistent(&[run(3e5, 3e5), run(3.05e5, 3.05e5), run(2.9e5, 2.9e5)]), 1.0);
    }
}
