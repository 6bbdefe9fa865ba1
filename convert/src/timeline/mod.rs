//! What the timeline formats share: who ran, which rows can be drawn, and on which lane.

mod category;
mod lanes;
mod roster;
mod times;

use arrow_array::{Array, Int64Array, RecordBatch};
use rocpd_query::Columns;

pub(crate) use self::category::{Category, category_of};
pub(crate) use self::lanes::Lanes;
pub(crate) use self::roster::{Agent, ProcessKey, Roster};
pub(crate) use self::times::{OddTimes, drawn_span};

/// The name of a slice that has none.
pub(crate) const UNNAMED: &str = "(unnamed)";

/// An integer column whose rows may be NULL.
#[derive(Clone)]
pub(crate) struct Numbers(Int64Array);

impl Numbers {
    pub fn of(batch: &RecordBatch, column: &str) -> rocpd_query::Result<Self> {
        batch.integers(column).cloned().map(Self)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<i64> {
        self.0.is_valid(row).then(|| self.0.values()[row])
    }

    fn may_vary(&self) -> bool {
        let values = self.0.values();
        self.0.null_count() > 0 || values.split_first().is_some_and(|(_, rest)| rest != &values[..rest.len()])
    }
}

/// The values of up to four integer columns, which tell one track of a recording from the others.
pub(crate) type TrackKey = [Option<i64>; 4];

/// Reads each row's [`TrackKey`].
pub(crate) struct TrackKeys {
    columns: Vec<Numbers>,
    /// Those that can tell two rows apart. Most have one value throughout a batch.
    varying: Vec<Numbers>,
}

impl TrackKeys {
    pub fn of(batch: &RecordBatch, columns: &[&str]) -> rocpd_query::Result<Self> {
        let columns: Vec<_> =
            columns.iter().map(|column| Numbers::of(batch, column)).collect::<Result<_, _>>()?;
        Ok(Self { varying: columns.iter().filter(|column| column.may_vary()).cloned().collect(), columns })
    }

    #[inline]
    pub fn get(&self, row: usize) -> TrackKey {
        std::array::from_fn(|place| self.columns.get(place)?.get(row))
    }

    /// Whether two rows have the same key.
    #[inline]
    pub fn are_equal(&self, row: usize, other: usize) -> bool {
        self.varying.iter().all(|column| column.get(row) == column.get(other))
    }
}

/// An id as part of a track's name.
pub(crate) fn id_or_unknown(id: Option<i64>) -> String {
    id.map_or_else(|| "unknown".to_owned(), |id| id.to_string())
}

/// The names, each once, in order of first appearance.
pub(crate) fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = rustc_hash::FxHashSet::default();
    names.into_iter().filter(|name| seen.insert(*name)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn rows_are_equal_exactly_if_their_keys_are() {
        let columns = [[Some(7); 4], [Some(0), None, Some(0), Some(0)], [Some(1), Some(1), Some(1), Some(2)]];
        let names = ["constant", "with_null", "last_differs"];
        let arrays = columns.map(|values| Arc::new(Int64Array::from(values.to_vec())) as _);
        let keys = TrackKeys::of(&RecordBatch::try_from_iter(names.into_iter().zip(arrays)).unwrap(), &names)
            .unwrap();
        for (row, other) in (0..16).map(|pair| (pair / 4, pair % 4)) {
            assert_eq!(keys.are_equal(row, other), keys.get(row) == keys.get(other), "{row} and {other}");
        }
    }
}
