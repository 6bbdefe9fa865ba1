//! Writes one recording, in batches.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use rustc_hash::FxHashMap;

use crate::ids::{EventId, StringId};
use crate::recording::recording;
use crate::records::{Barrier, Event, InternedString, Metadata, Record};
use crate::{
    Error, Guid, Recording, SchemaVersion, StoredTable, Value, quote_identifier, recordings, store_views,
};

/// Rows per `INSERT`. Starting a statement costs about as much as storing a narrow row.
const ROWS_PER_STATEMENT: usize = 64;

/// The most memory for remembering strings. A server may give each of its ranges a new name.
const STRING_CACHE_BYTES: usize = 32 << 20;
const BYTES_PER_CACHE_ENTRY: usize = 64;

/// Stores records in a file of one recording.
///
/// Rows are buffered, and reach the file in one transaction at each [`commit`](Self::commit).
/// Dropping the writer discards what came after the last one. A field that the file's schema
/// version has no column for is left out.
pub struct Writer {
    db: Connection,
    recording: Recording,
    /// One for each of the recording's tables.
    batches: Vec<Batch>,
    strings: FxHashMap<Box<str>, StringId>,
    cached_bytes: usize,
    /// Whether the file has strings that `strings` lacks.
    has_uncached_strings: bool,
    last_string: StringId,
    last_event: EventId,
}

impl Writer {
    /// Creates the tables and views of `version` in a file that is missing or empty.
    pub fn create(path: &Path, guid: &Guid, version: SchemaVersion) -> Result<Self, Error> {
        Self::create_with(path, guid, version, false)
    }

    /// As [`create`](Self::create), with the `ext_*` tables as well.
    pub fn create_extended(path: &Path, guid: &Guid, version: SchemaVersion) -> Result<Self, Error> {
        Self::create_with(path, guid, version, true)
    }

    /// As [`create_extended`](Self::create_extended), for a temporary file that only rocpd reads.
    /// It gets no stored views, and does not survive a crash. Its guid may be any text.
    pub fn create_scratch(path: &Path, guid: &impl Display, version: SchemaVersion) -> Result<Self, Error> {
        let db = connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
        Self::start(db, guid, version, true)
    }

    fn create_with(path: &Path, guid: &Guid, version: SchemaVersion, extended: bool) -> Result<Self, Error> {
        let mut writer = Self::start(connect(path, OpenFlags::SQLITE_OPEN_CREATE)?, guid, version, extended)?;
        store_views(&writer.db)?;
        writer.commit()?;
        Ok(writer)
    }

    /// Commits this recording, and starts another with the same tables in the same file.
    /// Stored views do not cover it until [`store_views`] has run again.
    pub fn add_recording(mut self, guid: &impl Display) -> Result<Self, Error> {
        self.commit()?;
        let extended = self.recording.stored(Barrier::TABLE).is_some();
        Self::start(self.db, guid, self.recording.version, extended)
    }

    /// Leaves a transaction open, so that a reader finds either nothing or a whole recording.
    fn start(
        db: Connection,
        guid: &impl Display,
        version: SchemaVersion,
        extended: bool,
    ) -> Result<Self, Error> {
        let guid = guid.to_string();
        let suffix = format!("_{guid}").replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        db.execute_batch("BEGIN IMMEDIATE")?;
        rocpd_migrations::migrate(&db, &suffix, &guid, None, version)?;
        if extended {
            rocpd_migrations::create_extensions(&db, &suffix, &guid)?;
        }
        let created: String = db.query_row("SELECT datetime()", [], |row| row.get(0))?;
        let recording = recording(&db, &suffix)?;
        let mut writer = Self::attach(db, recording)?;
        if version > SchemaVersion::V3_0_0 {
            writer.insert(&Metadata { tag: "schema_creation_time", value: &created })?;
        }
        writer.insert(&Metadata { tag: "uuid", value: &suffix })?;
        writer.insert(&Metadata { tag: "guid", value: &guid })?;
        Ok(writer)
    }

