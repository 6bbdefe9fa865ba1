//! What the analysis of one recording contributes: its span, its steps and where their time goes.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use rocpd_analysis::{Analysis, Breakdown, Problem, RankProfile, side_by_side};
use rocpd_query::{Span, Trace};

use super::phases::PhaseSteps;
use crate::Result;
use crate::statistics::median;

pub struct Timeline {
    pub recording: Trace,
    pub rank: Option<String>,
    pub host: Option<String>,
    pub pid: Option<i64>,
    pub span: Span,
    pub gpu_busy_ns: i64,
    /// From the first GPU work to the last.
    pub parts: Parts,
    pub steps: Option<Steps>,
    /// Why it lacks the steps that were asked for by name.
    pub step_problem: Option<String>,
    /// Empty unless it has several.
    pub phases: Vec<PhaseSteps>,
    pub problems: Vec<Problem>,
    /// The ids of the kernels whose times cannot be true, in order.
    pub suspect_kernels: Vec<i64>,
    /// The function that launches most, and what a call of it takes.
    pub launch_cost: Option<(String, f64)>,
    pub peak_bytes: Option<i64>,
    /// What joins it to other ranks, if there are other recordings and it has collectives.
    pub profile: Option<RankProfile>,
}

/// A part of a total.
#[derive(Clone)]
pub struct Part {
    pub kind: &'static str,
    pub name: String,
    pub time_ns: f64,
}

/// One stretch of time, split in two ways.
pub struct Parts {
    pub gpu: Vec<Part>,
    pub path: Vec<Part>,
}

pub struct Steps {
    pub name: String,
    /// In order, and without overlap.
    spans: Vec<Span>,
    /// How many look like warm-up, unless the user said.
    pub warmup: usize,
    pub gpu_busy_ns: f64,
    /// Of the mean step after that warm-up.
    pub parts: Parts,
}

impl Timeline {
    /// One for each recording, in the order of the inputs.
    pub fn read_all(trace: &Trace, step: Option<&str>, warmup: Option<usize>) -> Result<Vec<Self>> {
        let places: HashMap<&str, usize> =
            trace.recordings().map(|recording| recording.guid.as_str()).zip(0..).collect();
        let mut recordings = trace.split();
        recordings.sort_by_key(|alone| alone.recordings().next().map(|recording| places[&*recording.guid]));
        let read = |alone: &Trace| {
            let analysis = Analysis::of(alone)?;
            let profile = if recordings.len() > 1 { analysis.profile_for_joining(step)? } else { None };
            Ok::<_, rocpd_analysis::Error>(Self { profile, ..Self::of(alone, &analysis, step, warmup)? })
        };
        Ok(side_by_side(&recordings, read)?)
    }

    fn of(
        recording: &Trace,
        analysis: &Analysis,
        step: Option<&str>,
        warmup: Option<usize>,
    ) -> rocpd_analysis::Result<Self> {
        // A process without the marker is no error, as long as another one of its run has it.
        let (steps, step_problem) = match analysis.steps(step) {
            Err(unknown @ rocpd_analysis::Error::UnknownStep { .. }) => (None, Some(unknown.to_string())),
            found => (found?, None),
        };
        let (whole, process) = (analysis.breakdown(), analysis.process());
        let mut suspect_kernels: Vec<i64> = analysis.suspect_kernels().collect();
        suspect_kernels.sort_unstable();
        Ok(Self {
            recording: recording.clone(),
            rank: process.and_then(|process| process.rank.clone()),
            host: process.and_then(|process| process.hostname.clone()),
            pid: process.map(|process| process.pid),
            span: Span { start: whole.start, end: whole.end },
            gpu_busy_ns: whole.gpu_busy_ns,
            parts: Parts::mean_of(&[analysis.active()]),
            steps: steps.filter(|found| !found.steps.is_empty()).map(|found| Steps::of(found, warmup)),
            step_problem,
            phases: PhaseSteps::all(analysis, step, warmup.unwrap_or(0)),
            problems: analysis.problems().to_vec(),
            suspect_kernels,
            launch_cost: analysis.launch_cost().map(|(name, time_ns)| (name.to_owned(), time_ns as f64)),
            peak_bytes: crate::memory::peak(recording)?,
            profile: None,
        })
    }

