//! Reads chosen columns of chosen rows of one table.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_array::Int64Array;
use arrow_buffer::ScalarBuffer;
use rocpd_schema::{Kind, StoredColumn, StoredTable, Table, Value};

use super::Pages;
use super::btree::{self, Cell, Leaf, LeafPage};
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
}

impl BaseTable {
    pub fn new(table: &'static Table, stored: Option<StoredTable>) -> Self {
        Self { table, stored, leaves: OnceLock::new() }
    }

    fn stored_columns(&self) -> impl Iterator<Item = &StoredColumn> {
        self.stored.iter().flat_map(|stored| &stored.columns).filter(|column| !column.is_virtual)
    }

    pub fn is_rowid(&self, name: &str) -> bool {
        self.stored_columns().any(|column| column.is_rowid && column.name == name)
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
        let kind = |name: &str| self.table.column(name).map_or(Kind::Integer, |column| column.kind);
        let decoded: Vec<(usize, &StoredColumn)> = self
            .stored_columns()
            .enumerate()
            .filter(|(_, column)| !column.is_rowid && names.contains(&&*column.name))
            .collect();
        let wanted = decoded.iter().map(|&(position, column)| Wanted {
            position,
            default: column.default.as_deref().map_or(Value::Null, literal),
            builder: ColumnBuilder::new(kind(&column.name), capacity),
        });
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
        for (wanted, (_, stored)) in reader.decoder.wanted.into_iter().zip(decoded) {
            built.push((stored.name.as_str(), wanted.builder.finish().map_err(too_large)?));
        }
        let column = |&name: &&str| match built.iter().find(|(built, _)| *built == name) {
            Some((_, column)) => Ok(column.clone()),
            None if self.is_rowid(name) => Ok(ids.clone()),
            None => Column::constant(kind(name), Value::Null, ids.len()).map_err(too_large),
        };
        Ok(Rows { columns: names.iter().map(column).collect::<Result<_, _>>()?, ids: ids.integers() })
    }
}

/// The value of a column's default. A number stays text here, and its column converts it.
fn literal(sql: &str) -> Value<'_> {
    if sql.eq_ignore_ascii_case("NULL") { Value::Null } else { Value::Text(sql.trim_matches(['\'', '"'])) }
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
