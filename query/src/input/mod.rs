//! Turns what the user named into plain SQLite files, and finds the recordings in them.

mod directory;
mod expand;
mod identity;
mod in_use;
mod index_file;
mod settle;
mod sources;
mod unpack;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rocpd_schema::Recording;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

pub use expand::expand_inputs;
pub use identity::FileIdentity;
pub(crate) use in_use::OpenFiles;
pub use index_file::parse as parse_package_index;

pub(crate) use sources::{Source, sources};
pub(crate) use unpack::Content;

use crate::import::csv::{self, Set};
use crate::import::foreign;
use crate::storage::{Geometry, Pages};
use crate::{Error, InputProblem, Monitor, Result, Temporary};

/// How long a writer may keep a file locked before it is reported.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// A busy writer lets go only for moments, which SQLite's own ever longer waits would miss.
const LOCK_RETRY: Duration = Duration::from_millis(1);

/// One input: a file, or the CSV files of one run.
///
/// A compressed, live, interrupted or imported file is read through a private copy in the temporary
/// directory, which is whole and does not change.
#[derive(Debug)]
pub struct Input {
    path: PathBuf,
    /// Empty unless it is made of CSV files.
    csv_files: Vec<PathBuf>,
    plain: Plain,
    geometry: Geometry,
    pub(crate) recordings: Arc<[Recording]>,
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
}

impl Input {
    /// Opens one file, with the rest of its set if it is CSV; [`expand_inputs`] resolves patterns, directories and packages.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_among(path, &OpenFiles::default())
    }

    /// As [`open`](Self::open). Many inputs share `open_files`, which is costly to fill.
    pub(crate) fn open_among(path: &Path, open_files: &OpenFiles) -> Result<Self> {
        let source =
            Set::of(path).map_or_else(|| Source::File(path.to_owned()), |set| Source::Csv(set.into()));
        Self::open_source(&source, open_files, &Monitor::default())
    }

    pub(crate) fn open_source(source: &Source, open_files: &OpenFiles, monitor: &Monitor) -> Result<Self> {
        match source {
            Source::File(path) => {
                Self::read(settle::settle(unpack::unpack(path, monitor)?, path, open_files)?, path)
            }
            Source::Csv(run) => {
                let plain = Plain::scratch()?;
                csv::import(run, &plain.path, monitor)?;
                Ok(Self {
                    csv_files: run.paths().map(Path::to_owned).collect(),
                    ..Self::read(plain, run.name())?
                })
            }
        }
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
        let recordings = recordings.map_err(|problem| blame(foreign::by_tables(&db).unwrap_or(problem)))?;
        Ok(Self {
            path: path.to_owned(),
            csv_files: Vec::new(),
            plain,
            geometry,
            recordings: recordings.into(),
        })
    }

    /// The path that the user gave.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every file that it is read from: [`path`](Self::path), and the other files of a CSV run.
    pub fn files(&self) -> &[PathBuf] {
        if self.csv_files.is_empty() { std::slice::from_ref(&self.path) } else { &self.csv_files }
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

    /// A read-only connection, in which the file's views do not run.
    #[doc(hidden)]
    pub fn connect(&self) -> Result<Connection> {
        connect(&self.plain.path, at_rest(&self.geometry)).map_err(|problem| self.blame(problem))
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

fn connect(path: &Path, options: &str) -> Result<Connection, InputProblem> {
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(uri(path, options), flags)?;
    db.busy_handler(Some(|attempts: i32| {
        std::thread::sleep(LOCK_RETRY);
        LOCK_RETRY * attempts.unsigned_abs() < LOCK_PATIENCE
    }))?;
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
