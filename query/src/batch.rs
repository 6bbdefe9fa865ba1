//! Reading and making the batches that pass between crates.
//!
//! A column is `Int64`, `Float64` or, for all text, `Dictionary(Int32, Utf8)`. Only the raw results
//! of SQL can also hold `Null` columns, and dense unions of those three.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, Float64Array, Int32Array, Int64Array, RecordBatch, RecordBatchOptions, StringArray, UnionArray,
};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use rocpd_schema::{Kind, Value};

use crate::column::{Column, ColumnBuilder};
use crate::error::near_names;
use crate::{Error, Result};

/// A stream of batches, which ends at its first error.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A nullable field of the Arrow type that stands for `kind`.
pub fn field(name: impl Into<String>, kind: Kind) -> Field {
    let data_type = match kind {
        Kind::Integer => DataType::Int64,
        Kind::Real => DataType::Float64,
        Kind::Text => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
    };
    Field::new(name, data_type, true)
}

pub(crate) fn kind_of(data_type: &DataType) -> Option<Kind> {
    match data_type {
        DataType::Int64 => Some(Kind::Integer),
        DataType::Float64 => Some(Kind::Real),
        DataType::Dictionary(..) => Some(Kind::Text),
        _ => None,
    }
}

pub(crate) fn assemble(
    schema: &SchemaRef,
    rows: usize,
    columns: impl IntoIterator<Item = Column>,
) -> Result<RecordBatch> {
    let arrays = columns.into_iter().map(Column::into_array).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), arrays, &options)?)
}

/// Typed access to the columns of a batch, by name.
pub trait Columns {
    /// An integer column.
    fn integers(&self, name: &str) -> Result<&Int64Array>;
    /// A real column.
    fn reals(&self, name: &str) -> Result<&Float64Array>;
    /// A text column.
    fn texts(&self, name: &str) -> Result<Texts>;
}

impl Columns for RecordBatch {
    fn integers(&self, name: &str) -> Result<&Int64Array> {
        self.column_by_name(name)
            .and_then(AsArray::as_primitive_opt)
            .ok_or_else(|| unknown(self, name, "integer column"))
    }

    fn reals(&self, name: &str) -> Result<&Float64Array> {
        self.column_by_name(name)
            .and_then(AsArray::as_primitive_opt)
            .ok_or_else(|| unknown(self, name, "real column"))
    }

    fn texts(&self, name: &str) -> Result<Texts> {
        self.column_by_name(name)
            .and_then(|array| Texts::of(array))
            .ok_or_else(|| unknown(self, name, "text column"))
    }
}

fn unknown(batch: &RecordBatch, name: &str, expected: &'static str) -> Error {
    let others =
        batch.schema_ref().fields().iter().map(|field| field.name().as_str()).filter(|&other| other != name);
    Error::UnknownColumn { name: name.to_owned(), expected, near: near_names(name, others) }
}

/// A text column. Work on a name is best done once per entry of the [`dictionary`](Self::dictionary).
#[derive(Clone, Debug)]
pub struct Texts {
    keys: Int32Array,
    dictionary: StringArray,
}

impl Texts {
    fn of(array: &dyn Array) -> Option<Self> {
        let array = array.as_dictionary_opt::<Int32Type>()?;
        Some(Self { keys: array.keys().clone(), dictionary: array.values().as_string_opt()?.clone() })
    }

    /// The text of a row.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&str> {
        self.key(row).map(|key| self.dictionary.value(key))
    }

    /// The place of a row's text in the dictionary.
    #[inline]
    pub fn key(&self, row: usize) -> Option<usize> {
        self.keys.is_valid(row).then(|| self.keys.value(row) as usize)
    }

    /// The [`key`](Self::key) of every row.
    pub fn keys(&self) -> &Int32Array {
        &self.keys
    }

    /// Whether every row has the same key, or every row is NULL.
    pub fn is_constant(&self) -> bool {
        match self.keys.null_count() {
            0 => {
                self.dictionary.len() == 1 || self.keys.values().iter().all(|&key| key == self.keys.value(0))
            }
            nulls => nulls == self.keys.len(),
        }
    }

    /// The texts that keys refer to, in this batch only. Some may be unused.
    pub fn dictionary(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.dictionary.len()).map(|key| self.dictionary.value(key))
    }
}

/// A column of any of the types that batches have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Cells {
    /// NULL in every row.
    Null,
    /// Integers.
    Integers(Int64Array),
    /// Reals.
    Reals(Float64Array),
    /// Text.
    Texts(Texts),
    /// Values of several types, as SQL can give, and the column that holds each type.
    Mixed(Box<UnionArray>, Vec<Cells>),
}

impl Cells {
    /// Fails for an array of another type.
    pub fn of(array: &dyn Array) -> Result<Self> {
        let unsupported =
            || ArrowError::InvalidArgumentError(format!("a column of type {}", array.data_type())).into();
        Ok(match array.data_type() {
            DataType::Null => Self::Null,
            DataType::Int64 => Self::Integers(array.as_primitive().clone()),
            DataType::Float64 => Self::Reals(array.as_primitive().clone()),
            DataType::Union(fields, _) if fields.iter().map(|(id, _)| id).eq(0..fields.len() as i8) => {
                let union = array.as_union();
                let children =
                    fields.iter().map(|(id, _)| Self::of(union.child(id))).collect::<Result<_>>()?;
                Self::Mixed(Box::new(union.clone()), children)
            }
            _ => Self::Texts(Texts::of(array).ok_or_else::<Error, _>(unsupported)?),
        })
    }

    /// Every column of a batch.
    pub fn of_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        batch.columns().iter().map(|array| Self::of(array)).collect()
    }

    /// The value of a row.
    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Integers(values) if values.is_valid(row) => Value::Integer(values.value(row)),
            Self::Reals(values) if values.is_valid(row) => Value::Real(values.value(row)),
            Self::Texts(texts) => texts.get(row).map_or(Value::Null, Value::Text),
            Self::Mixed(union, children) => {
                children[union.type_id(row) as usize].get(union.value_offset(row))
            }
            _ => Value::Null,
        }
    }
}

/// Makes a batch row by row.
pub struct BatchBuilder {
    schema: SchemaRef,
    columns: Vec<ColumnBuilder>,
    rows: usize,
}

impl BatchBuilder {
    /// Starts a batch. The schema's fields come from [`field`].
    pub fn new(schema: SchemaRef) -> Self {
        let kinds = schema.fields().iter().map(|field| kind_of(field.data_type()).unwrap_or(Kind::Text));
        Self { columns: kinds.map(|kind| ColumnBuilder::new(kind, 0)).collect(), schema, rows: 0 }
    }

    /// Starts a batch whose columns have these names and kinds.
    pub fn with_columns<'a>(columns: impl IntoIterator<Item = (&'a str, Kind)>) -> Self {
        let fields: Vec<Field> = columns.into_iter().map(|(name, kind)| field(name, kind)).collect();
        Self::new(Arc::new(Schema::new(fields)))
    }

    /// Adds a row. Each value is converted to its column's type; missing ones are NULL.
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Value<'a>>) {
        let mut row = row.into_iter();
        self.columns.iter_mut().for_each(|column| column.push(row.next().unwrap_or(Value::Null)));
        self.rows += 1;
    }

    /// The number of rows so far.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Takes the rows so far as a batch, and starts the next.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        let Self { schema, columns, rows } = std::mem::replace(self, Self::new(Arc::clone(&self.schema)));
        assemble(&schema, rows, columns.into_iter().map(ColumnBuilder::finish).collect::<Result<Vec<_>>>()?)
    }
}
