//! How much slower one side is than the other, with an interval.
//!
//! Samples of a real program are not alike: one kernel runs on many shapes, and every tenth step
//! may evaluate. But two runs of it differ in the same places, so samples are paired by place:
//!
//! ```text
//! base   100  20  20  20  100  20  20  20      spread of the samples: 90%
//! new    110  22  22  61  110  22  22  22      spread of the ratios:   0%, and one spike
//! ```
//!
//! The estimate is the ratio of the sums. Its noise *within* a run is the jackknife over stretches
//! of the series, which stays honest when one stretch outweighs the rest. Repeats show the noise
//! *between* runs, such as a GPU at a lower clock, which no single run can.
//!
//! It is estimated twice, with and without spikes. Without them a 10% slowdown shows through the
//! hiccups of a busy machine; with them a slowdown of only some samples is not explained away.

use super::{
    MOST_BLOCKS, log, mean, mean_series, persistence, resample, scatter, t_quantile, variance_of_mean,
    without_spikes,
};
use crate::Interval;

/// Fewer samples than this say nothing about the noise within a run.
pub const LEAST_SAMPLES: usize = 5;
/// Without samples, it takes this many runs on both sides together.
pub const LEAST_RUNS: usize = 4;

/// The repeats of both sides, as series of one length whose places correspond.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub base: Vec<Vec<f64>>,
    pub new: Vec<Vec<f64>>,
    /// Whether to distrust the pairing, and count the samples' own spread as noise too.
    pub loose: bool,
    /// Whether a place stands for many more samples on one side. Spikes then blend into that
    /// side's level, and leaving them out of the other alone would make a difference up.
    pub lopsided: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub base: f64,
    pub new: f64,
    /// Of the relative change.
    pub interval: Option<Interval>,
    pub outliers: usize,
}

impl Estimate {
    pub fn change(&self) -> f64 {
        (log(self.new) - log(self.base)).exp_m1()
    }
}

/// The variance of a logarithm of a ratio, and the degrees of freedom that it is known with.
#[derive(Clone, Copy)]
struct Variance {
    value: f64,
    freedom: f64,
}

impl Variance {
    fn margin(self, tail: f64) -> f64 {
        t_quantile(tail, self.freedom) * self.value.sqrt()
    }

    /// Adds what `between` has beyond this, with Satterthwaite's degrees of freedom.
    fn raised_to(self, between: Self) -> Self {
        let excess = between.value - self.value;
        if excess <= 0.0 {
            return self;
        }
        let doubt = excess.powi(2) / between.freedom + self.value.powi(2) / self.freedom;
        // One degree would make t so large that a third run blunts what two runs show clearly.
        Self { value: between.value, freedom: (between.value.powi(2) / doubt).max(2.0) }
    }
}

impl Pairs {
    /// Pairs series by their relative place: longer ones are resampled to the shortest.
    pub fn align(base: &[&[f64]], new: &[&[f64]]) -> Self {
        let length = base.iter().chain(new).map(|series| series.len()).min().unwrap_or(0);
        let cut = |side: &[&[f64]]| side.iter().map(|series| resample(series, length)).collect();
        Self { base: cut(base), new: cut(new), ..Self::default() }
    }

    /// Takes note of how many samples the series of each side were made from.
    pub fn made_from(self, [base, new]: [f64; 2]) -> Self {
        Self { lopsided: base.max(new) > 2.0 * base.min(new), ..self }
    }

    /// The number of places.
    pub fn places(&self) -> usize {
        self.base.first().map_or(0, Vec::len)
    }

    /// Whether there are enough samples or repeats for an interval.
    pub fn shows_noise(&self) -> bool {
        self.places() >= LEAST_SAMPLES || self.has_repeats()
    }

    /// Whether the repeats alone are enough.
    pub fn has_repeats(&self) -> bool {
        self.base.len() + self.new.len() >= LEAST_RUNS
    }

    /// Continues each repeat with that of `other`, whose samples are multiplied by `weight`.
    pub fn append(&mut self, other: &Self, weight: f64) {
        for (side, more) in [(&mut self.base, &other.base), (&mut self.new, &other.new)] {
            side.resize(more.len(), Vec::new());
            for (series, more) in side.iter_mut().zip(more) {
                series.extend(more.iter().map(|value| value * weight));
            }
        }
    }

