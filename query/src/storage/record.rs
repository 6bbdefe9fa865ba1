//! Decodes rows. A payload is a header (its own size, then a type per column) and then the values.
//!
//! | Type | Value |
//! |---|---|
//! | 0 | NULL |
//! | 1 to 6 | a big-endian integer of 1, 2, 3, 4, 6 or 8 bytes |
//! | 7 | a big-endian float |
//! | 8, 9 | the integer 0 or 1, in no bytes |
//! | 12 and up | (type - 12) / 2 bytes: a blob if even, text if odd |

use rocpd_schema::Value;

use super::btree::Cell;
use super::{Pages, damaged};
use crate::InputProblem;
use crate::column::ColumnBuilder;

/// Far above the longest kernel names, which have some hundred kilobytes.
const MOST_BYTES_PER_ROW: usize = 64 << 20;
/// Keeps a column of one batch within Arrow's 32-bit offsets, and damaged files within memory.
const MOST_TEXT_PER_BATCH: usize = 1 << 30;

/// Splits a variable-length integer off the front: 7 bits a byte, and all 8 of the ninth.
#[inline(always)]
pub fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        if index == 8 {
            return Some((value << 8 | u64::from(byte), &bytes[9..]));
        }
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some((value, &bytes[index + 1..]));
        }
    }
    None
}

/// Where one value lies in a payload.
#[derive(Clone, Copy)]
enum Slot {
    Null,
    Constant(i64),
    Integer {
        offset: usize,
        size: usize,
    },
    Real {
        offset: usize,
    },
    Text {
        offset: usize,
        size: usize,
    },
    /// The row is older than the column.
    Absent,
}

/// A column to decode.
pub struct Wanted<'a> {
    /// Its place in a row.
    pub position: usize,
    pub default: Value<'a>,
    pub builder: ColumnBuilder,
}

pub struct RowDecoder<'a> {
    /// Sorted by position.
    pub wanted: Vec<Wanted<'a>>,
    /// The header that `slots` stands for. Neighbouring rows mostly share it, and are spared parsing it.
    header: Vec<u8>,
    slots: Vec<Slot>,
    /// Where the last wanted value ends.
    extent: usize,
    spilled: Vec<u8>,
}

impl<'a> RowDecoder<'a> {
    pub fn new(wanted: Vec<Wanted<'a>>) -> Self {
        Self {
            slots: vec![Slot::Absent; wanted.len()],
            wanted,
            header: Vec::new(),
            extent: 0,
            spilled: Vec::new(),
        }
    }

    pub fn push_nulls(&mut self) {
        self.wanted.iter_mut().for_each(|column| column.builder.push_null());
    }

    #[inline(always)]
    pub fn push(&mut self, cell: &Cell<'_>, pages: &Pages<'_>) -> Result<(), InputProblem> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        let local = cell.bytes.get(..cell.local_size(pages.geometry.usable_size)).ok_or_else(bad_row)?;
        let known = !self.header.is_empty() && local.starts_with(&self.header);
        if (known || self.parse_header(local).is_some()) && self.extent <= local.len() {
            return decode(&self.slots, &mut self.wanted, cell.bytes).ok_or_else(bad_row);
        }
        self.push_spilled(cell, pages)
    }

    #[cold]
    fn push_spilled(&mut self, cell: &Cell<'_>, pages: &Pages<'_>) -> Result<(), InputProblem> {
        let mut payload = std::mem::take(&mut self.spilled);
        let header_size =
            varint(cell.bytes).and_then(|(size, _)| usize::try_from(size).ok()).ok_or_else(bad_row)?;
        cell.gather(pages, header_size.min(MOST_BYTES_PER_ROW), &mut payload)?;
        self.parse_header(&payload).filter(|()| self.extent <= cell.size).ok_or_else(bad_row)?;
        let held: usize = self.wanted.iter().map(|column| column.builder.text_bytes()).sum();
        if self.extent > MOST_BYTES_PER_ROW || held > MOST_TEXT_PER_BATCH {
            return Err(InputProblem::TooLarge(
                "a row may have 64 MiB, and the rows of one batch 1 GiB".to_owned(),
            ));
        }
        cell.gather(pages, self.extent, &mut payload)?;
        decode(&self.slots, &mut self.wanted, &payload).ok_or_else(bad_row)?;
        self.spilled = payload;
        Ok(())
    }

    fn parse_header(&mut self, payload: &[u8]) -> Option<()> {
        self.header.clear();
        let (size, after_size) = varint(payload)?;
        let header = payload.get(..usize::try_from(size).ok()?)?;
        let mut types = header.get(payload.len() - after_size.len()..)?;
        let (mut offset, mut position) = (header.len(), 0);
        for (slot, column) in self.slots.iter_mut().zip(&self.wanted) {
            *slot = Slot::Absent;
            while position <= column.position && !types.is_empty() {
                let serial_type;
                (serial_type, types) = varint(types)?;
                let size = match serial_type {
                    0..12 => [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0][serial_type as usize],
                    _ => usize::try_from((serial_type - 12) / 2).ok()?,
                };
                if position == column.position {
                    *slot = match serial_type {
                        0 | 10 | 11 => Slot::Null,
                        1..=6 => Slot::Integer { offset, size },
                        7 => Slot::Real { offset },
                        8 | 9 => Slot::Constant(serial_type as i64 - 8),
                        _ => Slot::Text { offset, size },
                    };
                }
                offset = offset.checked_add(size)?;
                position += 1;
            }
        }
        self.extent = offset;
        // The types after the last wanted column move nothing that is wanted.
        self.header.extend_from_slice(&header[..header.len() - types.len()]);
        Some(())
    }
}

#[inline(always)]
fn decode(slots: &[Slot], wanted: &mut [Wanted<'_>], payload: &[u8]) -> Option<()> {
    for (slot, Wanted { builder, default, .. }) in slots.iter().zip(wanted) {
        match *slot {
            Slot::Integer { offset, size } => builder.push_integer(integer(payload.get(offset..)?, size)?),
            Slot::Constant(number) => builder.push_integer(number),
            Slot::Text { offset, size } => builder.push_text(payload.get(offset..offset + size)?),
            Slot::Real { offset } => {
                builder.push_real(f64::from_be_bytes(*payload.get(offset..)?.first_chunk()?))
            }
            Slot::Null => builder.push_null(),
            Slot::Absent => builder.push(*default),
        }
    }
    Some(())
}

/// Loads eight bytes at once wherever there are that many; the shift drops the extra ones and extends the sign.
#[inline(always)]
fn integer(bytes: &[u8], size: usize) -> Option<i64> {
    let word = match bytes.first_chunk() {
        Some(word) => *word,
        None => {
            let mut word = [0; 8];
            word[..size].copy_from_slice(bytes.get(..size)?);
            word
        }
    };
    Some(i64::from_be_bytes(word) >> (64 - 8 * size))
}

fn bad_row() -> InputProblem {
    damaged("a row is malformed")
}
