//! Creates and closes the file of a database, and notices when it is taken away.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rocpd_schema::Writer;
use rocpd_spool::Spool;

use super::store::Store;
use super::{Ending, Report};
use crate::Error;

/// How long a reader may keep the database from leaving WAL mode.
const READER_LIMIT: Duration = Duration::from_secs(2);

pub struct DatabaseFile {
    path: PathBuf,
    identity: Option<(u64, u64)>,
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// SQLite would apply the log of an earlier file of this name to a new one.
fn remove_logs(path: &Path) {
    for suffix in ["-wal", "-shm", "-journal"] {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        let _ = fs::remove_file(name);
    }
}

impl DatabaseFile {
    /// Opens the database of `spool` in WAL mode, so that it can be queried while it grows.
    pub fn open(spool: &Spool) -> Result<(Self, Store), Error> {
        let path = spool.database();
        let failed = |cause| Error::Database { path: path.clone(), cause };
        if !path.exists() {
            // Made aside, so that the name never stands for half a schema.
            let draft = spool.path().join("draft");
            let _ = fs::remove_file(&draft);
            remove_logs(&draft);
            Store::create(&draft).map_err(failed)?;
            remove_logs(&path);
            fs::rename(&draft, &path).map_err(Error::at(&path))?;
        }
        let store = match Writer::open(&path).and_then(|writer| Store::resume(writer, &path)) {
            Ok(Some(store)) => store,
            Err(cause @ rocpd_schema::Error::Sqlite(_)) if !is_not_a_database(&cause) => {
                return Err(failed(cause));
            }
            _ => return Err(Error::Foreign(path)),
        };
        Ok((Self { identity: identity(&path), path }, store))
    }

    /// Leaves the database as one file that can be read from a read-only place.
    pub fn close(self, mut store: Store, ending: Ending) -> Result<Report, Error> {
        let failed = |cause| Error::Database { path: self.path.clone(), cause };
        if identity(&self.path) != self.identity {
            return self.rescue(store, ending);
        }
        let start = Instant::now();
        while let Err(error) = store.execute("PRAGMA journal_mode = DELETE") {
            if !is_busy(&error) {
                return Err(failed(error));
            }
            if start.elapsed() > READER_LIMIT {
                store.execute("PRAGMA wal_checkpoint").map_err(failed)?;
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(store.report(self.path, ending))
    }

    /// The file has lost its name, but is still open. This writes it out again.
    fn rescue(self, mut store: Store, ending: Ending) -> Result<Report, Error> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.strip_suffix("_results.db").unwrap_or(&name);
        let others = (1..).map(|count| self.path.with_file_name(format!("{stem}_rescued{count}_results.db")));
        let path =
            [self.path.clone()].into_iter().chain(others).find(|path| path.symlink_metadata().is_err());
        let path = path.unwrap_or_default();
        let failed = |cause| Error::Database { path: path.clone(), cause };
        let text = format!("{name} was removed or replaced during the run, and has been written again");
        store.notice(&text).and_then(|()| store.execute("COMMIT")).map_err(failed)?;
        let directory = path.parent().unwrap_or(&path);
        let draft = fs::create_dir_all(directory).and_then(|()| tempfile::tempdir_in(directory));
        let draft = draft.map_err(Error::at(directory))?;
        let copy = draft.path().join("rescued");
        store.copy_to(&copy).map_err(failed)?;
        let report = store.report(path.clone(), ending);
        remove_logs(&path);
        fs::rename(&copy, &path).map_err(Error::at(&path))?;
        Ok(report)
    }
}

fn code(error: &rocpd_schema::Error) -> Option<rusqlite::ErrorCode> {
    match error {
        rocpd_schema::Error::Sqlite(error) => error.sqlite_error_code(),
        _ => None,
    }
}

fn is_busy(error: &rocpd_schema::Error) -> bool {
    code(error) == Some(rusqlite::ErrorCode::DatabaseBusy)
}

fn is_not_a_database(error: &rocpd_schema::Error) -> bool {
    code(error) == Some(rusqlite::ErrorCode::NotADatabase)
}
