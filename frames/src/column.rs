//! Joins the pieces of one column into a polars column of the narrowest type that holds them all.

use std::borrow::Cow;

use polars::prelude::{
    Column, DataType, Float64Chunked, Int64Chunked, IntoColumn, NewChunkedArray, StringChunkedBuilder,
};
use rocpd_query::{Cells, Value};

/// Each can hold the values of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    Null,
    Integer,
    Real,
    Text,
}

fn width((cells, rows): &(Cells, usize)) -> Width {
    let of_value = |row| match cells.get(row) {
        Value::Null => Width::Null,
        Value::Integer(_) => Width::Integer,
        Value::Real(_) => Width::Real,
        Value::Text(_) => Width::Text,
    };
    match cells {
        Cells::Integers(_) => Width::Integer,
        Cells::Reals(_) => Width::Real,
        Cells::Texts(_) => Width::Text,
        _ => (0..*rows).map(of_value).max().unwrap_or(Width::Null),
    }
}

/// `pieces` are the column's cells in each batch, with their number.
pub fn join(name: &str, pieces: &[(Cells, usize)]) -> Column {
    let rows = pieces.iter().map(|(_, rows)| rows).sum();
    let values = pieces.iter().flat_map(|(cells, rows)| (0..*rows).map(|row| cells.get(row)));
    match pieces.iter().map(width).max().unwrap_or(Width::Null) {
        Width::Null => Column::full_null(name.into(), rows, &DataType::Null),
        Width::Integer => Int64Chunked::from_iter_options(name.into(), values.map(integer)).into_column(),
        Width::Real => Float64Chunked::from_iter_options(name.into(), values.map(real)).into_column(),
        Width::Text => {
            let mut texts = StringChunkedBuilder::new(name.into(), rows);
            values.for_each(|value| texts.append_option(text(value)));
            texts.finish().into_column()
        }
    }
}

fn integer(value: Value<'_>) -> Option<i64> {
    if let Value::Integer(number) = value { Some(number) } else { None }
}

fn real(value: Value<'_>) -> Option<f64> {
    if let Value::Real(number) = value { Some(number) } else { integer(value).map(|number| number as f64) }
}

fn text(value: Value<'_>) -> Option<Cow<'_, str>> {
    match value {
        Value::Null => None,
        Value::Integer(number) => Some(number.to_string().into()),
        Value::Real(number) => Some(format!("{number:?}").into()),
        Value::Text(text) => Some(text.into()),
    }
}
