//! SQL over a trace. SQLite plans and computes; every view is a virtual table that a scan feeds.

mod attached;
mod cursor;
mod functions;
mod grouped;
mod join_index;
mod results;
mod statements;
mod strategy;
mod virtual_table;

use std::sync::Arc;

use arrow_array::RecordBatch;
use rocpd_schema::quote_identifier;
use rocpd_schema::views::{self, Body};
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Connection, Statement};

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
}

impl Session {
    /// Connects to `trace`, with its window and its derived tables.
    pub fn new(trace: &Trace) -> Result<Self> {
        // The empty name gives a database that spills to a temporary file when it grows.
        let db = Connection::open("").map_err(plain_error)?;
        let mut session = Self { db, trace: trace.clone(), state: Arc::default() };
        session.set_up().map_err(plain_error)?;
        Ok(session)
    }

    fn set_up(&mut self) -> rusqlite::Result<()> {
        let cache_kib = (self.trace.memory_limit() / 8) >> 10;
        let helpers = rayon::current_num_threads() - 1;
        self.db
            .execute_batch(&format!("PRAGMA cache_size = -{cache_kib}; PRAGMA threads = {helpers}; BEGIN"))?;
        functions::register(&self.db)?;
        for table in self.trace.tables() {
            let name = quote_identifier(&table.name);
            if let Some(Body::Query { sql, .. }) =
                views::all().iter().find(|view| view.name == table.name).map(|view| &view.body)
            {
                self.db.execute_batch(&format!("CREATE VIEW {name} AS {sql}"))?;
            } else if table.name == KernelCounters::NAME {
                // Finding its columns takes a scan. A bare module connects only when a query names it.
                virtual_table::register(&self.db, &table.name, &self.trace, &table.name, &self.state)?;
            } else {
                self.create_table(&table.name, &self.trace, &table.name)?;
            }
        }
        let monitor = self.trace.monitor().clone();
        self.db.progress_handler(CANCEL_INTERVAL, Some(move || monitor.check().is_err()))?;
        self.db.execute_batch("COMMIT")
    }

    fn create_table(&self, name: &str, trace: &Trace, table: &str) -> rusqlite::Result<()> {
        let module = format!("{name} scan");
        virtual_table::register(&self.db, &module, trace, table, &self.state)?;
        self.db.execute_batch(&format!(
            "CREATE VIRTUAL TABLE {} USING {}",
            quote_identifier(name),
            quote_identifier(&module)
        ))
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
        let columns: Vec<String> = tables.iter().flat_map(|table| self.column_names(table)).collect();
        let functions = functions::NAMES.iter().map(|&name| name.to_owned());
        let mut names: Vec<String> = tables
            .into_iter()
            .chain(columns)
            .chain(functions)
            .chain([KernelCounters::NAME.to_owned()])
            .collect();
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

    fn prepare(&self, sql: &str) -> Result<Option<Statement<'_>>> {
        loop {
            match Batch::new(&self.db, sql).next() {
                Err(error) if self.make_way(&message(&error)) => {}
                other => return other.map_err(|error| self.explain(&error, sql)),
            }
        }
    }

    /// Removes the cause of an error that a script written for AMD's tool would not meet there.
    fn make_way(&self, message: &str) -> bool {
        if let Some(name) = message.strip_prefix("no such table: ") {
            // The table of one recording, by the suffixed name that it has in its file.
            return self.trace.split().iter().any(|recording| {
                let stored =
                    recording.recordings().flat_map(|one| &one.tables).find(|stored| stored.name == name);
                stored.is_some_and(|stored| self.create_table(name, recording, stored.table.name).is_ok())
            });
        }
        // The script has a table of its own under a name that this tool added.
        let taken = message.strip_prefix("table ").and_then(|rest| rest.strip_suffix(" already exists"));
        let is_ours = "SELECT name FROM sqlite_master WHERE name = ?1 COLLATE NOCASE AND sql LIKE 'CREATE VIRTUAL%scan\"'";
        let ours = taken.and_then(|name| {
            self.db
                .query_row(is_ours, [name.trim_matches(['"', '`', '[', ']'])], |row| row.get::<_, String>(0))
                .ok()
        });
        ours.is_some_and(|name| {
            self.db.execute_batch(&format!("DROP TABLE main.{}", quote_identifier(&name))).is_ok()
        })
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
        tables.push(KernelCounters::NAME.to_owned());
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
        self.first_column("SELECT name FROM sqlite_master UNION SELECT name FROM sqlite_temp_master", [])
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
