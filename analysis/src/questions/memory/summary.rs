//! The table `memory_summary`.

use std::sync::Arc;

use rocpd_query::Span;

use super::growth::Growth;
use super::{Ledger, Level};
use crate::model::records::Device;
use crate::tables::{Column, Row, Rows};
use crate::time::add;
use crate::{Analysis, Result};

pub struct MemorySummary {
    pub device: Device,
    is_from_allocator: bool,
    peak: Level,
    /// How much of the peak is in blocks whose allocation the trace has.
    known_at_peak_bytes: i64,
    peak_reserved_bytes: Option<i64>,
    pub final_bytes: i64,
    allocations: i64,
    unfreed_blocks: i64,
    unfreed_bytes: i64,
    pub steps: usize,
    pub growth: Option<Growth>,
}

impl MemorySummary {
    /// The GPUs in order, and then the host.
    pub(super) fn of(analysis: &Analysis, ledger: &Ledger) -> Result<Vec<Self>> {
        if ledger.changes.all.is_empty() {
            return Ok(Vec::new());
        }
        let found = analysis.find_loop(None)?;
        let are_marked = found.as_ref().is_some_and(|found| found.marker.is_some());
        let steps: Vec<Span> =
            found.iter().flat_map(|found| &found.steps).map(|step| step.launched).collect();
        let start = |(place, levels): (usize, &Vec<Level>)| {
            Some(Self {
                device: ledger.changes.devices[place],
                is_from_allocator: ledger.changes.is_from_allocator,
                peak: ledger.peak(place)?,
                known_at_peak_bytes: 0,
                peak_reserved_bytes: levels.iter().filter_map(|level| level.reserved_bytes).max(),
                final_bytes: levels.last()?.live_bytes,
                allocations: 0,
                unfreed_blocks: 0,
                unfreed_bytes: 0,
                steps: steps.len(),
                growth: Growth::over(&steps, are_marked, levels),
            })
        };
        let mut rows: Vec<Option<Self>> = ledger.levels.iter().enumerate().map(start).collect();
        for block in &ledger.blocks {
            let Some(row) = &mut rows[block.device] else { continue };
            row.allocations += 1;
            if block.is_live_after(row.peak.change) {
                add(&mut row.known_at_peak_bytes, block.bytes);
            }
            if block.freed.is_none() {
                row.unfreed_blocks += 1;
                add(&mut row.unfreed_bytes, block.bytes);
            }
        }
        let mut rows: Vec<Self> = rows.into_iter().flatten().collect();
        rows.sort_by_key(|row| row.device);
        Ok(rows)
    }
}

impl Row for MemorySummary {
    const TABLE: &'static str = "memory_summary";
    const DESCRIPTION: &'static str =
        "a device's peak of memory, what was never freed, and the growth per step";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("agent_id", |_, row| row.device.agent_id),
        Column::text("agent_type", |_, row| Some(row.device.agent_type())),
        Column::integer("gpu", |_, row| row.device.gpu),
        Column::text("source", |_, row| Some(if row.is_from_allocator { "allocator" } else { "runtime" })),
        Column::integer("peak_bytes", |_, row| Some(row.peak.live_bytes)),
        Column::integer("peak_time", |_, row| Some(row.peak.time)),
        Column::integer("untraced_at_peak_bytes", |_, row| {
            Some(row.peak.live_bytes.saturating_sub(row.known_at_peak_bytes).max(0))
        }),
        Column::integer("peak_reserved_bytes", |_, row| row.peak_reserved_bytes),
        Column::integer("final_bytes", |_, row| Some(row.final_bytes)),
        Column::integer("allocations", |_, row| Some(row.allocations)),
        Column::integer("unfreed_blocks", |_, row| Some(row.unfreed_blocks)),
        Column::integer("unfreed_bytes", |_, row| Some(row.unfreed_bytes)),
        Column::integer("steps", |_, row| Some(row.steps as i64)),
        Column::integer("growth_per_step_bytes", |_, row| Some(row.growth?.bytes_per_step)),
        Column::integer("grows_steadily", |_, row| Some(row.growth?.is_steady.into())),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        Ok(Box::new(Self::of(analysis, &Ledger::of(analysis.recording())?)?.into_iter()))
    }
}
