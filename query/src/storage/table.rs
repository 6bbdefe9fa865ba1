//! Reads chosen columns of chosen rows of one table.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_array::Int64Array;
use arrow_buffer::ScalarBuffer;
use rocpd_schema::{Kind, StoredTable, Table, Value};

use super::Pages;
use super::btree::{self, Cell, Leaf, LeafPage};
use super::field::Field;
use super::record::{RowDecoder, Wanted};
use crate::InputProblem;
use crate::column::{Column, ColumnBuilder};
use crate::search::gallop;

/// Leaves of this many bytes make one task: some ten thousand rows, whose columns stay in the cache.
const CHUNK_BYTES: usize = 1 << 20;
/// How much is read and decoded at a time.
const RUN_BYTES: usize = 128 << 10;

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
    stored: Option<StoredTable>,
    leaves: OnceLock<Vec<Leaf>>,
    fields: OnceLock<Vec<Field>>,
}

impl BaseTable {
    pub fn new(table: &'static Table, stored: Option<StoredTable>) -> Self {
        Self { table, stored, leaves: OnceLock::new(), fields: OnceLock::new() }
    }

    fn kind(&self, name: &str) -> Kind {
        self.table.column(name).map_or(Kind::Integer, |column| column.kind)
    }

    /// The columns that take a place in a row, in that order.
    fn fields(&self) -> &[Field] {
        self.fields.get_or_init(|| {
            let columns =
                self.stored.iter().flat_map(|stored| &stored.columns).filter(|column| !column.is_virtual);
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
        let Some(stored) = &self.stored else { return Ok(&[]) };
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
        let (table, columns) =
            self.stored.as_ref().map_or(("", &[][..]), |stored| (&stored.name, &stored.columns));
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
        let mut reader = Reader {
            pages,
            decoder: RowDecoder::new(wanted.collect()),
            ids: ColumnBuilder::new(Kind::Integer, capacity),
        };
        match rows {
            RowSet::Leaves(range) => reader.read_all(&leaves[range.clone()])?,
            RowSet::Ids(ids) => reader.read_some(leaves, ids)?,
            RowSet::IdsAndNull(ids) => {
                reader.read_some(leaves, ids)?;
                reader.push(&[None])?;
            }
        }
        let too_large = |error: crate::Error| InputProblem::TooLarge(error.to_string());
        let ids = reader.ids.finish().map_err(too_large)?;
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
    ids: ColumnBuilder,
}

impl Reader<'_> {
    /// Adds a row for each cell, and one of NULLs for each `None`.
    fn push(&mut self, cells: &[Option<Cell<'_>>]) -> Result<(), InputProblem> {
        let ids = || cells.iter().map(|cell| cell.as_ref().map(|cell| cell.rowid));
        if !self.ids.try_extend(ids()) {
            ids().for_each(|id| self.ids.push(id.map_or(Value::Null, Value::Integer)));
        }
        self.decoder.push(cells, self.pages)
    }

    fn read_all(&mut self, leaves: &[Leaf]) -> Result<(), InputProblem> {
        let mut previous = None;
        self.visit(leaves, |leaf, page, cells| {
            for index in 0..page.len() {
                let cell = page.cell(index)?;
                if previous >= Some(cell.rowid) || cell.rowid > leaf.last_id {
                    return Err(btree::out_of_order());
                }
                previous = Some(cell.rowid);
                cells.push(Some(cell));
            }
            Ok(())
        })
    }

    fn read_some(&mut self, leaves: &[Leaf], mut ids: &[i64]) -> Result<(), InputProblem> {
        let mut needed: Vec<Leaf> = Vec::new();
        let mut ahead = leaves;
        for &id in ids {
            if needed.last().is_none_or(|leaf| leaf.last_id < id) {
                ahead = &ahead[gallop(ahead, |leaf| leaf.last_id < id)..];
                needed.extend(ahead.first());
            }
        }
        self.visit(&needed, |leaf, page, cells| {
            let first_id = if page.len() > 0 { page.cell(0)?.rowid } else { 0 };
            while let Some((&id, later)) = ids.split_first().filter(|(id, _)| **id <= leaf.last_id) {
                cells.push(page.find(id, first_id)?);
                ids = later;
            }
            Ok(())
        })?;
        self.push(&ids.iter().map(|_| None).collect::<Vec<_>>())
    }

    /// Adds the cells that `choose` picks from each leaf's page, reading neighbours in the file together.
    fn visit(
        &mut self,
        leaves: &[Leaf],
        mut choose: impl for<'p> FnMut(
            &Leaf,
            LeafPage<'p>,
            &mut Vec<Option<Cell<'p>>>,
        ) -> Result<(), InputProblem>,
    ) -> Result<(), InputProblem> {
        let page_size = self.pages.geometry.page_size;
        let mut buffer = vec![0; RUN_BYTES.min(leaves.len() * page_size)];
        for leaves in leaves.chunks(RUN_BYTES / page_size) {
            let mut unfilled = &mut buffer[..];
            for run in leaves.chunk_by(|a, b| a.page.checked_add(1) == Some(b.page)) {
                let filled;
                (filled, unfilled) = unfilled.split_at_mut(run.len() * page_size);
                self.pages.read(run[0].page, filled)?;
            }
            let mut cells = Vec::with_capacity(leaves.len() * page_size / 64);
            for (leaf, page) in leaves.iter().zip(buffer.chunks_exact(page_size)) {
                choose(leaf, LeafPage::parse(page)?, &mut cells)?;
            }
            self.push(&cells)?;
        }
        Ok(())
    }
}
