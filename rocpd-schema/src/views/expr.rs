//! The small language in which view columns are declared.

use crate::{Kind, Table};

/// A value computed from one row of a table. NULL spreads as in SQL, except that conditions are
/// always 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Expr {
    /// A column of the row.
    Column(&'static str),
    /// A constant.
    Integer(i64),
    /// A constant.
    Text(&'static str),
    /// NULL, in a column of this type.
    Null(Kind),
    /// A value computed from the row that the link leads to.
    Lookup(Box<Link>, Box<Expr>),
    /// The member at a dotted path in JSON text, as this type.
    Json(Box<Expr>, &'static str, Kind),
    /// An operation on two values.
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// Whether text begins with a prefix.
    StartsWith(Box<Expr>, &'static str),
    /// Whether text equals a constant.
    Is(Box<Expr>, &'static str),
    /// Whether a value is NULL.
    IsNull(Box<Expr>),
    /// Whether an integer is 0 or NULL.
    Not(Box<Expr>),
    /// The second value where the first is neither 0 nor NULL, else the third.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A real number computed over the rows of a group.
    Aggregate(Aggregate, Box<Expr>),
}

/// An operation on two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// Of integers.
    Subtract,
    /// Of integers.
    Multiply,
    /// Of reals; NULL for a divisor of 0.
    Divide,
    /// The first value, or where that is NULL the second.
    Coalesce,
    /// Of conditions.
    And,
    /// Of conditions.
    Or,
}

/// A way to combine the values of a group, leaving out NULLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aggregate {
    /// Their sum.
    Sum,
    /// Their number.
    Count,
    /// The number of different ones, for integers from 0 to 63.
    CountDistinct,
}

/// Leads from a row to the first row of `table` whose `column` equals `key`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Link {
    /// The integer to look for.
    pub key: Expr,
    /// Where to look.
    pub table: &'static Table,
    /// Mostly `id`; `event_id` leads from a detail back to what it belongs to.
    pub column: &'static str,
}

impl Link {
    pub(super) fn by_id(key: Expr, table: &'static Table) -> Self {
        Self { key, table, column: "id" }
    }

    /// To the row of `table` that shares this row's event.
    pub(super) fn by_event(table: &'static Table) -> Self {
        Self { key: Expr::Column("event_id"), table, column: "event_id" }
    }

    pub(super) fn get(&self, value: Expr) -> Expr {
        Expr::Lookup(Box::new(self.clone()), Box::new(value))
    }

    pub(super) fn column(&self, name: &'static str) -> Expr {
        self.get(Expr::Column(name))
    }
}

impl Expr {
    /// The type of the value, when computed from a row of `table`.
    pub fn kind(&self, table: &Table) -> Kind {
        match self {
            Self::Column(name) => table.column(name).map_or(Kind::Integer, |column| column.kind),
            Self::Text(_) => Kind::Text,
            Self::Null(kind) | Self::Json(_, _, kind) => *kind,
            Self::Lookup(link, value) => value.kind(link.table),
            Self::Binary(Operator::Coalesce, value, _) | Self::If(_, value, _) => value.kind(table),
            Self::Binary(Operator::Divide, ..) | Self::Aggregate(..) => Kind::Real,
            Self::Integer(_)
            | Self::Binary(..)
            | Self::StartsWith(..)
            | Self::Is(..)
            | Self::IsNull(_)
            | Self::Not(_) => Kind::Integer,
        }
    }

    /// The parts that are computed from the same row. Of a lookup, that is its key alone.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Column(_) | Self::Integer(_) | Self::Text(_) | Self::Null(_) => Vec::new(),
            Self::Lookup(link, _) => vec![&link.key],
            Self::Json(value, ..)
            | Self::StartsWith(value, _)
            | Self::Is(value, _)
            | Self::IsNull(value)
            | Self::Not(value)
            | Self::Aggregate(_, value) => vec![value],
            Self::Binary(_, left, right) => vec![left, right],
            Self::If(condition, then, otherwise) => vec![condition, then, otherwise],
        }
    }

    pub(super) fn json(self, path: &'static str, kind: Kind) -> Self {
        Self::Json(Box::new(self), path, kind)
    }

    fn binary(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, Box::new(self), Box::new(other))
    }

    pub(super) fn minus(self, other: Self) -> Self {
        self.binary(Operator::Subtract, other)
    }

    pub(super) fn times(self, other: Self) -> Self {
        self.binary(Operator::Multiply, other)
    }

    pub(super) fn over(self, other: Self) -> Self {
        self.binary(Operator::Divide, other)
    }

    pub(super) fn or_else(self, other: Self) -> Self {
        self.binary(Operator::Coalesce, other)
    }

    pub(super) fn and(self, other: Self) -> Self {
        self.binary(Operator::And, other)
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.binary(Operator::Or, other)
    }

    pub(super) fn starts_with(self, prefix: &'static str) -> Self {
        Self::StartsWith(Box::new(self), prefix)
    }

    pub(super) fn is(self, text: &'static str) -> Self {
        Self::Is(Box::new(self), text)
    }

    pub(super) fn missing(self) -> Self {
        Self::IsNull(Box::new(self))
    }

    pub(super) fn present(self) -> Self {
        self.missing().negated()
    }

    pub(super) fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub(super) fn choose(self, then: Self, otherwise: Self) -> Self {
        Self::If(Box::new(self), Box::new(then), Box::new(otherwise))
    }

    pub(super) fn aggregate(self, how: Aggregate) -> Self {
        Self::Aggregate(how, Box::new(self))
    }
}
