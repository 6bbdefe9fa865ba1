//! Decodes rows, some pages' worth and one column at a time, which keeps the loops tight.

use rocpd_schema::Kind;
use rusqlite::types::Value;

use super::btree::Cell;
use super::field::Field;
use super::layout::{Layouts, Slot, varint};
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
    /// Those that wait to be decoded.
    rows: Vec<Row>,
    has_missing_rows: bool,
}

/// Pages are followed by so many bytes, so that any integer in them can be loaded as one word.
pub const PADDING: usize = 8;

/// A payload that reaches at least to its layout's extent. The default is a row of NULLs.
#[derive(Clone, Copy, Default)]
struct Row {
    start: u32,
    layout: u32,
}

impl<'a> RowDecoder<'a> {
    pub fn new(wanted: Vec<Wanted<'a>>) -> Self {
        let layouts = Layouts::new(wanted.iter().map(|column| column.field.position).collect());
        Self { wanted, layouts, rows: Vec::new(), has_missing_rows: false }
    }

    /// Adds a cell of the page that ends at `page_end` in `bytes`. Those must stay until [`flush`](Self::flush).
    #[inline(always)]
    pub fn push(
        &mut self,
        cell: &Cell<'_>,
        bytes: &[u8],
        page_end: usize,
        pages: &Pages<'_>,
    ) -> Result<(), InputProblem> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        let local = cell.local_size(pages.geometry.usable_size);
        if local > cell.bytes.len() {
            return Err(bad_row());
        }
        match self.layouts.of(cell.bytes).filter(|layout| layout.extent as usize <= local) {
            Some(layout) => {
                self.rows.push(Row { start: (page_end - cell.bytes.len()) as u32, layout: layout.number })
            }
            None => self.flush(bytes).and_then(|()| self.push_spilled(*cell, pages))?,
        }
        Ok(())
    }

    /// Adds a row of NULLs.
    pub fn push_missing(&mut self) {
        self.rows.push(Row::default());
        self.has_missing_rows = true;
    }

    /// Decodes the rows that were added.
    pub fn flush(&mut self, bytes: &[u8]) -> Result<(), InputProblem> {
        for (wanted, slots) in
            self.wanted.iter_mut().zip(&self.layouts.slots).filter(|_| !self.rows.is_empty())
        {
            wanted.extend(bytes, &self.rows, slots, &slots[usize::from(!self.has_missing_rows)..])?;
        }
        self.rows.clear();
        self.has_missing_rows = false;
        self.layouts.tidy();
        Ok(())
    }

    #[cold]
    fn push_spilled(&mut self, cell: Cell<'_>, pages: &Pages<'_>) -> Result<(), InputProblem> {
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
        let mut payload = cell.gather(pages, layout.extent as usize)?;
        payload.extend([0; PADDING]);
        let mut columns = self.wanted.iter_mut().zip(&self.layouts.slots);
        columns.try_for_each(|(wanted, slots)| wanted.push(&payload, slots[layout.number as usize]))
    }
}

/// How to get a number's bits without a branch, wherever it lies and whether or not it takes any bytes.
#[derive(Clone, Copy, Default)]
struct IntegerSlot {
    offset: u32,
    shift: u32,
    mask: i64,
    constant: i64,
}

impl IntegerSlot {
    fn of(slot: &Slot) -> Self {
        match *slot {
            Slot::Integer { offset, size } => {
                Self { offset, shift: 64 - 8 * u32::from(size), mask: -1, constant: 0 }
            }
            Slot::Real { offset } => Self { offset, mask: -1, ..Self::default() },
            Slot::Constant(number) => Self { constant: number.into(), ..Self::default() },
            _ => Self::default(),
        }
    }

    /// The shift drops the extra bytes and extends the sign.
    #[inline(always)]
    fn get(self, bytes: &[u8], start: u32) -> i64 {
        let at = start as usize + self.offset as usize;
        let word = bytes.get(at..at + PADDING).and_then(|word| word.try_into().ok()).unwrap_or_default();
        i64::from_be_bytes(word) >> self.shift & self.mask | self.constant
    }
}

/// SQLite lets any column hold any value. One that ours could not give back as it is, is refused.
impl Wanted<'_> {
    /// `slots` has this column's for each layout, and `used` all those that `rows` can have.
    #[inline(never)]
    fn extend(
        &mut self,
        bytes: &[u8],
        rows: &[Row],
        slots: &[Slot],
        used: &[Slot],
    ) -> Result<(), InputProblem> {
        let only = used.first().filter(|first| used.iter().all(|slot| slot == *first));
        let (builder, takes_text) = (&mut self.builder, self.field.kind == Kind::Text);
        match only {
            Some(Slot::Null) => builder.push_nulls(rows.len()),
            Some(&Slot::Constant(number)) => {
                builder.extend_integers(std::iter::repeat_n(number.into(), rows.len()))
            }
            Some(slot @ Slot::Integer { .. }) => {
                let slot = IntegerSlot::of(slot);
                builder.extend_integers(rows.iter().map(move |&row| slot.get(bytes, row.start)));
            }
            _ if used.iter().all(|slot| matches!(slot, Slot::Integer { .. } | Slot::Constant(_))) => {
                let slots: Vec<IntegerSlot> = slots.iter().map(IntegerSlot::of).collect();
                builder.extend_integers(
                    rows.iter().map(move |&row| slots[row.layout as usize].get(bytes, row.start)),
                );
            }
            _ if takes_text && used.iter().all(|slot| matches!(slot, Slot::Text { .. })) => {
                let place = |slot: &Slot| {
                    if let Slot::Text { offset, size } = *slot { (offset, size) } else { (0, 0) }
                };
                let places: Vec<(u32, u32)> = slots.iter().map(place).collect();
                let places = &places[..];
                builder.extend_texts(rows, move |row| {
                    let (offset, size) = places[row.layout as usize];
                    &bytes[row.start as usize + offset as usize..][..size as usize]
                });
            }
            _ => {
                for row in rows {
                    self.push(&bytes[row.start as usize..], slots[row.layout as usize])?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, payload: &[u8], slot: Slot) -> Result<(), InputProblem> {
        let word = || IntegerSlot::of(&slot).get(payload, 0);
        match slot {
            Slot::Text { offset, size } => self.push_text(&payload[offset as usize..][..size as usize])?,
            Slot::Null => self.builder.push_null(),
            Slot::Integer { .. } | Slot::Constant(_) => self.builder.push_integer(word()),
            Slot::Real { .. } => self.push_real(f64::from_bits(word().cast_unsigned()))?,
            Slot::Absent => self.push_default()?,
        }
        Ok(())
    }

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

fn bad_row() -> InputProblem {
    damaged("a row is malformed")
}
