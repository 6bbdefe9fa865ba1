//! Presents a view of a trace to SQLite as a virtual table.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rocpd_schema::quote_identifier;
use rusqlite::vtab::{CreateVTab, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabKind};
use rusqlite::{Connection, ffi};

use super::cursor::Cursor;
use super::grouped::Grouped;
use super::join_index::JoinIndex;
use super::strategy::Strategy;
use crate::catalogue::{ColumnInfo, Found};
use crate::{Error, Result, Trace};

/// Rows in one chunk of a base table, and in a derived table, for all that the planner needs to know.
const TYPICAL_ROWS: f64 = 10_000.0;

/// What the virtual tables of a session hold for the duration of one statement.
#[derive(Default)]
pub struct StatementState {
    /// Every strategy that the planner was offered; a strategy's number is its place here.
    strategies: Mutex<Vec<Arc<Strategy>>>,
    /// By strategy: no entry before its first use, and an index from its second on.
    indexes: Mutex<HashMap<usize, Option<Arc<JoinIndex>>>>,
    /// By strategy, for those that promise an order. Their arguments are the same in every call.
    grouped: Mutex<HashMap<usize, Arc<Grouped>>>,
    /// SQLite passes errors on as text, so the typed one waits here.
    error: Mutex<Option<Error>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl StatementState {
    pub fn clear(&self) {
        lock(&self.strategies).clear();
        lock(&self.indexes).clear();
        lock(&self.grouped).clear();
    }

    pub fn grouped(&self, number: usize, build: impl FnOnce() -> Result<Grouped>) -> Result<Arc<Grouped>> {
        let known = lock(&self.grouped).get(&number).cloned();
        let grouped = known.map_or_else(|| build().map(Arc::new), Ok)?;
        lock(&self.grouped).insert(number, Arc::clone(&grouped));
        Ok(grouped)
    }

    pub fn take_error(&self) -> Option<Error> {
        lock(&self.error).take()
    }

    pub fn fail(&self, error: Error) -> rusqlite::Error {
        let message = error.to_string();
        *lock(&self.error) = Some(error);
        rusqlite::Error::ModuleError(message)
    }

    pub fn strategy(&self, number: usize) -> Arc<Strategy> {
        lock(&self.strategies).get(number).cloned().unwrap_or_default()
    }

    /// `None` the first time, when the table should stream. One that is filtered again is the inner
    /// side of a join, and worth holding in memory.
    pub fn index(
        &self,
        number: usize,
        build: impl FnOnce() -> Result<JoinIndex>,
    ) -> Result<Option<Arc<JoinIndex>>> {
        let known = lock(&self.indexes).get(&number).cloned();
        let index = match known {
            None => None,
            Some(None) => Some(Arc::new(build()?)),
            Some(index) => return Ok(index),
        };
        lock(&self.indexes).insert(number, index.clone());
        Ok(index)
    }
}

#[derive(Clone)]
pub struct Origin {
    pub trace: Trace,
    pub table: String,
    pub state: Arc<StatementState>,
}

/// Registers a module that serves `table`. Its name is a table's name too, unless one shadows it.
pub fn register(
    db: &Connection,
    module: &str,
    trace: &Trace,
    table: &str,
    state: &Arc<StatementState>,
) -> rusqlite::Result<()> {
    const MODULE: Module<VirtualTable> = Module::read_only_module();
    let origin = Origin { trace: trace.clone(), table: table.to_owned(), state: Arc::clone(state) };
    // All that a panic could leave half done are caches, which are filled whole or not at all.
    db.create_module(module, &MODULE, Some(AssertUnwindSafe(origin)))
}

#[repr(C)]
pub struct VirtualTable {
    base: ffi::sqlite3_vtab,
    pub origin: Origin,
    pub columns: Vec<ColumnInfo>,
    rows: OnceLock<f64>,
}

impl VirtualTable {
    fn estimated_rows(&self) -> f64 {
        let Origin { trace, table, .. } = &self.origin;
        let Ok(Found::Rows(sources)) = trace.find(table) else { return TYPICAL_ROWS };
        // One recording stands for all. Whatever is wrong with it, the scan will say.
        let chunks = |part: &crate::trace::Part, table| part.chunks(table).map_or(0, |chunks| chunks.len());
        let first: usize = trace
            .parts
            .iter()
            .take(1)
            .flat_map(|part| sources.iter().map(|source| chunks(part, source.table)))
            .sum();
        (first.max(1) * trace.parts.len()) as f64 * TYPICAL_ROWS
    }
}

// SAFETY: the pointers in `base` belong to SQLite, which uses them only on the thread that has the connection.
unsafe impl Send for VirtualTable {}

// SAFETY: the struct is `repr(C)` and begins with `sqlite3_vtab`, as SQLite requires.
unsafe impl VTab for VirtualTable {
    type Aux = AssertUnwindSafe<Origin>;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        db: &mut VTabConnection,
        origin: Option<&Self::Aux>,
        _module: &str,
        _database: &str,
        _table: &str,
        _arguments: &[&str],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let origin = origin.ok_or(rusqlite::Error::InvalidQuery)?.0.clone();
        let columns = origin
            .trace
            .find(&origin.table)
            .and_then(|table| table.columns())
            .map_err(|error| origin.state.fail(error))?;
        let declare = |column: &ColumnInfo| {
            format!(
                "{} {}{}",
                quote_identifier(&column.name),
                column.kind.sql_name(),
                if column.hidden { " HIDDEN" } else { "" }
            )
        };
        let declaration =
            format!("CREATE TABLE x ({})", columns.iter().map(declare).collect::<Vec<_>>().join(", "));
        db.config(VTabConfig::Innocuous)?;
        Ok((
            CString::new(declaration)?.into(),
            Self { base: ffi::sqlite3_vtab::default(), origin, columns, rows: OnceLock::new() },
        ))
    }

    fn best_index(&self, info: &mut IndexInfo) -> rusqlite::Result<bool> {
        let rows = *self.rows.get_or_init(|| self.estimated_rows());
        let strategy = Strategy::choose(info, &self.columns, rows, self.origin.trace.memory_limit() / 2)?;
        let mut strategies = lock(&self.origin.state.strategies);
        info.set_idx_num(strategies.len() as i32);
        strategies.push(Arc::new(strategy));
        Ok(true)
    }

    fn open<'a>(&'a self) -> rusqlite::Result<Cursor<'a>> {
        Ok(Cursor::new(self))
    }
}

impl CreateVTab for VirtualTable {
    const KIND: VTabKind = VTabKind::Eponymous;
}
