//! What SQLite's planner tells a cursor: the columns that a query uses, and the constraints on them.
//!
//! Constraints only narrow the rows that SQLite then checks for itself. So they may let too many
//! rows through, and have to wherever SQLite's rules for comparing different types come in.

use std::ops::RangeInclusive;

use rocpd_schema::Kind;
use rusqlite::types::ValueRef;
use rusqlite::vtab::{DistinctMode, IndexConstraintOp, IndexInfo, OrderBy};

use super::grouped::Grouped;
use crate::catalogue::ColumnInfo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    /// As `Equal`, but NULL is NULL.
    Is,
    AtLeast,
    AtMost,
}

#[derive(Clone, Debug, Default)]
pub struct Strategy {
    /// The places of the used columns in the table.
    pub columns: Vec<usize>,
    /// For each argument of a filter call, the place of its column in `columns`.
    pub constraints: Vec<(usize, Comparison)>,
    /// The places in `columns` of those that SQLite was promised the rows in the order of.
    pub order: Vec<usize>,
}

/// The values that a constraint lets through.
pub enum Allowed<'a> {
    Everything,
    Integers(RangeInclusive<i64>),
    Text(&'a str),
    /// Text that may spell this number, or one that rounds to it.
    Spelling(i64),
    Null,
}

impl Allowed<'_> {
    const NOTHING: Self = Self::Integers(RangeInclusive::new(1, 0));
}

/// The number that SQLite takes `text` for when it compares it with one.
pub fn spelled_number(text: &str) -> Option<ValueRef<'static>> {
    let text = text.trim();
    text.parse().map(ValueRef::Integer).or_else(|_| text.parse().map(ValueRef::Real)).ok()
}

impl Strategy {
    /// Takes every constraint that can be used, and tells the planner what a table of `rows` then costs.
    pub fn choose(
        info: &mut IndexInfo,
        table: &[ColumnInfo],
        rows: f64,
        memory_bytes: u64,
    ) -> rusqlite::Result<Self> {
        // The mask's last bit stands for all further columns.
        let used = info.col_used();
        let mut strategy = Self {
            columns: (0..table.len()).filter(|&at| used >> at.min(63) & 1 == 1).collect(),
            ..Self::default()
        };
        let offered: Vec<_> =
            info.constraints().map(|offer| (offer.is_usable(), offer.column(), offer.operator())).collect();
        let (mut expected_rows, mut are_arguments_fixed) = (rows, true);
        for (index, (is_usable, column, operator)) in offered.into_iter().enumerate() {
            use IndexConstraintOp::*;
            let comparison = match operator {
                SQLITE_INDEX_CONSTRAINT_EQ => Comparison::Equal,
                SQLITE_INDEX_CONSTRAINT_IS => Comparison::Is,
                SQLITE_INDEX_CONSTRAINT_GT | SQLITE_INDEX_CONSTRAINT_GE => Comparison::AtLeast,
                SQLITE_INDEX_CONSTRAINT_LT | SQLITE_INDEX_CONSTRAINT_LE => Comparison::AtMost,
                _ => continue,
            };
            let place = strategy.columns.iter().position(|&used| usize::try_from(column) == Ok(used));
            let Some(place) = place.filter(|_| is_usable) else { continue };
            let column = &table[strategy.columns[place]];
            let is_exact_text =
                column.kind == Kind::Text && comparison.is_equality() && info.collation(index)? == "BINARY";
            if column.kind == Kind::Integer || is_exact_text {
                strategy.constraints.push((place, comparison));
                info.constraint_usage(index).set_argv_index(strategy.constraints.len() as i32);
                expected_rows *= share_kept(&column.name, comparison, rows);
                are_arguments_fixed &= info.rhs_value(index)?.is_some();
            }
        }
        // SQLite's sorter can spill to disk, so it keeps the tables that are too large.
        let bytes = rows * (Grouped::BYTES_PER_ROW + size_of::<i64>() * (strategy.columns.len() + 1)) as f64;
        if are_arguments_fixed
            && bytes < memory_bytes as f64
            && matches!(info.distinct(), DistinctMode::Grouped)
        {
            let place = |term: OrderBy<'_>| {
                let place =
                    strategy.columns.iter().position(|&used| usize::try_from(term.column()) == Ok(used));
                place.filter(|&place| {
                    !term.is_order_by_desc() && table[strategy.columns[place]].kind != Kind::Real
                })
            };
            strategy.order = info.order_bys().map(place).collect::<Option<_>>().unwrap_or_default();
            info.set_order_by_consumed(!strategy.order.is_empty());
        }
        info.set_estimated_rows(expected_rows.max(1.0) as i64);
        info.set_estimated_cost(expected_rows + rows.max(2.0).log2());
        Ok(strategy)
    }
}

/// A guess at the share of rows that pass, good enough to order joins by.
fn share_kept(column: &str, comparison: Comparison, rows: f64) -> f64 {
    match (comparison.is_equality(), column) {
        (true, "guid" | "nid" | "pid") => 0.9,
        (true, "id" | "event_id" | "stack_id" | "dispatch_id" | "region_id") => 1.0 / rows.max(1.0),
        _ => 0.1,
    }
}

impl Comparison {
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Is)
    }

    pub fn allowed(self, kind: Kind, argument: ValueRef<'_>) -> Allowed<'_> {
        /// Past this, a real does not stand for one integer.
        const EXACT: f64 = (1_u64 << 53) as f64;
        let (low, high) = match (kind, argument) {
            (_, ValueRef::Null) if self == Self::Is => return Allowed::Null,
            (_, ValueRef::Null) => return Allowed::NOTHING,
            (_, ValueRef::Blob(_)) if self.is_equality() => return Allowed::NOTHING,
            (Kind::Text, ValueRef::Text(text)) => {
                return str::from_utf8(text).map_or(Allowed::Everything, Allowed::Text);
            }
            (Kind::Text, ValueRef::Integer(number)) => return Allowed::Spelling(number),
            (Kind::Text, ValueRef::Real(number)) if number.abs() < EXACT => {
                return Allowed::Spelling(number.round() as i64);
            }
            (Kind::Integer, ValueRef::Integer(number)) => (number, number),
            (Kind::Integer, ValueRef::Real(number)) if number.abs() < EXACT => {
                (number.ceil() as i64, number.floor() as i64)
            }
            (Kind::Integer, ValueRef::Text(text)) => match str::from_utf8(text).ok().and_then(spelled_number)
            {
                Some(number) => return self.allowed(kind, number),
                None if self.is_equality() => return Allowed::NOTHING,
                None => return Allowed::Everything,
            },
            _ => return Allowed::Everything,
        };
        Allowed::Integers(match self {
            Self::Equal | Self::Is => low..=high,
            Self::AtLeast => low..=i64::MAX,
            Self::AtMost => i64::MIN..=high,
        })
    }
}
