//! Finds the recordings in a database, with their versions and tables.
//!
//! Only the catalogue and plain tables are consulted: a file's own views and triggers never run.

use std::collections::BTreeMap;

use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension};

use crate::records::{self, InternedString, KernelDispatch, Metadata, Node, Process, Record};
use crate::{Error, SchemaVersion, Table, quote_identifier};

/// One set of tables, as one traced process writes it. A merged file holds several.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// What its table names end in.
    pub suffix: String,
    /// What the `guid` column of its rows holds.
    pub guid: String,
    /// The version that it declares. Its features show in its columns, which are the better guide.
    pub version: SchemaVersion,
    /// Those of the known tables that it has.
    pub tables: Vec<StoredTable>,
}

/// A table as one file stores it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredTable {
    /// Which table it is.
    pub table: &'static Table,
    /// Its name in the file, suffix included.
    pub name: String,
    /// The page at which its b-tree starts.
    pub root_page: u32,
    /// Its columns, in the file's order.
    pub columns: Vec<StoredColumn>,
}

/// A column as one file stores it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredColumn {
    /// Its name, in lower case.
    pub name: String,
    /// Whether it is the `INTEGER PRIMARY KEY`, which SQLite keeps as the row's key.
    pub is_rowid: bool,
    /// Whether it is computed on reading, and so takes no place in a stored row.
    pub is_virtual: bool,
    /// The SQL of its default, which rows older than the column take.
    pub default: Option<String>,
}

impl Recording {
    /// How this recording stores `table`, if it has it.
    pub fn stored(&self, table: &Table) -> Option<&StoredTable> {
        self.tables.iter().find(|stored| stored.table == table)
    }
}

impl StoredTable {
    /// Whether it has a column of this name.
    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|stored| stored.name == column)
    }
}

/// Root pages by table name.
type Catalogue = BTreeMap<String, u32>;

/// The recordings in `db`, ordered by suffix. There is at least one.
pub fn recordings(db: &Connection) -> Result<Vec<Recording>, Error> {
    // Virtual tables have no root page, and reading one would run code that the file chose.
    let catalogue: Catalogue = db
        .prepare("SELECT name, rootpage FROM main.sqlite_master WHERE type = 'table' AND rootpage > 0")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    if catalogue.contains_key("rocpd_api") && catalogue.contains_key("rocpd_op") {
        return Err(Error::Legacy);
    }
    let mut suffixes: Vec<&str> = [Process::TABLE, KernelDispatch::TABLE, records::Region::TABLE]
        .iter()
        .flat_map(|table| catalogue.keys().filter_map(|name| name.strip_prefix(table.name)))
        .filter(|suffix| catalogue.contains_key(&format!("{}{suffix}", InternedString::TABLE.name)))
        .collect();
    suffixes.sort_unstable();
    suffixes.dedup();
    if suffixes.is_empty() {
        // A later layout may share nothing with this one but its metadata.
        for suffix in catalogue.keys().filter_map(|name| name.strip_prefix(Metadata::TABLE.name)) {
            declared_version(db, &catalogue, suffix)?;
        }
        return Err(Error::NotRocpd { found: describe(&catalogue) });
    }
    suffixes.into_iter().map(|suffix| read_recording(db, &catalogue, suffix)).collect()
}

fn read_recording(db: &Connection, catalogue: &Catalogue, suffix: &str) -> Result<Recording, Error> {
    let version = declared_version(db, catalogue, suffix)?;
    let mut tables = Vec::new();
    for table in records::tables() {
        let name = format!("{}{suffix}", table.name);
        if let Some(&root_page) = catalogue.get(&name) {
            let columns = stored_columns(db, &name)?;
            tables.push(StoredTable { table, name, root_page, columns });
        }
    }
    let mut recording = Recording { suffix: suffix.to_owned(), guid: String::new(), version, tables };
    if recording.stored(KernelDispatch::TABLE).is_some_and(|stored| stored.has("track_id")) {
        return Err(Error::UnsupportedVersion { version: "4.x".to_owned() });
    }
    recording.guid = guid(db, &recording)?;
    Ok(recording)
}

fn declared_version(db: &Connection, catalogue: &Catalogue, suffix: &str) -> Result<SchemaVersion, Error> {
    let names = [format!("{}{suffix}", Metadata::TABLE.name), Metadata::TABLE.name.to_owned()];
    let Some(table) = names.iter().find(|name| catalogue.contains_key(*name)) else {
        return Ok(SchemaVersion::V3_0_0);
    };
    let sql =
        format!("SELECT CAST(value AS TEXT) FROM {} WHERE tag = 'schema_version'", quote_identifier(table));
    let text: Option<Option<String>> = db.query_row(&sql, [], |row| row.get(0)).optional()?;
    let Some(text) = text.flatten() else {
        return Ok(SchemaVersion::V3_0_0);
    };
    match text.parse::<SchemaVersion>() {
        Ok(version) if version.major == SchemaVersion::NEWEST.major => Ok(version),
        _ => Err(Error::UnsupportedVersion { version: text }),
    }
}

fn stored_columns(db: &Connection, table: &str) -> rusqlite::Result<Vec<StoredColumn>> {
    /// The `hidden` value of a generated column that is not stored.
    const VIRTUAL: i64 = 2;
    let mut key_columns = 0;
    let mut columns = Vec::new();
    db.pragma(Some("main"), "table_xinfo", table, |row| {
        let is_key = row.get::<_, i64>("pk")? > 0;
        key_columns += usize::from(is_key);
        columns.push(StoredColumn {
            name: row.get::<_, String>("name")?.to_lowercase(),
            is_rowid: is_key && row.get::<_, String>("type")?.eq_ignore_ascii_case("INTEGER"),
            is_virtual: row.get::<_, i64>("hidden")? == VIRTUAL,
            default: row.get("dflt_value")?,
        });
        Ok(())
    })?;
    if key_columns > 1 {
        columns.iter_mut().for_each(|column| column.is_rowid = false);
    }
    Ok(columns)
}

/// Rows are asked, not the metadata: rocprofiler-systems has left `{{guid}}` there, or nothing.
fn guid(db: &Connection, recording: &Recording) -> rusqlite::Result<String> {
    let witnesses = [Process::TABLE, Node::TABLE, InternedString::TABLE];
    for stored in
        witnesses.iter().filter_map(|table| recording.stored(table)).filter(|stored| stored.has("guid"))
    {
        let sql = format!("SELECT guid FROM {} LIMIT 1", quote_identifier(&stored.name));
        if let Some(Value::Text(guid)) = db.query_row(&sql, [], |row| row.get(0)).optional()? {
            return Ok(guid);
        }
    }
    Ok(recording.suffix.trim_start_matches('_').replace('_', "-"))
}

fn describe(catalogue: &Catalogue) -> String {
    const SHOWN: usize = 4;
    let names: Vec<&str> = catalogue.keys().map(String::as_str).take(SHOWN).collect();
    match catalogue.len() {
        0 => "it has no tables at all".to_owned(),
        1..=SHOWN => format!("it holds {}", names.join(", ")),
        count => format!("it holds {} and {} more", names.join(", "), count - SHOWN),
    }
}
