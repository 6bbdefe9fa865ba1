//! How much memory was in use, what held it, and whether it grows from step to step.

mod growth;
mod leak;
mod sites;
mod summary;
mod usage;

use rocpd_query::{Span, Trace};
use rustc_hash::FxHashMap;

pub use self::sites::MemorySite;
pub use self::summary::MemorySummary;
pub use self::usage::UsageRow;
use crate::Result;
use crate::model::records::{Changes, Handle};

/// What is in use on a device from some time on.
#[derive(Clone, Copy, Debug)]
struct Level {
    time: i64,
    live_bytes: i64,
    reserved_bytes: Option<i64>,
    /// The place of the change that led to it.
    change: usize,
}

/// An allocation, with the places of the changes that began and ended it.
#[derive(Clone, Copy, Debug)]
struct Block {
    device: usize,
    bytes: i64,
    allocated: usize,
    freed: Option<usize>,
}

impl Block {
    fn is_live_after(&self, change: usize) -> bool {
        self.allocated <= change && self.freed.is_none_or(|freed| freed > change)
    }
}

/// The allocations and frees of a recording, replayed up to the end of its time window.
struct Ledger {
    changes: Changes,
    /// For each device. In a time window, the first is what was in use as the window began.
    levels: Vec<Vec<Level>>,
    /// Those that were live at some time in the window.
    blocks: Vec<Block>,
}

impl Ledger {
    fn of(recording: &Trace) -> Result<Self> {
        let changes = Changes::load(recording)?;
        let window = recording.window().map_or(Span { start: i64::MIN, end: i64::MAX }, |window| window.span);
        let mut levels: Vec<Vec<Level>> = vec![Vec::new(); changes.devices.len()];
        let (mut blocks, mut live) = (Vec::<Block>::new(), FxHashMap::<Handle, usize>::default());
        for (place, change) in changes.all.iter().enumerate().take_while(|(_, it)| it.time <= window.end) {
            let mut add = |device: usize, bytes: i64| {
                let before = levels[device].last().map_or(0, |level| level.live_bytes);
                let (time, live_bytes) = (change.time.max(window.start), before.saturating_add(bytes));
                levels[device].pop_if(|last| last.change == place || change.time < window.start);
                let live_bytes = change.total_bytes.unwrap_or(live_bytes);
                levels[device].push(Level {
                    time,
                    live_bytes,
                    reserved_bytes: change.reserved_bytes,
                    change: place,
                });
            };
            // A free of an unknown block changes nothing. An allocation at a live address means that a free was missed.
            if let Some(block) = live.remove(&change.handle) {
                blocks[block].freed = Some(place);
                add(blocks[block].device, -blocks[block].bytes);
            }
            if let Some(device) = change.device.map(|device| device as usize) {
                add(device, change.bytes.unwrap_or(0));
                if let Some(bytes) = change.bytes {
                    live.insert(change.handle, blocks.len());
                    blocks.push(Block { device, bytes, allocated: place, freed: None });
                }
            }
        }
        blocks.retain(|block| block.freed.is_none_or(|freed| changes.all[freed].time >= window.start));
        Ok(Self { changes, levels, blocks })
    }

    /// The first of a device's highest levels.
    fn peak(&self, device: usize) -> Option<Level> {
        self.levels[device].iter().rev().max_by_key(|level| level.live_bytes).copied()
    }
}
