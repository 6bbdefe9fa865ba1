//! The report of a comparison: two runs side by side.

use std::cmp::Reverse;

use rocpd_regression::{Comparison, KernelChange, PartChange, PhaseChange, Render, Retuned, TimeChange};
use serde::Serialize;

use crate::chart::{Chart, Line, Point};
use crate::judged::Judged;
use crate::{Result, page};

/// The kernels with the largest shares are listed. Those that fail the gate come first.
const MOST_KERNELS: usize = 500;
const MOST_PATH_PARTS: usize = 12;

#[derive(Serialize)]
struct Page<'a> {
    comparison: &'a Comparison,
    headline: String,
    explanation: Option<String>,
    times: Vec<Judged>,
    memory: Option<Judged>,
    kernels: Vec<(Judged, &'a KernelChange)>,
    retuned: Vec<(Judged, &'a Retuned)>,
    /// What is charted, and the chart.
    chart: Option<(String, String)>,
    /// The parts of the critical path that changed most.
    path: Vec<&'a PartChange>,
    most_kernels: usize,
}

/// A page that shows both sides of `comparison`, and what changed between them.
pub fn diff_report(comparison: &Comparison) -> Result<String> {
    let kernel = |kernel: &KernelChange| {
        Judged::time(kernel.launch.map_or("others".to_owned(), |size| size.to_string()), &kernel.change)
    };
    let phase = |phase: &PhaseChange| Judged::time(format!("time per step of {}", phase.name), &phase.change);
    let times = comparison.times.iter().map(|time| Judged::time(time.metric, &time.change));
    // The time per step comes last, and the other series follow the same steps where there are any.
    let charted =
        comparison.times.iter().rfind(|time| time.base_series_ns.len().max(time.new_series_ns.len()) > 1);
    let mut path: Vec<&PartChange> = comparison.critical_path.iter().collect();
    path.sort_by_key(|part| Reverse(part.new_ns.abs_diff(part.base_ns)));
    path.truncate(MOST_PATH_PARTS);
    let page = Page {
        comparison,
        headline: comparison.headline(),
        explanation: comparison.explanation(),
        times: times.chain(comparison.phases.iter().map(phase)).collect(),
        memory: comparison.memory.as_ref().map(Judged::memory),
        kernels: listed(&comparison.kernels, kernel),
        retuned: listed(&comparison.retuned, |retuned| Judged::time("", &retuned.change)),
        chart: charted.map(|time| course(time).map(|chart| (time.metric.to_string(), chart))).transpose()?,
        path,
        most_kernels: MOST_KERNELS,
    };
    page::render("diff.html", page, &comparison.short_names())
}

fn listed<T>(all: &[T], judge: impl Fn(&T) -> Judged) -> Vec<(Judged, &T)> {
    let mut rows: Vec<_> = all.iter().map(|it| (judge(it), it)).collect();
    rows.sort_by_key(|(judged, _)| !judged.fails);
    rows.truncate(MOST_KERNELS);
    rows
}

fn course(time: &TimeChange) -> Result<String> {
    let (base, new) = (&time.base_series_ns, &time.new_series_ns);
    let point = |it: usize| Point { tick: it.to_string(), title: format!("sample {it}"), place: None };
    Chart {
        lines: vec![Line::beside("base", base.iter().copied()), Line::main("new", new.iter().copied())],
        points: (0..base.len().max(new.len())).map(point).collect(),
        ..Chart::default()
    }
    .json()
}
