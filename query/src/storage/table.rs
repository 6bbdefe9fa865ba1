//! Reads chosen columns of chosen rows of one table.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::Int64Array;
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use rocpd_schema::{Kind, Recording, StoredTable, Table, Value};

use super::Pages;
use super::btree::{self, Leaf, LeafPage};
use super::field::Field;
use super::record::{PADDING, RowDecoder, Wanted};
use crate::InputProblem;
use crate::column::{Column, ColumnBuilder};
use crate::search::gallop;

/// Leaves of this many bytes make one task: some ten thousand rows, whose columns stay in the cache.
const CHUNK_BYTES: usize = 1 << 20;
/// How much is read and decoded at a time. No page is larger.
const RUN_BYTES: usize = 64 << 10;

/// Which rows to read.
#[derive(Clone, Debug)]
pub enum RowSet {
    /// All rows of these leaves.
    Leaves(Range<usize>),
    /// One row for each of these rowids, which ascend. One that the table lacks is all NULL.
    Ids(ScalarBuffer<i64>),
    /// As `Ids`, with one more row of NULLs at the end.
    IdsAndNull(ScalarBuffer<i64>),
}

#[derive(Debug)]
pub struct Rows {
    pub ids: Int64Array,
    pub columns: Vec<Column>,
}

/// A table of one recording. One that the recording lacks has no rows; a column that it lacks is NULL.
#[derive(Debug)]
pub struct BaseTable {
    pub table: &'static Table,
    /// Those of its file, and which of them it is in. A copy of what they say would double the memory of a small file.
    recordings: Arc<[Recording]>,
    recording: usize,
    leaves: OnceLock<Vec<Leaf>>,
    fields: OnceLock<Vec<Field>>,
}

impl BaseTable {
    pub fn new(table: &'static Table, recordings: Arc<[Recording]>, recording: usize) -> Self {
        Self { table, recordings, recording, leaves: OnceLock::new(), fields: OnceLock::new() }
    }

    fn stored(&self) -> Option<&StoredTable> {
        self.recordings[self.recording].stored(self.table)
    }

    fn kind(&self, name: &str) -> Kind {
        self.table.column(name).map_or(Kind::Integer, |column| column.kind)
    }

    /// The columns that take a place in a row, in that order.
    fn fields(&self) -> &[Field] {
        self.fields.get_or_init(|| {
            let columns = self
                .stored()
                .into_iter()
                .flat_map(|stored| &stored.columns)
                .filter(|column| !column.is_virtual);
            columns
                .zip(0..)
                .map(|(column, position)| Field::new(column, position, self.kind(&column.name)))
                .collect()
        })
    }

    pub fn is_rowid(&self, name: &str) -> bool {
        self.fields().iter().any(|field| field.column.is_rowid && field.column.name == name)
    }

    fn leaves(&self, pages: &Pages<'_>) -> Result<&[Leaf], InputProblem> {
        let Some(stored) = self.stored() else { return Ok(&[]) };
        if let Some(leaves) = self.leaves.get() {
            return Ok(leaves);
        }
        let leaves = btree::leaves(pages, stored.root_page)?;
        Ok(self.leaves.get_or_init(|| leaves))
    }

    /// The table, cut into pieces of a task's size.
    pub fn chunks(&self, pages: &Pages<'_>) -> Result<Vec<Range<usize>>, InputProblem> {
        let (count, step) = (self.leaves(pages)?.len(), CHUNK_BYTES / pages.geometry.page_size);
        Ok((0..count).step_by(step).map(|first| first..count.min(first + step)).collect())
    }

    /// The leaves that can hold the rowids from `low` to `high`.
    pub fn leaves_between(
        &self,
        pages: &Pages<'_>,
        low: i64,
        high: i64,
    ) -> Result<Range<usize>, InputProblem> {
        let leaves = self.leaves(pages)?;
        let holding = |id| leaves.partition_point(|leaf| leaf.last_id < id);
        Ok(holding(low)..leaves.len().min(holding(high) + 1))
    }

    /// Reads the columns of these distinct `names`.
    pub fn read(&self, pages: &Pages<'_>, rows: &RowSet, names: &[&str]) -> Result<Rows, InputProblem> {
        let leaves = self.leaves(pages)?;
        let capacity = match rows {
            RowSet::Leaves(range) => range.len() * pages.geometry.page_size / 64,
            RowSet::Ids(ids) | RowSet::IdsAndNull(ids) => ids.len() + 1,
        };
        let (table, columns) = self.stored().map_or(("", &[][..]), |stored| (&stored.name, &stored.columns));
        if let Some(computed) =
            columns.iter().find(|column| column.is_virtual && names.contains(&&*column.name))
        {
            let name = &computed.name;
            return Err(InputProblem::Unsupported(format!(
                "column {name} of table {table} is a virtual generated column"
            )));
        }
        let fields = self
            .fields()
            .iter()
            .filter(|field| !field.column.is_rowid && names.contains(&&*field.column.name));
        let wanted =
            fields.map(|field| Wanted { field, table, builder: ColumnBuilder::new(field.kind, capacity) });
        let mut reader = Reader { pages, decoder: RowDecoder::new(wanted.collect()) };
        let ids = Column::Integer(match rows {
            RowSet::Leaves(range) => reader.read_all(&leaves[range.clone()], capacity)?,
            RowSet::Ids(ids) => reader.read_some(leaves, ids, false)?,
            RowSet::IdsAndNull(ids) => reader.read_some(leaves, ids, true)?,
        });
        let too_large = |error: crate::Error| InputProblem::TooLarge(error.to_string());
        let mut built = Vec::new();
        for wanted in reader.decoder.wanted {
            built.push((wanted.field.column.name.as_str(), wanted.builder.finish().map_err(too_large)?));
        }
        let column = |&name: &&str| match built.iter().find(|(built, _)| *built == name) {
            Some((_, column)) => Ok(column.clone()),
            None if self.is_rowid(name) => Ok(ids.clone()),
            None => Column::constant(self.kind(name), Value::Null, ids.len()).map_err(too_large),
        };
        Ok(Rows { columns: names.iter().map(column).collect::<Result<_, _>>()?, ids: ids.integers() })
    }
}

