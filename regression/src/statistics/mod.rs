//! The arithmetic of noise. Nothing here knows of traces.

pub mod ratio;
pub mod shifts;
pub mod sketch;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Turns a median absolute deviation into the standard deviation of normal noise.
const SIGMAS_PER_MAD: f64 = 1.4826;
/// Further than this from the median, in standard deviations, a value is a spike.
const SPIKE_SIGMAS: f64 = 4.0;
/// Noise below this share would make spikes of rounding errors.
const LEAST_NOISE: f64 = 0.005;
/// Neighbouring samples share their luck, so a series counts as no more than this many stretches.
const MOST_BLOCKS: usize = 30;

/// 0 for no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// 0 for no values.
pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let count = sorted.len();
    if count == 0 { 0.0 } else { sorted[(count - 1) / 2].midpoint(sorted[count / 2]) }
}

/// The sum of squared distances from the mean.
pub fn scatter(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

/// The variance of the mean of independent values.
fn variance_of_mean(values: &[f64]) -> f64 {
    let count = values.len().max(2) as f64;
    scatter(values) / (count * (count - 1.0))
}

/// The standard error of the mean of a series.
pub fn standard_error(series: &[f64]) -> f64 {
    let blocks = resample(series, MOST_BLOCKS);
    (variance_of_mean(&blocks) * persistence(&blocks)).sqrt()
}

/// How much more the mean of a series varies than that of independent values, since each follows the last.
fn persistence(series: &[f64]) -> f64 {
    let (centre, scatter) = (mean(series), scatter(series));
    let lagged: f64 = series.windows(2).map(|pair| (pair[0] - centre) * (pair[1] - centre)).sum();
    let correlation = if scatter > 0.0 { (lagged / scatter).clamp(0.0, 0.8) } else { 0.0 };
    (1.0 + correlation) / (1.0 - correlation)
}

/// The standard deviation of the bulk of the values, whatever the others are.
pub fn robust_sigma(values: &[f64]) -> f64 {
    let centre = median(values);
    SIGMAS_PER_MAD * median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

/// The places of the logarithms that are not spikes, which are at least half of them.
pub fn without_spikes(logs: &[f64]) -> Vec<usize> {
    let (centre, reach) = (median(logs), SPIKE_SIGMAS * robust_sigma(logs).max(LEAST_NOISE));
    (0..logs.len()).filter(|&place| (logs[place] - centre).abs() <= reach).collect()
}

/// The logarithm of a time. Clocks tell nothing below a nanosecond, and 0 has no logarithm.
pub fn log(time_ns: f64) -> f64 {
    time_ns.max(1.0).ln()
}

/// The value that Student's t exceeds with the chance `tail`.
pub fn t_quantile(tail: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(1.0 - tail))
}

/// The means of `count` equal stretches of a series, which keeps its mean. A shorter series stays as it is.
pub fn resample(series: &[f64], count: usize) -> Vec<f64> {
    let length = series.len();
    if length <= count {
        return series.to_vec();
    }
    // In units in which a value is `count` wide and a stretch `length`, all borders are whole.
    let stretch = |index: usize| {
        let (from, to) = (index * length, (index + 1) * length);
        let overlap = |place: usize| to.min((place + 1) * count) - from.max(place * count);
        let sum: f64 = (from / count..to.div_ceil(count)).map(|at| series[at] * overlap(at) as f64).sum();
        sum / length as f64
    };
    (0..count).map(stretch).collect()
}

/// The mean at each place of series that are equally long.
pub fn mean_series(all: &[Vec<f64>]) -> Vec<f64> {
    let length = all.iter().map(Vec::len).min().unwrap_or(0);
    (0..length).map(|at| all.iter().map(|series| series[at]).sum::<f64>() / all.len() as f64).collect()
}

#[cfg(test)]
pub mod noise {
    /// Seeded noise, so that a test of rates gives the same answer every time.
    pub struct Noise(pub u64);

    impl Noise {
        /// Between 0 and 1.
        pub fn uniform(&mut self) -> f64 {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (self.0 >> 11) as f64 / (1_u64 << 53) as f64
        }

        /// A factor around 1 whose logarithm is about normal.
        pub fn factor(&mut self, sigma: f64) -> f64 {
            (sigma * ((0..12).map(|_| self.uniform()).sum::<f64>() - 6.0)).exp()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn quantiles_of_t_match_the_tables() {
        for (tail, freedom, expected) in [(0.025, 1.0, 12.706), (0.005, 4.0, 4.604), (0.001, 29.0, 3.396)] {
            assert!((t_quantile(tail, freedom) - expected).abs() < 1e-3);
        }
    }

    #[test]
    fn a_value_on_a_border_is_shared_between_stretches() {
        assert_eq!(resample(&[3.0, 6.0, 12.0], 2), [4.0, 10.0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn resampling_keeps_the_mean(series in prop::collection::vec(0.0..1e9, 0..200), count in 1_usize..50) {
            let resampled = resample(&series, count);
            prop_assert_eq!(resampled.len(), count.min(series.len()));
            prop_assert!((mean(&resampled) - mean(&series)).abs() < 1e-3);
        }
    }
}
