//! Forms the groups of a view that has them, and their totals.

use std::sync::{Mutex, PoisonError};

use arrow_array::{Float64Array, Int64Array};
use arrow_buffer::ScalarBuffer;
use rayon::slice::ParallelSliceMut;
use rocpd_schema::views::{Aggregate, Expr, Source};
use rocpd_schema::{Kind, Value};
use rustc_hash::FxHashMap;

use super::evaluate::{Evaluator, Reading};
use super::operators::truth;
use crate::column::{Column, Dictionary};
use crate::search::gallop;
use crate::storage::RowSet;
use crate::{Error, Result, in_order};

/// The views group by two values and have three aggregates. Fixed sizes keep a group free of allocations.
type GroupKey = [i64; 2];
type Totals = [Total; 3];

/// The groups of one recording, each known by the rowid of its first row.
pub struct Groups {
    aggregates: Vec<Expr>,
    first_rows: ScalarBuffer<i64>,
    totals: Vec<Totals>,
}

/// A running sum or count as the bits of a float, NaN until the first value; or a set of small integers.
#[derive(Clone, Copy)]
struct Total(u64);

impl Total {
    fn of(how: Aggregate, value: Value<'_>) -> Self {
        Self(match (how, value) {
            (Aggregate::CountDistinct, Value::Integer(number)) => 1 << number.clamp(0, 63),
            (Aggregate::CountDistinct, _) => 0,
            (Aggregate::Count, value) => f64::from(value != Value::Null).to_bits(),
            (_, Value::Real(number)) => number.to_bits(),
            (_, Value::Integer(number)) => (number as f64).to_bits(),
            _ => f64::NAN.to_bits(),
        })
    }

    fn plus(self, other: Self, how: Aggregate) -> Self {
        match (how, f64::from_bits(self.0), f64::from_bits(other.0)) {
            (Aggregate::CountDistinct, ..) => Self(self.0 | other.0),
            (_, own, _) if own.is_nan() => other,
            (_, _, added) if added.is_nan() => self,
            (_, own, added) => Self((own + added).to_bits()),
        }
    }

    fn value(self, how: Aggregate) -> Option<f64> {
        match how {
            Aggregate::CountDistinct => Some(self.0.count_ones().into()),
            _ => Some(f64::from_bits(self.0)).filter(|number| !number.is_nan()),
        }
    }
}

struct Group {
    key: GroupKey,
    first_row: i64,
    totals: Totals,
}

impl Groups {
    pub fn form(reading: &Reading, source: &Source, chunks: Vec<RowSet>) -> Result<Self> {
        let mut aggregates = Vec::new();
        source.columns.iter().for_each(|column| find_aggregates(&column.expr, &mut aggregates));
        let (kinds, values): (Vec<Aggregate>, Vec<Expr>) =
            aggregates.iter().filter_map(parts).map(|(how, value)| (how, value.clone())).unzip();
        let filter = source.filter.clone().unwrap_or(Expr::Integer(1));
        let evaluator =
            Evaluator::new(source.table, [vec![filter], source.group_by.clone(), values].concat());
        let add = |totals: &mut Totals, more: &Totals| {
            totals
                .iter_mut()
                .zip(more)
                .zip(&kinds)
                .for_each(|((total, &more), &how)| *total = total.plus(more, how));
        };
        let names = Mutex::new(Dictionary::default());

        // The rows of a group mostly lie together, so nearly all adding happens within a chunk.
        let form_in_chunk = |rows: RowSet| {
            let rows = evaluator.evaluate(reading, &rows)?;
            let (keys, values) = rows.columns[1..].split_at(source.group_by.len());
            let keys: Vec<Int64Array> =
                keys.iter().map(|key| as_integers(key, &names)).collect::<Result<_>>()?;
            let mut groups = Vec::<Group>::new();
            let mut places =
                FxHashMap::<GroupKey, usize>::with_capacity_and_hasher(rows.ids.len(), Default::default());
            for row in truth(&rows.columns[0]).set_indices() {
                let key = std::array::from_fn(|at| keys.get(at).map_or(0, |key| key.value(row)));
                let totals = std::array::from_fn(|at| {
                    kinds.get(at).map_or(Total(0), |&how| Total::of(how, values[at].get(row)))
                });
                let place = *places.entry(key).or_insert(groups.len());
                match groups.get_mut(place) {
                    Some(group) => add(&mut group.totals, &totals),
                    None => groups.push(Group { key, first_row: rows.ids.value(row), totals }),
                }
            }
            Ok::<_, Error>(groups)
        };
        let mut groups = Vec::new();
        in_order(chunks, form_in_chunk, |mut more| {
            groups.append(&mut more);
            Ok(())
        })?;
        groups.par_sort_unstable_by_key(|group| (group.key, group.first_row));
        groups.dedup_by(|later, first| {
            let same = later.key == first.key;
            if same {
                add(&mut first.totals, &later.totals);
            }
            same
        });
        groups.par_sort_unstable_by_key(|group| group.first_row);
        let first_rows = groups.iter().map(|group| group.first_row).collect();
        Ok(Self { aggregates, first_rows, totals: groups.into_iter().map(|group| group.totals).collect() })
    }

    /// The first rows, `size` at a time.
    pub fn first_rows(&self, size: usize) -> impl Iterator<Item = ScalarBuffer<i64>> {
        let count = self.first_rows.len();
        (0..count).step_by(size).map(move |offset| self.first_rows.slice(offset, size.min(count - offset)))
    }

    /// The value of `aggregate` for the groups with these first rows, which ascend.
    pub fn totals(&self, aggregate: &Expr, first_rows: &Int64Array) -> Option<Column> {
        let (place, (how, _)) =
            (self.aggregates.iter().position(|known| known == aggregate)?, parts(aggregate)?);
        let mut at = 0;
        let total = |&rowid: &i64| {
            at += gallop(&self.first_rows[at..], |&first| first < rowid);
            self.first_rows.get(at).filter(|&&first| first == rowid)?;
            self.totals[at].get(place)?.value(how)
        };
        Some(Column::Real(first_rows.values().iter().map(total).collect::<Float64Array>()))
    }
}

fn parts(expr: &Expr) -> Option<(Aggregate, &Expr)> {
    if let Expr::Aggregate(how, value) = expr { Some((*how, value)) } else { None }
}

fn find_aggregates(expr: &Expr, found: &mut Vec<Expr>) {
    match expr {
        Expr::Aggregate(..) if !found.contains(expr) => found.push(expr.clone()),
        _ => expr.operands().into_iter().for_each(|operand| find_aggregates(operand, found)),
    }
}

/// A key column as integers. Text is numbered by a dictionary that all chunks share.
fn as_integers(key: &Column, names: &Mutex<Dictionary>) -> Result<Int64Array> {
    if key.kind() != Kind::Text {
        return Ok(key.integers());
    }
    let mut names = names.lock().unwrap_or_else(PoisonError::into_inner);
    let numbered = key.map_text(Kind::Integer, |text, out| {
        out.push_integer(text.map_or(-1, |text| names.key(text.as_bytes()).into()))
    });
    Ok(numbered?.integers())
}