    /// Continues the recording in an existing file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let db = connect(path, OpenFlags::empty())?;
        let [recording] = <[Recording; 1]>::try_from(recordings(&db)?)
            .map_err(|all| Error::SeveralRecordings(all.len()))?;
        Self::attach(db, recording)
    }

    fn attach(db: Connection, recording: Recording) -> Result<Self, Error> {
        let name = |table: &str| quote_identifier(&format!("{table}{}", recording.suffix));
        let last_id = |table: &str| {
            db.query_row(&format!("SELECT COALESCE(MAX(id), 0) FROM {}", name(table)), [], |row| row.get(0))
        };
        let last_string = StringId(last_id(InternedString::TABLE.name)?);
        let last_event = EventId(last_id(Event::TABLE.name)?);
        let has_uncached_strings =
            db.prepare(&format!("SELECT 1 FROM {}", name(InternedString::TABLE.name)))?.exists([])?;
        let (strings, batches) = (FxHashMap::default(), recording.tables.iter().map(Batch::new).collect());
        Ok(Self {
            db,
            recording,
            batches,
            strings,
            cached_bytes: 0,
            has_uncached_strings,
            last_string,
            last_event,
        })
    }

    /// The recording being written.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The id of `text` in the string table, which gains it if need be.
    pub fn string(&mut self, text: &str) -> Result<StringId, Error> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        if self.cached_bytes > STRING_CACHE_BYTES {
            self.connection()?;
            self.strings.clear();
            (self.cached_bytes, self.has_uncached_strings) = (0, true);
        }
        let id = match self.stored_string(text)? {
            Some(id) => id,
            None => {
                self.last_string.0 += 1;
                self.insert(&InternedString { id: self.last_string, string: text })?;
                self.last_string
            }
        };
        self.strings.insert(text.into(), id);
        self.cached_bytes += text.len() + BYTES_PER_CACHE_ENTRY;
        Ok(id)
    }

    /// Looks for a string that is not cached, and so is not among the buffered rows either.
    fn stored_string(&self, text: &str) -> rusqlite::Result<Option<StringId>> {
        if !self.has_uncached_strings {
            return Ok(None);
        }
        let table = quote_identifier(&format!("{}{}", InternedString::TABLE.name, self.recording.suffix));
        let mut statement = self.db.prepare_cached(&format!("SELECT id FROM {table} WHERE string = ?"))?;
        statement.query_row([text], |row| row.get(0).map(StringId)).optional()
    }

    /// Stores `event` under the next free id, whatever its `id` field holds, and returns that id.
    pub fn event(&mut self, event: Event<'_>) -> Result<EventId, Error> {
        self.last_event.0 += 1;
        let id = self.last_event;
        self.insert(&Event { id, ..event })?;
        Ok(id)
    }

    /// Stores a row. As rows are buffered, the error for a bad one may come from a later call.
    pub fn insert<R: Record>(&mut self, record: &R) -> Result<(), Error> {
        let batch = (self.batches.iter_mut())
            .find(|batch| batch.table == R::TABLE.name)
            .ok_or(Error::MissingTable(R::TABLE.name))?;
        batch.push(record);
        if batch.rows == ROWS_PER_STATEMENT {
            batch.flush(&self.db)?;
        }
        Ok(())
    }

    /// The connection, for pragmas and updates. Buffered rows are inserted first, uncommitted.
    pub fn connection(&mut self) -> Result<&Connection, Error> {
        for batch in &mut self.batches {
            batch.flush(&self.db)?;
        }
        Ok(&self.db)
    }

    /// Makes every row so far visible to readers.
    pub fn commit(&mut self) -> Result<(), Error> {
        let db = self.connection()?;
        if !db.is_autocommit() {
            db.execute_batch("COMMIT")?;
        }
        Ok(())
    }

    /// Commits and closes the file.
    pub fn finish(mut self) -> Result<(), Error> {
        self.commit()?;
        Ok(self.db.close().map_err(|(_, error)| error)?)
    }
}

fn connect(path: &Path, extra: OpenFlags) -> rusqlite::Result<Connection> {
    // The leading "./" keeps SQLite from taking a relative name such as "file:x" for a URI.
    let path = Path::new(".").join(path);
    let db = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX | extra,
    )?;
    // Tables flush at different times, so a row may arrive before one that it refers to.
    db.execute_batch("PRAGMA foreign_keys = OFF")?;
    db.set_prepared_statement_cache_capacity(4 * crate::records::tables().count());
    Ok(db)
}

