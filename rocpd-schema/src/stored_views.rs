//! Stores the views in a file, so that plain `sqlite3` and AMD's tools can read it.

use std::collections::BTreeMap;

use rusqlite::Connection;

use crate::{Error, StoredColumn, quote_identifier, recordings, records, views};

/// SQLite allows 500 terms in one compound `SELECT`; longer unions are nested.
const TERMS_PER_UNION: usize = 200;

/// One recording's table: its name in the file, and its columns.
type Member<'a> = (&'a str, &'a [StoredColumn]);

/// Creates, or replaces, a view over each base table of all recordings in `db`, known to this release or not,
/// and every view that is built on those. Recordings may differ in their schema versions.
///
/// A table that no recording has gets no view, as AMD's `merge` fails on a `rocpd_*` view without a table.
pub fn store_views(db: &Connection) -> Result<(), Error> {
    let recordings = recordings(db)?;
    let mut members: BTreeMap<&str, Vec<Member<'_>>> = BTreeMap::new();
    for recording in &recordings {
        for stored in &recording.tables {
            members.entry(stored.table.name).or_default().push((&stored.name, &stored.columns));
        }
        for other in &recording.other_tables {
            if let Some(stem) = &other.stem {
                members.entry(stem).or_default().push((&other.name, &other.columns));
            }
        }
    }
    for (&name, members) in &members {
        // A table without a suffix stands where the view would.
        if !db.table_exists(Some("main"), name)? {
            replace_view(db, name, &union_of(members, &columns_of(name, members)))?;
        }
    }
    let absent: Vec<_> = records::tables().filter(|table| !members.contains_key(table.name)).collect();
    for table in &absent {
        if !db.table_exists(Some("main"), table.name)? {
            db.execute_batch(&format!("DROP VIEW IF EXISTS main.{}", table.name))?;
        }
    }
    for view in views::all() {
        let select = view.sql(&|table, column| {
            members.get(table.name).is_none_or(|members| members.iter().any(|member| has(member, column)))
        });
        let stand_ins: Vec<String> = (absent.iter().filter(|table| mentions(&select, table.name)))
            .map(|table| {
                let columns: Vec<&str> = table.columns.iter().map(|column| column.name).collect();
                format!("{} AS (SELECT {} WHERE 0)", table.name, list(&("", &[]), &columns))
            })
            .collect();
        let select = match stand_ins.is_empty() {
            true => select,
            false => format!("WITH {}\nSELECT * FROM (\n{select}\n)", stand_ins.join(",\n")),
        };
        replace_view(db, view.name, &select)?;
    }
    Ok(())
}

/// Whether `name` stands in `sql` as a word of its own, in any case.
pub fn mentions(sql: &str, name: &str) -> bool {
    sql.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.eq_ignore_ascii_case(name))
}

fn has((_, columns): &Member<'_>, name: &str) -> bool {
    columns.iter().any(|column| column.name == name)
}

/// The columns that any of `members` has: in their own order if they agree, and else the schema's first.
fn columns_of<'a>(table: &str, members: &[Member<'a>]) -> Vec<&'a str> {
    let mut names = Vec::new();
    for column in members.iter().flat_map(|&(_, columns)| columns) {
        if !names.contains(&column.name.as_str()) {
            names.push(column.name.as_str());
        }
    }
    if members.iter().any(|(_, columns)| columns.len() < names.len())
        && let Some(known) = records::tables().find(|known| known.name == table)
    {
        names.sort_by_key(|&name| known.columns.iter().take_while(|column| column.name != name).count());
    }
    names
}

fn replace_view(db: &Connection, name: &str, select: &str) -> rusqlite::Result<()> {
    let name = quote_identifier(name);
    db.execute_batch(&format!("DROP VIEW IF EXISTS main.{name}; CREATE VIEW main.{name} AS\n{select}"))
}

fn list(member: &Member<'_>, columns: &[&str]) -> String {
    let term = |name: &&str| {
        format!("{}{}", if has(member, name) { "" } else { "NULL AS " }, quote_identifier(name))
    };
    columns.iter().map(term).collect::<Vec<_>>().join(", ")
}

fn union_of(members: &[Member<'_>], columns: &[&str]) -> String {
    let select = |member: &Member<'_>| {
        let as_stored = member.1.iter().map(|column| column.name.as_str()).eq(columns.iter().copied());
        let columns = if as_stored { "*".to_owned() } else { list(member, columns) };
        format!("SELECT {columns} FROM {}", quote_identifier(member.0))
    };
    let mut terms: Vec<String> = members.iter().map(select).collect();
    while terms.len() > TERMS_PER_UNION {
        terms = terms
            .chunks(TERMS_PER_UNION)
            .map(|chunk| format!("SELECT * FROM ({})", chunk.join("\nUNION ALL ")))
            .collect();
    }
    terms.join("\nUNION ALL ")
}
