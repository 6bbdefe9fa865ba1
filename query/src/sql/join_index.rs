//! Indexes a table in memory for the inner side of a join, which SQLite does not do for virtual tables.
//!
//! Entries are sorted by a hash of the columns compared for equality, and then by the first column
//! compared by size. A second such column makes it an interval join, as in "kernels inside this range":
//!
//! ```text
//! start  10  20  30  40  50      start >= 20 AND end <= 45
//! end    15  48  35  45  55      the entries from start 20 on, of which those with end 35 and 45 match
//! ```
//!
//! `end` is not sorted, and one range around all others is a match wherever the rest lie. So a tree of the
//! least and greatest `end` in each block of entries leads from one match to the next.

use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use rayon::slice::ParallelSliceMut;
use rocpd_schema::Value;
use rusqlite::types::ValueRef;
use rustc_hash::FxBuildHasher;

use super::extremes::Extremes;
use super::strategy::{Allowed, Comparison, Strategy, spelled_number};
use crate::search::{gallop, near};
use crate::{Cells, Error, Result, Scan};

pub struct JoinIndex {
    batches: Vec<Vec<Cells>>,
    entries: Vec<Entry>,
    /// The places of the first two columns that are compared by size.
    ranged: [Option<usize>; 2],
    /// The second of those, by entry.
    second: Option<Extremes>,
}

/// The entries that may meet a filter's constraints: those of `entries` whose second ranged column is in `second`.
pub struct Candidates {
    pub entries: Range<usize>,
    pub second: RangeInclusive<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    hash: u64,
    order: i64,
    batch: u32,
    row: u32,
}

/// An integer stands for itself, so that ids that arrive in order stay in order, and near each other.
/// Text that spells a number is equal to it in SQLite, and so has its hash.
fn hash_of(value: Value<'_>) -> u64 {
    match value {
        Value::Integer(number) => number.cast_unsigned(),
        Value::Text(text) => match spelled_number(text) {
            Some(ValueRef::Integer(number)) => number.cast_unsigned(),
            Some(ValueRef::Real(number)) if number.abs() < i64::MAX as f64 => {
                (number.round() as i64).cast_unsigned()
            }
            _ => FxBuildHasher.hash_one(text),
        },
        _ => NULL_HASH,
    }
}

/// No id is likely to share it.
const NULL_HASH: u64 = 1 << 63;

fn combine(hash: u64, next: u64) -> u64 {
    hash.rotate_left(32).wrapping_add(next)
}

fn integer(cells: &Cells, row: usize) -> i64 {
    if let Value::Integer(number) = cells.get(row) { number } else { 0 }
}

impl JoinIndex {
    pub fn build(scan: Scan, strategy: &Strategy) -> Result<Self> {
        let places = |equal: bool| {
            strategy
                .constraints
                .iter()
                .filter(move |(_, how)| how.is_equality() == equal)
                .map(|&(place, _)| place)
        };
        let first = places(false).next();
        let ranged = [first, places(false).find(|&place| Some(place) != first)];
        let index_batch = |batch: arrow_array::RecordBatch| {
            let cells = Cells::of_batch(&batch)?;
            let entry = |row: usize| Entry {
                hash: places(true).fold(0, |hash, place| combine(hash, hash_of(cells[place].get(row)))),
                order: first.map_or(0, |place| integer(&cells[place], row)),
                batch: 0,
                row: row as u32,
            };
            Ok::<_, Error>(((0..batch.num_rows()).map(entry).collect::<Vec<_>>(), cells))
        };
        let (mut batches, mut entries) = (Vec::new(), Vec::new());
        scan.run(index_batch, |(more, cells)| {
            entries.extend(more.into_iter().map(|entry| Entry { batch: batches.len() as u32, ..entry }));
            batches.push(cells);
            Ok(())
        })?;
        entries.par_sort();
        let second = ranged[1].map(|place| {
            let value = |entry: &Entry| integer(&batches[entry.batch as usize][place], entry.row as usize);
            Extremes::new(entries.iter().map(value).collect())
        });
        Ok(Self { batches, entries, ranged, second })
    }

    /// The entries among which all that meet the constraints lie. Keys tend to come in order, so the
    /// search starts at the `previous` result.
    pub fn find<'a>(
        &self,
        constraints: impl Iterator<Item = (usize, Comparison, Allowed<'a>)>,
        previous: usize,
    ) -> Candidates {
        let all_of = |entries| Candidates { entries, second: i64::MIN..=i64::MAX };
        let mut hash = 0;
        let mut ranges: [RangeInclusive<i64>; 2] = [i64::MIN..=i64::MAX, i64::MIN..=i64::MAX];
        for (place, comparison, allowed) in constraints {
            match (comparison.is_equality(), allowed) {
                (_, Allowed::Integers(range)) if range.is_empty() => return all_of(previous..previous),
                (true, Allowed::Everything) => return all_of(0..self.entries.len()),
                (true, Allowed::Integers(range)) => hash = combine(hash, range.start().cast_unsigned()),
                (true, Allowed::Spelling(number)) => hash = combine(hash, number.cast_unsigned()),
                (true, Allowed::Text(text)) => hash = combine(hash, hash_of(Value::Text(text))),
                (true, Allowed::Null) => hash = combine(hash, NULL_HASH),
                (_, Allowed::Integers(range)) => {
                    if let Some(known) =
                        self.ranged.iter().position(|&ranged| ranged == Some(place)).map(|at| &mut ranges[at])
                    {
                        *known = *known.start().max(range.start())..=*known.end().min(range.end());
                    }
                }
                _ => {}
            }
        }
        let [first, second] = ranges;
        let start = near(&self.entries, previous, |entry| (entry.hash, entry.order) < (hash, *first.start()));
        let end =
            start + gallop(&self.entries[start..], |entry| (entry.hash, entry.order) <= (hash, *first.end()));
        Candidates { entries: self.next_match(start..end, &second)..end, second }
    }

    /// The first of `entries` whose second ranged column is in `second`, or else their end.
    #[inline]
    pub fn next_match(&self, entries: Range<usize>, second: &RangeInclusive<i64>) -> usize {
        self.second.as_ref().map_or(entries.start, |extremes| extremes.next_within(entries, second))
    }

    #[inline]
    pub fn row(&self, entry: usize) -> (&[Cells], usize) {
        let entry = self.entries[entry];
        (&self.batches[entry.batch as usize], entry.row as usize)
    }
}
