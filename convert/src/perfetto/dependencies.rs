//! The arrows from each producer to the work that its event released.

use rocpd_analysis::{WorkRow, links, side_by_side};
use rocpd_query::{Result, Trace};

use super::arrows::{Arrows, Work};

pub fn add_arrows(trace: &Trace, arrows: &mut Arrows) -> Result<()> {
    let end = |work: &WorkRow| (if work.is_copy { Work::Copy } else { Work::Kernel }, work.id);
    for (recording, links) in side_by_side(&trace.split(), links)?.into_iter().enumerate() {
        links
            .iter()
            .for_each(|link| arrows.add_dependency(recording, end(&link.producer), end(&link.consumer)));
    }
    Ok(())
}
