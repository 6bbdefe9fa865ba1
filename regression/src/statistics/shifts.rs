//! Finds where a series moves to a new level and stays there.
//!
//! ```text
//!        ·                ·  · ·  · ·      a spike is no shift, since medians are compared
//! ·  · ·   · ·  · ·  ·  ▲
//!                       the shift begins where the values are nearer the new level than the old
//! ```
//!
//! The walk holds the median of the values ahead against that of the level's first values. So a
//! slow creep shows as a shift too, once it has added up to the least that counts.

use std::ops::Range;

use super::{median, robust_sigma};

/// A level has at least this many values.
const LASTING: usize = 3;
/// How far the walk looks ahead. An excursion of under half of this, which comes back, is no shift.
const AHEAD: usize = 10;
/// How many of its first values define a level.
const ANCHOR: usize = 40;
/// Every place is tried, so the evidence has to be strong for long series to stay quiet.
const LEAST_SIGMAS: f64 = 5.0;
/// A median is this much noisier than a mean.
const MEDIAN_NOISE: f64 = 1.2533;

/// Cuts a series into levels whose medians differ by more than `least_shift`, and by more than noise.
pub fn levels(values: &[f64], least_shift: f64) -> Vec<Range<usize>> {
    // The steps between neighbours show the noise, and hardly any of them is a shift.
    let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let walk = Walk { values, least_shift, sigma: robust_sigma(&steps) / std::f64::consts::SQRT_2 };
    let (mut levels, mut start) = (Vec::new(), 0);
    while start < values.len() {
        let end = walk.next_shift(start).unwrap_or(values.len());
        levels.push(start..end);
        start = end;
    }
    levels
}

struct Walk<'a> {
    values: &'a [f64],
    least_shift: f64,
    sigma: f64,
}

impl Walk<'_> {
    fn next_shift(&self, start: usize) -> Option<usize> {
        let last = self.values.len().checked_sub(LASTING)?;
        (start + LASTING..=last).find_map(|place| {
            let (before, after) = self.sides(start, place)?;
            let nearby =
                (start + LASTING).max(place.saturating_sub(AHEAD))..self.values.len().min(place + AHEAD);
            let border = self.best_border(nearby, before, after);
            (border <= last && self.sides(start, border).is_some()).then_some(border)
        })
    }

    /// The levels before and after `place`, if they clearly differ.
    fn sides(&self, start: usize, place: usize) -> Option<(f64, f64)> {
        let before = &self.values[start..place.min(start + ANCHOR)];
        let after = &self.values[place..self.values.len().min(place + AHEAD)];
        let error = MEDIAN_NOISE * self.sigma * (1.0 / before.len() as f64 + 1.0 / after.len() as f64).sqrt();
        let (before, later) = (median(before), median(after));
        let holds = after.iter().filter(|&&value| (value - later).abs() < (value - before).abs()).count();
        let is_clear = (later - before).abs() > self.least_shift.max(LEAST_SIGMAS * error);
        (is_clear && holds >= LASTING.max(after.len() / 2 + 1)).then_some((before, later))
    }

    /// The place in `nearby` that leaves the values closest to their side's level.
    fn best_border(&self, nearby: Range<usize>, before: f64, after: f64) -> usize {
        let (mut best, mut cost) = ((0.0, nearby.start), 0.0);
        for place in nearby {
            cost += (self.values[place] - before).abs() - (self.values[place] - after).abs();
            if cost < best.0 {
                best = (cost, place + 1);
            }
        }
        best.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::noise::Noise;

    /// The places of the shifts in stretches of `(length, level)` with noise.
    fn shifts(stretches: &[(usize, f64)], sigma: f64, seed: u64) -> Vec<usize> {
        let mut noise = Noise(seed);
        let flat = stretches.iter().flat_map(|&(length, level)| std::iter::repeat_n(level, length));
        let logs: Vec<f64> = flat.map(|level| (level * noise.factor(sigma)).ln()).collect();
        levels(&logs, 1.05_f64.ln()).iter().skip(1).map(|level| level.start).collect()
    }

    #[test]
    fn a_shift_is_placed_at_its_first_run() {
        for seed in 0..50 {
            assert_eq!(shifts(&[(20, 1.0), (3, 1.1)], 0.005, seed), [20]);
            assert_eq!(shifts(&[(4, 1.0), (40, 1.1)], 0.005, seed), [4]);
            assert_eq!(shifts(&[(30, 1.0), (12, 1.2), (25, 1.0), (9, 0.8)], 0.01, seed), [30, 42, 67]);
        }
    }

    #[test]
    fn spikes_and_short_excursions_are_no_shifts() {
        for seed in 0..50 {
            let stretches = [(15, 1.0), (1, 3.0), (9, 1.0), (4, 1.3), (20, 1.0), (2, 1.5)];
            assert_eq!(shifts(&stretches, 0.01, seed), [0; 0]);
        }
    }

    #[test]
    fn noise_alone_makes_no_shift_however_long_and_loud() {
        for sigma in [0.0, 0.01, 0.05, 0.2] {
            assert_eq!(shifts(&[(10_000, 1.0)], sigma, 1), [0; 0]);
        }
    }

    #[test]
    fn a_creep_becomes_a_shift() {
        let creep: Vec<_> = (0..60).map(|run| (1, 1.0 + 0.004 * f64::from(run))).collect();
        assert!(!shifts(&creep, 0.002, 1).is_empty());
    }

    #[test]
    fn short_series_are_one_level() {
        assert!(levels(&[], 0.05).is_empty());
        assert_eq!(levels(&[0.0, 0.0, 1.0, 1.0, 1.0], 0.05).len(), 1);
    }
}
