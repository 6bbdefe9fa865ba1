//! Walks the rows of a virtual table for SQLite.

use std::ffi::{CStr, c_int};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rocpd_schema::Value;
use rusqlite::ffi;
use rusqlite::vtab::{Context, Filters, VTabCursor};

use super::grouped::Grouped;
use super::join_index::JoinIndex;
use super::strategy::{Allowed, Strategy};
use super::virtual_table::VirtualTable;
use crate::scan::ROW_IDENTITY;
use crate::{Batches, Cells, Result, Scan};

#[repr(C)]
pub struct Cursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    table: &'a VirtualTable,
    /// The strategy in use, and its number.
    strategy: Option<(usize, Arc<Strategy>)>,
    /// For each column of the table, its place in a batch. The row's identity comes last there.
    places: Vec<Option<usize>>,
    source: Source,
    /// What is left of the streamed batch, or of the entries that are held in memory.
    remaining: Range<usize>,
}

enum Source {
    Stream {
        batches: Batches,
        current: Vec<Cells>,
    },
    /// With the values of its second ranged column that the current filter lets through.
    Index(Arc<JoinIndex>, RangeInclusive<i64>),
    Grouped(Arc<Grouped>),
}

impl<'a> Cursor<'a> {
    pub fn new(table: &'a VirtualTable) -> Self {
        let source = Source::Stream { batches: Box::new(std::iter::empty()), current: Vec::new() };
        Self {
            base: ffi::sqlite3_vtab_cursor::default(),
            table,
            strategy: None,
            places: Vec::new(),
            source,
            remaining: 0..0,
        }
    }

    fn scan(&self, strategy: &Strategy) -> Scan {
        let names = strategy.columns.iter().map(|&at| self.table.columns[at].name.as_str());
        self.table
            .origin
            .trace
            .scan(&self.table.origin.table)
            .columns(&names.chain([ROW_IDENTITY]).collect::<Vec<_>>())
    }

    fn start(&mut self, number: usize, arguments: &Filters<'_>) -> Result<()> {
        let (table, state) = (self.table, &self.table.origin.state);
        let is_repeat = self.strategy.as_ref().is_some_and(|(current, _)| *current == number);
        let (_, strategy) = match &self.strategy {
            Some(current) if is_repeat => current,
            _ => &*self.strategy.insert((number, state.strategy(number))),
        };
        let strategy = Arc::clone(strategy);
        if !is_repeat {
            self.places = (0..table.columns.len())
                .map(|at| strategy.columns.iter().position(|&used| used == at))
                .collect();
        }
        let column = |place: usize| &table.columns[strategy.columns[place]];
        let allowed =
            (strategy.constraints.iter().zip(arguments.iter())).map(|(&(place, comparison), argument)| {
                (place, comparison, comparison.allowed(column(place).kind, argument))
            });
        if is_repeat && let Source::Index(index, second) = &mut self.source {
            let found = index.find(allowed, self.remaining.end);
            (self.remaining, *second) = (found.entries, found.second);
            return Ok(());
        }
        let narrow = |scan: Scan, (place, _, allowed)| match allowed {
            Allowed::Everything | Allowed::Spelling(_) | Allowed::Null => scan,
            Allowed::Integers(range) => scan.keep_within(&column(place).name, range),
            Allowed::Text(wanted) => {
                let wanted = wanted.to_owned();
                scan.keep_text(&column(place).name, move |text| text == wanted)
            }
        };
        let scan = self.scan(&strategy);
        (self.remaining, self.source) = if !strategy.order.is_empty() {
            let grouped =
                state.grouped(number, || Grouped::build(allowed.fold(scan, narrow), &strategy.order))?;
            (0..grouped.len(), Source::Grouped(grouped))
        } else if let Some(index) = state.index(number, || JoinIndex::build(scan.clone(), &strategy))? {
            let found = index.find(allowed, 0);
            (found.entries, Source::Index(index, found.second))
        } else {
            (0..0, Source::Stream { batches: allowed.fold(scan, narrow).batches()?, current: Vec::new() })
        };
        self.refill()
    }

    fn refill(&mut self) -> Result<()> {
        if let Source::Stream { batches, current } = &mut self.source
            && let Some(batch) = batches.next().transpose()?
        {
            (*current, self.remaining) = (Cells::of_batch(&batch)?, 0..batch.num_rows());
        }
        Ok(())
    }

    #[inline]
    fn row(&self) -> (&[Cells], usize) {
        match &self.source {
            Source::Stream { current, .. } => (current, self.remaining.start),
            Source::Index(index, _) => index.row(self.remaining.start),
            Source::Grouped(grouped) => grouped.row(self.remaining.start),
        }
    }
}

// SAFETY: the struct is `repr(C)` and begins with `sqlite3_vtab_cursor`, as SQLite requires.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, number: c_int, _: Option<&CStr>, arguments: &Filters<'_>) -> rusqlite::Result<()> {
        self.start(number as usize, arguments).map_err(|error| self.table.origin.state.fail(error))
    }

    #[inline]
    fn next(&mut self) -> rusqlite::Result<()> {
        self.remaining.start += 1;
        if let Source::Index(index, second) = &self.source {
            self.remaining.start = index.next_match(self.remaining.clone(), second);
        }
        if self.eof() { self.refill().map_err(|error| self.table.origin.state.fail(error)) } else { Ok(()) }
    }

    #[inline]
    fn eof(&self) -> bool {
        self.remaining.is_empty()
    }

    #[inline]
    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        let (cells, row) = self.row();
        let place = self.places.get(column as usize).copied().flatten();
        context.set_result(place.map_or(Value::Null, |place| cells[place].get(row)))
    }

    /// SQLite compares these between scans, for `OR` and for right joins.
    fn rowid(&self) -> rusqlite::Result<i64> {
        let (cells, row) = self.row();
        match cells.last().map(|identities| identities.get(row)) {
            Some(Value::Integer(identity)) => Ok(identity),
            _ => Err(rusqlite::Error::InvalidQuery),
        }
    }
}
