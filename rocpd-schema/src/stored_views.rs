//! Stores the views in a file, so that plain `sqlite3` and AMD's tools can read it.

use rusqlite::Connection;

use crate::{Error, StoredTable, Table, quote_identifier, recordings, records, views};

/// SQLite allows 500 terms in one compound `SELECT`; longer unions are nested.
const TERMS_PER_UNION: usize = 200;

/// Creates, or replaces, a `rocpd_*` view over each base table of all recordings in `db`, and every
/// view that is built on those. Recordings may differ in their schema versions.
pub fn store_views(db: &Connection) -> Result<(), Error> {
    let recordings = recordings(db)?;
    let copies = |table: &Table| -> Vec<&StoredTable> {
        recordings.iter().filter_map(|one| one.stored(table)).collect()
    };
    let mut absent = Vec::new();
    for table in records::tables() {
        let copies = copies(table);
        if copies.is_empty() && table.name.starts_with("ext_") {
            continue;
        }
        let (columns, lacking): (Vec<&str>, Vec<&str>) = (table.columns.iter())
            .map(|column| column.name)
            .partition(|name| copies.is_empty() || copies.iter().any(|stored| stored.has(name)));
        absent.extend(lacking.into_iter().map(|column| (table.name, column)));
        // A recording without a suffix has a table where the view would be.
        if copies.iter().all(|stored| stored.name != table.name) {
            replace_view(db, table.name, &union_of(&copies, &columns))?;
        }
    }
    for view in views::all() {
        replace_view(db, view.name, &view.sql(&|table, column| !absent.contains(&(table.name, column))))?;
    }
    Ok(())
}

fn replace_view(db: &Connection, name: &str, select: &str) -> rusqlite::Result<()> {
    let name = quote_identifier(name);
    db.execute_batch(&format!("DROP VIEW IF EXISTS main.{name}; CREATE VIEW main.{name} AS\n{select}"))
}

fn union_of(copies: &[&StoredTable], columns: &[&str]) -> String {
    let list = |has: &dyn Fn(&str) -> bool| {
        let term =
            |name: &&str| format!("{}{}", if has(name) { "" } else { "NULL AS " }, quote_identifier(name));
        columns.iter().map(term).collect::<Vec<_>>().join(", ")
    };
    let select = |stored: &&StoredTable| {
        let as_stored = stored.columns.iter().map(|column| column.name.as_str()).eq(columns.iter().copied());
        let columns = if as_stored { "*".to_owned() } else { list(&|name| stored.has(name)) };
        format!("SELECT {columns} FROM {}", quote_identifier(&stored.name))
    };
    let mut terms: Vec<String> = copies.iter().map(select).collect();
    if terms.is_empty() {
        return format!("SELECT {} WHERE 0", list(&|_| false));
    }
    while terms.len() > TERMS_PER_UNION {
        terms = terms
            .chunks(TERMS_PER_UNION)
            .map(|chunk| format!("SELECT * FROM ({})", chunk.join("\nUNION ALL ")))
            .collect();
    }
    terms.join("\nUNION ALL ")
}
