//! Finds the rows that keys lead to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{Array, Int64Array};
use arrow_buffer::ScalarBuffer;
use rocpd_schema::views::{Expr, Link};
use rocpd_schema::{Kind, Value};

use super::evaluate::{Evaluator, Reading};
use crate::column::{Column, ColumnBuilder};
use crate::storage::RowSet;
use crate::{Result, in_order};

/// Rowids that span up to this many times their number are ranked with a table, not by sorting.
const DENSE_SPREAD: u64 = 16;

/// Rowids in any order, as the ascending distinct ones and the way back.
pub struct Distinct {
    ids: ScalarBuffer<i64>,
    has_null: bool,
    /// For each of the given rowids, its row among the distinct ones; `None` if that is its own place.
    places: Option<Vec<u32>>,
}

impl Distinct {
    pub fn of(rowids: &Int64Array) -> Self {
        let (all, has_null) = (rowids.values(), rowids.null_count() > 0);
        if !has_null && all.is_sorted_by(|a, b| a < b) {
            return Self { ids: all.clone(), has_null, places: None };
        }
        let present = if has_null { rowids.iter().flatten().collect() } else { all.clone() };
        let (ids, mut places) = rank(&present);
        if has_null {
            let mut ranks = places.into_iter();
            places =
                rowids.iter().map(|id| id.and_then(|_| ranks.next()).unwrap_or(ids.len() as u32)).collect();
        }
        Self { ids: ids.into(), has_null, places: Some(places) }
    }

    pub fn rows(&self) -> RowSet {
        if self.has_null { RowSet::IdsAndNull(self.ids.clone()) } else { RowSet::Ids(self.ids.clone()) }
    }

    /// Turns columns of [`rows`](Self::rows) into columns of the given rowids.
    pub fn spread(&self, columns: Vec<Column>) -> Vec<Column> {
        match &self.places {
            Some(places) => columns.iter().map(|column| column.take(places)).collect(),
            None => columns,
        }
    }
}

/// The distinct values in ascending order, and the place of each value among them.
fn rank(values: &[i64]) -> (Vec<i64>, Vec<u32>) {
    let Some(&first) = values.first() else { return (Vec::new(), Vec::new()) };
    // Unlike comparisons of 64 bits, these take whole vectors at a time on any processor.
    let (in_all, in_any) = values.iter().fold((-1, 0), |(all, any), &value| (all & value, any | value));
    if in_all == in_any {
        return (vec![first], vec![0; values.len()]);
    }
    if values.is_sorted() {
        // Neighbours often share a key, as the arguments of a call do.
        let (mut distinct, mut place, mut previous) = (vec![first; values.len()], 0, first);
        let next = |&value: &i64| {
            place += usize::from(value != std::mem::replace(&mut previous, value));
            distinct[place] = value;
            place as u32
        };
        let places = values.iter().map(next).collect();
        distinct.truncate(place + 1);
        return (distinct, places);
    }
    let (low, high) = match usize::try_from(in_any) {
        Ok(bound) if bound < values.len() => (0, in_any),
        _ => values.iter().fold((first, first), |(low, high), &value| (low.min(value), high.max(value))),
    };
    if high.abs_diff(low) > DENSE_SPREAD * values.len() as u64 {
        let mut order: Vec<(i64, u32)> = values.iter().copied().zip(0..).collect();
        order.sort_unstable_by_key(|&(value, _)| value);
        let (mut distinct, mut places) = (Vec::new(), vec![0; values.len()]);
        for equal in order.chunk_by(|a, b| a.0 == b.0) {
            equal.iter().for_each(|&(_, at)| places[at as usize] = distinct.len() as u32);
            distinct.push(equal[0].0);
        }
        return (distinct, places);
    }
    let mut slots = vec![0_u32; (high - low) as usize + 1];
    values.iter().for_each(|&value| slots[(value - low) as usize] = 1);
    let mut distinct = Vec::with_capacity(values.len().min(slots.len()));
    for (offset, slot) in slots.iter_mut().enumerate().filter(|(_, slot)| **slot != 0) {
        *slot = distinct.len() as u32;
        distinct.push(low + offset as i64);
    }
    (distinct, values.iter().map(|&value| slots[(value - low) as usize]).collect())
}

/// For each value of a column, the first rowid that has it.
#[derive(Default)]
struct KeyIndex {
    /// By value, with 0 for none. Writers count ids up from 1, so nearly all are here.
    dense: Vec<u32>,
    /// The other values with their rowids, ascending.
    sparse: Vec<(i64, i64)>,
}

