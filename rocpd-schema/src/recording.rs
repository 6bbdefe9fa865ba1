//! Finds the recordings in a database, with their versions and tables.
//!
//! Only the catalogue and plain tables are consulted: a file's own views and triggers never run.

use std::collections::{BTreeMap, HashMap, HashSet};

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
    /// The tables that a later schema or a user has added. Those without a suffix go with a file's first recording.
    pub other_tables: Vec<OtherTable>,
}

/// A table that this release does not know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OtherTable {
    /// Its name in the file.
    pub name: String,
    /// That name in lower case and less its recording's suffix, if it is named as the schema's tables are.
    pub stem: Option<String>,
    /// Its columns, in the file's order.
    pub columns: Vec<StoredColumn>,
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
    /// The type that it is declared with, which may be empty.
    pub declared_type: String,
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

/// A file's tables, by their names in lower case, which is how SQLite compares them.
type Catalogue = BTreeMap<String, Entry>;

struct Entry {
    name: String,
    root_page: u32,
    /// Whether a `PRIMARY KEY` or `UNIQUE` in its definition has given it an index.
    has_own_index: bool,
}

/// The tables that have `part` in their names.
fn catalogue(db: &Connection, part: &str) -> rusqlite::Result<Catalogue> {
    // Virtual tables have no root page, and reading one would run code that the file chose.
    let mut statement = db.prepare(
        "SELECT type = 'table', tbl_name, rootpage FROM main.sqlite_master
         WHERE rootpage > 0 AND (type = 'table' OR sql IS NULL) AND instr(tbl_name, ?) ORDER BY 1 DESC",
    )?;
    let (mut rows, mut catalogue) = (statement.query([part])?, Catalogue::new());
    while let Some(row) = rows.next()? {
        let name: String = row.get(1)?;
        let key = name.to_ascii_lowercase();
        if row.get(0)? {
            catalogue.insert(key, Entry { name, root_page: row.get(2)?, has_own_index: false });
        } else if let Some(entry) = catalogue.get_mut(&key) {
            entry.has_own_index = true;
        }
    }
    Ok(catalogue)
}

fn find<'a>(catalogue: &'a Catalogue, table: &Table, suffix: &str) -> Option<&'a Entry> {
    catalogue.get(&format!("{}{}", table.name, suffix.to_ascii_lowercase()))
}

/// What follows the name of `table` in the names of the catalogue, as the file spells it.
fn suffixes_of<'a>(catalogue: &'a Catalogue, table: &'a Table) -> impl Iterator<Item = &'a str> {
    let copies = catalogue.iter().filter(|(key, _)| key.starts_with(table.name));
    copies.map(|(_, entry)| &entry.name[table.name.len()..])
}

/// The recordings in `db`, ordered by suffix. There is at least one.
pub fn recordings(db: &Connection) -> Result<Vec<Recording>, Error> {
    // Otherwise each of the many statements would lock the file anew.
    let _reading = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
    let catalogue = catalogue(db, "")?;
    if catalogue.contains_key("rocpd_api") && catalogue.contains_key("rocpd_op") {
        return Err(Error::Legacy);
    }
    let mut suffixes: Vec<&str> = [Process::TABLE, KernelDispatch::TABLE, records::Region::TABLE]
        .into_iter()
        .flat_map(|table| suffixes_of(&catalogue, table))
        .filter(|suffix| find(&catalogue, InternedString::TABLE, suffix).is_some())
        .collect();
    // Of two spellings of one suffix, that in lower case sorts last and stays.
    suffixes.sort_unstable_by(|a, b| b.cmp(a));
    let mut seen = HashSet::new();
    suffixes.retain(|suffix| seen.insert(suffix.to_ascii_lowercase()));
    if suffixes.is_empty() {
        // A later layout may share nothing with this one but its metadata.
        for suffix in suffixes_of(&catalogue, Metadata::TABLE) {
            declared_version(db, &catalogue, suffix)?;
        }
        return Err(Error::NotRocpd { found: describe(&catalogue) });
    }
    let found: Vec<Recording> = suffixes
        .into_iter()
        .rev()
        .map(|suffix| read_recording(db, &catalogue, suffix))
        .collect::<Result<_, _>>()?;
    let is_backup: Vec<bool> =
        found.iter().map(|one| found.iter().any(|other| one.is_backup_of(other))).collect();
    let mut recordings: Vec<Recording> =
        found.into_iter().zip(is_backup).filter_map(|(one, is_backup)| (!is_backup).then_some(one)).collect();
    add_other_tables(db, &catalogue, &mut recordings)?;
    Ok(recordings)
}

/// The one recording with this suffix, less its other tables. It costs little more in a file of many.
pub(crate) fn recording(db: &Connection, suffix: &str) -> Result<Recording, Error> {
    read_recording(db, &catalogue(db, suffix)?, suffix)
}

