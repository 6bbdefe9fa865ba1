//! A column in one of the three types that views have, and the operations that scans need on it.

mod builder;
mod dictionary;

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, DictionaryArray, Float64Array, Int32Array, Int64Array,
    PrimitiveArray, StringArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use rocpd_schema::{Kind, Value};

pub use self::builder::ColumnBuilder;
pub use self::dictionary::Dictionary;
use crate::Result;

#[derive(Clone, Debug)]
pub enum Column {
    Integer(Int64Array),
    Real(Float64Array),
    /// Keys into distinct values, none of which is NULL.
    Text(Int32Array, StringArray),
}

impl Column {
    pub fn constant(kind: Kind, value: Value<'_>, rows: usize) -> Result<Self> {
        Ok(Self::collect(kind, [value])?.take(&vec![0; rows]))
    }

    pub fn collect<'a>(kind: Kind, values: impl IntoIterator<Item = Value<'a>>) -> Result<Self> {
        let values = values.into_iter();
        let mut builder = ColumnBuilder::new(kind, values.size_hint().0);
        values.for_each(|value| builder.push(value));
        builder.finish()
    }

    /// The rows of this column, or the keys of its dictionary.
    fn rows(&self) -> &dyn Array {
        match self {
            Self::Integer(values) => values,
            Self::Real(values) => values,
            Self::Text(keys, _) => keys,
        }
    }

    pub fn len(&self) -> usize {
        self.rows().len()
    }

    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.rows().nulls()
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Integer(_) => Kind::Integer,
            Self::Real(_) => Kind::Real,
            Self::Text(..) => Kind::Text,
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Integer(values) if values.is_valid(row) => Value::Integer(values.value(row)),
            Self::Real(values) if values.is_valid(row) => Value::Real(values.value(row)),
            Self::Text(keys, values) if keys.is_valid(row) => {
                Value::Text(values.value(keys.value(row) as usize))
            }
            _ => Value::Null,
        }
    }

    /// The column's integers; one of another type reads as NULLs.
    pub fn integers(&self) -> Int64Array {
        match self {
            Self::Integer(values) => values.clone(),
            other => Int64Array::new_null(other.len()),
        }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        match self {
            Self::Integer(values) => Self::Integer(take(values, rows)),
            Self::Real(values) => Self::Real(take(values, rows)),
            Self::Text(keys, values) => Self::Text(take(keys, rows), values.clone()),
        }
    }

    /// Computes a value from each text, calling `push` once for each distinct one and once for NULL.
    pub fn map_text(
        &self,
        kind: Kind,
        mut push: impl FnMut(Option<&str>, &mut ColumnBuilder),
    ) -> Result<Self> {
        let mut results = ColumnBuilder::new(kind, 0);
        let Self::Text(keys, values) = self else {
            push(None, &mut results);
            return Ok(results.finish()?.take(&vec![0; self.len()]));
        };
        values.iter().for_each(|text| push(text, &mut results));
        if keys.null_count() == 0 {
            return Ok(results.finish()?.take(keys.values().inner().typed_data()));
        }
        push(None, &mut results);
        let rows: Vec<u32> =
            keys.iter().map(|key| key.map_or(values.len() as u32, i32::cast_unsigned)).collect();
        Ok(results.finish()?.take(&rows))
    }

    /// This column's text where `own` is set, and elsewhere that of `other`. Only keys are copied.
    pub fn mix_text(&self, other: &Self, own: &BooleanBuffer) -> Result<Self> {
        let mut dictionary = Dictionary::default();
        let mut rekey = |column: &Self| {
            let keyed = column.map_text(Kind::Integer, |text, out| {
                out.push(
                    text.map_or(Value::Null, |text| Value::Integer(dictionary.key(text.as_bytes()).into())),
                );
            });
            keyed.map(|keys| keys.integers())
        };
        let (first, second) = (rekey(self)?, rekey(other)?);
        let side = |row| if own.value(row) { &first } else { &second };
        let keys = (0..own.len()).map(|row| side(row).value(row) as i32).collect();
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(own.len(), |row| side(row).is_valid(row)));
        Ok(Self::Text(
            Int32Array::new(keys, Some(nulls).filter(|nulls| nulls.null_count() > 0)),
            dictionary.finish()?,
        ))
    }

    pub fn into_array(self) -> Result<ArrayRef> {
        Ok(match self {
            Self::Integer(values) => Arc::new(values),
            Self::Real(values) => Arc::new(values),
            Self::Text(keys, values) => {
                Arc::new(DictionaryArray::<Int32Type>::try_new(keys, Arc::new(values))?)
            }
        })
    }
}

fn take<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>, rows: &[u32]) -> PrimitiveArray<T> {
    if array.null_count() == array.len() {
        return PrimitiveArray::new_null(rows.len());
    }
    let values = match &array.values()[..] {
        &[only] => vec![only; rows.len()],
        values => rows.iter().map(|&row| values[row as usize]).collect(),
    };
    let nulls = (array.nulls().filter(|nulls| nulls.null_count() > 0))
        .map(|nulls| BooleanBuffer::collect_bool(rows.len(), |index| nulls.is_valid(rows[index] as usize)))
        .map(NullBuffer::new)
        .filter(|nulls| nulls.null_count() > 0);
    PrimitiveArray::new(values.into(), nulls)
}
