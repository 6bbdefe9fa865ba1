//! What a history keeps of one run.

use std::collections::BTreeMap;

use rocpd_query::Trace;

use super::{Run, RunInfo};
use crate::Metric;
use crate::measure::{KernelProfile, Measured, Repeat};
use crate::statistics::{mean, standard_error};

/// The launch size of the row that takes all of a kernel's sizes together.
pub const ALL_LAUNCHES: &str = "all";
/// Programs with dynamic shapes have kernels without end. The costliest are kept.
const MOST_KERNELS: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub run: Run,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub metric: Metric,
    pub name: String,
    pub launch: String,
    pub value_ns: i64,
    /// Its standard error, from the noise within the run.
    pub error_ns: i64,
    /// For a kernel: its share of all kernel time, and its dispatches per step or, without steps, per run.
    /// `count` is also the steps of a phase, the bytes of the peak of memory and the rows of a problem.
    pub share: Option<f64>,
    pub count: Option<f64>,
}

impl Value {
    pub fn new(metric: Metric, name: &str, value_ns: f64, error_ns: f64) -> Self {
        let (value_ns, error_ns) = (value_ns.round() as i64, error_ns.round() as i64);
        Self {
            metric,
            name: name.to_owned(),
            launch: String::new(),
            value_ns,
            error_ns,
            share: None,
            count: None,
        }
    }

    pub fn key(&self) -> (Metric, &str, &str) {
        (self.metric, &self.name, &self.launch)
    }
}

impl Entry {
    pub fn of(trace: &Trace, measured: &Measured, info: &RunInfo) -> Self {
        let mut values = times(measured);
        values.extend(phases(measured));
        values.extend(gpu(measured));
        values.extend(kernels(measured));
        let counted =
            |metric, name, count| Value { count: Some(count), ..Value::new(metric, name, 0.0, 0.0) };
        values.extend(measured.peak_bytes().map(|bytes| counted(Metric::PeakMemory, "", bytes as f64)));
        let severe = measured.problems.iter().filter(|problem| problem.is_severe);
        values.extend(severe.map(|problem| counted(Metric::Problem, problem.kind, problem.count as f64)));
        let run = Run {
            id: identify(trace, measured, info),
            time_us: info.time_us.unwrap_or_else(|| jiff::Timestamp::now().as_microsecond()),
            commit: info.commit.clone(),
            branch: info.branch.clone(),
            labels: info.labels.clone(),
            ranks: measured.ranks() as i64,
            steps: (measured.steps() + measured.warmup_steps) as i64,
            ..Run::default()
        };
        Self::new(run, values)
    }

    /// The kind of the first problem that keeps it from being compared.
    pub fn damage(&self) -> Option<&str> {
        self.values.iter().find(|value| value.metric == Metric::Problem).map(|value| &*value.name)
    }

    pub fn peak_bytes(&self) -> Option<i64> {
        Some(self.values.iter().find(|value| value.metric == Metric::PeakMemory)?.count? as i64)
    }

    /// Fills in what `run` repeats of the values.
    pub fn new(run: Run, values: Vec<Value>) -> Self {
        let time = |metric| values.iter().find(|value| value.metric == metric).map(|value| value.value_ns);
        Self {
            run: Run { elapsed_ns: time(Metric::Elapsed).unwrap_or(0), step_ns: time(Metric::Step), ..run },
            values,
        }
    }

    /// The least that [`new`](Self::new) makes `run` from again.
    pub fn outline(run: Run) -> Self {
        let times = [(Metric::Elapsed, Some(run.elapsed_ns)), (Metric::Step, run.step_ns)];
        let value = |(metric, time): (_, Option<i64>)| {
            Some(Value { value_ns: time?, ..Value::new(metric, "", 0.0, 0.0) })
        };
        Self { values: times.into_iter().filter_map(value).collect(), run }
    }
}

