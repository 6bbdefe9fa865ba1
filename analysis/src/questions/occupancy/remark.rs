//! What a kernel's launch size and resources suggest, in words for the advice.

use rustc_hash::FxHashMap;

use super::fit::Limit;
use super::{Occupancy, group, load_gpus};
use crate::ids::*;
use crate::{Analysis, Result};

/// So many rows of `kernels` are read to find a kernel's usual launch, however long the trace is.
const SAMPLED_ROWS: i64 = 4096;
/// Tuned kernels often fill half of the wave slots or fewer, so only this share or less is remarked on.
const LOW_OCCUPANCY_ONE_IN: i64 = 4;
/// Past this many rounds, a last one that is nearly empty costs little.
const FEW_ROUNDS: i64 = 4;

/// What was found, as a clause, and what to do about it.
pub struct Remark {
    pub finding: String,
    pub action: &'static str,
}

impl Analysis {
    /// On the launch size that has most of the time of the kernel of `typical`, in the rows around it.
    pub(crate) fn remark_on(&self, typical: WorkId) -> Result<Option<Remark>> {
        let (row, name) = (self.records().work[typical].row, self.records().work_name(typical));
        let nearby = row.saturating_sub(SAMPLED_ROWS / 2)..=row.saturating_add(SAMPLED_ROWS / 2);
        let kernels = self.recording().scan("kernels").keep_within("id", nearby);
        let rows =
            group(kernels, &load_gpus(self.recording())?, &FxHashMap::default(), &FxHashMap::default())?;
        Ok(rows.iter().find(|row| *row.name == *name).and_then(Occupancy::remark))
    }
}

impl Occupancy {
    fn remark(&self) -> Option<Remark> {
        let remarks = [Self::on_small_grid, Self::on_scratch, Self::on_last_round, Self::on_few_waves];
        remarks.into_iter().find_map(|remark| remark(self))
    }

    fn on_small_grid(&self) -> Option<Remark> {
        let (workgroups, units) = (self.launch.workgroups?, self.gpu.compute_units?);
        // On RDNA, one workgroup can spread over a pair of compute units.
        let blocks = units / self.gpu.architecture.map_or(1, |gpu| gpu.compute_units_per_block);
        let plural = if workgroups == 1 { "" } else { "s" };
        (workgroups < blocks - blocks / 4).then(|| Remark {
            finding: format!("it runs {workgroups} workgroup{plural} on {units} compute units"),
            action: "Give it more workgroups: smaller tiles, a split reduction or a larger batch.",
        })
    }

    fn on_scratch(&self) -> Option<Remark> {
        self.launch.scratch_bytes.filter(|&bytes| bytes > 0).map(|bytes| Remark {
            finding: format!("it keeps {bytes} bytes per work-item in scratch memory"),
            action: "Look for spilled registers and for arrays indexed at run time.",
        })
    }

    fn on_last_round(&self) -> Option<Remark> {
        let (rounds, percent) = (self.rounds()?, self.last_round_percent()?);
        let (workgroups, resident) = (self.launch.workgroups?, self.resident_workgroups()?);
        ((2..=FEW_ROUNDS).contains(&rounds) && percent < 50.0).then(|| Remark {
            finding: format!(
                "its {workgroups} workgroups run {resident} at a time, so the last of {rounds} rounds is {percent:.0}% full"
            ),
            action: "Choose a tile size that fills whole rounds.",
        })
    }

    fn on_few_waves(&self) -> Option<Remark> {
        let (fit, most) = (self.fit?, self.gpu.architecture?.most_waves_per_simd);
        let (cause, action) = match fit.limit {
            Limit::Registers => {
                ("registers leave", "If it waits for memory, use fewer registers, as with __launch_bounds__.")
            }
            Limit::Lds => ("LDS leaves", "If it waits for memory, use less LDS per workgroup."),
            Limit::WorkgroupSize | Limit::None => return None,
        };
        // With a single round, room for more waves would stay empty.
        let has_more_work = self.rounds().is_none_or(|rounds| rounds > 1);
        (has_more_work && fit.waves_per_simd * LOW_OCCUPANCY_ONE_IN <= most).then(|| Remark {
            finding: format!("its {cause} room for {} of {most} waves per SIMD", fit.waves_per_simd),
            action,
        })
    }
}
