//! The values that columns hold.

use rusqlite::types::{Assign, Null, ToSql};

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A signed 64-bit integer.
    Integer,
    /// A 64-bit float.
    Real,
    /// UTF-8 text.
    Text,
}

impl Kind {
    /// The type's name in SQL.
    pub fn sql_name(self) -> &'static str {
        match self {
            Self::Integer => "INTEGER",
            Self::Real => "REAL",
            Self::Text => "TEXT",
        }
    }
}

/// One cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// An integer.
    Integer(i64),
    /// A float.
    Real(f64),
    /// Text.
    Text(&'a str),
}

impl ToSql for Value<'_> {
    #[inline]
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        match *self {
            Self::Null => Null.to_sql(target),
            Self::Integer(number) => number.to_sql(target),
            Self::Real(number) => number.to_sql(target),
            Self::Text(text) => text.to_sql(target),
        }
    }
}

/// JSON text. The default is an empty object, which is what AMD's writers store for "nothing".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(pub &'a str);

impl Default for Json<'_> {
    fn default() -> Self {
        Self("{}")
    }
}

/// A Rust type that a record's field can have.
pub(crate) trait Field {
    const KIND: Kind;

    fn value(&self) -> Value<'_>;
}

impl Field for i64 {
    const KIND: Kind = Kind::Integer;

    fn value(&self) -> Value<'_> {
        Value::Integer(*self)
    }
}

impl Field for f64 {
    const KIND: Kind = Kind::Real;

    fn value(&self) -> Value<'_> {
        Value::Real(*self)
    }
}

impl Field for &str {
    const KIND: Kind = Kind::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(self)
    }
}

impl Field for Json<'_> {
    const KIND: Kind = Kind::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(self.0)
    }
}

impl<T: Field> Field for Option<T> {
    const KIND: Kind = T::KIND;

    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }
}
