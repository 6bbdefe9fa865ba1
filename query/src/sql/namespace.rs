//! The names that rocpd puts in a session, each of which gives way to a script that wants it.
//!
//! They are entries of `sqlite_master`, where people look for tables. Each stands for a source called
//! `<name> scan`, by which it is told from a script's own. SQLite's authorizer reports what a statement
//! creates, drops and reads while that is prepared, so no SQL is parsed here.

use std::sync::{Arc, Mutex, PoisonError};

use rocpd_schema::quote_identifier;
use rocpd_schema::views::{self, Body};
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Batch, Connection, OptionalExtension, Statement};

use super::copied::CopiedTable;
use super::{Session, message, plain_error, virtual_table};
use crate::kernel_counters::KernelCounters;
use crate::{Error, Result, Trace};

pub const SOURCE_ENDING: &str = " scan";

/// What the statement that is being prepared does with the names of the main database.
#[derive(Default)]
struct Intent {
    creates: Option<String>,
    drops: Option<String>,
    /// The names behind the sources that it reads.
    reads: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Watcher(Arc<Mutex<Intent>>);

impl Watcher {
    pub fn watch(&self, db: &mut Connection) -> rusqlite::Result<()> {
        let watcher = self.clone();
        db.authorizer(Some(move |context: AuthContext<'_>| {
            watcher.note(&context);
            Authorization::Allow
        }))
    }

    fn note(&self, context: &AuthContext<'_>) {
        use AuthAction::*;
        let mut intent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match context.action {
            _ if context.database_name.is_some_and(|name| name != "main") => {}
            CreateTable { table_name: name } | CreateView { view_name: name } => {
                intent.creates.get_or_insert_with(|| name.to_owned());
            }
            DropTable { table_name: name }
            | DropView { view_name: name }
            | DropVtable { table_name: name, .. } => {
                intent.drops.get_or_insert_with(|| name.to_owned());
            }
            Read { table_name, .. } => {
                intent.reads.extend(table_name.strip_suffix(SOURCE_ENDING).map(str::to_owned))
            }
            _ => {}
        }
    }

    fn take(&self) -> Intent {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Session {
    /// Puts every table of the trace in the session.
    pub(super) fn offer_all(&self) -> rusqlite::Result<()> {
        self.trace.tables().iter().try_for_each(|table| self.offer_own(&table.name))?;
        for table in CopiedTable::all(&self.trace) {
            // A table that a user added to an input may have a name that is taken.
            let _ = self.offer_copy(&table);
        }
        Ok(())
    }

    fn offer_own(&self, name: &str) -> rusqlite::Result<()> {
        match CopiedTable::widened(&self.trace, name) {
            Some(table) => self.offer_copy(&table),
            None => self.offer_scan(name, &self.trace, name),
        }
    }

    fn offer_scan(&self, name: &str, trace: &Trace, table: &str) -> rusqlite::Result<()> {
        let source = format!("{name}{SOURCE_ENDING}");
        virtual_table::register(&self.db, &source, trace, table, &self.state)?;
        let is_query =
            views::all().iter().any(|view| view.name == table && matches!(view.body, Body::Query { .. }));
        let (name, source) = (quote_identifier(name), quote_identifier(&source));
        // Finding the columns of `kernel_counters` takes a scan, which a view puts off until it is used.
        self.db.execute_batch(&if is_query || table == KernelCounters::NAME {
            format!("CREATE VIEW main.{name} AS SELECT * FROM {source}")
        } else {
            format!("CREATE VIRTUAL TABLE main.{name} USING {source}")
        })
    }

    fn offer_copy(&self, table: &CopiedTable<'_>) -> rusqlite::Result<()> {
        let (name, source) = (quote_identifier(&table.name), table.source());
        self.db.execute_batch(&format!("CREATE VIEW main.{name} AS SELECT * FROM {source}"))?;
        table.create(&self.db)
    }

    /// Offers a name that a script has let go of, or one recording's table by the suffixed name that it has in its file.
    fn offer_missing(&self, name: &str) -> bool {
        if let Some(table) = self.trace.tables().iter().find(|table| table.name.eq_ignore_ascii_case(name)) {
            return self.offer_own(&table.name).is_ok();
        }
        if let Some(table) = CopiedTable::named(&self.trace, name) {
            return self.offer_copy(&table).is_ok();
        }
        self.trace.split().iter().any(|recording| {
            let mut tables = recording.recordings().flat_map(|one| &one.tables);
            let stored = tables.find(|stored| stored.name.eq_ignore_ascii_case(name));
            stored.is_some_and(|stored| self.offer_scan(&stored.name, recording, stored.table.name).is_ok())
        })
    }

    /// Removes `name` and returns true, if it is one of ours.
    fn withdraw(&self, name: &str) -> rusqlite::Result<bool> {
        let ours = "SELECT type FROM main.sqlite_master WHERE name = ?1 COLLATE NOCASE AND instr(lower(sql), lower(?2))";
        let source = quote_identifier(&format!("{name}{SOURCE_ENDING}"));
        let kind: Option<String> = self.db.query_row(ours, [name, &source], |row| row.get(0)).optional()?;
        let dropped =
            kind.map(|kind| self.db.execute_batch(&format!("DROP {kind} main.{}", quote_identifier(name))));
        Ok(dropped.transpose()?.is_some())
    }

    /// `None` if there is nothing left to run.
    pub(super) fn prepare(&self, sql: &str) -> Result<Option<Statement<'_>>> {
        let mut withdrawn: Option<String> = None;
        loop {
            self.watcher.take();
            let prepared = Batch::new(&self.db, sql).next();
            let Intent { creates, drops, mut reads } = self.watcher.take();
            let complaint = prepared.as_ref().err().map(message).unwrap_or_default();
            // A script cannot know which of our names are tables and which are views.
            if let Some(name) = drops.filter(|_| prepared.is_ok() || complaint.starts_with("use DROP"))
                && self.withdraw(&name).map_err(plain_error)?
            {
                return Ok(None);
            }
            if let Some(name) = creates.or_else(|| name_in_the_way(&complaint))
                && self.withdraw(&name).map_err(plain_error)?
            {
                withdrawn = Some(name);
                continue;
            }
            let missing =
                complaint.strip_prefix("no such table: ").map(|name| name.trim_start_matches("main."));
            let is_withdrawn =
                |name: &str| withdrawn.as_ref().is_some_and(|taken| taken.eq_ignore_ascii_case(name));
            if let Some(name) = missing.filter(|name| is_withdrawn(name)) {
                let message = format!(
                    "a statement cannot read the {name} that it replaces; use CREATE TEMP TABLE, or another name"
                );
                return Err(Error::Sql { message, near: Vec::new() });
            }
            if missing.is_some_and(|name| self.offer_missing(name)) {
                continue;
            }
            let statement = prepared.map_err(|error| self.explain(&error, sql))?;
            reads.dedup();
            for table in reads.iter().filter_map(|name| CopiedTable::named(&self.trace, name)) {
                table.fill(&self.db)?;
            }
            return Ok(statement);
        }
    }
}

/// The name that a new index, a virtual table or a renamed table wants. The authorizer is not told of those.
fn name_in_the_way(complaint: &str) -> Option<String> {
    let name = (complaint.strip_suffix(" already exists").and_then(|rest| Some(rest.split_once(' ')?.1)))
        .or_else(|| complaint.strip_prefix("there is already another table or index with this name: "))
        .or_else(|| complaint.strip_prefix("there is already a table named "));
    name.map(|name| name.trim_matches(['"', '`', '[', ']']).to_owned())
}
