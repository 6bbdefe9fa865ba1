//! Lets one scan work out what later ones need of the same rows.
//!
//! To export `markers`, every region's event is read for the filter, and to export `args`, every region
//! for an index. The scan of `regions` before them has all that in hand.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rocpd_schema::Table;
use rocpd_schema::views::{Expr, Source};
use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use crate::Trace;
use crate::catalogue::Found;
use crate::storage::Rows;
use crate::trace::Part;

/// The notes may take one part in so many of the memory limit. Past that, later scans read for themselves.
const SHARE_OF_LIMIT: u64 = 16;
/// A rowid and a value.
const BYTES_PER_ROW: u64 = 16;

/// A recording's guid, a table's name, and leaves of that table.
type Place = (String, &'static str, Range<usize>);

#[derive(Default)]
pub struct Foresight(Mutex<State>);

#[derive(Default)]
struct State {
    /// Of the views whose scans have yet to begin.
    upcoming: Vec<&'static Source>,
    notes: FxHashMap<Place, Vec<(Expr, Rows)>>,
    free_bytes: u64,
}

impl Trace {
    /// The same trace, for a caller that is about to scan each of `tables` once. The results are the same
    /// in any case, but a scan then leaves what it has read to those that follow.
    pub fn expecting_scans(&self, tables: &[&str]) -> Self {
        let sources = |table: &&str| match self.find(table) {
            Ok(Found::Rows(sources)) => sources,
            _ => &[],
        };
        let (upcoming, free_bytes) =
            (tables.iter().flat_map(sources).collect(), self.memory_limit() / SHARE_OF_LIMIT);
        let state = State { upcoming, free_bytes, ..State::default() };
        Self { foresight: Arc::new(Foresight(Mutex::new(state))), ..self.clone() }
    }
}

impl Foresight {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the scan of `source` begins. Returns the filters and the keys of indexes that later scans
    /// compute for every row of its table, if `is_large` says that they have much to scan.
    pub fn begin(&self, source: &Source, is_large: impl Fn(&Table) -> bool) -> Vec<Expr> {
        let mut state = self.lock();
        state.upcoming.retain(|&other| !std::ptr::eq(other, source));
        let mut wanted = Vec::new();
        for later in state.upcoming.iter().filter(|later| is_large(later.table)) {
            let columns =
                later.columns.iter().filter(|column| !column.hidden).map(|column| column.expr.clone());
            let keys = Evaluator::new(later.table, columns.collect()).keys_into(source.table);
            let filter =
                later.filter.clone().filter(|_| later.table == source.table && later.group_by.is_empty());
            for expr in keys.into_iter().filter(|&key| key != "id").map(Expr::Column).chain(filter) {
                if !wanted.contains(&expr) {
                    wanted.push(expr);
                }
            }
        }
        wanted
    }

    pub fn keep(&self, part: &Part, table: &'static Table, leaves: &Range<usize>, expr: &Expr, rows: Rows) {
        let mut state = self.lock();
        if let Some(left) = state.free_bytes.checked_sub(BYTES_PER_ROW * rows.ids.len() as u64) {
            state.free_bytes = left;
            state.notes.entry(place(part, table, leaves)).or_default().push((expr.clone(), rows));
        }
    }

    /// The values of `expr` in all rows of `leaves`, if they were kept.
    pub fn take(
        &self,
        part: &Part,
        table: &'static Table,
        leaves: &Range<usize>,
        expr: &Expr,
    ) -> Option<Rows> {
        let mut state = self.lock();
        let notes = state.notes.get_mut(&place(part, table, leaves))?;
        Some(notes.swap_remove(notes.iter().position(|(known, _)| known == expr)?).1)
    }
}

fn place(part: &Part, table: &'static Table, leaves: &Range<usize>) -> Place {
    (part.recording().guid.clone(), table.name, leaves.clone())
}
