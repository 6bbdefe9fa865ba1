//! Scans the dispatches of one recording into a profile of each kernel.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use arrow_array::{Array, RecordBatch};
use rocpd_query::{Columns, Span, Trace, demangle, is_suspect};
use rustc_hash::FxHashMap;

use super::MOST_PLACES;
use super::phases::PhaseTimes;
use super::timeline::Timeline;
use crate::statistics::ratio::LEAST_SAMPLES;
use crate::statistics::sketch::Sketch;
use crate::statistics::{mean, resample};
use crate::{Error, Launch, Result};

const SIZES: [&str; 6] = ["grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y", "workgroup_z"];
/// The columns of `kernels` that say what a kernel takes up.
pub const RESOURCES: [&str; 5] = ["vgpr_count", "accum_vgpr_count", "sgpr_count", "lds_size", "scratch_size"];
/// Dispatches on several queues overtake each other, which only evens out over some of them.
const LEAST_STRETCH: usize = 4;
const STRETCHES: RangeInclusive<usize> = 10..=120;
/// A run with fewer dispatches than this, in less time than that, mostly shows the host's mood.
const BRIEF: (usize, i64) = (300, 50_000_000);

/// What kernels are matched by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelKey {
    pub name: String,
    pub launch: Launch,
}

/// One kernel in one repeat.
#[derive(Default)]
pub struct KernelProfile {
    /// The dispatches of all ranks, warm-up included, and their time.
    pub count: u64,
    pub total_ns: f64,
    /// The durations after warm-up, of all ranks.
    pub durations: Sketch,
    /// Those of the rank that sets the pace, in launch order.
    pub series: Vec<f64>,
    typical_ns: f64,
    pub resources: Resources,
}

/// A value for each of [`RESOURCES`], from the first dispatch.
type Resources = [Option<i64>; RESOURCES.len()];

impl KernelProfile {
    /// The slowest rank sets the pace. A collective that could not be matched, though, also waits for
    /// the others, and longer when its own rank gets faster: there the quickest rank shows what the transfer costs.
    pub fn add_rank(&mut self, rank: Self, is_collective: bool) {
        self.count += rank.count;
        self.total_ns += rank.total_ns;
        self.durations.merge(&rank.durations);
        let sign = if is_collective { -1.0 } else { 1.0 };
        let claim = |profile: &Self| (profile.series.len().min(LEAST_SAMPLES), sign * profile.typical_ns);
        if claim(&rank) > claim(self) {
            (self.series, self.typical_ns, self.resources) = (rank.series, rank.typical_ns, rank.resources);
        }
    }
}

/// The mean without the slowest tenth, so that a hiccup does not make a rank the slowest.
fn typical(series: &[f64]) -> f64 {
    let mut sorted = series.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    mean(&sorted[..sorted.len() - sorted.len() / 10])
}

#[derive(Clone, Copy)]
pub enum Warmup {
    /// The dispatches that start before this instant.
    Until(i64),
    /// The first dispatches of each kernel, but never its last.
    Dispatches(usize),
}

pub struct KernelScan {
    pub kernels: Vec<(KernelKey, KernelProfile)>,
    /// The time that each equal share of the dispatches took after warm-up, if it was asked for.
    pub progress: Vec<f64>,
    /// The times of its phases, if progress was asked for.
    pub phases: Vec<PhaseTimes>,
}

#[derive(Clone, Copy)]
struct Dispatch {
    id: i64,
    start: i64,
    end: i64,
}

impl KernelScan {
    /// `other_phases` lie within the warm-up and are none: a kernel that runs only there is kept.
    /// `waits` has, by their ids, how long collectives waited for other ranks, which is not their own time.
    pub fn of(
        rank: &Timeline,
        waits: Option<&HashMap<i64, i64>>,
        warmup: Warmup,
        other_phases: &[Span],
        with_progress: bool,
    ) -> Result<Self> {
        let mut kernels = BTreeMap::<KernelKey, (Resources, Vec<Dispatch>)>::new();
        let columns = [&["id", "name", "dispatch_id", "start", "end"][..], &SIZES, &RESOURCES].concat();
        let sort_out = |batch| sort_out(&batch, &rank.suspect_kernels, waits);
        rank.recording.scan("kernels").columns(&columns).run(sort_out, |found| {
            for (key, resources, more) in found {
                kernels.entry(key).or_insert((resources, Vec::new())).1.extend(more);
            }
            Ok(())
        })?;
        let (mut progress, mut phases) = (Vec::new(), Vec::new());
        if with_progress {
            let mut ends = match kernels.is_empty() {
                true => call_ends(&rank.recording)?,
                false => kernels.values().flat_map(|(_, all)| all).map(|dispatch| dispatch.end).collect(),
            };
            ends.sort_unstable();
            progress = progress_of(&ends, warmup);
            phases = rank.phases.iter().map(|phase| phase.times(&ends)).collect();
        }
        let kernels = kernels.into_iter().map(|(key, (resources, dispatches))| {
            (key, KernelProfile { resources, ..profile(dispatches, warmup, other_phases) })
        });
        Ok(Self { kernels: kernels.collect(), progress, phases })
    }
}

/// The name that all tracers agree on: some mangle it, and some keep the symbol's suffix.
pub fn plain_name(name: &str) -> String {
    demangle(name.strip_suffix(" [clone .kd]").unwrap_or(name)).into_owned()
}