impl Recording {
    /// Whether these are copies that someone made of tables of `other`, under names such as `rocpd_region_bak`.
    fn is_backup_of(&self, other: &Self) -> bool {
        let extends_suffix = self.suffix.len() > other.suffix.len() && self.suffix.starts_with(&other.suffix);
        if self.guid == other.guid {
            self.tables.len() < other.tables.len()
                || self.tables.len() == other.tables.len() && extends_suffix
        } else {
            // Copies without rows have no guid to go by.
            extends_suffix && self.tables.len() < other.tables.len() && self.stored(Process::TABLE).is_none()
        }
    }
}

fn add_other_tables(
    db: &Connection,
    catalogue: &Catalogue,
    recordings: &mut [Recording],
) -> rusqlite::Result<()> {
    let owners: HashMap<String, usize> =
        recordings.iter().map(|one| one.suffix.to_ascii_lowercase()).zip(0..).collect();
    let known: HashSet<u32> =
        recordings.iter().flat_map(|one| &one.tables).map(|table| table.root_page).collect();
    for (key, entry) in catalogue {
        if known.contains(&entry.root_page) || key.starts_with("sqlite_") {
            continue;
        }
        let is_of_schema = key.starts_with("rocpd_") || key.starts_with("ext_");
        let mut splits = (1..=key.len()).filter(|_| is_of_schema).filter_map(|at| key.split_at_checked(at));
        let owned = splits.find_map(|(stem, suffix)| Some((stem, *owners.get(suffix)?)));
        recordings[owned.map_or(0, |(_, owner)| owner)].other_tables.push(OtherTable {
            name: entry.name.clone(),
            stem: owned.map(|(stem, _)| stem.to_owned()),
            columns: stored_columns(db, entry)?,
        });
    }
    Ok(())
}

fn read_recording(db: &Connection, catalogue: &Catalogue, suffix: &str) -> Result<Recording, Error> {
    let version = declared_version(db, catalogue, suffix)?;
    let mut tables = Vec::new();
    for table in records::tables() {
        if let Some(entry) = find(catalogue, table, suffix) {
            let mut columns = stored_columns(db, entry)?;
            // These stay in memory for each of perhaps thousands of files.
            columns.shrink_to_fit();
            tables.push(StoredTable { table, name: entry.name.clone(), root_page: entry.root_page, columns });
        }
    }
    let mut recording = Recording {
        suffix: suffix.to_owned(),
        guid: String::new(),
        version,
        tables,
        other_tables: Vec::new(),
    };
    if recording.stored(KernelDispatch::TABLE).is_some_and(|stored| stored.has("track_id")) {
        return Err(Error::UnsupportedVersion { version: "4.x".to_owned() });
    }
    recording.guid = guid(db, &recording)?;
    Ok(recording)
}

fn declared_version(db: &Connection, catalogue: &Catalogue, suffix: &str) -> Result<SchemaVersion, Error> {
    let Some(table) = [suffix, ""].into_iter().find_map(|suffix| find(catalogue, Metadata::TABLE, suffix))
    else {
        return Ok(SchemaVersion::V3_0_0);
    };
    let table = quote_identifier(&table.name);
    let sql = format!("SELECT CAST(value AS TEXT) FROM {table} WHERE tag = 'schema_version'");
    let text: Option<Option<String>> = db.query_row(&sql, [], |row| row.get(0)).optional()?;
    let Some(text) = text.flatten() else {
        return Ok(SchemaVersion::V3_0_0);
    };
    match text.parse::<SchemaVersion>() {
        Ok(version) if version.major == SchemaVersion::NEWEST.major => Ok(version),
        _ => Err(Error::UnsupportedVersion { version: text }),
    }
}

fn stored_columns(db: &Connection, table: &Entry) -> rusqlite::Result<Vec<StoredColumn>> {
    /// The `hidden` value of a generated column that is not stored.
    const VIRTUAL: i64 = 2;
    // SQLite indexes every primary key that is not the rowid, such as `INTEGER PRIMARY KEY DESC`.
    let mut is_key_indexed = false;
    if table.has_own_index {
        db.pragma(Some("main"), "index_list", &table.name, |row| {
            is_key_indexed |= row.get::<_, String>("origin")? == "pk";
            Ok(())
        })?;
    }
    let mut columns = Vec::new();
    db.pragma(Some("main"), "table_xinfo", &table.name, |row| {
        // These are places in the pragma's rows. Looking them up by name slows the opening of many files.
        let [name, kind, default, key, hidden]: [usize; 5] = [1, 2, 4, 5, 6];
        let declared_type: String = row.get(kind)?;
        let is_key = row.get::<_, i64>(key)? > 0 && !is_key_indexed;
        columns.push(StoredColumn {
            name: row.get::<_, String>(name)?.to_ascii_lowercase(),
            is_rowid: is_key && declared_type.eq_ignore_ascii_case("INTEGER"),
            declared_type,
            is_virtual: row.get::<_, i64>(hidden)? == VIRTUAL,
            default: row.get(default)?,
        });
        Ok(())
    })?;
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
    let names: Vec<&str> = catalogue.values().map(|entry| entry.name.as_str()).take(SHOWN).collect();
    match catalogue.len() {
        0 => "it has no tables at all".to_owned(),
        1..=SHOWN => format!("it holds {}", names.join(", ")),
        count => format!("it holds {} and {} more", names.join(", "), count - SHOWN),
    }
}
