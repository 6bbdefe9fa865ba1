//! The tables of the attached input: those of the schema, and any that a later version or a user added.

use std::collections::HashMap;

use rocpd_schema::{Recording, Table, quote_identifier, records};
use rusqlite::{Connection, Result};

/// Virtual tables have no root page, and reading one would run code that the file chose.
const PLAIN_TABLES: &str = r"
    SELECT name, sql FROM source.sqlite_master
    WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\'";

pub(crate) struct SourceTable {
    /// Its name in the input.
    pub stored_name: String,
    /// That name less its recording's suffix, if it has it.
    pub(super) stem: Option<String>,
    /// Its name in the output.
    pub(super) name: String,
    pub(super) definition: String,
    /// In lower case, and without those that are computed.
    pub columns: Vec<String>,
    /// Which table of the schema it is, if any.
    pub known: Option<&'static Table>,
}

impl SourceTable {
    pub fn is(&self, table: &Table) -> bool {
        self.known == Some(table)
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    /// How SQL refers to it in the input.
    pub fn source(&self) -> String {
        format!("source.{}", quote_identifier(&self.stored_name))
    }

    /// How SQL refers to it in the output.
    pub fn target(&self) -> String {
        format!("main.{}", quote_identifier(&self.name))
    }
}

/// The tables of each of `recordings`. Those that belong to none go with the first.
pub(super) fn by_recording(db: &Connection, recordings: &[Recording]) -> Result<Vec<Vec<SourceTable>>> {
    let owners: HashMap<&str, usize> = recordings.iter().map(|one| one.suffix.as_str()).zip(0..).collect();
    let mut tables: Vec<Vec<SourceTable>> = recordings.iter().map(|_| Vec::new()).collect();
    let mut statement = db.prepare(PLAIN_TABLES)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (name, definition): (String, String) = (row.get(0)?, row.get(1)?);
        let is_rocpd = name.starts_with("rocpd_") || name.starts_with("ext_");
        let mut splits = (1..=name.len()).filter_map(|at| name.split_at_checked(at));
        let owned = splits.find_map(|(stem, suffix)| Some((stem, *owners.get(suffix)?))).filter(|_| is_rocpd);
        // Some writers give every table a suffix but the metadata.
        let is_shared_metadata = name == "rocpd_metadata"
            && !db.table_exists(Some("source"), format!("{name}{}", recordings[0].suffix).as_str())?;
        let owned = owned.or(is_shared_metadata.then_some((&name, 0)));
        tables[owned.map_or(0, |(_, owner)| owner)].push(SourceTable {
            stem: owned.map(|(stem, _)| stem.to_owned()),
            known: owned.and_then(|(stem, _)| records::tables().find(|table| table.name == stem)),
            columns: columns(db, &name)?,
            definition,
            name: name.clone(),
            stored_name: name.clone(),
        });
    }
    Ok(tables)
}

fn columns(db: &Connection, table: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    db.pragma(Some("source"), "table_info", table, |row| {
        names.push(row.get::<_, String>("name")?.to_ascii_lowercase());
        Ok(())
    })?;
    Ok(names)
}
