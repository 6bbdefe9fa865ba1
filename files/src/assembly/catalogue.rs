//! Keeps the tables of finished recordings out of SQLite's sight until the file is complete.
//!
//! Creating or altering a table costs time in proportion to the tables already there, and 1,024
//! recordings have over 20,000. So the entries of each recording leave `sqlite_master` when it is
//! done, and all return at the end. Their pages stay where they are.

use std::collections::HashSet;

use rocpd_schema::{records, views};
use rusqlite::types::Value;
use rusqlite::{Connection, Result, params_from_iter};

/// The one table that all recordings share.
const NOT_SHARED: &str = "tbl_name != 'sqlite_sequence'";

pub(super) struct Catalogue {
    entries: Vec<[Value; 5]>,
    /// In lower case, which is how SQLite compares them.
    names: HashSet<String>,
    suffixes: HashSet<String>,
    /// The names and definitions of those views of the inputs that are carried over.
    views: Vec<(String, String)>,
}

impl Catalogue {
    pub fn new() -> Self {
        let views =
            views::all().iter().map(|view| view.name).chain(records::tables().map(|table| table.name));
        // Tables without a suffix would stand where the views go.
        let suffixes = HashSet::from([String::new()]);
        Self { entries: Vec::new(), names: views.map(str::to_owned).collect(), suffixes, views: Vec::new() }
    }

    /// `wanted`, unless another recording has it.
    pub fn claim_suffix(&mut self, wanted: &str, guid: &str) -> String {
        claim(
            &mut self.suffixes,
            wanted,
            &format!("_{}", guid.replace(|c: char| !c.is_ascii_alphanumeric(), "_")),
        )
    }

    /// `wanted`, unless a view or another table has it.
    pub fn claim_name(&mut self, wanted: &str, suffix: &str) -> String {
        claim(&mut self.names, wanted, &format!("{wanted}{suffix}"))
    }

    /// Notes a view for [`restore_views`](Self::restore_views). Of several with one name, the first counts.
    pub fn keep_view(&mut self, name: &str, definition: &str) {
        if !self.views.iter().any(|(kept, _)| kept.eq_ignore_ascii_case(name)) {
            self.views.push((name.to_owned(), definition.to_owned()));
        }
    }

    /// Comes after our own views, so that those win: creating a view under a name that is taken fails.
    /// Their definitions are stored and never run.
    pub fn restore_views(&self, db: &Connection) {
        for (_, definition) in &self.views {
            let _ = db.execute(definition, []);
        }
    }

    pub fn set_aside(&mut self, db: &Connection) -> Result<()> {
        let mut statement = db.prepare(&format!("SELECT * FROM main.sqlite_master WHERE {NOT_SHARED}"))?;
        let entries = statement
            .query_map([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?]))?;
        self.entries.extend(entries.collect::<Result<Vec<_>>>()?);
        if db.table_exists(Some("main"), "sqlite_sequence")? {
            // Each insert searches it. A table without a row there goes on from its greatest id.
            db.execute_batch("DELETE FROM main.sqlite_sequence")?;
        }
        edit(db, || db.execute_batch(&format!("DELETE FROM main.sqlite_master WHERE {NOT_SHARED}")))
    }

    pub fn restore(&self, db: &Connection) -> Result<()> {
        edit(db, || {
            let mut insert = db.prepare("INSERT INTO main.sqlite_master VALUES (?, ?, ?, ?, ?)")?;
            self.entries.iter().try_for_each(|entry| insert.execute(params_from_iter(entry)).map(drop))
        })
    }
}

fn claim(taken: &mut HashSet<String>, first_choice: &str, second_choice: &str) -> String {
    let mut choice = first_choice.to_owned();
    let mut attempts = 0;
    while !taken.insert(choice.to_ascii_lowercase()) {
        attempts += 1;
        choice = if attempts == 1 { second_choice.to_owned() } else { format!("{second_choice}_{attempts}") };
    }
    choice
}

/// SQLite's procedure for editing a schema: a new schema version makes the next query read it again.
fn edit(db: &Connection, change: impl FnOnce() -> Result<()>) -> Result<()> {
    let version: i64 = db.pragma_query_value(Some("main"), "schema_version", |row| row.get(0))?;
    db.pragma_update(None, "writable_schema", true)?;
    change()?;
    db.pragma_update(Some("main"), "schema_version", version + 1)?;
    db.pragma_update(None, "writable_schema", false)?;
    db.query_row("SELECT COUNT(*) FROM main.sqlite_master", [], |_| Ok(()))
}
