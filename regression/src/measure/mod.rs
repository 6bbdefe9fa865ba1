//! Boils traces down to the series that are compared.
//!
//! ```text
//! recordings ─► timelines ─► repeats of ranks ─► common steps and warm-up ─► kernel scans ─► Repeat
//! ```
//!
//! The ranks of a job wait for each other, so they are no independent samples. A repeat goes at the
//! pace of its slowest rank, and that rank's series stand for it.

mod kernels;
mod phases;
mod repeats;
mod steps;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};

pub use kernels::{KernelKey, KernelProfile, RESOURCES};
pub use phases::PhaseTimes;
use rocpd_analysis::{Problem, Ranks};
use rocpd_query::{Trace, in_order};
pub use timeline::Part;

use self::kernels::{KernelScan, Warmup};
use self::steps::Plan;
use self::timeline::Timeline;
use crate::statistics::ratio::LEAST_SAMPLES;
use crate::statistics::{mean, resample};
use crate::{Error, Result};

/// A longer series is kept as the means of this many stretches.
const MOST_PLACES: usize = 600;

/// Which parts of a run are its samples.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// The marker range that is one step. By default it is found automatically.
    pub step: Option<String>,
    /// How many steps to set aside or, without steps, how many dispatches of each kernel.
    pub warmup: Option<usize>,
}

/// What the repeats of one program took.
pub struct Measured {
    pub repeats: Vec<Repeat>,
    pub step_name: Option<String>,
    pub warmup_steps: usize,
    /// Whether the steps hold the run's work, so that everything is measured by them.
    pub per_step: bool,
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
}

/// One run, of any number of ranks.
pub struct Repeat {
    pub ranks: usize,
    /// Those of them that have a rank.
    pub rank_names: BTreeSet<String>,
    pub slowest_rank: Option<String>,
    pub elapsed_ns: f64,
    /// For each stretch, the time after warm-up if all of it went at that pace. Their mean is that time.
    pub steady: Vec<f64>,
    /// The steps after warm-up, and their times.
    pub steps: usize,
    pub step: Vec<f64>,
    /// Empty unless it has several.
    pub phases: Vec<PhaseTimes>,
    /// How many of the steps that are set aside are no warm-up, and are timed with their phase.
    pub steps_of_other_phases: usize,
    pub launch_cost: Option<(String, f64)>,
    pub peak_bytes: Option<i64>,
    pub gpu: Vec<Part>,
    pub path: Vec<Part>,
    pub kernels: BTreeMap<KernelKey, KernelProfile>,
}

impl Measured {
    /// The mean over the repeats.
    pub fn mean(&self, of: impl Fn(&Repeat) -> f64) -> f64 {
        mean(&self.repeats.iter().map(of).collect::<Vec<_>>())
    }

    pub fn steps(&self) -> usize {
        self.mean(|repeat| repeat.steps as f64).round() as usize
    }

    pub fn ranks(&self) -> usize {
        self.repeats.iter().map(|repeat| repeat.ranks).max().unwrap_or(0)
    }

    pub fn has_kernels(&self) -> bool {
        self.repeats.iter().any(|repeat| !repeat.kernels.is_empty())
    }

    /// A phase in each repeat that has it.
    pub fn phase(&self, name: &str) -> Vec<&PhaseTimes> {
        self.repeats.iter().flat_map(|repeat| &repeat.phases).filter(|phase| phase.name == name).collect()
    }

    /// The share of the critical path that is not in kernels.
    pub fn host_share(&self) -> f64 {
        let time = |is_wanted: fn(&&Part) -> bool| {
            self.mean(|repeat| repeat.path.iter().filter(is_wanted).map(|part| part.time_ns).sum())
        };
        time(|part| part.kind != "kernel") / time(|_| true).max(1.0)
    }

    /// The most memory that was live on one GPU, in any repeat.
    pub fn peak_bytes(&self) -> Option<i64> {
        self.repeats.iter().filter_map(|repeat| repeat.peak_bytes).max()
    }

    /// Each kernel, with its profile in each repeat that has it.
    pub fn kernels(&self) -> BTreeMap<&KernelKey, Vec<&KernelProfile>> {
        let mut kernels = BTreeMap::<_, Vec<_>>::new();
        for (key, profile) in self.repeats.iter().flat_map(|repeat| &repeat.kernels) {
            kernels.entry(key).or_default().push(profile);
        }
        kernels
    }

    /// The time of all kernels after warm-up, in all repeats.
    pub fn kernel_time(&self) -> f64 {
        let profiles = self.repeats.iter().flat_map(|repeat| repeat.kernels.values());
        profiles.map(|profile| profile.durations.total()).sum()
    }
}

