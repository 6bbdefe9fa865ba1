//! Chooses the marker ranges that are a program's steps.

use std::cmp::Reverse;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::Families;
use crate::ids::{NameId, ThreadId};
use crate::model::records::{Range, Records};
use crate::model::vocabulary::{Stage, is_step_marker};
use crate::time::add;
use crate::{Analysis, Error, Result};

/// A range that is repeated this often is preferred, so that an epoch does not pass for a step.
const MANY: usize = 5;

/// Like ranges of one thread, without those inside another of them.
#[derive(Default)]
pub struct Series {
    pub name: String,
    /// Their places among the recording's ranges.
    pub ranges: Vec<usize>,
    duration_ns: i64,
    end: i64,
}

impl Series {
    fn offer(&mut self, place: usize, range: &Range) {
        if range.span.end > self.end {
            self.ranges.push(place);
            add(&mut self.duration_ns, range.span.duration());
            self.end = range.span.end;
        }
    }

    fn first<'a>(&self, records: &'a Records) -> &'a Range {
        &records.ranges[self.ranges[0]]
    }

    /// Whether a framework says that these are its steps.
    pub fn is_declared(&self, records: &Records) -> bool {
        is_step_marker(&records.names[self.first(records).name])
    }
}

/// The series of the ranges to which `group` gives a number, the longest first.
fn all_series(
    records: &Records,
    families: &Families,
    group: impl Fn(NameId) -> Option<usize>,
) -> Vec<Series> {
    let mut all: FxHashMap<(usize, Option<ThreadId>), Series> = FxHashMap::default();
    for (place, range) in records.ranges.iter().enumerate() {
        if let Some(group) = group(range.name) {
            let named = || Series { name: families.label(range.name).to_owned(), ..Series::default() };
            all.entry((group, range.owner())).or_insert_with(named).offer(place, range);
        }
    }
    let mut all: Vec<Series> = all.into_values().collect();
    all.sort_by_key(|series| (Reverse(series.duration_ns), series.ranges.first().copied()));
    all
}

/// The names of the ranges that `wanted` stands for, in order.
pub fn ranges_named(wanted: &str, records: &Records, families: &Families) -> Result<Vec<NameId>> {
    let names = families.meant_by(wanted, records);
    if names.is_empty() {
        let all = all_series(records, families, |name| Some(families.number(name)));
        let known = all.into_iter().take(5).map(|series| series.name).collect();
        return Err(Error::UnknownStep { name: wanted.to_owned(), known });
    }
    Ok(names)
}

impl Analysis {
    /// The ranges that `wanted` names; or else a framework's steps, or the repeated range that covers the most time.
    pub(super) fn step_series(&self, wanted: Option<&str>) -> Result<Option<Series>> {
        let (records, families) = (self.records(), Families::of(self.records()));
        if let Some(wanted) = wanted {
            let names = ranges_named(wanted, records, &families)?;
            let all = all_series(records, &families, |name| names.binary_search(&name).ok().map(|_| 0));
            return Ok(all.into_iter().next().map(|series| Series { name: wanted.to_owned(), ..series }));
        }
        let mut all = all_series(records, &families, |name| Some(families.number(name)));
        let repeated = |times| all.iter().position(|series| series.ranges.len() >= times);
        let covers_as_much = |&place: &usize| {
            repeated(2).is_none_or(|few| all[place].duration_ns >= all[few].duration_ns / 4 * 3)
        };
        let declared = |times| all.iter().position(|it| it.ranges.len() >= times && it.is_declared(records));
        let chosen = declared(2)
            .or(declared(1)
                .filter(|&one| repeated(MANY).is_none_or(|many| !self.is_loop_in(&all[many], &all[one]))))
            .or(repeated(MANY).filter(covers_as_much))
            .or(repeated(2));
        Ok(chosen.map(|place| with_other_stages(all.remove(place), &all, records)))
    }

    /// Whether `inner` is a server's steps, which a profiler that was never stepped holds in one of its own.
    fn is_loop_in(&self, inner: &Series, outer: &Series) -> bool {
        let name = &self.records().names[inner.first(self.records()).name];
        let is_step =
            Stage::of_marker(name).is_some() || name.starts_with("step") || &**name == "execute_model";
        is_step && inner.duration_ns >= outer.duration_ns / 2
    }

    /// Each step lasts until its range and its GPU work have ended, and begins no earlier than the one before it ends.
    pub(super) fn spans_of(&self, series: &Series) -> Vec<Span> {
        let ranges = series.ranges.iter().map(|&place| self.records().ranges[place].span);
        let with_work = ranges.zip(self.project(&series.ranges)).map(|(range, work)| Span {
            start: range.start,
            end: work.span.map_or(range.end, |gpu| gpu.end.max(range.end)),
        });
        super::one_after_another(with_work, self.graph.span()).collect()
    }
}

/// Ranges such as `prefill` and `decode` have different names, and are steps of one loop.
fn with_other_stages(chosen: Series, others: &[Series], records: &Records) -> Series {
    let stage = |series: &Series| Stage::of_marker(&records.names[series.first(records).name]);
    let is_sibling = |other: &&Series| {
        other.first(records).owner() == chosen.first(records).owner()
            && match chosen.is_declared(records) {
                true => other.is_declared(records) && head(&other.name) == head(&chosen.name),
                false => {
                    stage(&chosen).is_some() && stage(other).is_some_and(|it| Some(it) != stage(&chosen))
                }
            }
    };
    let overlaps_chosen = |place: &usize| {
        let span = records.ranges[*place].span;
        let next = chosen.ranges.partition_point(|&own| records.ranges[own].span.end <= span.start);
        chosen.ranges.get(next).is_some_and(|&own| records.ranges[own].span.start < span.end)
    };
    let siblings: Vec<&Series> =
        others.iter().filter(is_sibling).filter(|other| !other.ranges.iter().any(overlaps_chosen)).collect();
    if siblings.is_empty() {
        return chosen;
    }
    let mut places: Vec<usize> =
        siblings.iter().flat_map(|it| &it.ranges).chain(&chosen.ranges).copied().collect();
    places.sort_unstable();
    let shares_head = siblings.iter().all(|other| head(&other.name) == head(&chosen.name));
    let name = if shares_head { head(&chosen.name) } else { &chosen.name };
    let mut merged = Series { name: name.to_owned(), ..Series::default() };
    places.into_iter().for_each(|place| merged.offer(place, &records.ranges[place]));
    merged
}

/// A name up to its first bracket.
fn head(name: &str) -> &str {
    name.split(['[', '(']).next().unwrap_or(name)
}
