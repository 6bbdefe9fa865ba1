//! `PATTERN=FACTOR`: which kernels a what-if changes, and by how much.

use std::str::FromStr;

use glob::Pattern;
use rocpd_query::{ShortNames, demangle, short_name};

use crate::{Error, Result};

/// Matching recurses once for each `*`.
const MOST_WILDCARDS: usize = 64;

/// Multiplies the duration of the kernels whose name matches a pattern.
///
/// ```
/// let rule: rocpd_analysis::ScaleRule = "gemm*=0.5".parse()?;
/// assert!(rule.matches("void blas::gemm_nn<float>(float*, int)"));
/// # Ok::<(), rocpd_analysis::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ScaleRule {
    text: String,
    /// `None` for a name with brackets that make no pattern, which still matches itself.
    pattern: Option<Pattern>,
    factor: f64,
}

impl ScaleRule {
    /// `pattern` has the shell's wildcards: `*`, `?` and `[...]`.
    pub fn new(pattern: &str, factor: f64) -> Result<Self> {
        let refuse = |problem| Err(Error::BadScaleRule { rule: format!("{pattern}={factor}"), problem });
        if pattern.is_empty() {
            return refuse("its pattern is empty");
        }
        if !factor.is_finite() || factor < 0.0 {
            return refuse("its factor is negative or not finite");
        }
        // In a path, `**` means something else, and a kernel's parameters can have it.
        let mut characters: Vec<char> = pattern.chars().collect();
        characters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        let is_manageable =
            characters.iter().filter(|&&character| character == '*').count() <= MOST_WILDCARDS;
        let compiled = is_manageable.then(|| Pattern::new(&String::from_iter(characters)).ok()).flatten();
        Ok(Self { text: pattern.to_owned(), pattern: compiled, factor })
    }

    /// The pattern, as it was given.
    pub fn pattern(&self) -> &str {
        &self.text
    }

    /// What durations are multiplied by.
    pub fn factor(&self) -> f64 {
        self.factor
    }

    /// Whether the pattern matches the name as it is stored, demangled or shortened.
    pub fn matches(&self, name: &str) -> bool {
        let fits = |name: &str| {
            name == self.text || self.pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
        };
        fits(name)
            || fits(&demangle(name))
            || fits(&short_name(name))
            || ShortNames::selects(&self.text, name)
    }

    /// Copies have to be asked for by name, so that `*` means every kernel and no more.
    pub(crate) fn applies(&self, name: &str, is_copy: bool) -> bool {
        (!is_copy || self.text.contains("MEMORY_COPY")) && self.matches(name)
    }
}

impl FromStr for ScaleRule {
    type Err = Error;

    /// The last `=` divides, as a name such as `operator==` can have its own.
    fn from_str(text: &str) -> Result<Self> {
        let refuse = |problem| Error::BadScaleRule { rule: text.to_owned(), problem };
        let (pattern, factor) = text.rsplit_once('=').ok_or_else(|| refuse("it has no '='"))?;
        Self::new(pattern.trim(), factor.trim().parse().map_err(|_| refuse("its factor is not a number"))?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn rules_match_every_spelling_of_a_name() {
        let matches = |rule: &str, name| rule.parse::<ScaleRule>().unwrap().matches(name);
        assert!(matches("axpy=2", "_Z4axpyIfEvPT_.kd"));
        assert!(matches("void axpy<float>*=2", "_Z4axpyIfEvPT_.kd"));
        assert!(matches("f(int**, char [4=2", "f(int**, char [4"));
        assert!(matches("operator===1e-1", "operator=="));
        assert!(matches("gemm_[nt]? = 0", "gemm_nt"));
        assert!(!matches("gemm=2", "gemm_nt"));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "gemm", "=2", "gemm=", "gemm=half", "gemm=-1", "gemm=inf", "gemm=NaN"] {
            assert!(matches!(text.parse::<ScaleRule>(), Err(Error::BadScaleRule { .. })), "{text}");
        }
    }

    #[test]
    fn many_wildcards_do_not_make_matching_explode() {
        for wildcards in [MOST_WILDCARDS, 100_000] {
            assert!(
                !ScaleRule::new(&("*a".repeat(wildcards) + "b"), 1.0).unwrap().matches(&"a".repeat(4096))
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_refused_or_is_a_rule_that_matches_its_own_pattern(
            text in prop_oneof![r"[a*?\[\]!=/\\é -]{0,12}=[-+0-9.eEinf ]{0,5}", r"[a*?\[\]!-]{1,12}=0\.5", ".{0,20}"],
            name in r"[a*\[\]é(<]{0,12}",
        ) {
            if let Ok(rule) = text.parse::<ScaleRule>() {
                prop_assert!(rule.factor() >= 0.0 && rule.factor().is_finite());
                prop_assert!(rule.matches(rule.pattern()));
                let again: ScaleRule = format!("{}={}", rule.pattern(), rule.factor()).parse().unwrap();
                prop_assert_eq!(again.matches(&name), rule.matches(&name));
                prop_assert_eq!(again, rule);
            }
        }
    }
}
