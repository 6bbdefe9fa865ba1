//! SQL over a trace. SQLite plans and computes; every view is a virtual table that a scan feeds.

mod attached;
mod copied;
mod cursor;
mod extremes;
mod functions;
mod grouped;
mod join_index;
mod namespace;
mod results;
mod statements;
mod statistics;
mod strategy;
mod virtual_table;

use std::sync::Arc;

use arrow_array::RecordBatch;
use rusqlite::{Connection, Statement};

use self::namespace::{SOURCE_ENDING, Watcher};
use self::results::ResultBuilder;
pub use self::statements::Parameters;
use self::statements::{bind, split_statements};
use self::virtual_table::StatementState;
use crate::error::near_names;
use crate::kernel_counters::KernelCounters;
use crate::{CommonSchema, Error, Result, Trace};

/// SQLite instructions between two looks at whether the query was cancelled.
const CANCEL_INTERVAL: i32 = 100_000;

/// A SQL connection to a trace. What statements create lives in the session, never in an input.
pub struct Session {
    db: Connection,
    trace: Trace,
    state: Arc<StatementState>,
    watcher: Watcher,
}

impl Session {
    /// Connects to `trace`, with its window and its derived tables.
    pub fn new(trace: &Trace) -> Result<Self> {
        // The empty name gives a database that spills to a temporary file when it grows.
        let db = Connection::open("").map_err(plain_error)?;
        let mut session =
            Self { db, trace: trace.clone(), state: Arc::default(), watcher: Watcher::default() };
        session.set_up().map_err(plain_error)?;
        Ok(session)
    }

    fn set_up(&mut self) -> rusqlite::Result<()> {
        let cache_kib = (self.trace.memory_limit() / 8) >> 10;
        let helpers = rayon::current_num_threads() - 1;
        self.db
            .execute_batch(&format!("PRAGMA cache_size = -{cache_kib}; PRAGMA threads = {helpers}; BEGIN"))?;
        functions::register(&self.db)?;
        self.offer_all()?;
        self.watcher.watch(&mut self.db)?;
        let monitor = self.trace.monitor().clone();
        self.db.progress_handler(CANCEL_INTERVAL, Some(move || monitor.check().is_err()))?;
        self.db.execute_batch("COMMIT")
    }

    /// Runs the statements in `sql` and discards their rows.
    pub fn execute(&self, sql: &str) -> Result<()> {
        self.query(sql, Parameters::None, |_| Ok(()))
    }

    /// Runs the statements in `sql`, and streams the rows of the last to `sink`.
    ///
    /// A statement with columns gives at least one batch, if only an empty one. A column's type is
    /// that of its values and may differ between batches; [`CommonSchema`] evens that out.
    pub fn query<E: From<Error>>(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
        mut sink: impl FnMut(RecordBatch) -> Result<(), E>,
    ) -> Result<(), E> {
        let statements = split_statements(sql);
        for (number, sql) in statements.iter().enumerate() {
            let is_last = number + 1 == statements.len();
            let outcome = match self.prepare(sql)? {
                Some(statement) if is_last => self.run(statement, parameters, &mut sink),
                Some(statement) => self.run(statement, Parameters::None, &mut |_| Ok(())),
                None => Ok(()),
            };
            self.state.clear();
            outcome?;
            attached::protect_inputs(&self.db, &self.trace).map_err(plain_error)?;
        }
        Ok(())
    }

    /// The whole result of a [`query`](Self::query), in batches of one schema.
    pub fn table(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<RecordBatch>> {
        let (mut batches, mut common) = (Vec::new(), CommonSchema::default());
        self.query(sql, parameters, |batch| {
            common.include(&batch);
            batches.push(batch);
            Ok::<_, Error>(())
        })?;
        batches.into_iter().map(|batch| common.conform(&batch)).collect()
    }

    /// The names of all tables, columns and added functions, sorted, for completion.
    pub fn names(&self) -> Vec<String> {
        let tables = self.table_names();
        // Finding the columns of `kernel_counters` takes a scan.
        let quick = tables.iter().filter(|table| *table != KernelCounters::NAME);
        let columns: Vec<String> = quick.flat_map(|table| self.column_names(table)).collect();
        let functions = functions::NAMES.iter().map(|&name| name.to_owned());
        let mut names: Vec<String> = tables.into_iter().chain(columns).chain(functions).collect();
        names.sort();
        names.dedup();
        names
    }

    /// Whether `sql` ends with a semicolon that ends a statement.
    pub fn is_complete(sql: &str) -> bool {
        // SAFETY: the string ends in NUL and outlives the call, which only reads it.
        std::ffi::CString::new(sql)
            .is_ok_and(|sql| unsafe { rusqlite::ffi::sqlite3_complete(sql.as_ptr()) != 0 })
    }

    fn run<E: From<Error>>(
        &self,
        mut statement: Statement<'_>,
        parameters: Parameters<'_>,
        sink: &mut dyn FnMut(RecordBatch) -> Result<(), E>,
    ) -> Result<(), E> {
        bind(&mut statement, parameters)?;
        let mut result = ResultBuilder::new(&statement);
        let (mut rows, mut sent) = (statement.raw_query(), false);
        while let Some(row) = rows.next().map_err(|error| self.explain(&error, ""))? {
            result.push(row);
            if result.is_full() {
                sink(result.finish()?)?;
                sent = true;
            }
        }
        let last = result.finish()?;
        if last.num_columns() > 0 && (last.num_rows() > 0 || !sent) { sink(last) } else { Ok(()) }
    }

    /// The error behind SQLite's, or else SQLite's with the names that may have been meant.
    fn explain(&self, error: &rusqlite::Error, sql: &str) -> Error {
        if let Some(cause) = self.state.take_error().or_else(|| self.trace.monitor().check().err()) {
            return cause;
        }
        // Text that is copied from a web page has these, and they look like any space.
        let message = message(error).replace('\u{a0}', "<no-break space>");
        let unknown = |kind: &str| message.strip_prefix(kind).and_then(|name| name.rsplit('.').next());
        let mut tables = self.table_names();
        let (wrong, candidates) = if let Some(column) = unknown("no such column: ") {
            let words: Vec<&str> = sql.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            tables.retain(|table| words.iter().any(|word| word.eq_ignore_ascii_case(table)));
            (column, tables.iter().flat_map(|table| self.column_names(table)).collect())
        } else if let Some(function) = unknown("no such function: ") {
            (function, self.first_column("SELECT DISTINCT name FROM pragma_function_list", []))
        } else {
            (unknown("no such table: ").unwrap_or_default(), tables)
        };
        Error::Sql { near: near_names(wrong, candidates.iter().map(String::as_str)), message }
    }

    fn table_names(&self) -> Vec<String> {
        let mut names =
            self.first_column("SELECT name FROM sqlite_master UNION SELECT name FROM sqlite_temp_master", []);
        names.retain(|name| !name.ends_with(SOURCE_ENDING));
        names
    }

    fn column_names(&self, table: &str) -> Vec<String> {
        self.first_column("SELECT name FROM pragma_table_xinfo(?1)", [table])
    }

    /// For suggestions, which are better left out than allowed to fail.
    fn first_column(&self, sql: &str, parameters: impl rusqlite::Params) -> Vec<String> {
        let names = self
            .db
            .prepare(sql)
            .and_then(|mut statement| statement.query_map(parameters, |row| row.get(0))?.collect());
        names.unwrap_or_default()
    }
}

fn message(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    }
}

fn plain_error(error: rusqlite::Error) -> Error {
    Error::Sql { message: message(&error), near: Vec::new() }
}
