//! The course of one measure: its levels, its noise, and where the newest run stands.
//!
//! All of it works on logarithms, so that noise and shifts are relative.

use std::ops::Range;

use super::entry::Value;
use super::{Level, Trend};
use crate::gate::Rule;
use crate::statistics::shifts::levels;
use crate::statistics::{log, median, scatter, t_quantile, without_spikes};
use crate::{Change, Interval, Verdict};

/// Fewer earlier runs show no spread.
pub const LEAST_RUNS: usize = 3;
/// Among fewer runs, a spike cannot be told from the spread.
const LEAST_RUNS_FOR_SPIKES: usize = 6;
/// The variance of a median, in those of a mean.
const MEDIAN_VARIANCE: f64 = std::f64::consts::FRAC_PI_2;

pub struct Series<'a> {
    /// One for each run. The last is `newest`.
    pub values: Vec<Option<&'a Value>>,
    pub newest: &'a Value,
    pub rule: Rule,
    pub window: usize,
    pub has_steps: bool,
    /// Whether the earlier runs are of the branch that the newest is to be merged into.
    pub is_of_other_branch: bool,
}

/// The runs that have a value, cut into levels.
struct Course<'a> {
    runs: Vec<usize>,
    values: Vec<&'a Value>,
    logs: Vec<f64>,
    levels: Vec<Range<usize>>,
    medians: Vec<f64>,
    /// Each run's distance from its level.
    residuals: Vec<f64>,
}

