//! The arrows from each producer to the work that its event released.

use rocpd_analysis::{WorkRow, links};
use rocpd_query::{Input, Result, Trace, in_order};

use super::arrows::{Arrows, Work};

pub fn arrows(trace: &Trace) -> Result<Arrows> {
    let recordings: Vec<(usize, Trace)> = trace.split().into_iter().enumerate().collect();
    let at_once = if fit_side_by_side(trace) { recordings.len().max(1) } else { 1 };
    let end = |work: &WorkRow| (if work.is_copy { Work::Copy } else { Work::Kernel }, work.id);
    let mut arrows = Arrows::default();
    for group in recordings.chunks(at_once) {
        in_order(
            group,
            |(number, recording)| links(recording).map(|links| (*number, links)),
            |(number, links)| {
                links
                    .iter()
                    .for_each(|link| arrows.add_dependency(number, end(&link.producer), end(&link.consumer)));
                Ok(())
            },
        )?;
    }
    Ok(arrows)
}

/// Whether each core can link a recording of its own. That takes less memory than the database has bytes.
fn fit_side_by_side(trace: &Trace) -> bool {
    const LIKELY_COMPRESSION: u64 = 10;
    let share = trace.memory_limit() / rayon::current_num_threads() as u64;
    let fits = |input: &Input| {
        let bytes = input.path().metadata().map_or(u64::MAX, |metadata| metadata.len());
        bytes / input.recordings().len().max(1) as u64
            <= share / if input.is_copy() { LIKELY_COMPRESSION } else { 1 }
    };
    trace.inputs().into_iter().all(fits)
}
