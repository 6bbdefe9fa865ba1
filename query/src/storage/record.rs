//! Decodes rows, some pages' worth and one column at a time, which keeps the loops tight.

use rocpd_schema::Value;

use super::btree::Cell;
use super::layout::{Layout, Layouts, Slot, varint};
use super::{Pages, damaged};
use crate::InputProblem;
use crate::column::ColumnBuilder;

/// Far above the longest kernel names, which have some hundred kilobytes.
const MOST_BYTES_PER_ROW: usize = 64 << 20;
/// Keeps a column of one batch within Arrow's 32-bit offsets, and damaged files within memory.
const MOST_TEXT_PER_BATCH: usize = 1 << 30;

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
    layouts: Layouts,
}

/// A payload that reaches at least to its layout's extent.
type Row<'a> = (&'a [u8], Layout);

impl<'a> RowDecoder<'a> {
    pub fn new(wanted: Vec<Wanted<'a>>) -> Self {
        Self { layouts: Layouts::new(wanted.iter().map(|column| column.position).collect()), wanted }
    }

    /// Adds a row for each cell, and one of NULLs for each `None`.
    pub fn push(&mut self, cells: &[Option<Cell<'_>>], pages: &Pages<'_>) -> Result<(), InputProblem> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        self.layouts.tidy();
        let mut rows: Vec<Row<'_>> = Vec::with_capacity(cells.len());
        for cell in cells {
            let Some(cell) = cell else {
                rows.push(Row::default());
                continue;
            };
            let local = cell.local_size(pages.geometry.usable_size);
            if local > cell.bytes.len() {
                return Err(bad_row());
            }
            match self.layouts.of(cell.bytes).filter(|layout| layout.extent as usize <= local) {
                Some(layout) => rows.push((cell.bytes, layout)),
                None => {
                    self.decode(&rows);
                    rows.clear();
                    self.push_spilled(cell, pages)?;
                }
            }
        }
        self.decode(&rows);
        Ok(())
    }

    #[cold]
    fn push_spilled(&mut self, cell: &Cell<'_>, pages: &Pages<'_>) -> Result<(), InputProblem> {
        let header_size =
            varint(cell.bytes).and_then(|(size, _)| usize::try_from(size).ok()).ok_or_else(bad_row)?;
        let header = cell.gather(pages, header_size.min(MOST_BYTES_PER_ROW))?;
        let layout = self
            .layouts
            .of(&header)
            .filter(|layout| layout.extent as usize <= cell.size)
            .ok_or_else(bad_row)?;
        let held: usize = self.wanted.iter().map(|column| column.builder.text_bytes()).sum();
        if layout.extent as usize > MOST_BYTES_PER_ROW || held > MOST_TEXT_PER_BATCH {
            return Err(InputProblem::TooLarge(
                "a row may have 64 MiB, and the rows of one batch 1 GiB".to_owned(),
            ));
        }
        self.decode(&[(&cell.gather(pages, layout.extent as usize)?, layout)]);
        Ok(())
    }

    fn decode(&mut self, rows: &[Row<'_>]) {
        for (column, Wanted { builder, default, .. }) in self.wanted.iter_mut().enumerate() {
            let slots = &self.layouts.slots[column..];
            let located =
                || rows.iter().map(|&(payload, layout)| (payload, slots[layout.first_slot as usize]));
            let are_all_integers = builder.try_extend(located().map(|(payload, slot)| match slot {
                Slot::Integer { offset, size } => Some(integer(&payload[offset as usize..], size)),
                Slot::Constant(number) => Some(number.into()),
                _ => None,
            }));
            if are_all_integers {
                continue;
            }
            for (payload, slot) in located() {
                match slot {
                    Slot::Text { offset, size } => {
                        builder.push_text(&payload[offset as usize..][..size as usize])
                    }
                    Slot::Null => builder.push_null(),
                    Slot::Integer { offset, size } => {
                        builder.push_integer(integer(&payload[offset as usize..], size))
                    }
                    Slot::Constant(number) => builder.push_integer(number.into()),
                    Slot::Real { offset } => {
                        builder.push_real(f64::from_bits(
                            integer(&payload[offset as usize..], 8).cast_unsigned(),
                        ));
                    }
                    Slot::Absent => builder.push(*default),
                }
            }
        }
    }
}

/// Loads eight bytes at once wherever there are that many; the shift drops the extra ones and extends the sign.
#[inline(always)]
fn integer(bytes: &[u8], size: u8) -> i64 {
    #[cold]
    fn padded(bytes: &[u8]) -> [u8; 8] {
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
    }
    i64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes))) >> (64 - 8 * size)
}

fn bad_row() -> InputProblem {
    damaged("a row is malformed")
}
