//! Builds a database out of the recordings of a trace, one at a time, with one input attached at a time.

mod catalogue;
mod source_tables;
mod transfer;

use std::path::{Path, PathBuf};
use std::{fs, io};

use rocpd_convert::Staging;
use rocpd_query::{Input, Monitor, Trace};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use self::catalogue::Catalogue;
use self::source_tables::Definitions;
pub(crate) use self::source_tables::SourceTable;
pub(crate) use self::transfer::Transfer;
use crate::error::Fault;
use crate::{Error, Result};

/// An unfinished file is thrown away, so it needs no journal. Rows are copied as they are, and an
/// input's constraints are not run on them: real traces have keys that lead nowhere.
const SETTINGS: &str = "
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA main.locking_mode = EXCLUSIVE;
    PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; PRAGMA busy_timeout = 2000";

/// Makes `target` and returns its absolute path. `fill` gets each recording with its tables empty.
pub(crate) fn assemble(
    trace: &Trace,
    target: &Path,
    task: &str,
    fill: impl FnMut(&Transfer<'_>) -> Result<(), Fault>,
) -> Result<PathBuf> {
    assemble_admitting(trace, target, task, &|_| true, fill)
}

/// As [`assemble`], without those tables and views outside the schema whose definitions `admits` refuses.
pub(crate) fn assemble_admitting(
    trace: &Trace,
    target: &Path,
    task: &str,
    admits: &dyn Fn(&str) -> bool,
    mut fill: impl FnMut(&Transfer<'_>) -> Result<(), Fault>,
) -> Result<PathBuf> {
    let unwritable = |error| Error::writing(target, error);
    let failed = |error: rusqlite::Error| unwritable(io::Error::other(error));
    let staging = Staging::for_trace(trace);
    let staged = staging.reserve(target)?;
    let db = create(&staged).map_err(failed)?;
    let monitor = trace.monitor();
    monitor.begin(task, trace.recordings().map(|recording| recording.tables.len() as u64).sum());
    let mut catalogue = Catalogue::new();
    for input in trace.inputs() {
        // A part of a split trace has only some of its input's recordings.
        let is_wanted =
            |index: usize| trace.recordings().any(|one| std::ptr::eq(one, &input.recordings()[index]));
        add_input(&db, input, is_wanted, admits, &mut catalogue, monitor, &mut fill)
            .map_err(|fault| fault.blame(input.path(), target))?;
    }
    db.execute_batch("BEGIN").and_then(|()| catalogue.restore(&db)).map_err(failed)?;
    rocpd_schema::store_views(&db).map_err(|error| unwritable(io::Error::other(error)))?;
    catalogue.restore_views(&db);
    db.execute_batch("COMMIT").map_err(failed)?;
    db.close().map_err(|(_, error)| failed(error))?;
    // Some file systems report a full disk only now.
    fs::File::open(&staged).and_then(|file| file.sync_all()).map_err(unwritable)?;
    monitor.check()?;
    let path = staging.commit()?.pop().unwrap_or_else(|| target.to_owned());
    for ending in SIDE_FILES {
        // SQLite would apply what is left of the replaced file's log to the new one.
        let _ = fs::remove_file(side_file(&path, ending));
    }
    Ok(path)
}

/// What SQLite adds to a database's name for the files that hold its unfinished changes.
const SIDE_FILES: [&str; 2] = ["-wal", "-journal"];

fn side_file(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// `path` is absolute, and so cannot pass for a URI.
fn create(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open_with_flags(path, OpenFlags::default())?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    db.execute_batch(SETTINGS)?;
    Ok(db)
}

fn add_input(
    db: &Connection,
    input: &Input,
    is_wanted: impl Fn(usize) -> bool,
    admits: &dyn Fn(&str) -> bool,
    catalogue: &mut Catalogue,
    monitor: &Monitor,
    fill: &mut impl FnMut(&Transfer<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    db.execute("ATTACH ? AS source", [input.uri()])?;
    db.execute_batch("BEGIN")?;
    let definitions = Definitions::read(db)?;
    for (_, recording) in input.recordings().iter().enumerate().filter(|&(index, _)| is_wanted(index)) {
        let mut tables = definitions.tables_of(db, recording)?;
        tables.retain(|table| table.known.is_some() || admits(&table.definition));
        for (name, definition) in
            definitions.views_over_unknown(&tables).into_iter().filter(|(_, sql)| admits(sql))
        {
            catalogue.keep_view(name, definition);
        }
        let transfer = Transfer::begin(db, recording, tables, catalogue, monitor)?;
        fill(&transfer)?;
        transfer.finish()?;
        catalogue.set_aside(db)?;
    }
    Ok(db.execute_batch("COMMIT; DETACH source")?)
}