impl KeyIndex {
    /// Values of up to this many per chunk of the table are dense, which takes at most half the table's size.
    const DENSE_PER_CHUNK: usize = 1 << 17;

    fn build(reading: &Reading, link: &Link) -> Result<Self> {
        let (chunks, mut index) = (reading.part.chunks(link.table)?, Self::default());
        let keys = Evaluator::new(link.table, vec![Expr::Column(link.column)]);
        let dense_limit = chunks.len() * Self::DENSE_PER_CHUNK;
        in_order(
            chunks,
            |leaves| keys.evaluate(reading, &RowSet::Leaves(leaves)),
            |rows| {
                for (key, &rowid) in rows.columns[0].integers().iter().zip(rows.ids.values()) {
                    key.into_iter().for_each(|key| index.add(key, rowid, dense_limit));
                }
                Ok(())
            },
        )?;
        index.sparse.sort_unstable();
        index.sparse.dedup_by_key(|entry| entry.0);
        Ok(index)
    }

    #[inline]
    fn add(&mut self, key: i64, rowid: i64, dense_limit: usize) {
        match (usize::try_from(key), u32::try_from(rowid)) {
            (Ok(place), Ok(small @ 1..)) if place < dense_limit => {
                if place >= self.dense.len() {
                    self.dense.resize(place + 1024, 0);
                }
                if self.dense[place] == 0 {
                    self.dense[place] = small;
                }
            }
            _ => self.sparse.push((key, rowid)),
        }
    }

    #[inline]
    fn get(&self, key: i64) -> Option<i64> {
        let dense =
            usize::try_from(key).ok().and_then(|place| self.dense.get(place)).filter(|&&rowid| rowid != 0);
        let sparse =
            self.sparse.binary_search_by_key(&key, |entry| entry.0).ok().map(|place| self.sparse[place].1);
        match (dense.map(|&rowid| i64::from(rowid)), sparse) {
            (Some(dense), Some(sparse)) => Some(dense.min(sparse)),
            (dense, sparse) => dense.or(sparse),
        }
    }
}

/// Indexes for the links whose column is not the rowid, made when they are first needed.
#[derive(Default)]
pub struct KeyIndexes(Mutex<HashMap<(&'static str, &'static str), Arc<KeyIndex>>>);

impl KeyIndexes {
    /// The rowid that `link` leads to for each key.
    pub fn rowids(&self, reading: &Reading, link: &Link, keys: Int64Array) -> Result<Int64Array> {
        if reading.part.table(link.table)?.base.is_rowid(link.column) || keys.null_count() == keys.len() {
            return Ok(keys);
        }
        let index = self.index(reading, link)?;
        let mut rowids = ColumnBuilder::new(Kind::Integer, keys.len());
        if keys.null_count() > 0 || !rowids.try_extend(keys.values().iter().map(|&key| index.get(key))) {
            keys.iter().for_each(|key| {
                rowids.push(key.and_then(|key| index.get(key)).map_or(Value::Null, Value::Integer))
            });
        }
        Ok(rowids.finish()?.integers())
    }

    fn index(&self, reading: &Reading, link: &Link) -> Result<Arc<KeyIndex>> {
        // Held while building, so that other tasks wait for the index rather than build their own.
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = indexes.get(&(link.table.name, link.column)) {
            return Ok(Arc::clone(index));
        }
        let index = KeyIndex::build(reading, link)?;
        Ok(Arc::clone(indexes.entry((link.table.name, link.column)).or_insert(Arc::new(index))))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn spreading_the_distinct_ids_gives_back_the_rowids(
            rowids in prop_oneof![
                prop::collection::vec(prop::option::of(-9_i64..40), 0..30),
                prop::collection::vec(prop::option::of(0_i64..9), 0..30),
                prop::collection::vec(prop::option::of(0_i64..9), 0..30).prop_map(|mut ids| { ids.sort(); ids }),
                prop::collection::vec(prop::option::weighted(0.9, any::<i64>()), 0..30),
            ]
        ) {
            let rowids = Int64Array::from(rowids);
            let distinct = Distinct::of(&rowids);
            prop_assert!(distinct.ids.is_sorted_by(|a, b| a < b));
            let rows = distinct.ids.iter().map(|&id| Some(id)).chain(distinct.has_null.then_some(None));
            prop_assert_eq!(distinct.spread(vec![Column::Integer(rows.collect())])[0].integers(), rowids);
        }
    }
}