    /// Each end of the interval is wrong with the chance `tail`. Spikes are kept if leaving them
    /// out would pass a change above `threshold` for harmless.
    pub fn estimate(&self, tail: f64, threshold: f64) -> Estimate {
        let whole = self.estimate_whole(tail);
        let (base, new) = (mean_series(&self.base), mean_series(&self.new));
        let ratios: Vec<f64> = base.iter().zip(&new).map(|(&base, &new)| log(new) - log(base)).collect();
        let kept = without_spikes(&ratios);
        if self.lopsided || kept.len() == ratios.len() || kept.len() < LEAST_SAMPLES {
            return whole;
        }
        // What takes most of the time on both sides is the program, however odd its ratio.
        let holds_most =
            |side: &[f64]| 2.0 * kept.iter().map(|&place| side[place]).sum::<f64>() >= side.iter().sum();
        if !holds_most(&base) && !holds_most(&new) {
            return whole;
        }
        let calm = self.only(&kept).estimate_whole(tail);
        // A place with a spike still counts towards the level, at what its quieter side says.
        let factor = 1.0 + calm.change();
        let mut levels: Vec<f64> = base.iter().zip(&new).map(|(base, new)| base.min(new / factor)).collect();
        kept.iter().for_each(|&place| levels[place] = base[place]);
        let calm = Estimate {
            base: mean(&levels),
            new: mean(&levels) * factor,
            outliers: ratios.len() - kept.len(),
            ..calm
        };

        let are_systematic = whole.interval.is_some_and(|all| !(all.low..=all.high).contains(&calm.change()));
        let is_shown_slower = calm.interval.is_some_and(|interval| interval.low > threshold);
        if are_systematic || !is_shown_slower && whole.change() > threshold { whole } else { calm }
    }

    fn only(&self, places: &[usize]) -> Self {
        let pick = |side: &[Vec<f64>]| {
            side.iter().map(|series| places.iter().map(|&place| series[place]).collect()).collect()
        };
        Self { base: pick(&self.base), new: pick(&self.new), ..*self }
    }

    fn estimate_whole(&self, tail: f64) -> Estimate {
        let (base, new) = (mean_series(&self.base), mean_series(&self.new));
        let between = self.between_runs();
        let from_samples = self
            .within_runs(&base, &new)
            .map(|within| between.map_or(within, |between| within.raised_to(between)).margin(tail));
        // Enough repeats need no help from the samples, among which a real change can look like noise.

        let from_repeats = between.filter(|_| self.has_repeats()).map(|between| between.margin(tail));
        let margin = from_samples.into_iter().chain(from_repeats).reduce(f64::min);
        let (base, new) = (mean(&base), mean(&new));
        let centre = log(new) - log(base);
        let interval = margin
            .map(|margin| Interval { low: (centre - margin).exp_m1(), high: (centre + margin).exp_m1() })
            .filter(|interval| interval.high.is_finite());
        Estimate { base, new, interval, outliers: 0 }
    }

    fn within_runs(&self, base: &[f64], new: &[f64]) -> Option<Variance> {
        if base.len().min(new.len()) < LEAST_SAMPLES {
            return None;
        }
        let (base_blocks, new_blocks) = (resample(base, MOST_BLOCKS), resample(new, MOST_BLOCKS));
        let (base_sum, new_sum): (f64, f64) = (base_blocks.iter().sum(), new_blocks.iter().sum());
        let leaving_out = |(base, new)| log(new_sum - new) - log(base_sum - base);
        let ratios: Vec<f64> = base_blocks.iter().zip(&new_blocks).map(leaving_out).collect();
        let count = ratios.len() as f64;
        let paired = scatter(&ratios) * (count - 1.0) / count * persistence(&ratios);
        let relative = |series: &[f64]| variance_of_mean(series) / mean(series).max(1.0).powi(2);
        let unpaired = if self.loose { relative(base) + relative(new) } else { 0.0 };
        Some(Variance { value: paired.max(unpaired), freedom: count - 1.0 })
    }

