//! Signs that a database is in use: SQLite's files beside it, and processes that have it open.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{FileIdentity, Input};

/// What SQLite adds to a database's name for its write-ahead log, the log's index, and its journal.
const SIDE_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];
/// What compressors add to a name.
const COMPRESSED_ENDINGS: [&str; 2] = [".gz", ".zst"];

pub(super) fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// The name that a compressed file had before. Its side files still go by that one.
pub(super) fn original_name(path: &Path) -> PathBuf {
    let is_compressed =
        COMPRESSED_ENDINGS.iter().any(|ending| path.extension() == Some(ending[1..].as_ref()));
    if is_compressed { path.with_extension("") } else { path.to_owned() }
}

/// The side file of `database` with this ending, which may have been compressed along with it.
pub(super) fn side_file(database: &Path, ending: &str) -> Option<PathBuf> {
    let plain = with_ending(&original_name(database), ending);
    let compressed = COMPRESSED_ENDINGS.map(|ending| with_ending(&plain, ending));
    [with_ending(database, ending), plain].into_iter().chain(compressed).find(|path| path.exists())
}

impl Input {
    /// Whether `database` has a side file. Even an empty one may be a writer's, on any machine.
    #[doc(hidden)]
    pub fn has_side_files(database: &Path) -> bool {
        let database = fs::canonicalize(database).unwrap_or_else(|_| database.to_owned());
        SIDE_ENDINGS.iter().any(|ending| side_file(&database, ending).is_some())
    }

    /// Those of `databases` that a process may have open.
    #[doc(hidden)]
    pub fn in_use(databases: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
        let open_files = OpenFiles::default();
        databases
            .iter()
            .filter(move |path| Self::has_side_files(path) || !open_files.descriptors(path).is_empty())
    }
}

/// The files that were open on this machine when it was first asked, as far as `/proc` shows them to this user.
#[derive(Debug, Default)]
pub struct OpenFiles(OnceLock<HashMap<OsString, Vec<PathBuf>>>);

impl OpenFiles {
    /// Whether a process has `path` open for writing, which the mode of its descriptor's link tells.
    pub(super) fn writes(&self, path: &Path) -> bool {
        let is_writable = |link: fs::Metadata| !link.permissions().readonly();
        self.descriptors(path).iter().any(|link| link.symlink_metadata().is_ok_and(is_writable))
    }

    /// Only namesakes are followed to their files, as any other may lie on a mount that hangs.
    fn descriptors(&self, path: &Path) -> Vec<&PathBuf> {
        let Ok(path) = fs::canonicalize(path) else { return Vec::new() };
        let namesakes = path.file_name().and_then(|name| self.0.get_or_init(descriptors_by_name).get(name));
        let file = FileIdentity::of(&path);
        namesakes.into_iter().flatten().filter(|link| FileIdentity::of(link) == file).collect()
    }
}

fn descriptors_by_name() -> HashMap<OsString, Vec<PathBuf>> {
    let entries = |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten();
    let mut links: HashMap<_, Vec<_>> = HashMap::new();
    for link in entries("/proc".into()).flat_map(|process| entries(process.path().join("fd"))) {
        if let Ok(target) = fs::read_link(link.path())
            && let Some(name) = target.file_name()
        {
            links.entry(name.to_owned()).or_default().push(link.path());
        }
    }
    links
}
