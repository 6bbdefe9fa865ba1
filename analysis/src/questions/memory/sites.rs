//! The table `memory_sites`: the blocks of each device, summed by where they were allocated.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Ledger;
use crate::ids::*;
use crate::model::records::{Change, Device};
use crate::tables::{Column, Row, Rows};
use crate::time::add;
use crate::{Analysis, Result};

#[derive(Default)]
pub struct MemorySite {
    pub device: Device,
    /// That of the first block. The others have the same range, operator and line.
    pub site: Option<SiteId>,
    all: Tally,
    at_peak: Tally,
    unfreed: Tally,
    /// What it allocated in the later half of the run, and never freed.
    pub piled_up_bytes: i64,
}

#[derive(Default)]
struct Tally {
    blocks: i64,
    bytes: i64,
}

impl MemorySite {
    /// By device, and then with the most at the peak first.
    pub(super) fn of(analysis: &Analysis, ledger: &Ledger) -> Vec<Self> {
        let (records, sites) = (analysis.records(), &analysis.records().sites);
        let threads: FxHashMap<i64, ThreadId> =
            records.threads.values().iter().copied().zip(ThreadId::all(records.threads.len())).collect();
        let site_of = |change: &Change| {
            let recorded = change.correlations.iter().find_map(|id| sites.recorded.get(id).copied());
            recorded.or_else(|| analysis.site_at(*threads.get(&change.tid)?, change.time))
        };
        let peaks: Vec<_> = (0..ledger.levels.len()).map(|device| ledger.peak(device)).collect();
        let (mut rows, mut places) = (Vec::<Self>::new(), FxHashMap::default());
        let middle = analysis.active_span().start.midpoint(analysis.active_span().end);
        for block in &ledger.blocks {
            let site = site_of(&ledger.changes.all[block.allocated]);
            let words = (analysis.range_family_of(site), analysis.called_operator_of(site));
            let key = (block.device, words, analysis.file_of(site), analysis.line_of(site));
            let place = *places.entry(key).or_insert_with(|| {
                rows.push(Self { device: ledger.changes.devices[block.device], site, ..Self::default() });
                rows.len() - 1
            });
            let Self { all, at_peak, unfreed, piled_up_bytes, .. } = &mut rows[place];
            if block.freed.is_none() && ledger.changes.all[block.allocated].time >= middle {
                add(piled_up_bytes, block.bytes);
            }
            let is_at_peak = peaks[block.device].is_some_and(|peak| block.is_live_after(peak.change));
            for (tally, counts) in [(all, true), (at_peak, is_at_peak), (unfreed, block.freed.is_none())] {
                tally.blocks += i64::from(counts);
                add(&mut tally.bytes, if counts { block.bytes } else { 0 });
            }
        }
        rows.sort_by_key(|row| (row.device, Reverse((row.at_peak.bytes, row.all.bytes))));
        rows
    }
}

impl Row for MemorySite {
    const TABLE: &'static str = "memory_sites";
    const DESCRIPTION: &'static str = "a place that allocates, with what it held at the peak and never freed";
    const COLUMNS: &'static [Column<Analysis, Self>] = &[
        Column::text("guid", |a, _| Some(a.guid())),
        Column::integer("agent_id", |_, row| row.device.agent_id),
        Column::text("agent_type", |_, row| Some(row.device.agent_type())),
        Column::integer("gpu", |_, row| row.device.gpu),
        Column::text("range", |a, row| a.range_family_of(row.site)),
        Column::text("operator", |a, row| a.called_operator_of(row.site)),
        Column::text("file", |a, row| a.file_of(row.site)),
        Column::integer("line", |a, row| a.line_of(row.site)),
        Column::integer("allocations", |_, row| Some(row.all.blocks)),
        Column::integer("allocated_bytes", |_, row| Some(row.all.bytes)),
        Column::integer("at_peak_blocks", |_, row| Some(row.at_peak.blocks)),
        Column::integer("at_peak_bytes", |_, row| Some(row.at_peak.bytes)),
        Column::integer("unfreed_blocks", |_, row| Some(row.unfreed.blocks)),
        Column::integer("unfreed_bytes", |_, row| Some(row.unfreed.bytes)),
    ];

    fn all(analysis: &Arc<Analysis>) -> Result<Rows<Self>> {
        Ok(Box::new(Self::of(analysis, &Ledger::of(analysis.recording())?).into_iter()))
    }
}
