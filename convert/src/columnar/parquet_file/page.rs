//! One column of one batch, as a page.

use std::cell::RefCell;

use arrow_array::{Array, Float64Array, Int64Array};
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page};
use rocpd_query::{Cells, Texts};

use super::encodings::{push_constant_deltas, push_deltas, push_repeated, push_spelled_out};
use crate::columnar::dictionary::Dictionary;
use crate::{Error, Result};

const ZSTD_LEVEL: i32 = 1;

/// The least and the greatest value, if there is any.
pub type Bounds<T> = Option<(T, T)>;

/// A page, as far as it can be encoded without the pages before it.
pub struct Draft {
    pub rows: usize,
    pub nulls: usize,
    pub content: Content,
}

pub enum Content {
    Integers(CompressedPage, Bounds<i64>),
    Reals(CompressedPage, Bounds<f64>),
    /// Its keys depend on the dictionary of its row group.
    Texts(Texts),
}

impl Draft {
    pub fn of(array: &dyn Array) -> Result<Self> {
        let content = match Cells::of(array)? {
            Cells::Integers(numbers) => integers(&numbers)?,
            Cells::Reals(numbers) => reals(&numbers)?,
            Cells::Texts(texts) => Content::Texts(texts),
            _ => return Err(Error::Encoding(format!("a column has the type {}", array.data_type()))),
        };
        Ok(Self { rows: array.len(), nulls: array.null_count(), content })
    }
}

fn integers(numbers: &Int64Array) -> Result<Content> {
    let mut page = definition_levels(numbers);
    let present =
        if numbers.null_count() > 0 { numbers.iter().flatten().collect() } else { numbers.values().clone() };
    let bounds = match present.first() {
        Some(&first) if present[1..] == present[..present.len() - 1] => {
            push_constant_deltas(first, present.len(), &mut page);
            Some((first, first))
        }
        _ => {
            push_deltas(&present, &mut page);
            // Ids and times mostly ascend.
            match present.is_sorted() {
                true => present.first().copied().zip(present.last().copied()),
                false => bounds_of(present.iter().copied()),
            }
        }
    };
    Ok(Content::Integers(data_page(&page, numbers.len(), Encoding::DELTA_BINARY_PACKED)?, bounds))
}

fn reals(numbers: &Float64Array) -> Result<Content> {
    let mut page = definition_levels(numbers);
    page.extend(numbers.iter().flatten().flat_map(f64::to_le_bytes));
    let bounds = bounds_of(numbers.iter().flatten().filter(|number| !number.is_nan()));
    Ok(Content::Reals(data_page(&page, numbers.len(), Encoding::PLAIN)?, bounds))
}

/// Adds the texts to `dictionary`, and gives their keys in it.
pub fn keys_page(texts: &Texts, dictionary: &mut Dictionary) -> Result<CompressedPage> {
    let (mut page, rows, is_constant) =
        (definition_levels(texts.keys()), texts.keys().len(), texts.is_constant());
    let keys = dictionary.rekey(texts, if is_constant { 1 } else { rows });
    // Keys that never straddle a byte let the compressor find the patterns in which names recur.
    let width = (32 - keys.iter().fold(1, |bits, key| bits | key).leading_zeros()).next_power_of_two();
    page.push(width as u8);
    match keys[..] {
        [] => {}
        [only] if is_constant => push_repeated(only, rows, width, &mut page),
        _ => push_spelled_out(keys.iter().copied(), keys.len(), width, &mut page),
    }
    data_page(&page, rows, Encoding::RLE_DICTIONARY)
}

pub fn dictionary_page(dictionary: &Dictionary) -> Result<CompressedPage> {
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

pub fn bounds_of<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> Bounds<T> {
    let mut values = values.into_iter();
    let first = values.next()?;
    Some(values.fold((first, first), |(least, greatest), value| {
        (if value < least { value } else { least }, if value > greatest { value } else { greatest })
    }))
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

fn data_page(page: &[u8], rows: usize, encoding: Encoding) -> Result<CompressedPage> {
    let data = Page::DataPage {
        buf: compress(page)?,
        num_values: rows as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    Ok(CompressedPage::new(data, page.len()))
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
