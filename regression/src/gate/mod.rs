//! What counts as a regression: the threshold, and the budgets that override it.

mod budget_file;
mod quantity;

use std::path::Path;

use glob::Pattern;
pub use quantity::parse_percentage;
use rocpd_query::{ShortNames, short_name};

use crate::{Interval, Metric, Result, Verdict};

/// What counts as a regression.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The relative slowdown that is allowed where no budget says otherwise.
    pub threshold: f64,
    /// The share of all kernel time from which a kernel is gated without a budget of its own.
    pub min_share: f64,
    elapsed: Option<Budget>,
    step: Option<Budget>,
    memory: Option<MemoryBudget>,
    kernels: Vec<(KernelPattern, Budget)>,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            threshold: 0.05,
            min_share: 0.02,
            elapsed: None,
            step: None,
            memory: None,
            kernels: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Budget {
    threshold: Option<f64>,
    max_ns: Option<i64>,
    ignore: bool,
}

#[derive(Clone, Copy, Debug)]
struct MemoryBudget {
    threshold: Option<f64>,
    max_bytes: Option<i64>,
}

/// What applies to the peak of memory.
pub(crate) struct MemoryRule {
    pub threshold: f64,
    pub max_bytes: Option<i64>,
    pub gated: bool,
}

/// What applies to one time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub threshold: f64,
    pub max_ns: Option<i64>,
    pub gated: bool,
}

impl Gate {
    /// Reads a TOML file of budgets, in UTF-8 or UTF-16.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        budget_file::read(path.as_ref())
    }

    pub(crate) fn time_rule(&self, metric: Metric) -> Rule {
        // A run is made of its steps, so what they are allowed would be no use if it failed the whole.
        let of_steps = self.step.map(|step| Budget { threshold: step.threshold, ..Budget::default() });
        let budget = match metric {
            Metric::Step => self.step,
            // The steps of different phases are too unlike for one limit.
            Metric::Phase => self.step.map(|step| Budget { max_ns: None, ..step }),
            Metric::Elapsed => self.elapsed.or(of_steps),
            Metric::Steady => self.elapsed.map(|elapsed| Budget { max_ns: None, ..elapsed }).or(of_steps),
            _ => return self.rule(None, false),
        };
        self.rule(budget.as_ref(), true)
    }

    pub(crate) fn kernel_rule(&self, name: &str, share: f64) -> Rule {
        let budget = self.kernels.iter().find(|(pattern, _)| pattern.matches(name));
        self.rule(budget.map(|(_, budget)| budget), share >= self.min_share)
    }

    pub(crate) fn has_budget_for(&self, kernel: &str) -> bool {
        self.kernels.iter().any(|(pattern, _)| pattern.matches(kernel))
    }

    pub(crate) fn memory_rule(&self) -> MemoryRule {
        MemoryRule {
            threshold: self.memory.and_then(|budget| budget.threshold).unwrap_or(self.threshold),
            max_bytes: self.memory.and_then(|budget| budget.max_bytes),
            gated: self.memory.is_some(),
        }
    }

    fn rule(&self, budget: Option<&Budget>, gated_anyway: bool) -> Rule {
        Rule {
            threshold: budget.and_then(|budget| budget.threshold).unwrap_or(self.threshold),
            max_ns: budget.and_then(|budget| budget.max_ns),
            gated: budget.map_or(gated_anyway, |budget| !budget.ignore),
        }
    }

    /// A note for each budget that has nothing to apply to, and so gates nothing.
    pub(crate) fn idle_budgets(&self, has_steps: bool, has_memory: bool, kernels: &[&str]) -> Vec<String> {
        let wants_steps = self.step.is_some_and(|budget| !budget.ignore);
        let step =
            (wants_steps && !has_steps).then(|| "The step budget has no steps to apply to.".to_owned());
        let memory = (self.memory.is_some() && !has_memory).then(|| {
            "The memory budget has no allocations to apply to; trace with --memory-allocation-trace, or \
             with PyTorch's profile_memory."
                .to_owned()
        });
        let unmatched = self
            .kernels
            .iter()
            .map(|(pattern, _)| pattern)
            .filter(|pattern| !kernels.iter().any(|name| pattern.matches(name)));
        let note = |pattern: &KernelPattern| {
            format!("The budget for {:?} matches no compared kernel.", pattern.text)
        };
        step.into_iter().chain(memory).chain(unmatched.map(note)).collect()
    }
}

impl Rule {
    /// A limit is a fact about the run at hand, so it needs no confidence.
    pub fn is_exceeded_by(&self, time_ns: f64) -> bool {
        self.max_ns.is_some_and(|max_ns| time_ns > max_ns as f64)
    }

    /// Whether a kernel's slower mean goes with so many fewer dispatches that its total is fine.
    /// That happens when its quick dispatches are fused away or batched.
    pub fn is_only_rarer(&self, change: f64, frequency: f64) -> bool {
        frequency < 0.95 && (1.0 + change) * frequency - 1.0 <= self.threshold
    }

    /// The verdict on a relative change that lies within `interval`.
    pub fn judge(&self, interval: Interval) -> Verdict {
        if interval.low > self.threshold {
            Verdict::Slower
        } else if interval.high < -self.threshold {
            Verdict::Faster
        } else if interval.high <= self.threshold {
            Verdict::WithinThreshold
        } else {
            Verdict::Unclear
        }
    }
}

/// Only `*` and `?` are wildcards, since signatures are full of brackets.
#[derive(Clone, Debug)]
struct KernelPattern {
    text: String,
    pattern: Pattern,
}

impl KernelPattern {
    fn new(text: String) -> Self {
        let mut escaped = String::new();
        for character in text.chars() {
            match character {
                '*' if escaped.ends_with('*') => {}
                '[' | ']' => escaped.extend(['[', character, ']']),
                _ => escaped.push(character),
            }
        }
        // With brackets escaped and no two stars in a row, every text is a pattern.
        Self { pattern: Pattern::new(&escaped).unwrap_or_default(), text }
    }

    fn matches(&self, name: &str) -> bool {
        self.pattern.matches(name)
            || self.pattern.matches(&short_name(name))
            || ShortNames::selects(&self.text, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_whole_name_or_the_short_one() {
        let name = "void ns::scan<float [4]>(float**, int)";
        for text in [name, "scan", "sc?n", "*[4]*", "**"] {
            assert!(KernelPattern::new(text.to_owned()).matches(name), "{text}");
        }
        for text in ["sca", "[s]can", ""] {
            assert!(!KernelPattern::new(text.to_owned()).matches(name), "{text}");
        }
    }
}
