//! The tables of the attached input: those of the schema, and any that a later version or a user added.

use std::collections::HashMap;

use rocpd_schema::records::{Metadata, Record};
use rocpd_schema::{Recording, Table, mentions, quote_identifier};
use rusqlite::{Connection, Result};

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
    /// Each column that is declared as one, and the table that it refers to.
    pub foreign_keys: Vec<(String, String)>,
    /// Which table of the schema it is, if any.
    pub known: Option<&'static Table>,
}

impl SourceTable {
    pub fn is(&self, table: &Table) -> bool {
        self.known == Some(table)
    }

    /// Whether it is called `stem`, but for its recording's suffix.
    pub fn is_named(&self, stem: &str) -> bool {
        self.stem.as_deref() == Some(stem)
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

/// The statements that define the attached input's tables and views, by name.
pub(super) struct Definitions {
    tables: HashMap<String, String>,
    views: Vec<(String, String)>,
}

impl Definitions {
    pub fn read(db: &Connection) -> Result<Self> {
        let mut statement = db.prepare("SELECT name, sql FROM source.sqlite_master WHERE type = ?")?;
        let mut of_type = |kind| {
            statement.query_map([kind], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<Vec<_>>>()
        };
        Ok(Self { tables: of_type("table")?.into_iter().collect(), views: of_type("view")? })
    }

    pub fn tables_of(&self, db: &Connection, recording: &Recording) -> Result<Vec<SourceTable>> {
        let describe = |name: &String, stem: Option<&str>, known| {
            Ok(SourceTable {
                stored_name: name.clone(),
                stem: stem.map(str::to_owned),
                name: name.clone(),
                definition: self.tables.get(name).cloned().unwrap_or_default(),
                columns: pragma(db, "table_info", name, |row| {
                    Ok(row.get::<_, String>("name")?.to_ascii_lowercase())
                })?,
                foreign_keys: pragma(db, "foreign_key_list", name, |row| {
                    Ok((row.get::<_, String>("from")?.to_ascii_lowercase(), row.get("table")?))
                })?,
                known,
            })
        };
        let known = recording.tables.iter().map(|it| describe(&it.name, Some(it.table.name), Some(it.table)));
        let others = recording.other_tables.iter().map(|it| {
            // Some writers give every table a suffix but the metadata.
            if it.name.eq_ignore_ascii_case(Metadata::TABLE.name)
                && recording.stored(Metadata::TABLE).is_none()
            {
                describe(&it.name, Some(Metadata::TABLE.name), Some(Metadata::TABLE))
            } else {
                describe(&it.name, it.stem.as_deref(), None)
            }
        });
        known.chain(others).collect()
    }

    /// The names and definitions of the views that are built on `tables` that we do not know, and so have no view of ours.
    pub fn views_over_unknown(&self, tables: &[SourceTable]) -> Vec<&(String, String)> {
        let unknown = tables.iter().filter(|table| table.known.is_none());
        let mut names: Vec<&str> = unknown
            .flat_map(|table| table.stem.iter().chain([&table.stored_name]))
            .map(String::as_str)
            .collect();
        let mut views = Vec::new();
        // A view is mostly defined after those that it is built on.
        for view @ (name, sql) in &self.views {
            if names.iter().any(|name| mentions(sql, name)) {
                names.push(name);
                views.push(view);
            }
        }
        views
    }
}

fn pragma<T>(
    db: &Connection,
    name: &str,
    table: &str,
    read: impl Fn(&rusqlite::Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    db.pragma(Some("source"), name, table, |row| read(row).map(|value| rows.push(value)))?;
    Ok(rows)
}
