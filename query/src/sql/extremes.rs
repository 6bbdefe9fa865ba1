//! Finds the next value of a list that lies in a range, without looking at most of those that do not.

use std::ops::{Range, RangeInclusive};

/// How many neighbours one entry of the level above sums up. Their extremes fill two cache lines.
const FAN_OUT: usize = 8;

/// The values, and above them ever coarser levels with the least and the greatest of each block.
pub struct Extremes {
    values: Vec<i64>,
    levels: Vec<Vec<(i64, i64)>>,
}

impl Extremes {
    pub fn new(values: Vec<i64>) -> Self {
        let mut levels = vec![
            values.chunks(FAN_OUT).map(|block| span(block.iter().map(|&value| (value, value)))).collect(),
        ];
        while let Some(below) = levels.last().filter(|level: &&Vec<_>| level.len() > FAN_OUT) {
            levels.push(below.chunks(FAN_OUT).map(|block| span(block.iter().copied())).collect());
        }
        Self { values, levels }
    }

    /// The first of `places` whose value is in `wanted`, or else their end.
    #[inline]
    pub fn next_within(&self, places: Range<usize>, wanted: &RangeInclusive<i64>) -> usize {
        let is_outside = |(least, greatest): (i64, i64)| greatest < *wanted.start() || least > *wanted.end();
        let mut place = places.start;
        while place < places.end && !wanted.contains(&self.values[place]) {
            // Goes to the end of the largest block around this place that holds nothing wanted.
            let mut bits = 0;
            for level in &self.levels {
                if !is_outside(level[place >> (bits + FAN_OUT.ilog2())]) {
                    break;
                }
                bits += FAN_OUT.ilog2();
            }
            place = ((place >> bits) + 1) << bits;
        }
        place.min(places.end)
    }
}

fn span(parts: impl Iterator<Item = (i64, i64)>) -> (i64, i64) {
    parts.fold((i64::MAX, i64::MIN), |(least, greatest), (low, high)| (least.min(low), greatest.max(high)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_finds_what_a_plain_search_finds(
            values in prop::collection::vec(prop_oneof![60 => 0_i64..10, 1 => -50_i64..50], 1..700),
            (first, last) in any::<(prop::sample::Index, prop::sample::Index)>(),
            (low, width) in (-60_i64..60, 0_i64..40),
        ) {
            let (places, wanted) = (first.index(values.len())..last.index(values.len() + 1), low..=low + width);
            let expected = places.clone().find(|&place| wanted.contains(&values[place])).unwrap_or(places.end);
            prop_assert_eq!(Extremes::new(values).next_within(places, &wanted), expected);
        }
    }
}