struct Reader<'a> {
    pages: &'a Pages<'a>,
    decoder: RowDecoder<'a>,
}

impl<'a> Reader<'a> {
    /// Returns the rowids.
    fn read_all(&mut self, leaves: &[Leaf], capacity: usize) -> Result<Int64Array, InputProblem> {
        let (mut ids, pages) = (Vec::with_capacity(capacity), self.pages);
        self.visit(leaves, |decoder, leaf, page, bytes, page_end| {
            let mut previous = ids.last().copied();
            for index in 0..page.len() {
                let cell = page.cell(index)?;
                if previous >= Some(cell.rowid) || cell.rowid > leaf.last_id {
                    return Err(btree::out_of_order());
                }
                previous = Some(cell.rowid);
                ids.push(cell.rowid);
                decoder.push(&cell, bytes, page_end, pages)?;
            }
            Ok(())
        })?;
        Ok(ids.into())
    }

    /// Returns the rowids, with NULL for those that the table lacks.
    fn read_some(
        &mut self,
        leaves: &[Leaf],
        ids: &ScalarBuffer<i64>,
        adds_null: bool,
    ) -> Result<Int64Array, InputProblem> {
        let mut needed: Vec<Leaf> = Vec::new();
        let (mut ahead, mut later) = (leaves, &ids[..]);
        while let Some(&id) = later.first() {
            ahead = &ahead[gallop(ahead, |leaf| leaf.last_id < id)..];
            let Some(&leaf) = ahead.first() else { break };
            needed.push(leaf);
            later = &later[gallop(later, |&id| id <= leaf.last_id)..];
        }
        let (mut missing, mut done, pages) = (Vec::new(), 0, self.pages);
        self.visit(&needed, |decoder, leaf, page, bytes, page_end| {
            let first_id = if page.len() > 0 { page.cell(0)?.rowid } else { 0 };
            let mut row = done;
            while let Some(&id) = ids.get(row).filter(|&&id| id <= leaf.last_id) {
                match page.find(id, first_id)? {
                    Some(cell) => decoder.push(&cell, bytes, page_end, pages)?,
                    None => {
                        missing.push(row);
                        decoder.push_missing();
                    }
                }
                row += 1;
            }
            done = row;
            Ok(())
        })?;
        let rows = ids.len() + usize::from(adds_null);
        missing.extend((done..rows).inspect(|_| self.decoder.push_missing()));
        self.decoder.flush(&[])?;
        if missing.is_empty() {
            return Ok(Int64Array::new(ids.clone(), None));
        }
        let mut missing = missing.into_iter().peekable();
        let is_found = BooleanBuffer::collect_bool(rows, |row| missing.next_if_eq(&row).is_none());
        let values = ids.iter().copied().chain(adds_null.then_some(0));
        Ok(Int64Array::new(values.collect(), Some(is_found.into())))
    }

    /// Has `choose` give the decoder cells of each leaf's page, which ends at the given place in the given
    /// bytes. Neighbours in the file are read together.
    fn visit(
        &mut self,
        leaves: &[Leaf],
        mut choose: impl FnMut(&mut RowDecoder<'a>, &Leaf, LeafPage<'_>, &[u8], usize) -> Result<(), InputProblem>,
    ) -> Result<(), InputProblem> {
        thread_local! {
            /// A new one for each read would have to be cleared.
            static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
        }
        let (page_size, mut buffer) = (self.pages.geometry.page_size, BUFFER.take());
        buffer.resize(buffer.len().max(RUN_BYTES.min(leaves.len() * page_size) + PADDING), 0);
        for leaves in leaves.chunks(RUN_BYTES / page_size) {
            let mut unfilled = &mut buffer[..];
            for run in leaves.chunk_by(|a, b| a.page.checked_add(1) == Some(b.page)) {
                let filled;
                (filled, unfilled) = unfilled.split_at_mut(run.len() * page_size);
                self.pages.read(run[0].page, filled)?;
            }
            for ((leaf, page), number) in leaves.iter().zip(buffer.chunks_exact(page_size)).zip(1..) {
                choose(&mut self.decoder, leaf, LeafPage::parse(page)?, &buffer, number * page_size)?;
            }
            self.decoder.flush(&buffer)?;
        }
        BUFFER.set(buffer);
        Ok(())
    }
}
