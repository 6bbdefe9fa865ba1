//! What the rules of a what-if matched, over all recordings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rocpd_query::ShortNames;
use serde::Serialize;

use super::ScaleRule;
use crate::time::add;
use crate::{Analysis, Error, Result};

/// So many names are offered in place of a pattern that matches none.
const OFFERED: usize = 5;

/// What a [`ScaleRule`] applied to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleMatch {
    /// The rule's pattern.
    pub pattern: String,
    /// The rule's factor.
    pub factor: f64,
    /// How many kernels and copies it matched, or ranges.
    pub matched: u64,
    /// Their measured time in all.
    pub duration_ns: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bearer {
    Kernel,
    Copy,
    Range,
}

/// For each name and what bears it, how often it occurs and for how long.
#[derive(Default)]
pub struct Usage(BTreeMap<(String, Bearer), (u64, i64)>);

impl Usage {
    pub fn of(analysis: &Analysis) -> Self {
        let records = analysis.records();
        let work = records
            .work
            .iter()
            .map(|it| (it.name, if it.is_copy { Bearer::Copy } else { Bearer::Kernel }, it.span()));
        let mut sums = vec![[(0, 0); 3]; records.names.len()];
        for (name, bearer, span) in
            work.chain(records.ranges.iter().map(|it| (it.name, Bearer::Range, it.span)))
        {
            let (count, duration) = &mut sums[name][bearer as usize];
            *count += 1;
            add(duration, span.duration());
        }
        let named = records.names.values().iter().zip(sums).flat_map(|(name, sums)| {
            let used = [Bearer::Kernel, Bearer::Copy, Bearer::Range]
                .into_iter()
                .zip(sums)
                .filter(|(_, sum)| sum.0 > 0);
            used.map(|(bearer, sum)| ((name.to_string(), bearer), sum))
        });
        Self(named.collect())
    }

    pub fn absorb(&mut self, other: Self) {
        for (name, (count, duration)) in other.0 {
            let sum = self.0.entry(name).or_default();
            *sum = (sum.0 + count, sum.1.saturating_add(duration));
        }
    }

    /// A rule that matches nothing is an error.
    pub fn of_work(&self, rule: &ScaleRule) -> Result<RuleMatch> {
        self.matches(rule, |bearer| bearer != Bearer::Range).map_err(|longest| {
            let kernels = self.0.keys().filter(|(_, bearer)| *bearer == Bearer::Kernel);
            let names = ShortNames::of(kernels.map(|(name, _)| name.as_str()));
            let longest = longest.into_iter().map(|name| names.get(name).into_owned()).collect();
            Error::NothingToScale { pattern: rule.pattern().to_owned(), longest }
        })
    }

    pub fn of_ranges(&self, rule: &ScaleRule) -> Result<RuleMatch> {
        self.matches(rule, |bearer| bearer == Bearer::Range).map_err(|longest| Error::UnknownStep {
            name: rule.pattern().to_owned(),
            known: longest.into_iter().map(str::to_owned).collect(),
        })
    }

    /// What the rule matches among some bearers; or, if nothing, their names with the most time.
    fn matches(
        &self,
        rule: &ScaleRule,
        is_eligible: impl Fn(Bearer) -> bool,
    ) -> Result<RuleMatch, Vec<&str>> {
        let mut eligible: Vec<_> = self.0.iter().filter(|((_, bearer), _)| is_eligible(*bearer)).collect();
        let mut found = RuleMatch {
            pattern: rule.pattern().to_owned(),
            factor: rule.factor(),
            matched: 0,
            duration_ns: 0,
        };
        for (_, (count, duration)) in
            eligible.iter().filter(|((name, bearer), _)| rule.applies(name, *bearer == Bearer::Copy))
        {
            found.matched += count;
            add(&mut found.duration_ns, *duration);
        }
        if found.matched > 0 {
            return Ok(found);
        }
        eligible.sort_by_key(|(_, (_, duration))| Reverse(*duration));
        Err(eligible.into_iter().take(OFFERED).map(|((name, _), _)| name.as_str()).collect())
    }
}
