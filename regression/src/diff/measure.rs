//! Turns the samples of one measure into a verdict.

use super::host::HostPace;
use crate::gate::Rule;
use crate::statistics::ratio::Pairs;
use crate::{Change, Verdict};

pub struct Measure {
    pub pairs: Pairs,
    pub rule: Rule,
    /// Whether both sides did the same work, as far as this measure goes.
    pub is_comparable: bool,
}

impl Measure {
    /// Whether noise could make it fail the gate.
    pub fn is_tested(&self) -> bool {
        self.rule.gated && self.is_comparable && self.pairs.shows_noise()
    }

    pub fn judge(&self, tail: f64) -> Change {
        self.judge_on_host(tail, None, 0.0)
    }

    /// For a time of which the new side spent `host_share` outside kernels.
    pub fn judge_on_host(&self, tail: f64, pace: Option<HostPace>, host_share: f64) -> Change {
        let mut estimate = self.pairs.estimate(tail, self.rule.threshold);
        estimate.interval = estimate.interval.map(|it| pace.map_or(it, |pace| pace.widen(it, host_share)));
        let verdict = match estimate.interval.map(|interval| self.rule.judge(interval)) {
            _ if self.rule.is_exceeded_by(estimate.new) => Verdict::OverBudget,
            _ if !self.is_comparable => Verdict::NotComparable,
            Some(Verdict::Unclear) if self.pairs.loose && !self.pairs.has_repeats() => Verdict::TooFewSamples,
            verdict => verdict.unwrap_or(Verdict::TooFewSamples),
        };
        Change {
            base_ns: estimate.base.round() as i64,
            new_ns: estimate.new.round() as i64,
            change: estimate.change(),
            interval: estimate.interval.filter(|_| verdict.is_judged()),
            outliers: estimate.outliers,
            threshold: self.rule.threshold,
            max_ns: self.rule.max_ns,
            verdict,
            gated: self.rule.gated,
        }
    }
}
