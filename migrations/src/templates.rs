//! The tables of each version, as its steps leave them.
//!
//! A step renames tables, and SQLite then parses every table of the file again. So the steps run once,
//! in a database of their own, and a new recording gets only their outcome.

use std::sync::OnceLock;

use rusqlite::Connection;

use crate::{Error, STEPS, SchemaVersion};

/// A table of one version, with its placeholders still in.
pub struct Template {
    pub name: String,
    pub sql: String,
    pub columns: Vec<Column>,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub declared_type: String,
    pub default: Option<String>,
}

pub fn templates(version: SchemaVersion) -> Result<&'static [Template], Error> {
    static TEMPLATES: [OnceLock<Vec<Template>>; STEPS.len()] = [const { OnceLock::new() }; STEPS.len()];
    let step = STEPS.iter().position(|&(known, _)| known == version).ok_or(Error::UnknownVersion(version))?;
    if let Some(templates) = TEMPLATES[step].get() {
        return Ok(templates);
    }
    let db = Connection::open_in_memory()?;
    db.execute_batch(crate::STEP_SETTINGS)?;
    STEPS[..=step].iter().try_for_each(|(_, sql)| db.execute_batch(sql))?;
    let template = |row: &rusqlite::Row<'_>| {
        let name: String = row.get(0)?;
        Ok(Template { columns: columns(&db, &name)?, name, sql: row.get(1)? })
    };
    let mut statement = db.prepare("SELECT name, sql FROM sqlite_master WHERE type = 'table'")?;
    let templates = statement.query_map([], template)?.collect::<Result<_, _>>()?;
    Ok(TEMPLATES[step].get_or_init(|| templates))
}

pub fn columns(db: &Connection, table: &str) -> rusqlite::Result<Vec<Column>> {
    let mut columns = Vec::new();
    db.pragma(Some("main"), "table_info", table, |row| {
        columns.push(Column {
            name: row.get("name")?,
            declared_type: row.get("type")?,
            default: row.get("dflt_value")?,
        });
        Ok(())
    })?;
    Ok(columns)
}
