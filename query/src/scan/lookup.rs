//! Finds the rows that keys lead to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{Array, Int64Array};
use arrow_buffer::ScalarBuffer;
use rocpd_schema::views::Link;

use crate::column::Column;
use crate::storage::RowSet;
use crate::trace::Part;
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
    if values.iter().all(|&value| value == first) {
        return (vec![first], vec![0; values.len()]);
    }
    let (low, high) =
        values.iter().fold((first, first), |(low, high), &value| (low.min(value), high.max(value)));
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

/// A column's values with the first rowid that has each, in ascending order.
type KeyIndex = Vec<(i64, i64)>;

/// Indexes for the links whose column is not the rowid, made when they are first needed.
#[derive(Default)]
pub struct KeyIndexes(Mutex<HashMap<(&'static str, &'static str), Arc<KeyIndex>>>);

impl KeyIndexes {
    /// The rowid that `link` leads to for each key.
    pub fn rowids(&self, part: &Part, link: &Link, keys: Int64Array) -> Result<Int64Array> {
        if part.table(link.table)?.base.is_rowid(link.column) || keys.null_count() == keys.len() {
            return Ok(keys);
        }
        let index = self.index(part, link)?;
        let mut place = 0;
        let mut find = |key: i64| {
            // Keys mostly come in the order of the index, so the answer is near the last one.
            let near = index.iter().skip(place).take(4).position(|entry| entry.0 == key);
            place = near.map_or_else(|| index.partition_point(|entry| entry.0 < key), |ahead| place + ahead);
            index.get(place).filter(|entry| entry.0 == key).map(|entry| entry.1)
        };
        Ok(keys.iter().map(|key| find(key?)).collect())
    }

    fn index(&self, part: &Part, link: &Link) -> Result<Arc<KeyIndex>> {
        // Held while building, so that other tasks wait for the index rather than build their own.
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = indexes.get(&(link.table.name, link.column)) {
            return Ok(Arc::clone(index));
        }
        let mut index = KeyIndex::new();
        in_order(
            part.chunks(link.table)?,
            |leaves| part.read(link.table, leaves, &[link.column]),
            |rows| {
                let keys = rows.columns[0].integers();
                index.extend(
                    keys.iter().zip(rows.ids.values()).filter_map(|(key, &rowid)| Some((key?, rowid))),
                );
                Ok(())
            },
        )?;
        index.sort();
        index.dedup_by_key(|entry| entry.0);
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
