//! The report of a trace: findings, a timeline, and where the time went.

mod activity;
mod kernels;
mod timeline;

use std::collections::HashMap;
use std::sync::Arc;

use rocpd_analysis::{Analysis, Job, Overview, Steps};
use rocpd_convert::screen;
use rocpd_query::{ShortNames, Span, Trace};
use serde::Serialize;

use self::activity::Activity;
use self::kernels::KernelTable;
use self::timeline::{Aggregation, Timeline};
use crate::chart::{Ink, LineChart, line};
use crate::{Result, page};

/// The recordings that are shown in full. They share one budget, which keeps a page under 10 MB.
const MOST_SECTIONS: usize = 16;
/// Longer runs are charted as the means of several steps.
const MOST_STEP_POINTS: usize = 400;

/// What the report of a trace shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceReportOptions {
    /// The marker range that is one step. Without it, the one that repeats is found.
    pub step: Option<String>,
    /// Whether to leave out all but the timeline, as for a notebook.
    pub timeline_only: bool,
}

#[derive(Serialize)]
struct Page {
    timeline_only: bool,
    files: Vec<String>,
    /// In the order of ranks, so those with a section come first.
    recordings: Vec<Recording>,
}

#[derive(Serialize)]
struct Recording {
    overview: Overview,
    section: Option<Section>,
}

#[derive(Serialize)]
struct Section {
    idle: Vec<Part>,
    path: Vec<Part>,
    step_chart: Option<StepChart>,
    kernels: KernelTable,
    /// As JSON.
    timeline: String,
    aggregation: Option<Aggregation>,
}

/// A share of the time, by its kind.
#[derive(Serialize)]
struct Part {
    kind: &'static str,
    words: &'static str,
    duration_ns: i64,
}

#[derive(Serialize)]
struct StepChart {
    name: String,
    steps_per_point: usize,
    svg: String,
}

/// A page that explains `trace`.
pub fn trace_report(trace: &Trace, options: &TraceReportOptions) -> Result<String> {
    job_report(&Job::of(trace), options)
}

/// As [`trace_report`], from the graphs that `job` may have built already.
pub fn job_report(job: &Job, options: &TraceReportOptions) -> Result<String> {
    let trace = job.trace();
    let ranks: HashMap<String, Option<i64>> = (trace.processes()?.into_iter())
        .map(|process| (process.guid, process.rank.and_then(|rank| rank.parse().ok())))
        .collect();
    let names = ShortNames::of_trace(trace)?;
    let mut parts = trace.split();
    parts.sort_by_key(|part| {
        part.recordings().find_map(|recording| *ranks.get(&recording.guid)?).unwrap_or(i64::MAX)
    });
    let places: HashMap<&str, usize> = (parts.iter().enumerate())
        .flat_map(|(place, part)| part.recordings().map(move |recording| (&*recording.guid, place)))
        .collect();
    let sections = parts.len().min(MOST_SECTIONS);
    let mut placed = job.each(|analysis| {
        let (place, overview) = (places[analysis.guid()], analysis.overview());
        let section = (place < sections)
            .then(|| section(&parts[place], analysis, &overview, &names, options, sections));
        Ok((place, section.transpose().map(|section| Recording { overview, section })))
    })?;
    placed.sort_by_key(|&(place, _)| place);
    let recordings = placed.into_iter().map(|(_, recording)| recording).collect::<Result<_>>()?;
    let name = |path: &std::path::Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let files = trace.inputs().into_iter().map(|input| name(input.path())).collect();
    page::render("trace.html", Page { timeline_only: options.timeline_only, files, recordings }, names)
}

/// `sections` is the number that share the page.
fn section(
    recording: &Trace,
    analysis: &Arc<Analysis>,
    overview: &Overview,
    names: &ShortNames,
    options: &TraceReportOptions,
    sections: usize,
) -> Result<Section> {
    let steps = analysis.steps(options.step.as_deref())?;
    let spans =
        steps.iter().flat_map(|steps| &steps.steps).map(|step| Span { start: step.start, end: step.end });
    let activity = Activity::read(recording, analysis)?;
    let (timeline, aggregation) =
        Timeline::new(&activity, names, &analysis.links(), &spans.collect::<Vec<_>>(), sections);
    let idle = overview.active.idle.iter().map(|total| (total.cause, total.duration_ns));
    let path = overview.active.path_by_kind().into_iter();
    Ok(Section {
        idle: idle
            .map(|(cause, duration_ns)| Part { kind: cause.as_str(), words: cause.describe(), duration_ns })
            .collect(),
        path: path
            .map(|(kind, duration_ns)| Part { kind: kind.as_str(), words: kind.describe(), duration_ns })
            .collect(),
        step_chart: steps.filter(|steps| steps.steps.len() > 1).map(step_chart).transpose()?,
        kernels: KernelTable::of(&activity, names, sections),
        timeline: page::script_json(&timeline)?,
        aggregation,
    })
}

fn step_chart(Steps { name, steps, .. }: Steps) -> Result<StepChart> {
    let steps_per_point = steps.len().div_ceil(MOST_STEP_POINTS);
    let means = |value: fn(&rocpd_analysis::Breakdown) -> i64| -> Vec<i64> {
        let mean =
            |steps: &[_]| steps.iter().map(|step| value(step) as f64).sum::<f64>() / steps.len() as f64;
        steps.chunks(steps_per_point).map(|steps| mean(steps) as i64).collect()
    };
    let (elapsed, busy) = (means(|step| step.elapsed_ns), means(|step| step.gpu_busy_ns));
    let tip = |point: usize| {
        let [elapsed, busy] = [elapsed[point], busy[point]].map(|ns| screen::duration(ns as f64));
        format!("step {}: {elapsed}\nGPU busy: {busy}", point * steps_per_point)
    };
    let lines = vec![(Ink::Muted, line(busy.iter().copied())), (Ink::Accent, line(elapsed.iter().copied()))];
    let chart = LineChart {
        lines,
        bands: Vec::new(),
        tick: &|point| (point * steps_per_point).to_string(),
        tip: &tip,
    };
    Ok(StepChart { name, steps_per_point, svg: chart.svg()? })
}
