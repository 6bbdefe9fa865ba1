//! Declares a table as a list of columns, each of which takes its value from a row.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use rocpd_query::{BatchBuilder, Kind, Value, field};

use crate::Result;

/// A column of rows of type `R`, whose ids are looked up in a context `C`.
pub struct Column<C, R> {
    name: &'static str,
    source: Source<C, R>,
}

enum Source<C, R> {
    Integer(fn(&C, &R) -> Option<i64>),
    Real(fn(&C, &R) -> Option<f64>),
    Text(for<'a> fn(&'a C, &'a R) -> Option<&'a str>),
}

impl<C, R> Column<C, R> {
    pub const fn integer(name: &'static str, value: fn(&C, &R) -> Option<i64>) -> Self {
        Self { name, source: Source::Integer(value) }
    }

    pub const fn real(name: &'static str, value: fn(&C, &R) -> Option<f64>) -> Self {
        Self { name, source: Source::Real(value) }
    }

    pub const fn text(name: &'static str, value: for<'a> fn(&'a C, &'a R) -> Option<&'a str>) -> Self {
        Self { name, source: Source::Text(value) }
    }

    #[inline]
    fn value<'a>(&self, context: &'a C, row: &'a R) -> Value<'a> {
        let value = match self.source {
            Source::Integer(value) => value(context, row).map(Value::Integer),
            Source::Real(value) => value(context, row).map(Value::Real),
            Source::Text(value) => value(context, row).map(Value::Text),
        };
        value.unwrap_or(Value::Null)
    }
}

pub fn schema<C, R>(columns: &[Column<C, R>]) -> SchemaRef {
    let kind = |column: &Column<C, R>| match column.source {
        Source::Integer(_) => Kind::Integer,
        Source::Real(_) => Kind::Real,
        Source::Text(_) => Kind::Text,
    };
    Arc::new(Schema::new(columns.iter().map(|column| field(column.name, kind(column))).collect::<Vec<_>>()))
}

pub fn one_batch<C, R>(columns: &[Column<C, R>], context: &C, rows: &[R]) -> Result<RecordBatch> {
    let mut builder = BatchBuilder::new(schema(columns));
    rows.iter().for_each(|row| builder.push(columns.iter().map(|column| column.value(context, row))));
    Ok(builder.finish()?)
}