/// FNV-1a, since ids have to stay the same from release to release. Different files can have one
/// uuid, and windows of one file have, so what was measured counts too.
fn identify(trace: &Trace, measured: &Measured, info: &RunInfo) -> String {
    let mut guids: Vec<&str> = trace.recordings().map(|recording| &*recording.guid).collect();
    guids.sort_unstable();
    let kernel_time = |repeat: &Repeat| repeat.kernels.values().map(|kernel| kernel.total_ns).sum();
    let times = [measured.mean(|repeat| repeat.elapsed_ns), measured.mean(kernel_time)]
        .map(|time| time.round() as i64);
    let identity = serde_json::json!([guids, times, info.commit, info.branch, info.labels]).to_string();
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", identity.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

/// The mean of the repeats' means, and its standard error.
fn level<'a>(repeats: impl Iterator<Item = &'a Vec<f64>>) -> Option<(f64, f64)> {
    let each =
        repeats.filter(|series| !series.is_empty()).map(|series| (mean(series), standard_error(series)));
    let (means, errors): (Vec<f64>, Vec<f64>) = each.unzip();
    let error = errors.iter().map(|error| error * error).sum::<f64>().sqrt() / means.len() as f64;
    (!means.is_empty()).then(|| (mean(&means), error))
}

fn times(measured: &Measured) -> Vec<Value> {
    let steady = level(measured.repeats.iter().map(|repeat| &repeat.steady));
    let step = level(measured.repeats.iter().map(|repeat| &repeat.step));
    let elapsed = (measured.mean(|repeat| repeat.elapsed_ns), steady.map_or(0.0, |(_, error)| error));
    let times = [
        (Metric::Elapsed, "", Some(elapsed)),
        // With steps it would jump whenever warm-up takes a step more.
        (Metric::Steady, "", steady.filter(|_| !measured.per_step)),
        (Metric::Step, measured.step_name.as_deref().unwrap_or_default(), step),
    ];
    times
        .into_iter()
        .filter_map(|(metric, name, level)| {
            level.map(|(value, error)| Value::new(metric, name, value, error))
        })
        .collect()
}

fn phases(measured: &Measured) -> impl Iterator<Item = Value> {
    measured.repeats.iter().take(1).flat_map(|repeat| &repeat.phases).filter_map(|phase| {
        let (value, error) = level(measured.phase(&phase.name).into_iter().map(|it| &it.series))?;
        Some(Value {
            count: Some(phase.steps as f64),
            ..Value::new(Metric::Phase, &phase.name, value, error)
        })
    })
}

fn gpu(measured: &Measured) -> Vec<Value> {
    let mut totals = BTreeMap::<_, f64>::new();
    for part in measured.repeats.iter().flat_map(|repeat| &repeat.gpu) {
        let metric = if part.kind == "busy" { Metric::GpuBusy } else { Metric::GpuIdle };
        *totals.entry((metric, &part.name)).or_default() += part.time_ns / measured.repeats.len() as f64;
    }
    totals.into_iter().map(|((metric, name), time)| Value::new(metric, name, time, 0.0)).collect()
}

fn kernels(measured: &Measured) -> Vec<Value> {
    let steps = if measured.per_step { measured.steps() } else { 1 };
    let (kernel_time, units) = (measured.kernel_time().max(1.0), (steps * measured.repeats.len()) as f64);
    let mut by_name = BTreeMap::<&str, Vec<Value>>::new();
    for (key, profiles) in measured.kernels() {
        let Some((value, error)) = level(profiles.iter().map(|profile| &profile.series)) else { continue };
        let sum = |of: fn(&KernelProfile) -> f64| profiles.iter().copied().map(of).sum::<f64>();
        by_name.entry(&key.name).or_default().push(Value {
            launch: key.launch.to_string(),
            share: Some(sum(|profile| profile.durations.total()) / kernel_time),
            count: Some(sum(|profile| profile.durations.count() as f64) / units),
            ..Value::new(Metric::Kernel, &key.name, value, error)
        });
    }
    let several = by_name.iter().filter(|(_, sizes)| sizes.len() > 1);
    let mut values: Vec<Value> = several.map(|(name, sizes)| all_launches(name, sizes)).collect();
    values.extend(by_name.into_values().flatten());
    values.sort_by(|a, b| b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0)));
    values.truncate(MOST_KERNELS);
    values
}

fn all_launches(name: &str, sizes: &[Value]) -> Value {
    let count: f64 = sizes.iter().filter_map(|size| size.count).sum();
    let weighted = |size: &Value, time_ns: i64| time_ns as f64 * size.count.unwrap_or(0.0) / count;
    let value = sizes.iter().map(|size| weighted(size, size.value_ns)).sum();
    let variance: f64 = sizes.iter().map(|size| weighted(size, size.error_ns).powi(2)).sum();
    Value {
        launch: ALL_LAUNCHES.to_owned(),
        share: Some(sizes.iter().filter_map(|size| size.share).sum()),
        count: Some(count),
        ..Value::new(Metric::Kernel, name, value, variance.sqrt())
    }
}
