//! Perfetto and OTF2 output.

mod otf2;
mod perfetto_arrows;
mod perfetto_counters;
mod perfetto_files;
mod perfetto_slices;
mod stored;
mod viewer;

use std::ops::Range;

/// Spans that overlap, nest, touch and tie in every way, and are the same on each run.
fn tangled_spans(count: usize) -> impl Iterator<Item = Range<i64>> {
    let mut state = 1_u64;
    let mut below = move |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 33) % limit as u64) as i64
    };
    (0..count).map(move |_| {
        let start = 1000 + 10 * below(count);
        start..start + 10 * below(8)
    })
}
