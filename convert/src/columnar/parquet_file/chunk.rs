//! One column of one row group: a page for each batch, and for text a dictionary before them.

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::page::{Bounds, Content, Draft, bounds_of, dictionary_page, keys_page};
use crate::columnar::dictionary::Dictionary;
use crate::{Error, Result};

/// Longer texts would bloat the footer, so a chunk whose least or greatest is one has no bounds.
const LONGEST_BOUND: usize = 1024;

#[derive(Default)]
pub struct Chunk {
    pages: Vec<CompressedPage>,
    rows: usize,
    nulls: usize,
    values: Values,
}

/// What a chunk knows of its values: the least and the greatest, or all texts.
#[derive(Default)]
enum Values {
    #[default]
    None,
    Integers(Bounds<i64>),
    Reals(Bounds<f64>),
    Texts(Dictionary),
}

impl Chunk {
    pub fn add(&mut self, Draft { rows, nulls, content }: Draft) -> Result<()> {
        if let Values::None = self.values {
            self.values = match content {
                Content::Integers(..) => Values::Integers(None),
                Content::Reals(..) => Values::Reals(None),
                Content::Texts(_) => Values::Texts(Dictionary::default()),
            };
        }
        self.pages.push(match (content, &mut self.values) {
            (Content::Integers(page, more), Values::Integers(bounds)) => {
                widen(bounds, more);
                page
            }
            (Content::Reals(page, more), Values::Reals(bounds)) => {
                widen(bounds, more);
                page
            }
            (Content::Texts(texts), Values::Texts(dictionary)) => keys_page(&texts, dictionary)?,
            _ => return Err(Error::Encoding("a column changes its type".to_owned())),
        });
        self.rows += rows;
        self.nulls += nulls;
        Ok(())
    }

    /// The size of its dictionary.
    pub fn text_bytes(&self) -> usize {
        if let Values::Texts(dictionary) = &self.values { dictionary.bytes() } else { 0 }
    }

    /// Its bytes and their description, with offsets that count from the first of them.
    pub fn close(self, column: ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
        let mut encodings = vec![Encoding::RLE];
        encodings.extend(self.pages.first().map(CompressedPage::encoding));
        let mut metadata = ColumnChunkMetaData::builder(column).set_statistics(self.statistics());
        let mut bytes = TrackedWrite::new(Vec::new());
        let mut writer = SerializedPageWriter::new(&mut bytes);
        let (mut data_offset, mut uncompressed) = (0, 0);
        if let Values::Texts(dictionary) = &self.values {
            let written = writer.write_page(dictionary_page(dictionary)?)?;
            (data_offset, uncompressed) = (written.bytes_written, written.uncompressed_size);
            metadata = metadata.set_dictionary_page_offset(Some(0));
            encodings.push(Encoding::PLAIN);
        }
        for page in self.pages {
            uncompressed += writer.write_page(page)?.uncompressed_size;
        }
        let bytes = Bytes::from(bytes.into_inner()?);
        let metadata = metadata
            .set_encodings(encodings)
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_num_values(self.rows as i64)
            .set_data_page_offset(data_offset as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(uncompressed as i64)
            .build()?;
        let (bytes_written, rows_written) = (bytes.len() as u64, self.rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        Ok((
            bytes,
            ColumnCloseResult {
                bytes_written,
                rows_written,
                metadata,
                bloom_filter,
                column_index,
                offset_index,
            },
        ))
    }

    fn statistics(&self) -> Statistics {
        let nulls = Some(self.nulls as u64);
        match &self.values {
            Values::Integers(bounds) => {
                Statistics::int64(bounds.unzip().0, bounds.unzip().1, None, nulls, false)
            }
            Values::Reals(bounds) => {
                // The format wants a bound of zero to take in both of its signs.
                let (least, greatest) =
                    bounds.map(|(least, greatest)| (-(0.0 - least), greatest + 0.0)).unzip();
                Statistics::double(least, greatest, None, nulls, false)
            }
            Values::Texts(dictionary) => {
                let short = bounds_of(dictionary.texts())
                    .filter(|(least, greatest)| least.len().max(greatest.len()) <= LONGEST_BOUND);
                let (least, greatest) =
                    short.map(|(least, greatest)| (least.into(), greatest.into())).unzip();
                Statistics::byte_array(least, greatest, None, nulls, false)
            }
            Values::None => Statistics::int64(None, None, None, nulls, false),
        }
    }
}

fn widen<T: Copy + PartialOrd>(bounds: &mut Bounds<T>, more: Bounds<T>) {
    *bounds = bounds_of([*bounds, more].into_iter().flatten().flat_map(<[T; 2]>::from));
}
