//! One recording on its way from the attached input to the output.

use std::cell::RefCell;
use std::collections::HashSet;

use rocpd_query::Monitor;
use rocpd_schema::records::{Metadata, Record};
use rocpd_schema::{Recording, Table, quote_identifier};
use rusqlite::Connection;

use super::SourceTable;
use super::catalogue::Catalogue;
use crate::error::Fault;

pub(crate) struct Transfer<'a> {
    db: &'a Connection,
    recording: &'a Recording,
    suffix: String,
    tables: Vec<SourceTable>,
    /// The names of those that have counted as progress.
    copied: RefCell<HashSet<String>>,
    monitor: &'a Monitor,
}

impl<'a> Transfer<'a> {
    /// Creates the tables as the input defines them, under names that are free in the output.
    pub(super) fn begin(
        db: &'a Connection,
        recording: &'a Recording,
        mut tables: Vec<SourceTable>,
        catalogue: &mut Catalogue,
        monitor: &'a Monitor,
    ) -> Result<Self, Fault> {
        for table in &tables {
            // `execute` refuses a second statement, which a file could hide behind the definition.
            db.execute(&table.definition, [])?;
        }
        let suffix = catalogue.claim_suffix(&recording.suffix, &recording.guid);
        // The schema's own tables choose first.
        tables.sort_by_key(|table| table.known.is_none());
        for table in &mut tables {
            let wanted = table.stem.as_ref().map_or(table.name.clone(), |stem| format!("{stem}{suffix}"));
            let name = catalogue.claim_name(&wanted, &suffix);
            if !name.eq_ignore_ascii_case(&table.name) {
                db.execute(
                    &format!("ALTER TABLE {} RENAME TO {}", table.target(), quote_identifier(&name)),
                    [],
                )?;
                table.name = name;
            }
        }
        Ok(Self { db, recording, suffix, tables, copied: RefCell::default(), monitor })
    }

    /// The output, with the input attached as `source`.
    pub fn db(&self) -> &Connection {
        self.db
    }

    pub fn recording(&self) -> &Recording {
        self.recording
    }

    /// What the recording's table names end in, in the output.
    pub fn suffix(&self) -> &str {
        &self.suffix
    }

    pub fn tables(&self) -> &[SourceTable] {
        &self.tables
    }

    pub fn table(&self, table: &Table) -> Option<&SourceTable> {
        self.tables.iter().find(|one| one.is(table))
    }

    pub fn copy_whole(&self, table: &SourceTable) -> Result<(), Fault> {
        self.copy(table, None, None).map(drop)
    }

    /// Copies the rows that meet `condition`, with `values` in place of the columns, and counts them.
    pub fn copy(
        &self,
        table: &SourceTable,
        condition: Option<&str>,
        values: Option<&[String]>,
    ) -> Result<usize, Fault> {
        self.monitor.check()?;
        let (source, target) = (table.source(), table.target());
        let width =
            |table: &str| self.db.prepare(&format!("SELECT * FROM {table}")).map(|all| all.column_count());
        let sql = if condition.is_none() && values.is_none() && width(&target)? == table.columns.len() {
            // In this form only, SQLite moves stored rows without decoding them.
            format!("INSERT OR FAIL INTO {target} SELECT * FROM {source}")
        } else {
            let columns: Vec<String> = table.columns.iter().map(|name| quote_identifier(name)).collect();
            let (values, condition) = (values.unwrap_or(&columns).join(", "), condition.unwrap_or("1"));
            format!(
                "INSERT OR FAIL INTO {target} ({}) SELECT {values} FROM {source} WHERE {condition}",
                columns.join(", ")
            )
        };
        let rows = self.db.execute(&sql, [])?;
        let is_first_copy = self.copied.borrow_mut().insert(table.name.clone());
        self.monitor.advance(u64::from(is_first_copy && table.known.is_some()));
        Ok(rows)
    }

    /// Makes the metadata name the recording. AMD's tool cannot open a file without a `uuid`, which
    /// rocprofiler-systems has left out.
    pub(super) fn finish(self) -> rusqlite::Result<()> {
        let table = format!("main.{}", quote_identifier(&format!("{}{}", Metadata::TABLE.name, self.suffix)));
        self.db.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY, tag TEXT NOT NULL, value TEXT NOT NULL)"
        ))?;
        let add = format!(
            "INSERT INTO {table} (tag, value) SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE tag = ?1)"
        );
        self.db.execute(&add, ("schema_version", self.recording.version.to_string()))?;
        for fact in [("uuid", &self.suffix), ("guid", &self.recording.guid)] {
            self.db.execute(&format!("UPDATE {table} SET value = ?2 WHERE tag = ?1"), fact)?;
            self.db.execute(&add, fact)?;
        }
        Ok(())
    }
}
