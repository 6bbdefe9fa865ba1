//! Makes a column value by value.

use arrow_array::{ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use rocpd_schema::{Kind, Value};

use super::{Column, Dictionary};
use crate::Result;

/// Collects a column. A value of another type is converted, much as SQLite's affinity would.
pub struct ColumnBuilder {
    values: Values,
    /// Whether each row up to the last NULL has a value.
    is_valid: BooleanBufferBuilder,
}

enum Values {
    Integer(Vec<i64>),
    Real(Vec<f64>),
    Text(Vec<i32>, Box<Dictionary>),
}

impl ColumnBuilder {
    pub fn new(kind: Kind, capacity: usize) -> Self {
        let values = match kind {
            Kind::Integer => Values::Integer(Vec::with_capacity(capacity)),
            Kind::Real => Values::Real(Vec::with_capacity(capacity)),
            Kind::Text => Values::Text(Vec::with_capacity(capacity), Box::default()),
        };
        Self { values, is_valid: BooleanBufferBuilder::new(0) }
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

    #[inline]
    pub fn push_null(&mut self) {
        self.push_nulls(1);
    }

    #[inline]
    pub fn push_nulls(&mut self, count: usize) {
        fn pad<T: Default + Clone>(values: &mut Vec<T>, count: usize) -> usize {
            values.resize(values.len() + count, T::default());
            values.len() - count
        }
        let before = match &mut self.values {
            Values::Integer(values) => pad(values, count),
            Values::Real(values) => pad(values, count),
            Values::Text(keys, _) => pad(keys, count),
        };
        if before > self.is_valid.len() {
            self.is_valid.append_n(before - self.is_valid.len(), true);
        }
        self.is_valid.advance(count);
    }

    #[inline(always)]
    pub fn extend_integers(&mut self, numbers: impl Iterator<Item = i64>) {
        match &mut self.values {
            Values::Integer(values) => values.extend(numbers),
            _ => numbers.for_each(|number| self.push_integer(number)),
        }
    }

    #[inline(always)]
    pub fn extend_texts<'a, R>(&mut self, rows: &[R], text: impl Fn(&R) -> &'a [u8]) {
        match &mut self.values {
            Values::Text(keys, dictionary) => dictionary.extend_keys(rows, text, keys),
            _ => rows.iter().for_each(|row| self.push_text(text(row))),
        }
    }

    #[inline(always)]
    pub fn push_integer(&mut self, number: i64) {
        match &mut self.values {
            Values::Integer(values) => values.push(number),
            Values::Real(values) => values.push(number as f64),
            Values::Text(..) => self.push_spelled(&number),
        }
    }

    /// Adds all of `numbers` to an integer column and returns true, unless one is `None`; then it adds nothing.
    #[inline(always)]
    pub fn try_extend(&mut self, mut numbers: impl ExactSizeIterator<Item = Option<i64>> + Clone) -> bool {
        let Values::Integer(values) = &mut self.values else { return false };
        let (before, all, mut is_whole) = (values.len(), numbers.clone(), true);
        if numbers.next() == Some(None) {
            return false;
        }
        // The flag is in memory, so writing it for every number would chain the loop's rounds together.
        values.extend(all.map(|number| {
            number.unwrap_or_else(|| {
                is_whole = false;
                0
            })
        }));
        if !is_whole {
            values.truncate(before);
        }
        is_whole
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
    #[inline(always)]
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
            Values::Text(_, dictionary) => dictionary.bytes(),
            _ => 0,
        }
    }

    pub fn finish(self) -> Result<Column> {
        fn array<T: ArrowPrimitiveType>(
            values: Vec<T::Native>,
            mut is_valid: BooleanBufferBuilder,
        ) -> PrimitiveArray<T> {
            let nulls = (!is_valid.is_empty()).then(|| {
                is_valid.append_n(values.len() - is_valid.len(), true);
                NullBuffer::new(is_valid.finish())
            });
            PrimitiveArray::new(values.into(), nulls.filter(|nulls| nulls.null_count() > 0))
        }
        Ok(match self.values {
            Values::Integer(values) => Column::Integer(array(values, self.is_valid)),
            Values::Real(values) => Column::Real(array(values, self.is_valid)),
            Values::Text(keys, dictionary) => Column::Text(array(keys, self.is_valid), dictionary.finish()?),
        })
    }
}
