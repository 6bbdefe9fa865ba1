//! The arrows from each producer to the work that its event released.

use rocpd_analysis::{WorkRow, links_with, side_by_side};
use rocpd_query::{Result, Trace};

use super::arrows::{Arrows, Work};

/// `on_idle` may be called, once for each recording, when there are cores to spare.
pub fn add_arrows(trace: &Trace, arrows: &mut Arrows, on_idle: impl Fn() + Sync) -> Result<()> {
    let end = |work: &WorkRow| (if work.is_copy { Work::Copy } else { Work::Kernel }, work.id);
    let links = |recording: &Trace| links_with(recording, &on_idle);
    for (recording, links) in side_by_side(&trace.split(), links)?.into_iter().enumerate() {
        links
            .iter()
            .for_each(|link| arrows.add_dependency(recording, end(&link.producer), end(&link.consumer)));
    }
    Ok(())
}
