//! Arrow's IPC file format.
//!
//! A file has one dictionary per column, which comes before the first batch. Not every reader takes
//! additions to it, so the batches wait on disk, with bare keys, until it is complete.

use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::IpcWriteOptions;
use arrow_schema::SchemaRef;
use rocpd_query::Cells;

use super::dictionary::Dictionary;
use super::{FileWriter, Spool};
use crate::{Error, Result};

const ZSTD_LEVEL: i32 = 1;

pub struct ArrowFile<W> {
    schema: SchemaRef,
    out: W,
    dictionaries: Vec<Dictionary>,
    spool: Spool,
}

impl<W: Write> FileWriter<W> for ArrowFile<W> {
    type Prepared = RecordBatch;

    fn start(schema: SchemaRef, out: W) -> Result<Self> {
        let dictionaries = schema.fields().iter().map(|_| Dictionary::default()).collect();
        Ok(Self { schema, out, dictionaries, spool: Spool::default() })
    }

    fn prepare(batch: RecordBatch) -> Result<RecordBatch> {
        Ok(batch)
    }

    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let mut columns = Vec::new();
        for ((field, array), dictionary) in
            self.schema.fields().iter().zip(batch.columns()).zip(&mut self.dictionaries)
        {
            let Cells::Texts(texts) = Cells::of(array)? else {
                columns.push((field.name(), Arc::clone(array)));
                continue;
            };
            let mut present = dictionary.rekey(&texts, array.len()).into_iter().map(u32::cast_signed);
            let keys: Int32Array = match array.nulls() {
                None => Int32Array::from_iter_values(present),
                Some(nulls) => {
                    nulls.iter().map(|is_valid| is_valid.then(|| present.next()).flatten()).collect()
                }
            };
            if i32::try_from(dictionary.bytes()).is_err() {
                return Err(Error::Encoding(format!(
                    "{} has over 2 GB of distinct text; use Parquet",
                    field.name()
                )));
            }
            columns.push((field.name(), Arc::new(keys)));
        }
        self.spool.push(&RecordBatch::try_from_iter(columns)?)
    }

    fn finish(self) -> Result<()> {
        let options = IpcWriteOptions::default()
            .try_with_compression(Some(CompressionType::ZSTD))?
            .try_with_compression_level(Some(ZSTD_LEVEL))?;
        let mut writer =
            arrow_ipc::writer::FileWriter::try_new_with_options(self.out, &self.schema, options)?;
        let values: Vec<ArrayRef> = self
            .dictionaries
            .iter()
            .map(|dictionary| Arc::new(StringArray::from(dictionary.texts())) as _)
            .collect();
        self.spool.replay(|batch| {
            let restore = |(array, values): (&ArrayRef, &ArrayRef)| -> Result<ArrayRef> {
                Ok(match array.as_primitive_opt::<Int32Type>() {
                    Some(keys) => Arc::new(DictionaryArray::try_new(keys.clone(), Arc::clone(values))?),
                    None => Arc::clone(array),
                })
            };
            let columns = batch.columns().iter().zip(&values).map(restore).collect::<Result<_>>()?;
            Ok(writer.write(&RecordBatch::try_new(Arc::clone(&self.schema), columns)?)?)
        })?;
        writer.finish()?;
        Ok(writer.flush()?)
    }
}
