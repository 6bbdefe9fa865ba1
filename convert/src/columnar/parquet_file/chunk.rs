//! One column of one row group: a page for each batch, and for text a dictionary before them.

use std::cell::RefCell;

use arrow_array::Array;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use rocpd_query::{Cells, Texts};

use super::encodings::{push_constant_deltas, push_deltas, push_repeated, push_spelled_out};
use crate::columnar::dictionary::Dictionary;
use crate::{Error, Result};

const ZSTD_LEVEL: i32 = 1;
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
    Integers(Option<(i64, i64)>),
    Reals(Option<(f64, f64)>),
    Texts(Dictionary),
}

impl Chunk {
    pub fn add(&mut self, array: &dyn Array) -> Result<()> {
        let mut page = definition_levels(array);
        let cells = Cells::of(array)?;
        if let Values::None = self.values {
            self.values = match cells {
                Cells::Integers(_) => Values::Integers(None),
                Cells::Reals(_) => Values::Reals(None),
                _ => Values::Texts(Dictionary::default()),
            };
        }
        let encoding = match (&cells, &mut self.values) {
            (Cells::Integers(numbers), Values::Integers(bounds)) => {
                let present = if array.null_count() > 0 {
                    numbers.iter().flatten().collect()
                } else {
                    numbers.values().clone()
                };
                match present.first() {
                    Some(&first)
                        if present.iter().fold(0, |differing, number| differing | number ^ first) == 0 =>
                    {
                        widen(bounds, [first].into_iter());
                        push_constant_deltas(first, present.len(), &mut page);
                    }
                    _ => {
                        widen(bounds, present.iter().copied());
                        push_deltas(&present, &mut page);
                    }
                }
                Encoding::DELTA_BINARY_PACKED
            }
            (Cells::Reals(numbers), Values::Reals(bounds)) => {
                widen(bounds, numbers.iter().flatten().filter(|number| !number.is_nan()));
                page.extend(numbers.iter().flatten().flat_map(f64::to_le_bytes));
                Encoding::PLAIN
            }
            (Cells::Texts(texts), Values::Texts(dictionary)) => {
                push_keys(texts, array.len(), dictionary, &mut page);
                Encoding::RLE_DICTIONARY
            }
            _ => return Err(Error::Encoding(format!("a column changes its type to {}", array.data_type()))),
        };
        self.rows += array.len();
        self.nulls += array.null_count();
        let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
        let (buf, num_values) = (compress(&page)?, array.len() as u32);
        let data = Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding,
            rep_level_encoding,
            statistics: None,
        };
        self.pages.push(CompressedPage::new(data, page.len()));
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
                let mut bounds = None;
                widen(&mut bounds, dictionary.texts().into_iter());
                let short =
                    bounds.filter(|(least, greatest)| least.len().max(greatest.len()) <= LONGEST_BOUND);
                let (least, greatest) =
                    short.map(|(least, greatest)| (least.into(), greatest.into())).unzip();
                Statistics::byte_array(least, greatest, None, nulls, false)
            }
            Values::None => Statistics::int64(None, None, None, nulls, false),
        }
    }
}

fn widen<T: Copy + PartialOrd>(bounds: &mut Option<(T, T)>, mut values: impl Iterator<Item = T>) {
    let Some(start) = bounds.or_else(|| values.next().map(|first| (first, first))) else { return };
    *bounds = Some(values.fold(start, |(least, greatest), value| {
        (if value < least { value } else { least }, if value > greatest { value } else { greatest })
    }));
}

/// The start of a page: which rows have a value, after the size of that list.
fn definition_levels(array: &dyn Array) -> Vec<u8> {
    let mut page = vec![0; 4];
    match array.nulls().filter(|nulls| (1..array.len()).contains(&nulls.null_count())) {
        Some(nulls) => push_spelled_out(nulls.iter().map(u32::from), array.len(), 1, &mut page),
        None => push_repeated((array.null_count() == 0).into(), array.len(), 1, &mut page),
    }
    let size = page.len() as u32 - 4;
    page[..4].copy_from_slice(&size.to_le_bytes());
    page
}

fn push_keys(texts: &Texts, rows: usize, dictionary: &mut Dictionary, page: &mut Vec<u8>) {
    let is_constant = texts.is_constant();
    let keys = dictionary.rekey(texts, if is_constant { 1 } else { rows });
    // Keys that never straddle a byte let the compressor find the patterns in which names recur.
    let width = (32 - keys.iter().fold(1, |bits, key| bits | key).leading_zeros()).next_power_of_two();
    page.push(width as u8);
    match keys[..] {
        [] => {}
        [only] if is_constant => push_repeated(only, rows, width, page),
        _ => push_spelled_out(keys.iter().copied(), keys.len(), width, page),
    }
}

fn dictionary_page(dictionary: &Dictionary) -> Result<CompressedPage> {
    let (texts, mut page) = (dictionary.texts(), Vec::new());
    for text in &texts {
        page.extend_from_slice(&(text.len() as u32).to_le_bytes());
        page.extend_from_slice(text.as_bytes());
    }
    let (buf, num_values) = (compress(&page)?, texts.len() as u32);
    Ok(CompressedPage::new(
        Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
        page.len(),
    ))
}

fn compress(page: &[u8]) -> Result<Bytes> {
    thread_local! {
        static COMPRESSOR: RefCell<Option<zstd::bulk::Compressor<'static>>> = const { RefCell::new(None) };
    }
    COMPRESSOR.with_borrow_mut(|compressor| {
        let compressor = match compressor {
            Some(compressor) => compressor,
            None => compressor.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?),
        };
        Ok(Bytes::copy_from_slice(&compressor.compress(page)?))
    })
}
