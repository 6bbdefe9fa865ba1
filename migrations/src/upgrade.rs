//! Upgrades a recording that another tool wrote, which may not be quite what its version says.
//!
//! The steps name each column that they carry over. So before they run, what the recording lacks is
//! added, and what it has in excess is saved, to be put back after them.

use rusqlite::Connection;

use crate::templates::{Column, columns, templates};
use crate::{Error, STEPS, SchemaVersion, instantiate, migrate};

/// For each version that added a column, one such column with its table.
const SIGNS: [(SchemaVersion, &str, &str); 4] = [
    (SchemaVersion::V3_0_2, "rocpd_kernel_dispatch", "graph_exec_id"),
    (SchemaVersion::V3_0_3, "rocpd_pmc_event", "sample_id"),
    (SchemaVersion::V3_0_4, "rocpd_hip_event", "hip_event_handle"),
    (SchemaVersion::V3_0_5, "rocpd_info_pmc", "shader_array"),
];

/// As [`migrate`], for a recording that declares the version `declared` but may have later or unknown
/// columns, or lack some tables and columns. No value is lost. Run it in a transaction, with foreign keys off.
pub fn upgrade(
    db: &Connection,
    suffix: &str,
    guid: &str,
    declared: SchemaVersion,
    to: SchemaVersion,
) -> Result<(), Error> {
    let mut from = declared;
    for (version, table, column) in SIGNS {
        if has(&columns(db, &format!("{table}{suffix}"))?, column) {
            from = from.max(version);
        }
    }
    if from > to {
        return Err(Error::Downgrade { from, to });
    }
    let mut saved = Vec::new();
    for template in templates(from)? {
        let table = format!("{}{suffix}", template.name.trim_end_matches("{{uuid}}"));
        let stored = columns(db, &table)?;
        if stored.is_empty() {
            db.execute_batch(&instantiate(&template.sql, suffix, guid))?;
            continue;
        }
        for missing in template.columns.iter().filter(|column| !has(&stored, &column.name)) {
            let default = missing.default.as_ref().map(|sql| instantiate(sql, suffix, guid));
            add_column(db, &table, &Column { default, ..missing.clone() })?;
        }
        let excess: Vec<Column> =
            stored.into_iter().filter(|column| !has(&template.columns, &column.name)).collect();
        if !excess.is_empty() && is_rebuilt(&template.name, from, to) {
            db.execute(
                &format!("CREATE TEMP TABLE saved_{} AS SELECT * FROM main.{}", saved.len(), quote(&table)),
                [],
            )?;
            saved.push((table, excess));
        }
    }
    migrate(db, suffix, guid, Some(from), to)?;
    for (index, (table, excess)) in saved.iter().enumerate() {
        put_back(db, &format!("temp.saved_{index}"), table, excess)?;
    }
    Ok(())
}

fn is_rebuilt(template: &str, from: SchemaVersion, to: SchemaVersion) -> bool {
    let rename = format!("ALTER TABLE {} RENAME", quote(template));
    STEPS.iter().any(|&(version, sql)| from < version && version <= to && sql.contains(&rename))
}

fn put_back(db: &Connection, saved: &str, table: &str, excess: &[Column]) -> rusqlite::Result<()> {
    let present = columns(db, table)?;
    for column in excess {
        if !has(&present, &column.name) {
            // Its type and default are the file's own text, which is not for running.
            add_column(
                db,
                table,
                &Column {
                    name: column.name.clone(),
                    declared_type: quote(&column.declared_type),
                    default: None,
                },
            )?;
        }
        let (table, name) = (quote(table), quote(&column.name));
        let sql = format!(
            "UPDATE main.{table} AS new SET {name} = old.{name} FROM {saved} AS old WHERE old.id = new.id AND old.{name} NOT NULL"
        );
        db.execute(&sql, [])?;
    }
    db.execute_batch(&format!("DROP TABLE {saved}"))
}

fn add_column(db: &Connection, table: &str, column: &Column) -> rusqlite::Result<()> {
    let (table, name, default) =
        (quote(table), quote(&column.name), column.default.as_deref().unwrap_or("NULL"));
    db.execute(
        &format!("ALTER TABLE main.{table} ADD COLUMN {name} {} DEFAULT {default}", column.declared_type),
        [],
    )
    .map(drop)
}

fn has(columns: &[Column], name: &str) -> bool {
    columns.iter().any(|column| column.name.eq_ignore_ascii_case(name))
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