/// Measures each trace by the same steps and with the same warm-up.
pub fn measure<const N: usize>(traces: [&Trace; N], sampling: &Sampling) -> Result<[Measured; N]> {
    let (sides, plan) = steps::read_in_common(&traces, sampling)?;
    let mut measured = std::array::from_fn(|_| Measured {
        repeats: Vec::new(),
        step_name: plan.step_name.clone(),
        warmup_steps: plan.warmup_steps,
        per_step: plan.per_step,
        notes: Vec::new(),
        problems: Vec::new(),
    });
    for (measured, side) in measured.iter_mut().zip(sides) {
        measured.repeats = side.repeats.iter().map(|ranks| repeat(ranks, &plan)).collect::<Result<_>>()?;
        measured.notes = plan.note.iter().cloned().chain(side.notes).collect();
        measured.problems = side.problems;
    }
    Ok(measured)
}

fn repeat(ranks: &[Timeline], plan: &Plan) -> Result<Repeat> {
    let (job, waits) = Ranks::with_waits(ranks.iter().filter_map(|rank| rank.profile.clone()).collect());
    let straggler = job.straggler.map(|place| &*job.ranks[place].guid);
    let slowest = slowest(ranks, plan, straggler);
    let (mut kernels, mut progress) = (BTreeMap::<KernelKey, KernelProfile>::new(), Vec::new());
    let mut phases = Vec::new();
    let other_phases = |rank: &Timeline| match plan.per_step {
        true => phases::mistaken_for_warm_up(&rank.phases, plan.warmup_steps),
        false => Vec::new(),
    };
    let scan = |rank: &Timeline| {
        let warmup = match rank.steps.as_ref().filter(|_| plan.per_step) {
            Some(steps) => Warmup::Until(steps.start_after(plan.warmup_steps)),
            None => Warmup::Dispatches(plan.warmup_dispatches),
        };
        KernelScan::of(rank, waits.get(rank.guid()), warmup, &other_phases(rank), std::ptr::eq(rank, slowest))
    };
    in_order(ranks, scan, |scan| {
        progress.extend(scan.progress);
        phases.extend(scan.phases);
        for (key, profile) in scan.kernels {
            let is_collective = rocpd_analysis::is_collective(&key.name);
            kernels.entry(key).or_default().add_rank(profile, is_collective);
        }
        Ok::<_, Error>(())
    })?;

    let steps = slowest.steps.as_ref().filter(|_| plan.step_name.is_some());
    let times = steps.map_or(Vec::new(), |steps| steps.times(plan.warmup_steps));
    let (stretches, parts) = match steps.filter(|_| plan.per_step) {
        Some(steps) if plan.least_steps >= LEAST_SAMPLES || progress.len() < LEAST_SAMPLES => {
            (steps.periods(plan.warmup_steps), &steps.parts)
        }
        Some(steps) => (progress, &steps.parts),
        None => (progress, &slowest.parts),
    };
    let count = stretches.len() as f64;
    Ok(Repeat {
        ranks: ranks.len(),
        rank_names: ranks.iter().filter_map(|rank| rank.rank.clone()).collect(),
        slowest_rank: slowest.rank.clone().filter(|_| ranks.len() > 1),
        elapsed_ns: ranks.iter().map(|rank| rank.span.duration()).max().unwrap_or(0) as f64,
        steady: resample(&stretches, MOST_PLACES).iter().map(|stretch| stretch * count).collect(),
        steps: times.len(),
        step: resample(&times, MOST_PLACES),
        phases,
        steps_of_other_phases: other_phases(slowest).len(),
        launch_cost: slowest.launch_cost.clone(),
        peak_bytes: ranks.iter().filter_map(|rank| rank.peak_bytes).max(),
        gpu: parts.gpu.clone(),
        path: parts.path.clone(),
        kernels,
    })
}

/// Ranks that keep in step all take as long. Of those, the `straggler` holds up the rest, or else the one that waits least.
fn slowest<'a>(ranks: &'a [Timeline], plan: &Plan, straggler: Option<&str>) -> &'a Timeline {
    const IN_STEP: f64 = 0.99;
    let pace = |rank: &'a Timeline| {
        let (time, parts) = match &rank.steps {
            Some(steps) if plan.per_step => (mean(&steps.periods(plan.warmup_steps)), &steps.parts),
            _ => (rank.parts.gpu.iter().map(|part| part.time_ns).sum(), &rank.parts),
        };
        let collectives = parts.path.iter().filter(|part| rocpd_analysis::is_collective(&part.name));
        let own_time = time - collectives.map(|part| part.time_ns).sum::<f64>();
        (rank, time, if Some(rank.guid()) == straggler { f64::INFINITY } else { own_time })
    };
    let candidates = ranks.iter().filter(|rank| rank.steps.is_some() || plan.step_name.is_none());
    let paces: Vec<_> = candidates.map(pace).collect();
    let longest = paces.iter().map(|&(_, time, _)| time).fold(0.0, f64::max);
    let in_step = paces.into_iter().filter(|&(_, time, _)| time >= IN_STEP * longest);
    in_step.max_by(|a, b| a.2.total_cmp(&b.2)).map_or(&ranks[0], |(rank, ..)| rank)
}
