//! Steps and phases as other crates see them.

use rocpd_query::Span;
use serde::Serialize;

use super::Loop;
use crate::time::{median, union};
use crate::{Analysis, Breakdown, Result};

/// What steps are called that no marker names.
const UNMARKED: &str = "iteration";

/// The repeats of one marker range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Steps {
    /// The range's name, without the numbers that change in it.
    pub name: String,
    /// Each step, in order. One lasts until both its range and the GPU work launched in it have
    /// ended, and begins no earlier than the one before it ends.
    pub steps: Vec<Breakdown>,
}

/// How long steps take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepTimes {
    /// The name of their range, or `iteration` if they have none.
    pub name: String,
    /// How many there are.
    pub count: u64,
    /// The middle one.
    pub median_ns: i64,
    /// The shortest.
    pub min_ns: i64,
    /// The longest.
    pub max_ns: i64,
    /// The median time from the start of one to the start of the next.
    pub period_ns: i64,
    /// Whether markers gave them, and not the sequence of kernels.
    pub is_marked: bool,
}

/// Steps that run the same work. Those of another phase may lie between them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Phase {
    /// `warm-up`, `one-off`, `prefill`, `decode` or `loop`; several loops are `loop-1`, `loop-2` and so on.
    pub name: String,
    /// Whether it is the program's regular work, and no warm-up or one-off.
    pub is_steady: bool,
    /// The name of the ranges that mark its steps, if any do.
    pub marker: Option<String>,
    /// Its steps, in order.
    pub steps: Vec<Iteration>,
}

/// One step of a program's loop: a row of the table `iterations`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Iteration {
    /// Its place among the steps of all phases, from 0.
    pub number: u64,
    /// When it began, which is no earlier than the one before it ended.
    pub start: i64,
    /// When its range and its GPU work had ended.
    pub end: i64,
    /// Where the time that counts for it ends: with the start of the next, unless a long break follows.
    pub until: i64,
    /// From its start to that of the next. The last has none.
    pub period_ns: Option<i64>,
}

impl Loop {
    pub(super) fn iteration(&self, number: usize) -> Iteration {
        let step = &self.steps[number];
        let Span { start, end } = step.span;
        let original = self.originals.get(number).map_or(number as u64, |&(original, _)| original);
        Iteration { number: original, start, end, until: step.until, period_ns: self.period(number) }
    }

    pub fn times(&self) -> Option<StepTimes> {
        let mut times: Vec<i64> = self.steps.iter().map(|step| step.span.duration()).collect();
        Some(StepTimes {
            name: self.marker.as_deref().unwrap_or(UNMARKED).to_owned(),
            count: times.len() as u64,
            min_ns: *times.iter().min()?,
            max_ns: *times.iter().max()?,
            median_ns: median(&mut times)?,
            period_ns: self.median_period(|_| true)?,
            is_marked: self.marker.is_some(),
        })
    }
}

impl Analysis {
    /// The steps that `name` marks, or else those of the repeated range that covers the most time.
    /// [`phases`](Self::phases) also finds steps without markers.
    pub fn steps(&self, name: Option<&str>) -> Result<Option<Steps>> {
        Ok(self.step_series(name)?.map(|series| Steps {
            steps: self.spans_of(&series).into_iter().map(|span| self.breakdown_of(span)).collect(),
            name: series.name,
        }))
    }

    /// The phases, in the order of their first steps; none if nothing repeats.
    ///
    /// The steps are the ranges that `marker` names; or else the repeated range that covers the most
    /// time; or else the repeats in the sequence of kernels.
    pub fn phases(&self, marker: Option<&str>) -> Result<Vec<Phase>> {
        let Some(found) = self.find_loop(marker)? else { return Ok(Vec::new()) };
        let empty = |phase: &super::PhaseInfo| Phase {
            name: phase.name.to_string(),
            is_steady: phase.is_steady,
            marker: found.marker.clone(),
            steps: Vec::new(),
        };
        let mut phases: Vec<Phase> = found.phases.iter().map(empty).collect();
        for (number, step) in found.steps.iter().enumerate() {
            phases[step.phase].steps.push(found.iteration(number));
        }
        Ok(phases)
    }

    /// Where the time of some steps went, with the pauses after them. They come in order.
    pub fn breakdown_of_steps(&self, steps: &[Iteration]) -> Breakdown {
        self.breakdown_over(&union(steps.iter().map(|step| Span { start: step.start, end: step.until })))
    }
}
