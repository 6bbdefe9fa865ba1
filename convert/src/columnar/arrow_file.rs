//! Arrow's IPC file format.
//!
//! A file has one dictionary per column, which comes before the first batch. Not every reader takes
//! additions to it, so the batches are compressed with bare keys, and wait on disk until it is complete.

use std::io::{Seek, Write};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray, new_empty_array};
use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::writer::{
    DictionaryTracker, EncodedData, IpcDataGenerator, IpcWriteContext, IpcWriteOptions, write_message,
};
use arrow_ipc::{Block, CompressionType, Footer, FooterArgs, MetadataVersion};
use arrow_schema::{DataType, SchemaRef};
use rayon::prelude::*;
use rocpd_query::{Cells, Texts};
use tempfile::SpooledTempFile;

use super::FileWriter;
use super::dictionary::Dictionary;
use super::spool::scratch;
use crate::{Error, Result};

const ZSTD_LEVEL: i32 = 1;
const MAGIC: &[u8] = b"ARROW1";
/// The magic is padded to this, so that the buffers of all messages are aligned.
const ALIGNMENT: usize = 64;
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
/// A table that compresses to less than this needs no temporary file.
const MOST_BYTES_IN_MEMORY: usize = 1 << 20;
const BATCHES_PER_CORE: usize = 2;

/// The sizes of a message's header and of its body.
type Sizes = (usize, usize);

pub struct ArrowFile<W> {
    schema: SchemaRef,
    options: IpcWriteOptions,
    out: W,
    dictionaries: Vec<Dictionary>,
    /// Batches with bare keys, until there are enough to keep every core compressing.
    keyed: Vec<RecordBatch>,
    compressed: SpooledTempFile,
    sizes: Vec<Sizes>,
}

impl<W: Write> FileWriter<W> for ArrowFile<W> {
    type Prepared = RecordBatch;

    fn start(schema: SchemaRef, out: W) -> Result<Self> {
        let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?
            .try_with_compression(Some(CompressionType::ZSTD))?
            .try_with_compression_level(Some(ZSTD_LEVEL))?;
        let dictionaries = schema.fields().iter().map(|_| Dictionary::default()).collect();
        let compressed = SpooledTempFile::new(MOST_BYTES_IN_MEMORY);
        Ok(Self { schema, options, out, dictionaries, keyed: Vec::new(), compressed, sizes: Vec::new() })
    }

    fn prepare(batch: RecordBatch) -> Result<RecordBatch> {
        Ok(batch)
    }

    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let mut columns = Vec::new();
        for ((field, array), dictionary) in
            self.schema.fields().iter().zip(batch.columns()).zip(&mut self.dictionaries)
        {
            let column = match Cells::of(array)? {
                Cells::Texts(texts) => Arc::new(keys(&texts, dictionary)),
                _ => Arc::clone(array),
            };
            if i32::try_from(dictionary.bytes()).is_err() {
                let name = field.name();
                return Err(Error::Encoding(format!("{name} has over 2 GB of distinct text; use Parquet")));
            }
            columns.push((field.name(), column));
        }
        self.keyed.push(RecordBatch::try_from_iter(columns)?);
        if self.keyed.len() >= BATCHES_PER_CORE * rayon::current_num_threads() {
            self.compress()
        } else {
            Ok(())
        }
    }

    fn finish(mut self) -> Result<()> {
        self.compress()?;
        self.out.write_all(&[MAGIC, &[0; ALIGNMENT - MAGIC.len()]].concat())?;
        let write = |message| write_message(&mut self.out, message, &self.options);
        let head = head(&self.schema, &self.dictionaries, &self.options)?;
        let head: Vec<Sizes> = head.into_iter().map(write).collect::<Result<_, _>>()?;
        self.compressed.rewind().map_err(scratch)?;
        std::io::copy(&mut self.compressed, &mut self.out)?;

        let blocks = blocks(head.iter().chain(&self.sizes));
        let footer = footer(&self.schema, &blocks[1..head.len()], &blocks[head.len()..]);
        self.out
            .write_all(&[&END_OF_STREAM, &*footer, &(footer.len() as i32).to_le_bytes(), MAGIC].concat())?;
        Ok(self.out.flush()?)
    }
}

impl<W> ArrowFile<W> {
    fn compress(&mut self) -> Result<()> {
        let options = &self.options;
        let encode = |context: &mut IpcWriteContext, batch: RecordBatch| {
            IpcDataGenerator::default().encode(&batch, &mut DictionaryTracker::new(true), options, context)
        };
        for encoded in self.keyed.par_drain(..).map_init(IpcWriteContext::default, encode).collect::<Vec<_>>()
        {
            self.sizes.push(write_message(&mut self.compressed, encoded?.1, options).map_err(scratch)?);
        }
        Ok(())
    }
}

