//! A column in one of the three types that views have, and the operations that scans need on it.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, DictionaryArray, Float64Array, Int32Array, Int64Array,
    PrimitiveArray, StringArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use rocpd_schema::{Kind, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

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

/// Collects a column. A value of another type is converted, much as SQLite's affinity would.
pub struct ColumnBuilder {
    values: Values,
    null_rows: Vec<usize>,
}

enum Values {
    Integer(Vec<i64>),
    Real(Vec<f64>),
    Text(Vec<i32>, Dictionary),
}

impl ColumnBuilder {
    pub fn new(kind: Kind, capacity: usize) -> Self {
        let values = match kind {
            Kind::Integer => Values::Integer(Vec::with_capacity(capacity)),
            Kind::Real => Values::Real(Vec::with_capacity(capacity)),
            Kind::Text => Values::Text(Vec::with_capacity(capacity), Dictionary::default()),
        };
        Self { values, null_rows: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, value: Value<'_>) {
        match value {
            Value::Null => self.push_null(),
            Value::Integer(number) => self.push_integer(number),
            Value::Real(number) => self.push_real(number),
            Value::Text(text) => self.push_text(text.as_bytes()),
        }
    }

    pub fn push_null(&mut self) {
        fn pad<T: Default>(values: &mut Vec<T>) -> usize {
            values.push(T::default());
            values.len() - 1
        }
        self.null_rows.push(match &mut self.values {
            Values::Integer(values) => pad(values),
            Values::Real(values) => pad(values),
            Values::Text(keys, _) => pad(keys),
        });
    }

    #[inline(always)]
    pub fn push_integer(&mut self, number: i64) {
        match &mut self.values {
            Values::Integer(values) => values.push(number),
            Values::Real(values) => values.push(number as f64),
            Values::Text(..) => self.push_spelled(&number),
        }
    }

    pub fn push_real(&mut self, number: f64) {
        match &mut self.values {
            _ if number.is_nan() => self.push_null(),
            // SQLite stores an unsigned literal past 2^63, such as an address, as a real.
            Values::Integer(values) => values.push(number as i128 as i64),
            Values::Real(values) => values.push(number),
            Values::Text(..) => self.push_spelled(&number),
        }
    }

    #[cold]
    fn push_spelled(&mut self, number: &dyn std::fmt::Debug) {
        self.push_text(format!("{number:?}").as_bytes());
    }

    /// Bytes that are not UTF-8 become replacement characters.
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        match &mut self.values {
            Values::Text(keys, dictionary) => keys.push(dictionary.key(text)),
            _ => self.push_parsed(&String::from_utf8_lossy(text)),
        }
    }

    #[cold]
    fn push_parsed(&mut self, text: &str) {
        match (text.trim().parse(), text.trim().parse()) {
            (Ok(integer), _) => self.push_integer(integer),
            (_, Ok(real)) => self.push_real(real),
            _ => self.push_null(),
        }
    }

    /// The bytes of distinct text held so far.
    pub fn text_bytes(&self) -> usize {
        match &self.values {
            Values::Text(_, dictionary) => dictionary.bytes.len(),
            _ => 0,
        }
    }

    pub fn finish(self) -> Result<Column> {
        let nulls = |rows: usize| {
            (!self.null_rows.is_empty()).then(|| {
                let mut null_rows = self.null_rows.iter().peekable();
                NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| {
                    null_rows.next_if_eq(&&row).is_none()
                }))
            })
        };
        fn array<T: ArrowPrimitiveType>(
            values: Vec<T::Native>,
            nulls: impl Fn(usize) -> Option<NullBuffer>,
        ) -> PrimitiveArray<T> {
            let nulls = nulls(values.len());
            PrimitiveArray::new(values.into(), nulls)
        }
        Ok(match self.values {
            Values::Integer(values) => Column::Integer(array(values, nulls)),
            Values::Real(values) => Column::Real(array(values, nulls)),
            Values::Text(keys, dictionary) => Column::Text(array(keys, nulls), dictionary.finish()?),
        })
    }
}

/// Distinct strings, numbered in order of arrival.
#[derive(Default)]
pub struct Dictionary {
    bytes: Vec<u8>,
    spans: Vec<std::ops::Range<usize>>,
    /// Keyed by hash, so that a string is held once. On a collision the next hash is tried.
    keys: FxHashMap<u64, i32>,
    latest: i32,
}

impl Dictionary {
    #[inline]
    fn holds(&self, key: i32, text: &[u8]) -> bool {
        self.spans.get(key as usize).is_some_and(|span| self.bytes[span.clone()] == *text)
    }

    #[inline]
    pub fn key(&mut self, text: &[u8]) -> i32 {
        if !self.holds(self.latest, text) {
            self.latest = self.find_or_add(text);
        }
        self.latest
    }

    fn find_or_add(&mut self, text: &[u8]) -> i32 {
        let mut hash = FxBuildHasher.hash_one(text);
        while let Some(&key) = self.keys.get(&hash) {
            if self.holds(key, text) {
                return key;
            }
            hash = hash.wrapping_add(1);
        }
        if str::from_utf8(text).is_err() {
            return self.find_or_add(String::from_utf8_lossy(text).as_bytes());
        }
        let key = self.spans.len() as i32;
        self.spans.push(self.bytes.len()..self.bytes.len() + text.len());
        self.bytes.extend_from_slice(text);
        self.keys.insert(hash, key);
        key
    }

    fn finish(self) -> Result<StringArray> {
        if i32::try_from(self.bytes.len()).is_err() {
            return Err(arrow_schema::ArrowError::OffsetOverflowError(self.bytes.len()).into());
        }
        let offsets = OffsetBuffer::from_lengths(self.spans.iter().map(ExactSizeIterator::len));
        Ok(StringArray::try_new(offsets, self.bytes.into(), None)?)
    }
}
