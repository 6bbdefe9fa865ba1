//! What a trace lacks to explain its kernels, operators and memory, and how to record it.

use super::memory::MemorySummary;
use super::occupancy::Occupancy;
use super::operators::NodeRow;
use crate::model::sites::FrameKind;
use crate::model::vocabulary::Wanted;
use crate::tables::Row;
use crate::{Analysis, Job, Result};

impl Job {
    /// Why columns or rows of `occupancy`, `operator_tree` or `memory_summary` are missing, and how to record them.
    pub fn lacks(&self, table: &str) -> Result<Vec<String>> {
        let mut sentences = Vec::new();
        for sentence in self.each(|analysis| analysis.lacks(table))?.into_iter().flatten() {
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        Ok(sentences)
    }
}

impl Analysis {
    /// As [`Job::lacks`], for this recording.
    #[doc(hidden)]
    pub fn lacks(&self, table: &str) -> Result<Vec<String>> {
        let (records, frames) = (self.records(), self.records().sites.frames.values());
        let has_rows = |view: &str| -> Result<bool> {
            let whole = self.recording().within(&Default::default())?;
            Ok(whole.scan(view).columns(&["id"]).batches()?.next().transpose()?.is_some())
        };
        let has_lines = frames.iter().any(|frame| matches!(frame.kind, FrameKind::Function(_)));
        let has_kernels = records.work.iter().any(|work| !work.is_copy);
        let gaps = match table {
            MemorySummary::TABLE => {
                let has_allocations = has_rows("memory_allocations")? || has_rows("allocator_events")?;
                vec![
                    (!has_allocations, "the trace has no allocations", Wanted::Allocations),
                    (
                        has_allocations && !has_lines,
                        "the trace does not say which lines allocate",
                        Wanted::Stacks,
                    ),
                ]
            }
            NodeRow::TABLE => vec![
                (frames.is_empty(), "the trace has no ranges and no operators", Wanted::Ranges),
                (!has_lines, "the trace does not say which lines launch kernels", Wanted::Stacks),
                (
                    has_kernels && self.program.traced_calls == 0,
                    "the trace has no launch calls",
                    Wanted::Calls,
                ),
            ],
            Occupancy::TABLE => {
                let rows = self.occupancy()?;
                if let Some(gpu) = rows.iter().find_map(Occupancy::unknown_architecture) {
                    return Ok(vec![format!(
                        "the limits of {gpu} are not known, and so neither is occupancy on it"
                    )]);
                }
                let lacks = |has: fn(&Occupancy) -> bool| has_kernels && !rows.iter().any(has);
                vec![
                    (rows.is_empty(), "the trace has no kernels", Wanted::Kernels),
                    (
                        lacks(Occupancy::has_registers),
                        "occupancy needs the kernels' registers",
                        Wanted::Registers,
                    ),
                    (
                        lacks(Occupancy::has_counters),
                        "bandwidth and cache hits need counters",
                        Wanted::Counters,
                    ),
                ]
            }
            _ => Vec::new(),
        };
        let open = gaps.into_iter().filter(|&(is_open, ..)| is_open);
        Ok(open.map(|(_, gap, wanted)| format!("{gap}; {}", records.tool.how_to_record(wanted))).collect())
    }
}
