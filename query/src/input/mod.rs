//! Turns what the user named into plain SQLite files, and finds the recordings in them.

mod expand;
mod identity;
mod index_file;
mod unpack;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rocpd_schema::Recording;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

pub use expand::expand_inputs;
pub use identity::FileIdentity;
pub use index_file::parse as parse_package_index;

use crate::storage::{Geometry, Pages};
use crate::{Error, InputProblem, Result, Temporary};

/// How long a writer may keep a file locked before it is reported.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// One input file.
///
/// A compressed, live, interrupted or `.rpd` file is read through a private copy in the temporary
/// directory, which is whole and does not change.
#[derive(Debug)]
pub struct Input {
    path: PathBuf,
    plain: Plain,
    geometry: Geometry,
    recordings: Vec<Recording>,
}

/// A SQLite file, and the temporary directory that it lies in if it is a copy.
#[derive(Debug)]
struct Plain {
    path: PathBuf,
    home: Option<Temporary>,
}

impl Plain {
    fn scratch() -> Result<Self> {
        let home = Temporary::new().map_err(Error::Scratch)?;
        Ok(Self { path: home.path().join("input.db"), home: Some(home) })
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }
}

impl Input {
    /// Opens one file; [`expand_inputs`] resolves patterns, directories and packages.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(settle(unpack::unpack(path)?, path)?, path)
    }

    fn read(plain: Plain, path: &Path) -> Result<Self> {
        let blame = |problem: InputProblem| problem.of(path);

        let geometry = Geometry::read(&plain.path).map_err(blame)?;
        let db = connect(&plain.path, at_rest(&geometry)).map_err(blame)?;
        let recordings = match rocpd_schema::recordings(&db).map_err(InputProblem::from) {
            // A locked file may be in the middle of growing, so its size is no evidence.
            Err(InputProblem::Locked) => Err(InputProblem::Locked),
            found => geometry.check_complete().and(found),
        };
        if matches!(recordings, Err(InputProblem::Schema(rocpd_schema::Error::Legacy))) {
            return Self::read(import_legacy(&db, path)?, path);
        }
        Ok(Self { path: path.to_owned(), plain, geometry, recordings: recordings.map_err(blame)? })
    }

    /// The path that the user gave.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The recordings in the file.
    pub fn recordings(&self) -> &[Recording] {
        &self.recordings
    }

    /// A URI under which SQLite opens or attaches the content read-only, writing nothing beside it.
    pub fn uri(&self) -> String {
        uri(&self.plain.path, at_rest(&self.geometry))
    }

    /// Whether the content is read from a copy, and not from [`path`](Self::path) itself.
    pub fn is_copy(&self) -> bool {
        self.plain.home.is_some()
    }

    /// Runs `read` on the open file, and blames the input for what goes wrong.
    pub(crate) fn with_pages<T>(&self, read: impl FnOnce(&Pages<'_>) -> Result<T>) -> Result<T> {
        let pages = Pages::open(&self.plain.path, &self.geometry).map_err(|problem| self.blame(problem))?;
        let outcome = read(&pages);
        pages.check_unchanged().map_err(|problem| self.blame(problem))?;
        outcome
    }

    pub(crate) fn blame(&self, problem: InputProblem) -> Error {
        problem.of(&self.path)
    }
}

/// A temporary rocpd file with the content of an `.rpd` file.
fn import_legacy(db: &Connection, named: &Path) -> Result<Plain> {
    let import = Plain::scratch()?;
    match rocpd_schema::legacy::import(db, &import.path, crate::short_name) {
        Ok(()) => Ok(import),
        Err(rocpd_schema::Error::Sqlite(error)) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
            Err(Error::Scratch(std::io::Error::other(error)))
        }
        Err(error) => Err(InputProblem::from(error).of(named)),
    }
}

/// Even a read-only connection creates a log and its index beside a WAL file, unless it is called immutable.
fn at_rest(geometry: &Geometry) -> &'static str {
    if geometry.uses_wal { "immutable=1" } else { "mode=ro" }
}

/// Folds a write-ahead log, or the journal of an interrupted writer, into a copy.
fn settle(plain: Plain, named: &Path) -> Result<Plain> {
    let blame = |problem: InputProblem| problem.of(named);
    let has = |suffix| fs::metadata(plain.beside(suffix)).is_ok_and(|metadata| metadata.len() > 0);
    let (side_file, options) = match (has("-wal"), has("-shm"), has("-journal")) {
        (true, true, _) => ("-wal", Some("mode=ro&readonly_shm=1")),
        (true, false, _) => ("-wal", None),
        (false, _, true) => ("-journal", Some("mode=ro")),
        (false, _, false) => return Ok(plain),
    };
    let copy = Plain::scratch()?;
    if let Some(options) = options {
        match snapshot(&connect(&plain.path, options).map_err(blame)?, &copy.path) {
            Ok(StepResult::Done) => return Ok(copy),
            Ok(_) => return Err(blame(InputProblem::Locked)),
            // Recovery needs to write, and so has to happen on a copy.
            Err(error)
                if matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) => {
            }
            Err(error) => return Err(blame(error.into())),
        }
    }
    for suffix in ["", side_file] {
        let mut source = fs::File::open(plain.beside(suffix)).map_err(|error| blame(error.into()))?;
        fs::File::create(copy.beside(suffix))
            .and_then(|mut file| std::io::copy(&mut source, &mut file))
            .map_err(Error::Scratch)?;
    }
    let recovered =
        Connection::open(&copy.path).and_then(|db| db.pragma_update(None, "journal_mode", "DELETE"));
    recovered.map_err(|error| blame(error.into()))?;
    Ok(copy)
}

fn snapshot(source: &Connection, target: &Path) -> rusqlite::Result<StepResult> {
    // Reading first makes a failure to open show as the source's own error.
    source.query_row("SELECT COUNT(*) FROM sqlite_master", [], |_| Ok(()))?;
    let mut target = Connection::open(target)?;
    target.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    Backup::new(source, &mut target)?.step(-1)
}

fn connect(path: &Path, options: &str) -> Result<Connection, InputProblem> {
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(uri(path, options), flags)?;
    db.busy_timeout(LOCK_PATIENCE)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    Ok(db)
}

/// `path` is absolute. Every byte that could mean something in a URI is escaped.
fn uri(path: &Path, options: &str) -> String {
    let escape = |&byte: &u8| match byte {
        b'/' | b'.' | b'_' | b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}?{options}", path.as_os_str().as_bytes().iter().map(escape).collect::<String>())
}