impl Series<'_> {
    /// Noise puts the newest run above its interval with the chance `tail`.
    pub fn trend(&self, tail: f64) -> Trend {
        let course = self.course();
        let level = |(place, span): (usize, &Range<usize>)| {
            let (centre, (sigma, _)) = (course.medians[place], self.noise(&course.residuals[span.clone()]));
            Level {
                first_run: course.runs[span.start],
                last_run: course.runs[span.end - 1],
                median_ns: centre.exp().round() as i64,
                band_ns: Interval { low: (centre - 2.0 * sigma).exp(), high: (centre + 2.0 * sigma).exp() },
                shift: place.checked_sub(1).map(|before| (centre - course.medians[before]).exp_m1()),
            }
        };
        Trend {
            metric: self.newest.metric,
            name: self.newest.name.clone(),
            launch: self.newest.launch.clone(),
            values_ns: self.values.iter().map(|value| value.map(|value| value.value_ns)).collect(),
            levels: course.levels.iter().enumerate().map(level).collect(),
            change: self.change(&course, tail),
        }
    }

    fn course(&self) -> Course<'_> {
        let present = self.values.iter().enumerate().filter_map(|(run, value)| Some((run, (*value)?)));
        let (runs, values): (Vec<usize>, Vec<&Value>) = present.unzip();
        let logs: Vec<f64> = values.iter().map(|value| log(value.value_ns as f64)).collect();
        let levels = levels(&logs, self.rule.threshold.ln_1p());
        let medians: Vec<f64> = levels.iter().map(|span| median(&logs[span.clone()])).collect();
        let spans = levels.iter().zip(&medians);
        let residuals =
            spans.flat_map(|(span, centre)| logs[span.clone()].iter().map(move |log| log - centre)).collect();
        Course { runs, values, logs, levels, medians, residuals }
    }

    /// The standard deviation of `residuals` without their spikes, and its degrees of freedom.
    fn noise(&self, residuals: &[f64]) -> (f64, f64) {
        let calm = without_spikes(residuals);
        let counts = |&(place, residual): &(usize, &f64)| {
            residuals.len() < LEAST_RUNS_FOR_SPIKES
                || residual.abs() <= self.rule.threshold
                || calm.binary_search(&place).is_ok()
        };
        let kept: Vec<f64> =
            residuals.iter().enumerate().filter(counts).map(|(_, &residual)| residual).collect();
        let freedom = (kept.len().max(2) - 1) as f64;
        ((scatter(&kept) / freedom).sqrt(), freedom)
    }

    /// The earlier runs that the newest is held against: those of the best level since the last
    /// accepted one. So a slowdown keeps failing for a while, and an improvement counts at once.
    /// A run of another branch does not answer for that slowdown, and is held against the present level.
    fn reference(&self, course: &Course<'_>) -> Range<usize> {
        let earlier = course.logs.len().saturating_sub(1);
        let is_accepted = |span: &Range<usize>| span.end.min(earlier) - span.start >= self.window / 2;
        let accepted = course.levels.iter().rposition(is_accepted).unwrap_or(0);
        let best =
            (accepted..course.levels.len()).min_by(|&a, &b| course.medians[a].total_cmp(&course.medians[b]));
        let present = course.levels.iter().rposition(|span| span.start < earlier);
        let level = if self.is_of_other_branch { present } else { best };
        let span = level.map_or(0..0, |level| course.levels[level].clone());
        let end = span.end.min(earlier);
        span.start.max(end.saturating_sub(self.window))..end
    }

    fn change(&self, course: &Course<'_>, tail: f64) -> Change {
        let (reference, newest) = (self.reference(course), log(self.newest.value_ns as f64));
        let centre = if reference.is_empty() { newest } else { median(&course.logs[reference.clone()]) };
        // The other branch may have slowed down too lately for that to be a level.
        let head = course.logs.iter().rev().nth(1).filter(|_| self.is_of_other_branch);
        let head = head.copied().filter(|head| head - centre > self.rule.threshold.ln_1p());
        let centre = head.unwrap_or(centre);
        let change = (newest - centre).exp_m1();
        let interval = self
            .margin(course, &reference, tail)
            .map(|margin| Interval {
                low: (newest - centre - margin).exp_m1(),
                high: (newest - centre + margin).exp_m1(),
            })
            .filter(|interval| interval.high.is_finite());
        let threshold = self.rule.threshold;
        let verdict = match interval.map(|interval| self.rule.judge(interval)) {
            _ if self.rule.is_exceeded_by(self.newest.value_ns as f64) => Verdict::OverBudget,
            None => Verdict::TooFewSamples,
            Some(Verdict::Slower) if self.only_ran_less_often(&course.values[reference], change) => {
                Verdict::NotComparable
            }
            Some(verdict) => verdict,
        };
        Change {
            base_ns: centre.exp().round() as i64,
            new_ns: self.newest.value_ns,
            change,
            interval: interval.filter(|_| verdict.is_judged()),
            outliers: 0,
            threshold,
            max_ns: self.rule.max_ns,
            verdict,
            gated: self.rule.gated,
        }
    }

    /// How far from the reference noise can put one run.
    fn margin(&self, course: &Course<'_>, reference: &Range<usize>, tail: f64) -> Option<f64> {
        let earlier = course.logs.len().checked_sub(1).filter(|&earlier| earlier >= LEAST_RUNS)?;
        let recent = earlier.saturating_sub(self.window)..earlier;
        let (sigma, freedom) = self.noise(&course.residuals[recent.clone()]);
        let between =
            t_quantile(tail, freedom) * sigma * (1.0 + MEDIAN_VARIANCE / reference.len() as f64).sqrt();
        // A hiccup raises a run's mean and its own error alike; a real slowdown raises only the mean.
        let own = |value: &&Value| (value.error_ns as f64 / (value.value_ns as f64).max(1.0)).powi(2);
        let usual = median(&course.values[recent].iter().map(own).collect::<Vec<_>>());
        Some(between.hypot(3.0 * (own(&self.newest) - usual).max(0.0).sqrt()))
    }

    /// Without steps, fewer dispatches may just mean a shorter run.
    fn only_ran_less_often(&self, reference: &[&Value], change: f64) -> bool {
        let before = median(&reference.iter().filter_map(|value| value.count).collect::<Vec<_>>());
        self.has_steps
            && self.newest.count.is_some_and(|count| self.rule.is_only_rarer(change, count / before))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Metric;
    use crate::statistics::noise::Noise;

    /// The last of `runs`, each a level and its own relative error.
    fn verdict(runs: &[(f64, f64)]) -> Verdict {
        let all: Vec<Value> = runs
            .iter()
            .map(|&(level, error)| Value::new(Metric::Step, "", 1e7 * level, 1e7 * error))
            .collect();
        let rule = Rule { threshold: 0.05, max_ns: None, gated: true };
        let (values, newest) = (all.iter().map(Some).collect(), all.last().unwrap());
        Series { values, newest, rule, window: 20, has_steps: true, is_of_other_branch: false }
            .trend(0.0005)
            .change
            .verdict
    }

    fn noisy(stretches: &[(usize, f64)], sigma: f64, noise: &mut Noise) -> Vec<(f64, f64)> {
        let flat = stretches.iter().flat_map(|&(length, level)| std::iter::repeat_n(level, length));
        flat.map(|level| (level * noise.factor(sigma), 0.001)).collect()
    }

    #[test]
    fn noise_rarely_fails_a_run_whatever_its_size_and_the_length_of_the_history() {
        let (mut noise, mut alarms) = (Noise(5), 0);
        for sigma in [0.005, 0.03, 0.1] {
            for length in (4..24).cycle().take(600) {
                alarms +=
                    usize::from(verdict(&noisy(&[(length, 1.0)], sigma, &mut noise)) == Verdict::Slower);
            }
        }
        assert!(alarms <= 3, "{alarms} alarms in 1800");
    }

    #[test]
    fn a_slowdown_fails_until_it_fills_half_the_window() {
        for slow in 1..=14 {
            let expected = if slow <= 10 { Verdict::Slower } else { Verdict::WithinThreshold };
            assert_eq!(verdict(&noisy(&[(25, 1.0), (slow, 1.1)], 0.005, &mut Noise(2))), expected, "{slow}");
        }
    }

    #[test]
    fn losing_a_recent_improvement_fails() {
        assert_eq!(verdict(&noisy(&[(25, 1.0), (4, 0.8), (1, 1.0)], 0.005, &mut Noise(2))), Verdict::Slower);
    }

    #[test]
    fn an_old_spike_does_not_widen_the_band() {
        assert_eq!(
            verdict(&noisy(&[(5, 1.0), (1, 3.0), (5, 1.0), (1, 1.1)], 0.005, &mut Noise(2))),
            Verdict::Slower
        );
    }

    #[test]
    fn a_hiccup_in_the_newest_run_is_unclear() {
        let calm = noisy(&[(10, 1.0)], 0.005, &mut Noise(2));
        assert_eq!(verdict(&[&calm[..], &[(1.2, 0.2)]].concat()), Verdict::Unclear);
    }

    #[test]
    fn two_earlier_runs_are_too_few() {
        assert_eq!(verdict(&[(1.0, 0.0)]), Verdict::TooFewSamples);
        assert_eq!(verdict(&[(1.0, 0.0), (1.0, 0.0), (2.0, 0.0)]), Verdict::TooFewSamples);
    }
}