fn keys(texts: &Texts, dictionary: &mut Dictionary) -> Int32Array {
    let mut present = dictionary.rekey(texts, texts.keys().len()).into_iter().map(u32::cast_signed);
    match texts.keys().null_count() {
        0 => Int32Array::from_iter_values(present),
        _ => texts.keys().iter().map(|own| own.and_then(|_| present.next())).collect(),
    }
}

/// The messages of the schema and of the dictionaries.
fn head(
    schema: &SchemaRef,
    dictionaries: &[Dictionary],
    options: &IpcWriteOptions,
) -> Result<Vec<EncodedData>> {
    let mut columns: Vec<ArrayRef> = Vec::new();
    for (field, dictionary) in schema.fields().iter().zip(dictionaries) {
        columns.push(match field.data_type() {
            DataType::Dictionary(..) => {
                let texts = Arc::new(StringArray::from(dictionary.texts()));
                Arc::new(DictionaryArray::try_new(Int32Array::new_null(0), texts)?)
            }
            other => new_empty_array(other),
        });
    }
    let (generator, mut tracker) = (IpcDataGenerator::default(), DictionaryTracker::new(true));
    let mut messages = vec![generator.schema_to_bytes_with_dictionary_tracker(schema, &mut tracker, options)];
    let without_rows = RecordBatch::try_new(Arc::clone(schema), columns)?;
    messages
        .extend(generator.encode(&without_rows, &mut tracker, options, &mut IpcWriteContext::default())?.0);
    Ok(messages)
}

/// Where each message lies.
fn blocks<'a>(messages: impl Iterator<Item = &'a Sizes>) -> Vec<Block> {
    let mut end = ALIGNMENT;
    let block = |&(header, body): &Sizes| {
        end += header + body;
        Block::new((end - header - body) as i64, header as i32, body as i64)
    };
    messages.map(block).collect()
}

fn footer(schema: &SchemaRef, dictionaries: &[Block], batches: &[Block]) -> Vec<u8> {
    let (mut builder, mut tracker) = (flatbuffers::FlatBufferBuilder::new(), DictionaryTracker::new(true));
    let mut encoder = IpcSchemaEncoder::new().with_dictionary_tracker(&mut tracker);
    let fields = FooterArgs {
        version: MetadataVersion::V5,
        schema: Some(encoder.schema_to_fb_offset(&mut builder, schema)),
        dictionaries: Some(builder.create_vector(dictionaries)),
        recordBatches: Some(builder.create_vector(batches)),
        custom_metadata: None,
    };
    let footer = Footer::create(&mut builder, &fields);
    builder.finish(footer, None);
    builder.finished_data().to_vec()
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use arrow_ipc::reader::{FileReader, StreamReader};
    use rocpd_query::{BatchBuilder, Kind, Value};

    use super::*;

    fn spelled(batches: impl IntoIterator<Item = RecordBatch>) -> Vec<String> {
        let rows = |batch: RecordBatch| {
            let columns = Cells::of_batch(&batch).unwrap();
            (0..batch.num_rows()).map(move |row| format!("{:?}", [columns[0].get(row), columns[1].get(row)]))
        };
        batches.into_iter().flat_map(rows).collect()
    }

    #[test]
    fn batches_with_dictionaries_of_their_own_read_back_as_a_file_and_as_a_stream() {
        let mut builder = BatchBuilder::with_columns([("number", Kind::Integer), ("text", Kind::Text)]);
        let batch = |rows: i64| {
            for row in 0..rows {
                let text = format!("text {}", row * rows % 37);
                builder
                    .push([Value::Integer(row), if row % 5 == 4 { Value::Null } else { Value::Text(&text) }]);
            }
            builder.finish().unwrap()
        };
        let (batches, mut bytes): (Vec<_>, _) = ((0..30).map(batch).collect(), Vec::new());
        let mut file = ArrowFile::start(batches[0].schema(), &mut bytes).unwrap();
        batches.iter().for_each(|batch| file.write(batch.clone()).unwrap());
        file.finish().unwrap();

        let expected = spelled(batches);
        assert_eq!(
            spelled(FileReader::try_new(Cursor::new(&bytes), None).unwrap().map(Result::unwrap)),
            expected
        );
        assert_eq!(
            spelled(StreamReader::try_new(&bytes[ALIGNMENT..], None).unwrap().map(Result::unwrap)),
            expected
        );
    }
}
