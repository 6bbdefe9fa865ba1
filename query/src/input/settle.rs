//! Makes a copy that stands still of a database that is being written, or whose writer was interrupted.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, ErrorCode};

use super::in_use::{OpenFiles, original_name, side_file, with_ending};
use super::{Plain, connect, unpack};
use crate::{Error, InputProblem, Result};

/// A file that has been left alone for longer is read in place, even if a shell or a viewer has it open.
const RECENTLY: Duration = Duration::from_secs(60);

/// `plain`, or a copy with all that has been committed to it, in its write-ahead log too, and nothing else.
pub(super) fn settle(plain: Plain, named: &Path, open_files: &OpenFiles) -> Result<Plain> {
    if plain.home.is_some() {
        return add_side_files(plain, named);
    }
    let beside = |ending| fs::metadata(with_ending(&plain.path, ending)).ok();
    let has = |ending| beside(ending).is_some_and(|file| file.len() > 0);
    let is_recent = |ending| {
        let modified = beside(ending).and_then(|file| file.modified().ok());
        modified.is_some_and(|time| time.elapsed().unwrap_or_default() < RECENTLY)
    };
    let is_growing = || (is_recent("") || is_recent("-wal")) && open_files.writes(&plain.path);
    if !has("-wal") && !has("-journal") && !is_growing() {
        return Ok(plain);
    }
    let options = match (beside("-wal"), has("-shm")) {
        (Some(_), true) => Some("mode=ro&readonly_shm=1"),
        // SQLite would create the log or its index beside the input.
        (Some(_), false) => None,
        (None, _) if uses_wal(&plain.path) => None,
        (None, _) => Some("mode=ro"),
    };
    let (copy, blame) = (Plain::scratch()?, |problem: InputProblem| problem.of(named));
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
    for ending in ["", "-wal", "-journal"].into_iter().filter(|ending| has(ending)) {
        let mut source = File::open(with_ending(&plain.path, ending)).map_err(|error| blame(error.into()))?;
        File::create(with_ending(&copy.path, ending))
            .and_then(|mut file| io::copy(&mut source, &mut file))
            .map_err(Error::Scratch)?;
    }
    recover(copy, named)
}

fn uses_wal(path: &Path) -> bool {
    crate::storage::Geometry::read(path).is_ok_and(|geometry| geometry.uses_wal)
}

/// Gives an unpacked file the log or the journal that lies beside the compressed one.
fn add_side_files(unpacked: Plain, named: &Path) -> Result<Plain> {
    let Some(compressed) = fs::canonicalize(named).ok().filter(|path| path.is_file()) else {
        return Ok(unpacked);
    };
    let ending = if uses_wal(&unpacked.path) { "-wal" } else { "-journal" };
    let holds_changes = |path: &std::path::PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > 0);
    let Some(side) = side_file(&compressed, ending).filter(holds_changes) else { return Ok(unpacked) };
    let original = original_name(&compressed);
    // Nothing in a log says which state of its database it follows, and the original may have moved on.
    if original != compressed && side == with_ending(&original, ending) && original.exists() {
        return Err(InputProblem::LogOfOriginal { log: side, original }.of(named));
    }
    unpack::unpack_to(&side, &with_ending(&unpacked.path, ending))?;
    recover(unpacked, named)
}

/// Has SQLite fold the side files of a private copy into it.
fn recover(copy: Plain, named: &Path) -> Result<Plain> {
    Connection::open(&copy.path)
        .and_then(|db| db.pragma_update(None, "journal_mode", "DELETE"))
        .map_err(|error| InputProblem::from(error).of(named))?;
    Ok(copy)
}

fn snapshot(source: &Connection, target: &Path) -> rusqlite::Result<StepResult> {
    // Reading first makes a failure to open show as the source's own error, and takes the lock for both steps.
    source.execute_batch("BEGIN")?;
    source.query_row("SELECT COUNT(*) FROM sqlite_master", [], |_| Ok(()))?;
    let mut target = Connection::open(target)?;
    target.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    Backup::new(source, &mut target)?.step(-1)
}