    /// Both sides run much the same program on the same machines, so their noise is pooled.
    fn between_runs(&self) -> Option<Variance> {
        let levels = |side: &[Vec<f64>]| side.iter().map(|series| log(mean(series))).collect::<Vec<_>>();
        let (base, new) = (levels(&self.base), levels(&self.new));
        let freedom = (base.len() + new.len()) as f64 - 2.0;
        let pooled = (scatter(&base) + scatter(&new)) / freedom;
        let value = pooled * (1.0 / base.len() as f64 + 1.0 / new.len() as f64);
        (freedom > 0.0 && value.is_finite()).then_some(Variance { value, freedom })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::noise::Noise;

    const TRIALS: usize = 200;
    /// As for ten gated measures.
    const TAIL: f64 = 0.0025;

    /// In how many trials the new side, `factor` times slower, is shown to be over 5% slower.
    fn alarms(repeats: usize, factor: f64, mut run: impl FnMut(&mut Noise, bool) -> Vec<f64>) -> usize {
        let mut noise = Noise(7);
        let mut side = |is_new: bool| -> Vec<Vec<f64>> {
            let scale = if is_new { factor } else { 1.0 };
            (0..repeats)
                .map(|_| run(&mut noise, is_new).iter().map(|value| value * scale).collect())
                .collect()
        };
        let mut trial =
            || Pairs { base: side(false), new: side(true), ..Pairs::default() }.estimate(TAIL, 0.05);
        (0..TRIALS).filter(|_| trial().interval.is_some_and(|interval| interval.low > 0.05)).count()
    }

    fn steady(noise: &mut Noise, count: usize, sigma: f64) -> Vec<f64> {
        (0..count).map(|_| 1e6 * noise.factor(sigma)).collect()
    }

    #[test]
    fn an_interval_holds_the_truth_as_often_as_it_promises() {
        let mut noise = Noise(1);
        let mut trial = || {
            let (base, new) = (steady(&mut noise, 20, 0.05), steady(&mut noise, 20, 0.05));
            Pairs::align(&[&base], &[&new]).estimate(0.025, 0.05).interval.unwrap()
        };
        let misses = (0..1000).map(|_| trial()).filter(|interval| interval.low > 0.0 || interval.high < 0.0);
        let misses = misses.count();
        assert!((20..=70).contains(&misses), "{misses} misses in 1000");
    }

    #[test]
    fn spikes_neither_raise_an_alarm_nor_hide_a_slowdown() {
        let spiky = |noise: &mut Noise, _| -> Vec<f64> {
            (0..300)
                .map(|_| 2e4 * noise.factor(0.05) * if noise.uniform() < 0.02 { 25.0 } else { 1.0 })
                .collect()
        };
        assert!(alarms(1, 1.0, spiky) <= 1);
        assert!(alarms(1, 1.1, spiky) >= TRIALS * 98 / 100);
    }

    #[test]
    fn a_much_longer_run_with_the_same_spikes_raises_no_alarm() {
        let mut noise = Noise(4);
        for _ in 0..20 {
            let mut sample = |_| 2e4 * noise.factor(0.02) * if noise.uniform() < 0.03 { 10.0 } else { 1.0 };
            let [base, new] = [100, 20_000].map(|count| (0..count).map(&mut sample).collect::<Vec<f64>>());
            let pairs = Pairs::align(&[&base], &[&new]).made_from([100.0, 20_000.0]);
            // A base that happens to have no spike really does look faster.
            let has_spikes = base.iter().filter(|&&value| value > 1e5).count() > 1;
            assert!(!has_spikes || pairs.estimate(TAIL, 0.05).interval.unwrap().low <= 0.05);
        }
    }

    #[test]
    fn samples_of_very_different_sizes_do_not_hide_a_slowdown() {
        let prefill_then_decode = |noise: &mut Noise, _| -> Vec<f64> {
            (0..200).map(|place| noise.factor(0.02) * if place < 20 { 3e5 } else { 8e3 }).collect()
        };
        assert_eq!(alarms(1, 1.0, prefill_then_decode), 0);
        assert!(alarms(1, 1.1, prefill_then_decode) >= TRIALS * 98 / 100);
    }

    #[test]
    fn a_slowdown_of_every_fourth_sample_is_no_spike() {
        let run = |noise: &mut Noise, is_new: bool| -> Vec<f64> {
            let factor = |place| if is_new && place % 4 == 0 { 2.0 } else { 1.0 };
            (0..200).map(|place| 1e6 * noise.factor(0.02) * factor(place)).collect()
        };
        assert_eq!(alarms(1, 1.0, run), TRIALS);
    }

    #[test]
    fn a_neighbour_that_slows_one_stretch_raises_no_alarm() {
        let run = |noise: &mut Noise, is_new: bool| -> Vec<f64> {
            let from = (noise.uniform() * 200.0) as usize;
            let factor = |place| if is_new && (from..from + 75).contains(&place) { 1.5 } else { 1.0 };
            (0..300).map(|place| 1e6 * noise.factor(0.02) * factor(place)).collect()
        };
        assert_eq!(alarms(1, 1.0, run), 0);
    }

    #[test]
    fn repeats_reveal_noise_that_lasts_a_whole_run() {
        let run = |noise: &mut Noise, _| -> Vec<f64> {
            let clock = noise.factor(0.04);
            steady(noise, 30, 0.01).iter().map(|value| value * clock).collect()
        };
        assert!(alarms(1, 1.0, run) > TRIALS / 10, "one run each cannot know");
        assert!(alarms(3, 1.0, run) <= 1);
        assert!(alarms(5, 1.25, run) >= TRIALS * 95 / 100);
    }

    #[test]
    fn a_second_repeat_does_not_blunt_a_clear_result() {
        let mut noise = Noise(3);
        let mut is_caught = || {
            let [first, second, new] = [(); 3].map(|()| steady(&mut noise, 27, 0.005));
            let new: Vec<f64> = new.iter().map(|value| value * 1.1).collect();
            Pairs::align(&[&first, &second], &[&new]).estimate(TAIL, 0.05).interval.unwrap().low > 0.05
        };
        assert!((0..TRIALS).filter(|_| is_caught()).count() >= TRIALS * 98 / 100);
    }

    #[test]
    fn too_few_samples_give_no_interval() {
        let estimate = Pairs::align(&[&[10.0; 4]], &[&[20.0; 4]]).estimate(TAIL, 0.05);
        assert!(estimate.interval.is_none());
        assert!((estimate.change() - 1.0).abs() < 1e-9);
    }

    #[test]
    fn times_of_zero_give_finite_numbers() {
        let estimate = Pairs::align(&[&[0.0; 9]], &[&[0.0; 9]]).estimate(TAIL, 0.05);
        assert_eq!((estimate.change(), estimate.interval), (0.0, Some(Interval { low: 0.0, high: 0.0 })));
    }
}
