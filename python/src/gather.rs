//! Joins batches into the one that data frames work best with.
//!
//! Each batch of a scan has dictionaries of its own, with unused and repeated entries. pyarrow will
//! not group by such a column and pandas will not take it, so a text column gets a single one, which
//! is sorted because pandas orders by it.

use std::sync::Arc;

use arrow_array::builder::{Float64Builder, Int32Builder, Int64Builder};
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use rocpd_query::{Cells, Result, Texts};
use rustc_hash::FxHashMap;

pub struct Gather {
    schema: SchemaRef,
    columns: Vec<Column>,
    rows: usize,
}

enum Column {
    Integers(Int64Builder),
    Reals(Float64Builder),
    Texts(TextColumn),
}

#[derive(Default)]
struct TextColumn {
    keys: Int32Builder,
    /// Numbered in the order of their first use.
    texts: FxHashMap<Box<str>, i32>,
    bytes: usize,
}

impl Gather {
    pub fn new(schema: SchemaRef) -> Self {
        let columns = schema.fields().iter().map(|field| match field.data_type() {
            DataType::Int64 => Column::Integers(Int64Builder::new()),
            DataType::Float64 => Column::Reals(Float64Builder::new()),
            _ => Column::Texts(TextColumn::default()),
        });
        Self { columns: columns.collect(), schema, rows: 0 }
    }

    /// One batch, with its dictionaries put in order.
    pub fn one(batch: &RecordBatch) -> Result<RecordBatch> {
        let mut gather = Self::new(batch.schema());
        gather.add(batch)?;
        gather.finish()
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        for (column, cells) in self.columns.iter_mut().zip(Cells::of_batch(batch)?) {
            match (column, cells) {
                (Column::Integers(all), Cells::Integers(more)) => all.append_array(&more),
                (Column::Reals(all), Cells::Reals(more)) => all.append_array(&more),
                (Column::Texts(all), Cells::Texts(more)) => all.add(&more, batch.num_rows())?,
                _ => return Err(ArrowError::SchemaError("a column changed its type".to_owned()).into()),
            }
        }
        self.rows += batch.num_rows();
        Ok(())
    }

    pub fn finish(self) -> Result<RecordBatch> {
        let finish = |column| -> Result<ArrayRef> {
            match column {
                Column::Integers(mut all) => Ok(Arc::new(all.finish())),
                Column::Reals(mut all) => Ok(Arc::new(all.finish())),
                Column::Texts(all) => all.finish(),
            }
        };
        let arrays = self.columns.into_iter().map(finish).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(self.schema, arrays, &options)?)
    }
}

impl TextColumn {
    fn add(&mut self, texts: &Texts, rows: usize) -> Result<()> {
        let mut known = vec![None; texts.dictionary().len()];
        if rows > 0 && texts.is_constant() {
            match texts.get(0).map(|text| self.key(text)) {
                Some(key) => self.keys.append_value_n(key, rows),
                None => self.keys.append_nulls(rows),
            }
        } else {
            for row in 0..rows {
                let key = texts.key(row).map(|own| {
                    *known[own].get_or_insert_with(|| self.key(texts.get(row).unwrap_or_default()))
                });
                self.keys.append_option(key);
            }
        }
        if i32::try_from(self.bytes).is_err() {
            let advice = "a column has over 2 GiB of distinct text; leave it out, or read it with batches()";
            return Err(ArrowError::MemoryError(advice.to_owned()).into());
        }
        Ok(())
    }

    fn key(&mut self, text: &str) -> i32 {
        self.texts.get(text).copied().unwrap_or_else(|| {
            let key = self.texts.len() as i32;
            self.texts.insert(text.into(), key);
            self.bytes += text.len();
            key
        })
    }

    fn finish(mut self) -> Result<ArrayRef> {
        let mut texts: Vec<(Box<str>, i32)> = self.texts.into_iter().collect();
        texts.sort_unstable();
        if !texts.is_sorted_by_key(|(_, key)| key) {
            let mut places = vec![0; texts.len()];
            (0..).zip(&texts).for_each(|(place, (_, key))| places[*key as usize] = place);
            self.keys.values_slice_mut().iter_mut().for_each(|key| *key = places[*key as usize]);
        }
        let dictionary = StringArray::from_iter_values(texts.iter().map(|(text, _)| text));
        Ok(Arc::new(DictionaryArray::try_new(self.keys.finish(), Arc::new(dictionary))?))
    }
}
