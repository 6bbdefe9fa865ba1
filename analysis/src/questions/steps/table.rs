//! The tables `steps` and `iterations`.

use std::sync::Arc;

use super::ranges::Projection;
use super::{Families, Iteration};
use crate::model::records::Range;
use crate::tables::{Column, Row, Rows};
use crate::{Analysis, Result};
use rustc_hash::FxHashMap;

pub struct StepRow {
    pub range: Range,
    occurrence: i64,
    pub gpu: Projection,
}

impl StepRow {
    pub fn of(analysis: &Analysis) -> Vec<Self> {
        let records = analysis.records();
        let projections = analysis.project(&(0..records.ranges.len()).collect::<Vec<_>>());
        let families = Families::for_listing(records);
        let mut counts: FxHashMap<usize, i64> = FxHashMap::default();
        let row = |(range, gpu): (&Range, Projection)| {
            let count = counts.entry(families.number(range.name)).or_default();
            *count += 1;
            Self { range: range.clone(), occurrence: *count - 1, gpu }
        };
        records.ranges.iter().zip(projections).map(row).collect()
    }
}

impl Row for StepRow {
    const TABLE: &'static str = "steps";
    const DESCRIPTION: &'static str = "a marker range, with the GPU work that was launched in it";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::text("name", |a, row| Some(&a.records().names[row.range.name])),
        Column::integer("occurrence", |_, row| Some(row.occurrence)),
        Column::integer("correlation_id", |_, row| Some(row.range.correlation)),
        Column::integer("tid", |a, row| a.tid(Some(row.range.thread))),
        Column::integer("start", |_, row| Some(row.range.span.start)),
        Column::integer("end", |_, row| Some(row.range.span.end)),
        Column::integer("duration", |_, row| Some(row.range.span.duration())),
        Column::integer("kernels", |_, row| Some(row.gpu.kernels)),
        Column::integer("copies", |_, row| Some(row.gpu.copies)),
        Column::integer("gpu_start", |_, row| Some(row.gpu.span?.start)),
        Column::integer("gpu_end", |_, row| Some(row.gpu.span?.end)),
        Column::integer("gpu_span_ns", |_, row| Some(row.gpu.span?.duration())),
        Column::integer("gpu_busy_ns", |_, row| Some(row.gpu.busy_ns)),
        Column::integer("critical_ns", |_, row| Some(row.gpu.critical_ns)),
        Column::integer("fills", |_, row| Some(row.gpu.fills)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        Ok(Box::new(Self::of(analysis).into_iter()))
    }
}

pub struct IterationRow {
    step: Iteration,
    phase: Arc<str>,
    gpu_busy_ns: i64,
}

impl Row for IterationRow {
    const TABLE: &'static str = "iterations";
    const DESCRIPTION: &'static str = "a step of the program's loop, with its phase; it needs no markers";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("iteration", |_, row| Some(row.step.number as i64)),
        Column::text("phase", |_, row| Some(&row.phase)),
        Column::integer("start", |_, row| Some(row.step.start)),
        Column::integer("end", |_, row| Some(row.step.end)),
        Column::integer("period_ns", |_, row| row.step.period_ns),
        Column::integer("duration", |_, row| Some(row.step.end - row.step.start)),
        Column::integer("gpu_busy_ns", |_, row| Some(row.gpu_busy_ns)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        let Some(found) = analysis.find_loop(None)? else { return Ok(Box::new(std::iter::empty())) };
        let analysis = Arc::clone(analysis);
        Ok(Box::new((0..found.steps.len()).map(move |number| {
            let step = &found.steps[number];
            Self {
                step: found.iteration(number),
                phase: Arc::clone(&found.phases[step.phase].name),
                gpu_busy_ns: analysis.busy_time(step.tile()),
            }
        })))
    }
}
