//! Expands patterns, directories and packages into files.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;

use std::path::{Path, PathBuf};

use super::{FileIdentity, directory, index_file};
use crate::import::csv::Set;
use crate::{Error, InputProblem, Result, read_text_file};

const MOST_INPUTS: usize = 1 << 20;
/// An index may list packages, but not without end.
const MOST_NESTING: usize = 16;

/// The files that `items` stand for, in order, each once. A set of CSV files is listed by one of them.
///
/// An item is a file, a directory, a `.rpdb` folder, an `index.yaml` or, if no such path exists, a pattern.
pub fn expand_inputs(items: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<PathBuf>> {
    let mut expansion = Expansion::default();
    for item in items {
        expansion.add_item(Path::new(""), item.as_ref(), 0)?;
    }
    if expansion.files.is_empty() { Err(Error::NoInputs) } else { Ok(expansion.files) }
}

#[derive(Default)]
struct Expansion {
    files: Vec<PathBuf>,
    /// So that links count once, and an index may list itself.
    seen: HashSet<FileIdentity>,
    /// The CSV sets among the files.
    sets: HashSet<Option<FileIdentity>>,
}

impl Expansion {
    fn add_item(&mut self, base: &Path, item: &Path, depth: usize) -> Result<()> {
        let path = base.join(item);
        if path.try_exists().unwrap_or(true) {
            return self.add_path(path, depth);
        }
        let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(item);
        // As in a shell, a wildcard passes over hidden files, such as unfinished outputs.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten();
        let mut matched = false;
        for found in matches {
            let found = found.map_err(|error| {
                let directory = error.path().to_owned();
                InputProblem::from(std::io::Error::from(error)).of(directory)
            })?;
            if !is_side_file(&found) {
                matched = true;
                self.add_path(found, depth)?;
            }
        }
        if matched { Ok(()) } else { Err(InputProblem::NotFound.of(path)) }
    }

    fn add_path(&mut self, path: PathBuf, depth: usize) -> Result<()> {
        let metadata = fs::metadata(&path).map_err(|error| InputProblem::from(error).of(&path))?;
        if !self.seen.insert(FileIdentity::from(&metadata)) {
            return Ok(());
        }
        if self.files.len() >= MOST_INPUTS || depth > MOST_NESTING {
            let rule = format!("there may be {MOST_INPUTS} inputs, in packages nested {MOST_NESTING} deep");
            return Err(InputProblem::TooLarge(rule).of(path));
        }
        let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default().to_ascii_lowercase();
        if metadata.is_dir() {
            let index = path.join("index.yaml");
            if extension == "rpdb" && index.exists() {
                self.add_path(index, depth)
            } else {
                directory::inputs_in(&path)?.into_iter().try_for_each(|path| self.add_path(path, depth))
            }
        } else if matches!(&*extension, "yaml" | "yml") {
            let listed = index_file::parse(&read_text_file(&path)?)
                .map_err(|why| InputProblem::BadIndex(why).of(&path))?;
            let base = path.parent().unwrap_or(Path::new(""));
            listed.iter().try_for_each(|item| self.add_item(base, Path::new(item), depth + 1))
        } else {
            let set = Set::of(&path);
            self.seen.extend(set.iter().flat_map(Set::paths).filter_map(FileIdentity::of));
            // A file of totals leads to its set, which may be known already.
            if set.as_ref().is_none_or(|set| self.sets.insert(FileIdentity::of(set.name()))) {
                self.files.push(path);
            }
            Ok(())
        }
    }
}

fn is_side_file(path: &Path) -> bool {
    let name = path.to_string_lossy();
    ["-wal", "-shm", "-journal"]
        .iter()
        .filter_map(|ending| name.strip_suffix(ending))
        .any(|main| Path::new(main).exists())
}
