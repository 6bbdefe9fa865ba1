//! Why an analysis could not be made. Thin evidence is no error: it shows as notices.

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an analysis could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The trace could not be read.
    #[error(transparent)]
    Query(#[from] rocpd_query::Error),
    /// [`Analysis::of`](crate::Analysis::of) was given several recordings.
    #[error("the trace has {0} recordings, and each has a graph of its own; split it first")]
    SeveralRecordings(usize),
    /// The graph would have more nodes than it can number.
    #[error(
        "a recording has over {0} calls, kernels and copies; analyse a part of it with --start and --end"
    )]
    TooLarge(usize),
    /// The text is not `PATTERN=FACTOR`.
    #[error("{rule:?} is not a scale rule, as {problem}; write PATTERN=FACTOR, such as 'gemm*=0.5'")]
    BadScaleRule {
        /// The text.
        rule: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A scale rule would change nothing.
    #[error("no kernel or copy matches {pattern:?}{}", offer("those that took longest are", longest))]
    NothingToScale {
        /// The rule's pattern.
        pattern: String,
        /// The short names of the kernels with the most time.
        longest: Vec<String>,
    },
    /// The word names no advice that a replay can follow.
    #[error("{:?} is no advice that can be applied; the kinds are {}", .0, applicable_kinds())]
    NotApplicable(String),
    /// A change was limited to a rank that the trace does not have.
    #[error("the trace has no rank {rank:?}{}", offer("its ranks include", known))]
    UnknownRank {
        /// The rank asked for.
        rank: String,
        /// The first of those that it has.
        known: Vec<String>,
    },
    /// No marker range has the name given for steps.
    #[error("no marker range is named {name:?}{}", offer("the longest ranges are", known))]
    UnknownStep {
        /// The name asked for.
        name: String,
        /// The names of the ranges with the most time.
        known: Vec<String>,
    },
    /// The text is not the number of a step, nor a range of them.
    #[error("{0:?} names no steps; write one number, or the first and the last, such as 7, 3-7 or 3-")]
    BadStepNumbers(String),
    /// Steps or a phase were asked for, and nothing repeats.
    #[error(
        "no steps were found, as neither a marker range nor the kernels repeat; name a range with --step"
    )]
    NoSteps,
    /// A [`Selection`](crate::Selection) matches nothing.
    #[error("{asked} is not in the trace; {known}")]
    NothingSelected {
        /// The selection, in words.
        asked: String,
        /// The steps and phases that there are, in words.
        known: String,
    },
}

fn applicable_kinds() -> String {
    crate::AdviceKind::applicable().map(crate::AdviceKind::as_str).collect::<Vec<_>>().join(", ")
}

fn offer(introduction: &str, names: &[String]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("{name:?}")).collect();
    if names.is_empty() {
        "; the trace has none".to_owned()
    } else {
        format!("; {introduction} {}", quoted.join(", "))
    }
}

impl From<Error> for rocpd_query::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Query(error) => error,
            other => Self::Derived(Box::new(other)),
        }
    }
}
