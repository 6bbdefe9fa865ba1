//! Sorts any number of rows in bounded memory: sorted runs go to a temporary file, and are merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{Fault, Result};

/// What one sorter holds before it writes a run. An import has up to seven at a time.
const RUN_BYTES: usize = 16 << 20;
/// What is read of a run at a time.
const ROWS_PER_READ: usize = 512;

/// Stands for no value in a field of a row.
pub(super) const NONE: i64 = i64::MIN;

/// The value of a field that may be [`NONE`].
pub(super) fn known(field: i64) -> Option<i64> {
    (field != NONE).then_some(field)
}

/// A struct of integers, ordered by its fields. [`row!`] declares one.
pub(super) trait Row: Copy + Ord {
    fn fields(&self) -> impl Iterator<Item = i64>;
    fn from_fields(next: impl FnMut() -> i64) -> Self;
}

macro_rules! row {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) struct $name {
            $($(#[$field_doc])* pub $field: i64,)*
        }

        impl $crate::import::sorter::Row for $name {
            fn fields(&self) -> impl Iterator<Item = i64> {
                [$(self.$field),*].into_iter()
            }

            fn from_fields(mut next: impl FnMut() -> i64) -> Self {
                Self { $($field: next(),)* }
            }
        }
    };
}
pub(super) use row;

pub(super) struct Sorter<R> {
    rows: Vec<R>,
    rows_per_run: usize,
    file: Option<File>,
    /// Where each run lies in the file.
    runs: Vec<Range<u64>>,
}

impl<R> Default for Sorter<R> {
    fn default() -> Self {
        Self { rows: Vec::new(), rows_per_run: RUN_BYTES / size_of::<R>(), file: None, runs: Vec::new() }
    }
}

impl<R: Row> Sorter<R> {
    pub fn push(&mut self, row: R) -> Result<()> {
        self.rows.push(row);
        if self.rows.len() >= self.rows_per_run {
            self.write_run().map_err(Fault::Scratch)?;
        }
        Ok(())
    }

    fn write_run(&mut self) -> std::io::Result<()> {
        self.rows.sort_unstable();
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + size_of_val(&self.rows[..]) as u64);
        let mut output = BufWriter::with_capacity(256 << 10, file);
        for row in self.rows.drain(..) {
            row.fields().try_for_each(|field| output.write_all(&field.to_ne_bytes()))?;
        }
        output.flush()
    }

    pub fn finish(mut self) -> Result<Sorted<R>> {
        self.rows.sort_unstable();
        let stored = self.runs.into_iter().map(|unread| Run { rows: Vec::new().into_iter(), unread });
        let runs = stored.chain([Run { rows: self.rows.into_iter(), unread: 0..0 }]).collect();
        let mut sorted = Sorted { file: self.file, runs, heads: BinaryHeap::new() };
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run))?;
        Ok(sorted)
    }
}

struct Run<R> {
    rows: std::vec::IntoIter<R>,
    unread: Range<u64>,
}

/// The rows of a [`Sorter`], in order.
pub(super) struct Sorted<R> {
    file: Option<File>,
    runs: Vec<Run<R>>,
    /// The first row of each run that has any left.
    heads: BinaryHeap<Reverse<(R, usize)>>,
}

impl<R: Row> Sorted<R> {
    pub fn peek(&self) -> Option<&R> {
        self.heads.peek().map(|Reverse((row, _))| row)
    }

    /// Takes the next row, if there is one and it is `wanted`.
    pub fn next_if(&mut self, wanted: impl FnOnce(&R) -> bool) -> Result<Option<R>> {
        if !self.peek().is_some_and(wanted) {
            return Ok(None);
        }
        let Some(Reverse((row, run))) = self.heads.pop() else { return Ok(None) };
        self.advance(run)?;
        Ok(Some(row))
    }

    fn advance(&mut self, index: usize) -> Result<()> {
        let run = &mut self.runs[index];
        if let (0, false, Some(file)) = (run.rows.len(), run.unread.is_empty(), &self.file) {
            let size = (run.unread.end - run.unread.start).min((ROWS_PER_READ * size_of::<R>()) as u64);
            let mut bytes = vec![0; size as usize];
            file.read_exact_at(&mut bytes, run.unread.start).map_err(Fault::Scratch)?;
            run.unread.start += size;
            let decode = |row: &[u8]| {
                let mut fields = row.as_chunks().0.iter();
                R::from_fields(|| fields.next().map_or(NONE, |&field| i64::from_ne_bytes(field)))
            };
            run.rows = bytes.chunks(size_of::<R>()).map(decode).collect::<Vec<_>>().into_iter();
        }
        self.heads.extend(run.rows.next().map(|row| Reverse((row, index))));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    row! { Pair { key, value, } }

    #[test]
    fn rows_come_back_in_order_however_many_runs_they_take() {
        let rows: Vec<Pair> = (0..3000).map(|value| Pair { key: value * 7919 % 101 - 50, value }).collect();
        let mut expected = rows.clone();
        expected.sort();
        for rows_per_run in [7, 1000, 1001, 5000] {
            let mut sorter = Sorter { rows_per_run, ..Sorter::default() };
            rows.iter().for_each(|&row| sorter.push(row).unwrap());
            let mut sorted = sorter.finish().unwrap();
            assert_eq!(sorted.next_if(|_| false).unwrap(), None);
            assert_eq!(
                std::iter::from_fn(|| sorted.next_if(|_| true).unwrap()).collect::<Vec<_>>(),
                expected
            );
        }
    }
}