fn sort_out(
    batch: &RecordBatch,
    suspects: &[i64],
    waits: Option<&HashMap<i64, i64>>,
) -> Result<Vec<(KernelKey, Resources, Vec<Dispatch>)>> {
    let numbers = |column| Ok::<_, Error>(&batch.integers(column)?.values()[..]);
    let (names, ids, starts, ends) =
        (batch.texts("name")?, numbers("dispatch_id")?, numbers("start")?, numbers("end")?);
    let sizes = SIZES.into_iter().map(numbers).collect::<Result<Vec<_>>>()?;
    let resources = RESOURCES.into_iter().map(|name| batch.integers(name)).collect::<Result<Vec<_>, _>>()?;
    let rows = numbers("id")?;
    let is_sound =
        |&row: &usize| !is_suspect(starts[row], ends[row]) && suspects.binary_search(&rows[row]).is_err();
    let mut groups = FxHashMap::<_, (usize, Vec<Dispatch>)>::default();
    for row in (0..batch.num_rows()).filter(is_sound) {
        let [grid, workgroup] = [[0, 1, 2], [3, 4, 5]].map(|axes| axes.map(|axis| sizes[axis][row]));
        let (_, dispatches) =
            groups.entry((names.key(row), Launch { grid, workgroup })).or_insert((row, Vec::new()));
        let wait = waits.and_then(|waits| waits.get(&rows[row]).copied()).unwrap_or(0);
        dispatches.push(Dispatch { id: ids[row], start: starts[row] + wait, end: ends[row] });
    }
    let mut plain = FxHashMap::default();
    let named = |((key, launch), (row, dispatches))| {
        let name: &String =
            plain.entry(key).or_insert_with(|| plain_name(names.get(row).unwrap_or_default()));
        let resources =
            std::array::from_fn(|at| resources[at].is_valid(row).then(|| resources[at].value(row)));
        (KernelKey { name: name.clone(), launch }, resources, dispatches)
    };
    Ok(groups.into_iter().map(named).collect())
}

fn profile(mut dispatches: Vec<Dispatch>, warmup: Warmup, other_phases: &[Span]) -> KernelProfile {
    // The order of launches is the same in every run; that of starts is not.
    dispatches.sort_unstable_by_key(|dispatch| (dispatch.id, dispatch.start));
    let duration = |dispatch: &Dispatch| dispatch.end - dispatch.start;
    let kept: Vec<i64> = match warmup {
        Warmup::Until(time) if dispatches.iter().all(|dispatch| dispatch.start < time) => {
            let counts =
                |it: &&Dispatch| other_phases.iter().any(|step| (step.start..step.end).contains(&it.start));
            dispatches.iter().filter(counts).map(duration).collect()
        }
        Warmup::Until(time) => {
            dispatches.iter().filter(|dispatch| dispatch.start >= time).map(duration).collect()
        }
        Warmup::Dispatches(count) => {
            dispatches.iter().skip(count.min(dispatches.len() - 1)).map(duration).collect()
        }
    };
    let series = resample(&kept.iter().map(|&duration| duration as f64).collect::<Vec<_>>(), MOST_PLACES);
    KernelProfile {
        count: dispatches.len() as u64,
        total_ns: dispatches.iter().map(|dispatch| duration(dispatch) as f64).sum(),
        durations: Sketch::of(&kept),
        typical_ns: typical(&series),
        series,
        resources: Resources::default(),
    }
}

/// Without kernels, calls show how far a program has come.
fn call_ends(recording: &Trace) -> Result<Vec<i64>> {
    let mut all = Vec::new();
    let sound_ends = |batch: RecordBatch| {
        let spans = batch.integers("start")?.values().iter().zip(batch.integers("end")?.values());
        Ok::<Vec<i64>, Error>(
            spans.filter(|&(&start, &end)| !is_suspect(start, end)).map(|(_, &end)| end).collect(),
        )
    };
    recording.scan("regions").columns(&["start", "end"]).run(sound_ends, |ends| {
        all.extend(ends);
        Ok(())
    })?;
    Ok(all)
}

/// Stands in for steps: the time from one completion to a later one, over equal numbers of them.
/// Lost overlap and new gaps show here, though no kernel got slower.
fn progress_of(ends: &[i64], warmup: Warmup) -> Vec<f64> {
    let skipped = match warmup {
        Warmup::Until(time) => ends.partition_point(|&end| end <= time).saturating_sub(1),
        Warmup::Dispatches(0) => 0,
        Warmup::Dispatches(_) => ends.len().div_ceil(10),
    };
    let Some(ends) = ends.get(skipped..).filter(|ends| ends.len() > 1) else { return Vec::new() };
    let gaps = ends.len() - 1;
    let is_brief = gaps < BRIEF.0 && ends[gaps] - ends[0] < BRIEF.1;
    let stretches = (gaps / LEAST_STRETCH).min(*STRETCHES.end());
    let stretches = if is_brief || !STRETCHES.contains(&stretches) { 1 } else { stretches };
    let border = |stretch: usize| ends[stretch * gaps / stretches];
    (0..stretches).map(|stretch| (border(stretch + 1) - border(stretch)) as f64).collect()
}
