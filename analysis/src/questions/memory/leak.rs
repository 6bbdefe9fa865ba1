//! Steady growth, in words for the advice.

use super::{Ledger, MemorySite, MemorySummary};
use crate::ids::SiteId;
use crate::{Analysis, Result};

/// Growth that needs more steps than this to double the memory in use, such as a list of losses, is harmless.
const HARMLESS_STEPS: i64 = 100_000;

pub struct Leak {
    /// Such as `GPU 0`.
    pub device: String,
    pub bytes_per_step: i64,
    pub steps: usize,
    pub final_bytes: i64,
    /// Where the blocks come from that pile up.
    pub site: Option<SiteId>,
}

impl Analysis {
    /// On the device whose memory grows fastest.
    pub(crate) fn leak(&self) -> Result<Option<Leak>> {
        let ledger = Ledger::of(self.recording())?;
        let leaking = MemorySummary::of(self, &ledger)?.into_iter().filter_map(|summary| {
            let bytes_per_step = summary.growth.filter(|growth| growth.is_steady)?.bytes_per_step;
            (bytes_per_step > summary.final_bytes / HARMLESS_STEPS).then_some((bytes_per_step, summary))
        });
        Ok(leaking.max_by_key(|&(bytes_per_step, _)| bytes_per_step).map(|(bytes_per_step, summary)| {
            // The weights are never freed either, but they are not allocated step after step.
            let piling_up =
                MemorySite::of(self, &ledger).into_iter().filter(|it| it.device == summary.device);
            let site = piling_up.max_by_key(|it| it.piled_up_bytes).filter(|it| it.piled_up_bytes > 0);
            let device = match (summary.device.is_host, summary.device.gpu) {
                (true, _) => "the host".to_owned(),
                (false, Some(number)) => format!("GPU {number}"),
                (false, None) => "the GPU".to_owned(),
            };
            let (steps, final_bytes) = (summary.steps, summary.final_bytes);
            Leak { device, bytes_per_step, steps, final_bytes, site: site.and_then(|it| it.site) }
        }))
    }
}
