//! Spreads the slices of one track over lanes, so that no slice has to be moved or cut.
//!
//! Perfetto and OTF2 pair each end with the latest begin, so the slices of a lane must nest.
//! One that does not fit goes to an extra lane:
//!
//! ```text
//!          a thread: calls nest           a stream: kernels are peers
//! lane 0   [ step ─────────── ]           [ A ──────── ]  [ D ]
//!            [ call ] [ call ]
//! lane 1                [ range ──── ]       [ B ] [ C ───── ]
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rocpd_query::Span;

/// Well below the depth at which Perfetto drops slices.
const MOST_DEPTH: usize = 200;

pub struct Lanes {
    most_depth: usize,
    /// The ends of the slices that are open on lane 0, outermost first.
    open: Vec<i64>,
    latest_start: i64,
    /// Each extra lane, by the time at which it falls free.
    extra: BinaryHeap<Reverse<(i64, usize)>>,
}

impl Lanes {
    /// With `nested`, a slice inside another stays on its lane, as its child.
    pub fn new(nested: bool) -> Self {
        let most_depth = if nested { MOST_DEPTH } else { 1 };
        Self { most_depth, open: Vec::new(), latest_start: i64::MIN, extra: BinaryHeap::new() }
    }

    /// The lane of the next slice. New lanes are numbered in sequence.
    ///
    /// Any order gives sound lanes. Order by start, longest first, gives few.
    #[inline(always)]
    pub fn place(&mut self, Span { start, end }: Span) -> usize {
        if start >= self.latest_start {
            self.latest_start = start;
            while self.open.pop_if(|open| *open <= start).is_some() {}
            if self.open.len() < self.most_depth && self.open.last().is_none_or(|&open| end <= open) {
                self.open.push(end);
                return 0;
            }
        }
        let lane = match self.extra.peek() {
            Some(&Reverse((free, lane))) if free <= start => {
                self.extra.pop();
                lane
            }
            _ => self.extra.len() + 1,
        };
        self.extra.push(Reverse((end, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn lanes(nested: bool, spans: &[(i64, i64)]) -> Vec<usize> {
        let mut lanes = Lanes::new(nested);
        spans.iter().map(|&(start, end)| lanes.place(Span { start, end })).collect()
    }

    #[test]
    fn calls_nest_and_kernels_do_not() {
        let spans = [(0, 100), (10, 20), (20, 30), (90, 120), (100, 110)];
        assert_eq!(lanes(true, &spans), [0, 0, 0, 1, 0]);
        assert_eq!(lanes(false, &spans), [0, 1, 1, 1, 0]);
    }

    #[test]
    fn nesting_stops_at_a_depth_that_viewers_take() {
        let spans: Vec<_> = (0..=MOST_DEPTH as i64).map(|depth| (depth, 1000 - depth)).collect();
        assert_eq!(lanes(true, &spans)[MOST_DEPTH - 1..], [0, 1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_slice_follows_or_lies_within_each_earlier_one_of_its_lane(
            mut spans in prop::collection::vec((0_i64..40, 0_i64..15).prop_map(|(start, length)| (start, start + length)), 0..40),
            nested: bool,
            sorted: bool,
        ) {
            if sorted {
                spans.sort_by_key(|&(start, end)| (start, Reverse(end)));
            }
            let placed: Vec<_> = spans.iter().zip(lanes(nested, &spans)).collect();
            for (index, &(later, lane)) in placed.iter().enumerate() {
                for (earlier, _) in placed[..index].iter().filter(|(_, other)| *other == lane) {
                    let within = earlier.0 <= later.0 && later.1 <= earlier.1;
                    prop_assert!(earlier.1 <= later.0 || nested && within, "{earlier:?} {later:?}");
                }
            }
        }
    }
}
