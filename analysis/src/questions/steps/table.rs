//! The table `steps`.

use std::sync::Arc;

use super::family;
use super::ranges::Projection;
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
        let mut counts: FxHashMap<&str, i64> = FxHashMap::default();
        let row = |(range, gpu): (&Range, Projection)| {
            let count = counts.entry(family(&records.names[range.name])).or_default();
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
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        Ok(Box::new(Self::of(analysis).into_iter()))
    }
}
