//! Decodes rows, some pages' worth and one column at a time, which keeps the loops tight.

use rocpd_schema::Kind;
use rusqlite::types::Value;

use super::btree::Cell;
use super::field::Field;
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
    pub field: &'a Field,
    /// The name of its table in the file.
    pub table: &'a str,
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
        Self { layouts: Layouts::new(wanted.iter().map(|column| column.field.position).collect()), wanted }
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
                    self.decode(&rows)?;
                    rows.clear();
                    self.push_spilled(cell, pages)?;
                }
            }
        }
        self.decode(&rows)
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
        self.decode(&[(&cell.gather(pages, layout.extent as usize)?, layout)])
    }

    fn decode(&mut self, rows: &[Row<'_>]) -> Result<(), InputProblem> {
        for (column, wanted) in self.wanted.iter_mut().enumerate() {
            let slots = &self.layouts.slots[column..];
            let located =
                || rows.iter().map(|&(payload, layout)| (payload, slots[layout.first_slot as usize]));
            let are_all_integers = wanted.builder.try_extend(located().map(|(payload, slot)| match slot {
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
                        wanted.push_text(&payload[offset as usize..][..size as usize])?
                    }
                    Slot::Null => wanted.builder.push_null(),
                    Slot::Integer { offset, size } => {
                        wanted.builder.push_integer(integer(&payload[offset as usize..], size))
                    }
                    Slot::Constant(number) => wanted.builder.push_integer(number.into()),
                    Slot::Real { offset } => wanted
                        .push_real(f64::from_bits(integer(&payload[offset as usize..], 8).cast_unsigned()))?,
                    Slot::Absent => wanted.push_default()?,
                }
            }
        }
        Ok(())
    }
}

/// SQLite lets any column hold any value. One that ours could not give back as it is, is refused.
impl Wanted<'_> {
    #[inline(always)]
    fn push_text(&mut self, text: &[u8]) -> Result<(), InputProblem> {
        if self.field.kind != Kind::Text {
            let start = String::from_utf8_lossy(&text[..text.len().min(40)]);
            return Err(self.wrong_type(format!("the text {start:?}")));
        }
        self.builder.push_text(text);
        Ok(())
    }

    fn push_real(&mut self, number: f64) -> Result<(), InputProblem> {
        // An unsigned value past 2^63, such as an address, is stored as a real, and has an integer of the same bits.
        let is_integer = number.fract() == 0.0 && (i64::MIN as f64..=u64::MAX as f64).contains(&number);
        if self.field.kind == Kind::Integer && !is_integer && !number.is_nan() {
            return Err(self.wrong_type(format!("the real {number:?}")));
        }
        self.builder.push_real(number);
        Ok(())
    }

    fn push_default(&mut self) -> Result<(), InputProblem> {
        match self.field.default() {
            Value::Null => self.builder.push_null(),
            Value::Integer(number) => self.builder.push_integer(*number),
            Value::Real(number) => self.push_real(*number)?,
            Value::Text(text) => self.push_text(text.as_bytes())?,
            Value::Blob(bytes) => self.push_text(bytes)?,
        }
        Ok(())
    }

    #[cold]
    fn wrong_type(&self, found: String) -> InputProblem {
        let (table, column) = (self.table.to_owned(), self.field.column.name.clone());
        InputProblem::WrongType { table, column, found, expected: self.field.kind }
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
