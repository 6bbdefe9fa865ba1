//! Indexes a table in memory for the inner side of a join, which SQLite does not do for virtual tables.
//!
//! Entries are sorted by a hash of the columns compared for equality, and then by the first column
//! compared by size. A second such column makes it an interval join, as in "kernels inside this range":
//!
//! ```text
//! start            10  20  30  40  50      start >= 20 AND end <= 45
//! end              15  48  35  45  55
//! least end after  15  35  35  45  55      entries from start 20 on, until that passes 45
//! ```
//!
//! The least `end` from each entry on, like the greatest up to it, only ever grows, so a binary search
//! finds where matches stop although `end` itself is not sorted.

use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use rayon::slice::ParallelSliceMut;
use rocpd_schema::Value;
use rustc_hash::FxBuildHasher;

use super::strategy::{Allowed, Comparison, Strategy};
use crate::search::{gallop, near};
use crate::{Cells, Error, Result, Scan};

pub struct JoinIndex {
    batches: Vec<Vec<Cells>>,
    entries: Vec<Entry>,
    /// The places of the first two columns that are compared by size.
    ranged: [Option<usize>; 2],
    /// Per entry, within its hash: the greatest of the second of those so far, and the least from here on.
    envelope: Vec<(i64, i64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    hash: u64,
    order: i64,
    batch: u32,
    row: u32,
}

/// An integer stands for itself, so that ids that arrive in order stay in order, and near each other.
fn hash_of(value: Value<'_>) -> u64 {
    match value {
        Value::Integer(number) => number.cast_unsigned(),
        Value::Text(text) => FxBuildHasher.hash_one(text),
        _ => 0,
    }
}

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
                .filter(move |(_, how)| (*how == Comparison::Equal) == equal)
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
        let mut envelope = Vec::new();
        if let Some(second) = ranged[1] {
            for equal in entries.chunk_by(|a, b| a.hash == b.hash) {
                let (offset, mut greatest, mut least) = (envelope.len(), i64::MIN, i64::MAX);
                for entry in equal {
                    let value = integer(&batches[entry.batch as usize][second], entry.row as usize);
                    greatest = greatest.max(value);
                    envelope.push((greatest, value));
                }
                for (_, value) in envelope[offset..].iter_mut().rev() {
                    least = least.min(*value);
                    *value = least;
                }
            }
        }
        Ok(Self { batches, entries, ranged, envelope })
    }

    /// The entries among which all that meet the constraints lie. Keys tend to come in order, so the
    /// search starts at the `previous` result.
    pub fn find<'a>(
        &self,
        constraints: impl Iterator<Item = (usize, Comparison, Allowed<'a>)>,
        previous: usize,
    ) -> Range<usize> {
        let mut hash = 0;
        let mut ranges: [RangeInclusive<i64>; 2] = [i64::MIN..=i64::MAX, i64::MIN..=i64::MAX];
        for (place, comparison, allowed) in constraints {
            match (comparison, allowed) {
                (_, Allowed::Integers(range)) if range.is_empty() => return 0..0,
                (Comparison::Equal, Allowed::Everything) => return 0..self.entries.len(),
                (Comparison::Equal, Allowed::Integers(range)) => {
                    hash = combine(hash, hash_of(Value::Integer(*range.start())))
                }
                (Comparison::Equal, Allowed::Text(text)) => hash = combine(hash, hash_of(Value::Text(text))),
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
        let Some(envelope) = self.envelope.get(start..end) else { return start..end };
        let too_low = envelope.partition_point(|(greatest, _)| greatest < second.start());
        start + too_low..start + envelope.partition_point(|(_, least)| least <= second.end())
    }

    #[inline]
    pub fn row(&self, entry: usize) -> (&[Cells], usize) {
        let entry = self.entries[entry];
        (&self.batches[entry.batch as usize], entry.row as usize)
    }
}
