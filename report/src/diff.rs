//! The report of a comparison: two runs side by side.

use std::cmp::Reverse;

use rocpd_convert::screen;
use rocpd_regression::{Change, Comparison, KernelChange, PartChange, Render, TimeChange};
use serde::Serialize;

use crate::chart::{Ink, LineChart, line};
use crate::{Result, page};

/// The kernels with the largest shares are listed. Those that fail the gate always are.
const MOST_KERNELS: usize = 500;
const MOST_PATH_PARTS: usize = 12;

#[derive(Serialize)]
struct Page<'a> {
    comparison: &'a Comparison,
    headline: String,
    explanation: Option<String>,
    times: Vec<Judged<'a>>,
    kernels: Vec<(Judged<'a>, &'a KernelChange)>,
    chart: Option<(String, String)>,
    /// The parts of the critical path that changed most.
    path: Vec<&'a PartChange>,
}

/// A change, with the words for it.
#[derive(Serialize)]
pub(crate) struct Judged<'a> {
    label: String,
    #[serde(flatten)]
    change: &'a Change,
    words: String,
    fails: bool,
}

impl<'a> Judged<'a> {
    pub fn new(label: impl ToString, change: &'a Change) -> Self {
        Self { label: label.to_string(), change, words: change.verdict.to_string(), fails: change.fails() }
    }
}

/// A page that shows both sides of `comparison`, and what changed between them.
pub fn diff_report(comparison: &Comparison) -> Result<String> {
    let kernels = comparison.kernels.iter().enumerate();
    let listed = kernels.filter(|(rank, kernel)| *rank < MOST_KERNELS || kernel.change.fails());
    let launch = |kernel: &KernelChange| kernel.launch.map_or("others".to_owned(), |size| size.to_string());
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
        times: comparison.times.iter().map(|time| Judged::new(time.metric, &time.change)).collect(),
        kernels: listed.map(|(_, kernel)| (Judged::new(launch(kernel), &kernel.change), kernel)).collect(),
        chart: charted.map(|time| course(time).map(|svg| (time.metric.to_string(), svg))).transpose()?,
        path,
    };
    page::render("diff.html", page, comparison.short_names())
}

fn course(time: &TimeChange) -> Result<String> {
    let (base, new) = (&time.base_series_ns, &time.new_series_ns);
    let shown = |series: &[i64], index: usize| {
        series.get(index).map_or("none".to_owned(), |&ns| screen::duration(ns as f64))
    };
    LineChart {
        lines: vec![(Ink::Muted, line(base.iter().copied())), (Ink::Accent, line(new.iter().copied()))],
        bands: Vec::new(),
        tick: &|index| index.to_string(),
        tip: &|index| format!("base {}\nnew {}", shown(base, index), shown(new, index)),
    }
    .svg()
}
