//! Finds the range that a program repeats, and cuts the run into its steps.

mod ranges;
mod table;

pub use self::table::StepRow;

use std::cmp::Reverse;

use rocpd_query::Span;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::ids::ThreadId;
use crate::time::{median, total};
use crate::{Analysis, Breakdown, Error, Result};

/// A range that is repeated this often is preferred, so that an epoch does not pass for a step.
const MANY: usize = 5;

/// The repeats of one marker range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Steps {
    /// The range's name, without the number that may end it.
    pub name: String,
    /// Each step, in order. One lasts until both its range and the GPU work launched in it have
    /// ended, and begins no earlier than the one before it ends.
    pub steps: Vec<Breakdown>,
}

/// How long steps take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepTimes {
    /// The name of their range.
    pub name: String,
    /// How many there are.
    pub count: u64,
    /// The middle one.
    pub median_ns: i64,
    /// The shortest.
    pub min_ns: i64,
    /// The longest.
    pub max_ns: i64,
}

/// The name without a counter at its end: `step 12` and `ProfilerStep#3` are steps like the others.
pub(crate) fn family(name: &str) -> &str {
    let bare = name.trim_end_matches([')', ']']).trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = bare.trim_end_matches([' ', '#', '_', '-', ':', '=', '(', '[', '/']);
    let has_counter = name[bare.len()..].starts_with(|c: char| c.is_ascii_digit());
    if has_counter && !stem.is_empty() { stem } else { name }
}

/// The ranges of one family on one thread, without those inside another of them.
#[derive(Default)]
struct Series {
    ranges: Vec<usize>,
    duration_ns: i64,
    end: i64,
}

impl Analysis {
    /// The steps that `name` marks, or else those of the repeated range that covers the most time.
    pub fn steps(&self, name: Option<&str>) -> Result<Option<Steps>> {
        Ok(self.step_spans(name)?.map(|(name, spans)| Steps {
            name: name.to_owned(),
            steps: spans.into_iter().map(|span| self.breakdown_of(span)).collect(),
        }))
    }

    pub(crate) fn step_times(&self, name: Option<&str>) -> Result<Option<StepTimes>> {
        Ok(self.step_spans(name)?.and_then(|(name, spans)| {
            let mut times: Vec<i64> = spans.iter().map(|span| span.duration()).collect();
            let (min_ns, max_ns) = (*times.iter().min()?, *times.iter().max()?);
            Some(StepTimes {
                name: name.to_owned(),
                count: times.len() as u64,
                median_ns: median(&mut times)?,
                min_ns,
                max_ns,
            })
        }))
    }

    fn step_spans(&self, wanted: Option<&str>) -> Result<Option<(&str, Vec<Span>)>> {
        let records = self.records();
        let is_exact = |name: &str| wanted == Some(name);
        let mut all: FxHashMap<(&str, ThreadId), Series> = FxHashMap::default();
        for (at, range) in records.ranges.iter().enumerate() {
            let name = &*records.names[range.name];
            let series =
                all.entry((if is_exact(name) { name } else { family(name) }, range.thread)).or_default();
            if range.span.end > series.end {
                series.ranges.push(at);
                (series.duration_ns, series.end) =
                    (total([series.duration_ns, range.span.duration()]), range.span.end);
            }
        }
        let mut all: Vec<(&str, Series)> =
            all.into_iter().map(|((name, _), series)| (name, series)).collect();
        all.sort_by_key(|(_, series)| (Reverse(series.duration_ns), series.ranges.first().copied()));
        let chosen = match wanted {
            Some(name) => {
                Some(all.iter().find(|(known, _)| *known == name).ok_or_else(|| Error::UnknownStep {
                    name: name.to_owned(),
                    known: all.iter().take(5).map(|(name, _)| (*name).to_owned()).collect(),
                })?)
            }
            None => {
                let repeated = |times| all.iter().find(|(_, series)| series.ranges.len() >= times);
                let covers_as_much = |(_, many): &&(&str, Series)| {
                    repeated(2).is_some_and(|(_, few)| many.duration_ns >= few.duration_ns / 4 * 3)
                };
                repeated(MANY).filter(covers_as_much).or(repeated(2))
            }
        };
        let Some((name, series)) = chosen else { return Ok(None) };
        let run = self.graph.span();
        let mut previous_end = run.start;
        let step = |(&at, projection): (&usize, ranges::Projection)| {
            let range = records.ranges[at].span;
            let start = range.start.clamp(previous_end, run.end);
            previous_end =
                projection.span.map_or(range.end, |gpu| gpu.end.max(range.end)).clamp(start, run.end);
            Span { start, end: previous_end }
        };
        Ok(Some((name, series.ranges.iter().zip(self.project(&series.ranges)).map(step).collect())))
    }
}

#[cfg(test)]
mod tests {
    use super::family;

    #[test]
    fn a_counter_at_the_end_is_no_part_of_the_name() {
        for name in ["step", "step 12", "step#3", "step_0", "step[4]", "step (7)", "step=1"] {
            assert_eq!(family(name), "step");
        }
        for name in ["42", "f()", "a[i]", "", "étape"] {
            assert_eq!(family(name), name);
        }
    }
}
