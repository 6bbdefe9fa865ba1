//! The arrows from each producer to the work that its event released.
//!
//! Linking holds all of a recording's calls and kernels. One that is too large for that is linked
//! in pieces of time, each with a lead-in, so that its first consumers still find their producers:
//!
//! ```text
//! ├─── piece 1 ───┤
//!             ├╌╌╌┼─── piece 2 ───┤
//!                             ├╌╌╌┼─── piece 3 ───┤
//! ```

use rocpd_analysis::{Link, WorkRow, links};
use rocpd_query::{Bound, Columns, Input, Result, Trace, Window, in_order};

use super::arrows::{Arrows, Work};

/// Linking takes about a third as much memory as the database has bytes. This leaves a margin.
const BYTES_PER_HEAP_BYTE: u64 = 2;
const LIKELY_COMPRESSION: u64 = 10;
/// The lead-in of a piece is this fraction of the kernels of one.
const LEAD_IN_DIVISOR: usize = 4;

/// Returns what the user should be told about them too.
pub fn arrows(trace: &Trace) -> Result<(Arrows, Vec<String>)> {
    let recordings: Vec<(usize, Trace)> = trace.split().into_iter().enumerate().collect();
    let largest = trace.inputs().into_iter().map(likely_heap).max().unwrap_or_default();
    let fit_side_by_side = largest <= trace.memory_limit() / rayon::current_num_threads() as u64;
    let end = |work: &WorkRow| (if work.is_copy { Work::Copy } else { Work::Kernel }, work.id);
    let (mut arrows, mut is_pieced) = (Arrows::default(), false);
    for group in recordings.chunks(if fit_side_by_side { recordings.len().max(1) } else { 1 }) {
        let link = |(number, recording): &(usize, Trace)| Ok((*number, link_in_pieces(recording)?));
        in_order(group, link, |(number, pieces)| {
            for link in pieces.iter().flatten() {
                arrows.add_dependency(number, end(&link.producer), end(&link.consumer));
            }
            is_pieced |= pieces.len() > 1 && pieces.iter().any(|links| !links.is_empty());
            Ok::<_, rocpd_query::Error>(())
        })?;
    }
    let notice = "to stay within --memory-limit, dependencies were found a stretch of time at a time; \
                  a wait that reaches back over thousands of kernels may lack its arrow";
    Ok((arrows, is_pieced.then(|| notice.to_owned()).into_iter().collect()))
}

/// What linking one recording of `input` takes.
fn likely_heap(input: &Input) -> u64 {
    let bytes = input.path().metadata().map_or(0, |metadata| metadata.len());
    let unpacked = bytes.saturating_mul(if input.is_copy() { LIKELY_COMPRESSION } else { 1 });
    unpacked / input.recordings().len().max(1) as u64 / BYTES_PER_HEAP_BYTE
}

fn link_in_pieces(recording: &Trace) -> Result<Vec<Vec<Link>>> {
    let heap: u64 = recording.inputs().into_iter().map(likely_heap).sum();
    let is_too_large = heap > recording.memory_limit();
    let milestones = if is_too_large { milestones(recording)? } else { Vec::new() };
    let pieces = (heap + heap / LEAD_IN_DIVISOR as u64).div_ceil(recording.memory_limit().max(1));
    let stride = (milestones.len() / pieces.max(1) as usize).max(LEAD_IN_DIVISOR);
    if stride >= milestones.len() {
        return Ok(vec![links(recording)?]);
    }
    let outer = recording.window().map(|window| window.span);
    let link = |first: usize| {
        let (start, end) = ((first > 0).then(|| milestones[first]), milestones.get(first + stride).copied());
        let lead_in = first.checked_sub(stride / LEAD_IN_DIVISOR).map(|earlier| milestones[earlier]);
        let window = Window {
            start: lead_in.or(outer.map(|span| span.start)).map(Bound::Nanoseconds),
            end: end.or(outer.map(|span| span.end)).map(Bound::Nanoseconds),
            overlapping: true,
        };
        let mut links = links(&recording.within(&window)?)?;
        links.retain(|Link { consumer, .. }| {
            start.is_none_or(|start| start <= consumer.start) && end.is_none_or(|end| consumer.start < end)
        });
        Ok(links)
    };
    (0..milestones.len()).step_by(stride).map(link).collect()
}

/// The start of one kernel in every thousand or so, in order. Equal stretches of time would not hold equally many.
fn milestones(recording: &Trace) -> Result<Vec<i64>> {
    const KERNELS_APART: usize = 1024;
    let mut milestones = Vec::new();
    for batch in recording.scan("kernels").columns(&["start", "end"]).batches()? {
        let batch = batch?;
        let spans = batch.integers("start")?.values().iter().zip(batch.integers("end")?.values());
        let sound =
            spans.step_by(KERNELS_APART).filter(|&(&start, &end)| !rocpd_query::is_suspect(start, end));
        milestones.extend(sound.map(|(&start, _)| start));
    }
    milestones.sort_unstable();
    Ok(milestones)
}
