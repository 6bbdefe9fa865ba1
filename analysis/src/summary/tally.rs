//! Running statistics of durations.

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub calls: u64,
    pub total: i128,
    pub min: i64,
    pub max: i64,
    /// The sum of squared distances from the mean. A plain sum of squares would lose the digits that matter.
    spread: f64,
}

impl Tally {
    pub fn of(durations: &[i64]) -> Self {
        let mut tally = Self {
            calls: durations.len() as u64,
            total: durations.iter().map(|&duration| i128::from(duration)).sum(),
            min: durations.iter().copied().min().unwrap_or_default(),
            max: durations.iter().copied().max().unwrap_or_default(),
            spread: 0.0,
        };
        let mean = tally.mean();
        tally.spread = durations.iter().map(|&duration| (duration as f64 - mean).powi(2)).sum();
        tally
    }

    /// Chan's rule for pooling the spread of two samples.
    pub fn add(&mut self, other: &Self) {
        if self.calls == 0 {
            *self = *other;
        } else if other.calls > 0 {
            let weight = self.calls as f64 * other.calls as f64 / (self.calls + other.calls) as f64;
            self.spread += other.spread + (self.mean() - other.mean()).powi(2) * weight;
            self.calls += other.calls;
            self.total += other.total;
            (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        }
    }

    pub fn mean(&self) -> f64 {
        self.total as f64 / self.calls as f64
    }

    /// The sample standard deviation, which one call does not have.
    pub fn deviation(&self) -> Option<f64> {
        (self.calls > 1).then(|| (self.spread / (self.calls - 1) as f64).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooled_parts_equal_the_whole_even_for_long_durations() {
        let durations = [2, 4, 4, 4, 5, 5, 7, 9].map(|offset| 1_000_000_000_000 + offset);
        for cut in 0..=durations.len() {
            let mut pooled = Tally::of(&durations[..cut]);
            pooled.add(&Tally::of(&durations[cut..]));
            assert_eq!((pooled.calls, pooled.min, pooled.max), (8, durations[0], durations[7]));
            assert!((pooled.deviation().unwrap() - (32.0_f64 / 7.0).sqrt()).abs() < 1e-3);
        }
    }
}
