//! The files that a directory stands for: its databases, or else its traces of other formats.

use std::fs;
use std::path::{Path, PathBuf};

use crate::import::csv::Set;
use crate::import::{is_trace, refusal};
use crate::{InputProblem, Result};

const DATABASE_ENDINGS: [&str; 2] = [".db", ".rpd"];
const COMPRESSED_ENDINGS: [&str; 2] = [".gz", ".zst"];
/// rocprofv3 writes its CSV as deep as `pmc_1/<host>/`.
const CSV_DEPTH: usize = 2;

pub(super) fn inputs_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let (files, folders) = list(directory)?;
    let mut found: Vec<PathBuf> = files.iter().filter(|path| is_database(path)).cloned().collect();
    if found.is_empty() {
        let is_read = |path: &&PathBuf| match Set::of(path) {
            Some(set) => set.has_records(),
            None => path.is_file() && is_trace(path),
        };
        found.extend(files.iter().filter(is_read).cloned());
        add_sets_below(folders, CSV_DEPTH, &mut found)?;
    }
    if found.is_empty() {
        let foreign = files.iter().filter(|path| path.is_file()).find_map(|path| refusal(path));
        return Err(foreign.unwrap_or_else(|| InputProblem::NoDatabases.of(directory)));
    }
    Ok(found)
}

/// Adds the CSV sets in `folders` to those `found` beside them. Where there are some, the folders
/// are taken for other runs, unless they are counter passes.
fn add_sets_below(folders: Vec<PathBuf>, depth: usize, found: &mut Vec<PathBuf>) -> Result<()> {
    let is_pass = |folder: &Path| ["pmc_", "pass_"].iter().any(|prefix| name(folder).starts_with(prefix));
    let takes_all = found.is_empty();
    for folder in folders.iter().filter(|folder| depth > 0 && (takes_all || is_pass(folder))) {
        let (mut files, folders) = match list(folder) {
            Err(error) if is_pass(folder) => return Err(error),
            listing => listing.unwrap_or_default(),
        };
        files.retain(|path| Set::of(path).is_some_and(|set| set.has_records()));
        add_sets_below(folders, depth - 1, &mut files)?;
        found.extend(files);
    }
    Ok(())
}

/// The files and the folders, sorted. What is hidden, and a compressed file beside its unpacked twin, is left out.
fn list(directory: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let listing =
        fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| InputProblem::from(error).of(directory))?;
    paths.retain(|path| {
        let name = name(path);
        !name.starts_with('.') && unpacked(&name).is_none_or(|twin| !path.with_file_name(twin).exists())
    });
    paths.sort();
    Ok(paths.into_iter().partition(|path| !path.is_dir()))
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn unpacked(name: &str) -> Option<&str> {
    COMPRESSED_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

fn is_database(path: &Path) -> bool {
    let name = name(path);
    DATABASE_ENDINGS.iter().any(|ending| unpacked(&name).unwrap_or(&name).ends_with(ending))
}