/// A buffered cell. Text lies in the batch's one string, so that a row costs no allocation.
enum Cell {
    Plain(Value<'static>),
    Text(Range<usize>),
}

/// Text that outlives the statement's use of it, so that SQLite need not copy it to the heap.
struct Lent<'a>(&'a str);

impl ToSql for Lent<'_> {
    #[inline]
    fn to_sql(&self, target: Assign<'_>) -> rusqlite::Result<()> {
        // SAFETY: only `insert_rows` binds these. The text is its batch's, which it borrows until
        // the statement has gone back to the cache, and that clears the bindings.
        unsafe { target.assign_text(self.0, rusqlite::ffi::SQLITE_STATIC()) }
    }
}

/// The rows waiting to be inserted into one table.
struct Batch {
    table: &'static str,
    /// For each field of the record, whether the file has its column.
    stored_fields: Vec<bool>,
    width: usize,
    insert_one: String,
    insert_many: String,
    rows: usize,
    cells: Vec<Cell>,
    text: String,
}

impl Batch {
    fn new(stored: &StoredTable) -> Self {
        let fields = stored.table.columns.iter().map(|column| column.name).filter(|&name| name != "guid");
        let columns: Vec<String> =
            fields.clone().filter(|name| stored.has(name)).map(quote_identifier).collect();
        let row = format!("({})", vec!["?"; columns.len()].join(", "));
        // OR FAIL spares SQLite the statement journal that undoing half a statement would need.
        let head =
            format!("INSERT OR FAIL INTO {} ({}) VALUES", quote_identifier(&stored.name), columns.join(", "));
        Self {
            table: stored.table.name,
            stored_fields: fields.map(|name| stored.has(name)).collect(),
            width: columns.len(),
            insert_one: format!("{head} {row}"),
            insert_many: format!("{head} {}", vec![row.as_str(); ROWS_PER_STATEMENT].join(", ")),
            rows: 0,
            cells: Vec::new(),
            text: String::new(),
        }
    }

    fn push(&mut self, record: &impl Record) {
        let mut stored = self.stored_fields.iter();
        record.for_each_value(|value| {
            if stored.next() != Some(&true) {
                return;
            }
            self.cells.push(match value {
                Value::Null => Cell::Plain(Value::Null),
                Value::Integer(number) => Cell::Plain(Value::Integer(number)),
                Value::Real(number) => Cell::Plain(Value::Real(number)),
                Value::Text(text) => {
                    self.text.push_str(text);
                    Cell::Text(self.text.len() - text.len()..self.text.len())
                }
            });
        });
        self.rows += 1;
    }

    fn flush(&mut self, db: &Connection) -> rusqlite::Result<()> {
        if self.cells.is_empty() {
            return Ok(());
        }
        let outcome = self.insert_rows(db);
        self.rows = 0;
        self.cells.clear();
        self.text.clear();
        outcome
    }

    fn insert_rows(&self, db: &Connection) -> rusqlite::Result<()> {
        if db.is_autocommit() {
            db.execute_batch("BEGIN IMMEDIATE")?;
        }
        let (sql, rows) = match self.rows {
            ROWS_PER_STATEMENT => (&self.insert_many, ROWS_PER_STATEMENT),
            _ => (&self.insert_one, 1),
        };
        let mut statement = db.prepare_cached(sql)?;
        for cells in self.cells.chunks(rows * self.width) {
            for (index, cell) in cells.iter().enumerate() {
                match cell {
                    Cell::Plain(value) => statement.raw_bind_parameter(index + 1, value)?,
                    Cell::Text(range) => {
                        statement.raw_bind_parameter(index + 1, Lent(&self.text[range.clone()]))?
                    }
                }
            }
            statement.raw_execute()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_keeps_its_id_after_the_cache_has_dropped_it() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("t.db");
        let mut writer = Writer::create(&path, &Guid::random(), SchemaVersion::NEWEST).unwrap();
        let first = writer.string("first").unwrap();
        writer.cached_bytes = STRING_CACHE_BYTES + 1;
        let second = writer.string("second").unwrap();
        assert!(!writer.strings.contains_key("first"));
        assert_eq!(writer.string("first").unwrap(), first);
        writer.finish().unwrap();
        assert_eq!(Writer::open(&path).unwrap().string("second").unwrap(), second);
    }
}
