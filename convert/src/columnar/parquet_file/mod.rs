//! Parquet files. The parquet crate writes the schema, page headers and footer; the pages are encoded here.
//!
//! Its own encoders hash and compare the text of every row, though batches come with dictionaries,
//! and took two thirds of a conversion's time.

mod chunk;
mod encodings;
mod page;

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use self::chunk::Chunk;
use self::page::Draft;
use super::FileWriter;
use crate::Result;

/// Small enough that a reader skips most of a file for a time window, by the groups' statistics.
const ROW_GROUP_ROWS: usize = 1 << 17;
/// A row group also ends when its distinct texts reach this size.
const ROW_GROUP_TEXT_BYTES: usize = 64 << 20;
/// One thread adds the pages that so many cores draft. Waking more would only take time from those.
const CORES_PER_WRITER: usize = 4;

pub struct ParquetFile<W: Write> {
    file: SerializedFileWriter<W>,
    /// The columns of the open row group.
    chunks: Vec<Chunk>,
    rows: usize,
}

impl<W: Write + Send> ParquetFile<W> {
    fn close_row_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let columns = self.file.schema_descr().columns().to_vec();
        let mut group = self.file.next_row_group()?;
        for (chunk, column) in self.chunks.iter_mut().zip(columns) {
            let (bytes, description) = std::mem::take(chunk).close(column)?;
            group.append_column(&bytes, description)?;
        }
        group.close()?;
        Ok(())
    }
}

impl<W: Write + Send> FileWriter<W> for ParquetFile<W> {
    type Prepared = Vec<Draft>;

    fn start(schema: SchemaRef, out: W) -> Result<Self> {
        let mut metadata: Vec<_> =
            schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
        metadata.sort_by(|a, b| a.key.cmp(&b.key));
        let properties = WriterProperties::builder().set_key_value_metadata(Some(metadata)).build();
        let chunks = schema.fields().iter().map(|_| Chunk::default()).collect();
        let (file, _) = ArrowWriter::try_new(out, schema, Some(properties))?.into_serialized_writer()?;
        Ok(Self { file, chunks, rows: 0 })
    }

    fn prepare(batch: RecordBatch) -> Result<Vec<Draft>> {
        batch.columns().iter().filter(|array| !array.is_empty()).map(|array| Draft::of(array)).collect()
    }

    fn write(&mut self, drafts: Vec<Draft>) -> Result<()> {
        self.rows += drafts.first().map_or(0, |draft| draft.rows);
        let least_share = drafts.len() / rayon::current_num_threads().div_ceil(CORES_PER_WRITER);
        let columns = self.chunks.par_iter_mut().zip(drafts).with_min_len(least_share);
        columns.try_for_each(|(chunk, draft)| chunk.add(draft))?;
        let text_bytes: usize = self.chunks.iter().map(Chunk::text_bytes).sum();
        if self.rows >= ROW_GROUP_ROWS || text_bytes >= ROW_GROUP_TEXT_BYTES {
            self.close_row_group()
        } else {
            Ok(())
        }
    }

    fn finish(mut self) -> Result<()> {
        self.close_row_group()?;
        Ok(self.file.into_inner()?.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_schema::Schema;
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rocpd_query::{BatchBuilder, Cells, Kind, Value, field};

    use super::*;

    fn spelled(batch: &RecordBatch) -> Vec<String> {
        let columns = Cells::of_batch(batch).unwrap();
        (0..batch.num_rows())
            .map(|row| columns.iter().map(|cells| format!("{:?}", cells.get(row))).collect())
            .collect()
    }

    /// Of any length around a block's, with steps of any width, and with no, some or only NULLs.
    fn numbers() -> impl Strategy<Value = Vec<Option<i64>>> {
        let lengths = prop_oneof![0..4_usize, 62..68_usize, 255..260_usize, 500..600_usize];
        (0..=64_u32, 0..=2_u32, lengths).prop_flat_map(|(shift, nulls, length)| {
            let number = (any::<i64>(), 0..2_u32).prop_map(move |(bits, roll)| {
                (roll >= nulls).then_some(bits.checked_shr(shift).unwrap_or(7))
            });
            prop::collection::vec(number, length)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_parquet_crate_reads_back_what_was_written(batches in prop::collection::vec(numbers(), 1..4)) {
            let schema = Arc::new(Schema::new([Kind::Integer, Kind::Real, Kind::Text].map(|kind| field(kind.sql_name(), kind)).to_vec()));
            let (mut bytes, mut expected) = (Vec::new(), Vec::new());
            let mut file = ParquetFile::start(Arc::clone(&schema), &mut bytes).unwrap();
            for numbers in batches {
                let mut builder = BatchBuilder::new(Arc::clone(&schema));
                numbers.into_iter().for_each(|number| builder.push([number.map_or(Value::Null, Value::Integer); 3]));
                let batch = builder.finish().unwrap();
                expected.extend(spelled(&batch));
                file.write(ParquetFile::<Vec<u8>>::prepare(batch).unwrap()).unwrap();
            }
            file.finish().unwrap();
            let reader = ParquetRecordBatchReader::try_new(bytes::Bytes::from(bytes), 1000).unwrap();
            prop_assert_eq!(reader.flat_map(|batch| spelled(&batch.unwrap())).collect::<Vec<_>>(), expected);
        }
    }
}
