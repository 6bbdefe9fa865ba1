//! Whether memory grows from step to step.
//!
//! A step takes memory and gives it back, so steps are compared by the least that is in use during each.

use rocpd_query::Span;

use super::Level;
use crate::time::median;

/// Growth is steady if each of so many equal parts of the run has some. A cache that fills once has not.
const PARTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Growth {
    pub bytes_per_step: i64,
    pub is_steady: bool,
}

impl Growth {
    /// Steps without markers may be the layers of a forward pass, so their growth counts only if it stays.
    pub(super) fn over(steps: &[Span], are_marked: bool, levels: &[Level]) -> Option<Self> {
        let floor = |step: &Span| {
            let (before, after) = levels.split_at(levels.partition_point(|level| level.time <= step.start));
            let inside = after.iter().take_while(|level| level.time <= step.end);
            before.last().into_iter().chain(inside).map(|level| level.live_bytes).min().unwrap_or(0)
        };
        // The first step allocates what all later ones reuse.
        let floors: Vec<i64> = steps.iter().skip(1).map(floor).collect();
        let stays = are_marked || levels.last()?.live_bytes >= *floors.last()?;
        Self::of(&floors).map(|growth| Self { is_steady: growth.is_steady && stays, ..growth })
    }

    fn of(floors: &[i64]) -> Option<Self> {
        // Slopes over a part of the run see growth that comes every few steps, and their median ignores one jump.
        let reach = (floors.len() / PARTS).max(1);
        let slope = |(first, last): (&i64, &i64)| last.saturating_sub(*first) / reach as i64;
        let bytes_per_step =
            median(&mut floors.iter().zip(floors.get(reach..)?).map(slope).collect::<Vec<_>>())?;
        let at_part = |part: usize| floors[(floors.len() - 1) * part / PARTS];
        let is_steady = bytes_per_step > 0 && (0..PARTS).all(|part| at_part(part) < at_part(part + 1));
        Some(Self { bytes_per_step, is_steady })
    }
}

#[cfg(test)]
mod tests {
    use super::Growth;

    #[test]
    fn only_growth_that_goes_on_is_steady() {
        let growth = |floor: fn(i64) -> i64| {
            let found = Growth::of(&(0..24).map(floor).collect::<Vec<_>>()).unwrap();
            (found.bytes_per_step, found.is_steady)
        };
        assert_eq!(growth(|step| 100 * step), (100, true));
        assert_eq!(growth(|step| 400 * (step / 4)), (100, true));
        assert_eq!(growth(|step| 100 * step.min(4)), (0, false));
        assert_eq!(growth(|step| if step < 12 { 0 } else { 800 }), (0, false));
        assert_eq!(growth(|step| 100 * (step % 2)), (0, false));
        assert_eq!(Growth::of(&[5]), None);
        assert_eq!(Growth::of(&[1, 2, 3]), Some(Growth { bytes_per_step: 1, is_steady: false }));
    }
}
