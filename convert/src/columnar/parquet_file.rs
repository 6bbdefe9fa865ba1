//! Parquet files. The columns of a row group are encoded on all cores.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;
use rayon::prelude::*;

use super::FileWriter;
use crate::Result;

/// Small enough that a reader skips most of a file for a time window, by the groups' statistics.
const ROW_GROUP_ROWS: usize = 1 << 17;
const ZSTD_LEVEL: i32 = 1;

pub struct ParquetFile<W: Write> {
    schema: SchemaRef,
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    /// The columns of the open row group, if there is one.
    columns: Vec<ArrowColumnWriter>,
    rows: usize,
}

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(schema: SchemaRef, out: W) -> Result<Self> {
        let mut metadata: Vec<_> =
            schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
        metadata.sort_by(|a, b| a.key.cmp(&b.key));
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_data_page_row_count_limit(ROW_GROUP_ROWS)
            .set_write_batch_size(ROW_GROUP_ROWS)
            .set_key_value_metadata(Some(metadata));
        for field in schema.fields().iter().filter(|field| *field.data_type() == DataType::Int64) {
            // Times and ids rise in small steps, and the other integers hardly change.
            let path = || ColumnPath::new(vec![field.name().clone()]);
            properties = properties
                .set_column_dictionary_enabled(path(), false)
                .set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED);
        }
        let writer = ArrowWriter::try_new(out, SchemaRef::clone(&schema), Some(properties.build()))?;
        let (file, factory) = writer.into_serialized_writer()?;
        Ok(Self { schema, file, factory, columns: Vec::new(), rows: 0 })
    }

    fn close_row_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let chunks: Vec<_> =
            self.columns.par_drain(..).map(ArrowColumnWriter::close).collect::<Result<_, _>>()?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close()?;
        Ok(())
    }
}

impl<W: Write + Send> FileWriter for ParquetFile<W> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.columns.is_empty() {
            self.columns = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        (self.columns.par_iter_mut().zip(&self.schema.fields()[..]).zip(batch.columns())).try_for_each(
            |((column, field), array)| {
                compute_leaves(field, array)?.iter().try_for_each(|leaf| column.write(leaf))
            },
        )?;
        self.rows += batch.num_rows();
        if self.rows >= ROW_GROUP_ROWS { self.close_row_group() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.close_row_group()?;
        Ok(self.file.into_inner()?.flush()?)
    }
}