    pub fn guid(&self) -> &str {
        self.recording.recordings().next().map_or("", |recording| &recording.guid)
    }

    pub fn path(&self) -> &Path {
        self.recording.inputs().first().map_or(Path::new(""), |input| input.path())
    }
}

impl Steps {
    fn of(found: rocpd_analysis::Steps, warmup: Option<usize>) -> Self {
        let spans: Vec<Span> =
            found.steps.iter().map(|step| Span { start: step.start, end: step.end }).collect();
        let times: Vec<f64> = spans.iter().map(|span| span.duration() as f64).collect();
        let warmup = warmup.unwrap_or_else(|| apparent_warmup(&times)).min(spans.len() - 1);
        let gpu_busy_ns = found.steps.iter().map(|step| step.gpu_busy_ns as f64).sum();
        Self { parts: Parts::mean_of(&found.steps[warmup..]), name: found.name, spans, warmup, gpu_busy_ns }
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// The instant at which `warmup` steps are over.
    pub fn start_after(&self, warmup: usize) -> i64 {
        warmup.checked_sub(1).map_or(self.spans[0].start, |last| self.spans[last].end)
    }

    pub fn times(&self, warmup: usize) -> Vec<f64> {
        self.spans[warmup..].iter().map(|span| span.duration() as f64).collect()
    }

    /// From the end of each step to the end of the next, which includes what happens between them.
    pub fn periods(&self, warmup: usize) -> Vec<f64> {
        let period = |step: usize| self.spans[step].end.saturating_sub(self.start_after(step)) as f64;
        (warmup..self.spans.len()).map(period).collect()
    }
}

/// A tenth of the steps, between 1 and 10, and then as long as they are slow, up to a third.
fn apparent_warmup(times: &[f64]) -> usize {
    const SLOW: f64 = 1.25;
    let (least, settled) = ((times.len() / 10).clamp(1, 10), median(&times[times.len() / 2..]));
    least + times[..times.len() / 3].iter().skip(least).take_while(|&&time| time > SLOW * settled).count()
}

impl Parts {
    fn mean_of(breakdowns: &[Breakdown]) -> Self {
        let (mut gpu, mut path) = (BTreeMap::<_, f64>::new(), BTreeMap::<_, f64>::new());
        for breakdown in breakdowns {
            *gpu.entry(("busy", "")).or_default() += breakdown.gpu_busy_ns as f64;
            for idle in &breakdown.idle {
                *gpu.entry(("idle", idle.cause.as_str())).or_default() += idle.duration_ns as f64;
            }
            for part in &breakdown.path {
                *path.entry((part.kind.as_str(), &*part.name)).or_default() += part.duration_ns as f64;
            }
        }
        let part = |((kind, name), total): ((&'static str, &str), f64)| Part {
            kind,
            name: if kind == "kernel" { super::kernels::plain_name(name) } else { name.to_owned() },
            time_ns: total / breakdowns.len() as f64,
        };
        Self { gpu: gpu.into_iter().map(part).collect(), path: path.into_iter().map(part).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::apparent_warmup;

    #[test]
    fn warm_up_lasts_while_steps_are_slow() {
        let steps = |slow: usize, count: usize| [vec![9.0; slow], vec![1.0; count - slow]].concat();
        let warmups = [(0, 2), (0, 30), (7, 30), (14, 30), (0, 5000)]
            .map(|(slow, all)| apparent_warmup(&steps(slow, all)));
        assert_eq!(warmups, [1, 3, 7, 10, 10]);
    }
}
