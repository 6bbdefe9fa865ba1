//! Outputs are written out of sight, and renamed into place when all of them are whole.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rocpd_query::{FileIdentity, Temporary, Trace};

use crate::error::cannot_write;
use crate::write_behind::{BytesWritten, WriteBehind};
use crate::{Error, Result};

/// The outputs of one command. Dropped without a [`commit`](Self::commit), it leaves nothing behind.
#[derive(Debug)]
pub struct Staging {
    inputs: HashSet<FileIdentity>,
    state: Mutex<State>,
    pub(crate) written: BytesWritten,
}

#[derive(Debug, Default)]
struct State {
    /// A hidden directory in each one that gets outputs, since a rename cannot cross file systems.
    homes: HashMap<PathBuf, Temporary>,
    /// Directories whose own hidden directory stages all targets below them.
    roots: Vec<PathBuf>,
    moves: Vec<Move>,
    /// Outermost first.
    new_directories: Vec<PathBuf>,
}

#[derive(Debug)]
struct Move {
    staged: PathBuf,
    target: PathBuf,
}

impl Staging {
    /// Starts a set of outputs, none of which may replace one of `inputs`.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let inputs = inputs.into_iter().filter_map(FileIdentity::of).collect();
        Self { inputs, state: Mutex::default(), written: BytesWritten::default() }
    }

    /// Starts a set of outputs that are made from `trace`.
    pub fn for_trace(trace: &Trace) -> Self {
        Self::new(trace.inputs().into_iter().flat_map(|input| input.files()))
    }

    /// Stages the later targets anywhere below `root` in `root` itself, under names without an extension.
    ///
    /// Readers that search the tree then meet no unfinished file, even after the writer was killed.
    pub(crate) fn stage_in(&self, root: &Path) -> Result<()> {
        self.state().roots.push(std::path::absolute(root).map_err(|error| cannot_write(root, error))?);
        Ok(())
    }

    /// The path at which to make the file or directory that is to become `target`.
    ///
    /// It has the same last component, and the targets of one directory are staged in one directory.
    /// If nothing is made there, `target` is left as it is.
    pub fn reserve(&self, target: &Path) -> Result<PathBuf> {
        let blame = |error| cannot_write(target, error);
        let target = std::path::absolute(target).map_err(blame)?;
        let (Some(parent), Some(name)) = (target.parent(), target.file_name()) else {
            return Err(blame(ErrorKind::InvalidFilename.into()).into());
        };
        if self.holds_input(&target) {
            return Err(Error::OutputIsInput(target));
        }
        let state = &mut *self.state();
        let (parent, name) = match state.roots.iter().find(|root| parent.starts_with(root) && parent != *root)
        {
            Some(root) => (root.as_path(), state.moves.len().to_string().into()),
            None => (parent, name.to_owned()),
        };
        let home = match state.homes.entry(parent.to_owned()) {
            Entry::Occupied(home) => home.into_mut(),
            Entry::Vacant(place) => {
                let missing: Vec<&Path> = parent.ancestors().take_while(|path| !path.exists()).collect();
                state.new_directories.extend(missing.into_iter().rev().map(Path::to_owned));
                let home = fs::create_dir_all(parent).and_then(|()| Temporary::new_in(parent));
                place.insert(home.map_err(blame)?)
            }
        };
        let staged = home.path().join(name);
        state.moves.push(Move { staged: staged.clone(), target });
        Ok(staged)
    }

    /// Creates the file that is to become `target`.
    pub fn create(&self, target: &Path) -> Result<StagedFile> {
        let file =
            File::create_new(self.reserve(target)?).and_then(|file| WriteBehind::new(file, &self.written));
        let file = file.map_err(|error| cannot_write(target, error))?;
        Ok(StagedFile { file: BufWriter::with_capacity(1 << 16, file), target: target.to_owned() })
    }

    /// Moves every output into place, and returns their absolute paths in the order of staging.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        let mut moves = std::mem::take(&mut self.state().moves);
        moves.retain(|one| one.staged.exists());
        // What can be foreseen fails before the first output is replaced.
        if let Some(blocked) = moves.iter().find(|one| one.target.is_dir() && !one.staged.is_dir()) {
            return Err(cannot_write(&blocked.target, ErrorKind::IsADirectory.into()).into());
        }
        for Move { target, .. } in &moves {
            target
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .map_err(|error| cannot_write(target, error))?;
        }
        for Move { staged, target } in &moves {
            replace(staged, target).map_err(|error| cannot_write(target, error))?;
        }
        Ok(moves.into_iter().map(|one| one.target).collect())
    }

    /// Whether replacing `path` would remove an input.
    fn holds_input(&self, path: &Path) -> bool {
        let is_directory = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
        let entries = || fs::read_dir(path).into_iter().flatten().flatten();
        FileIdentity::of(path).is_some_and(|file| self.inputs.contains(&file))
            || is_directory && entries().any(|entry| self.holds_input(&entry.path()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut state = self.state();
        state.homes.clear();
        for directory in state.new_directories.iter().rev() {
            // This fails, as it should, for a directory that got an output.
            let _ = fs::remove_dir(directory);
        }
    }
}

fn replace(staged: &Path, target: &Path) -> io::Result<()> {
    if !target.is_dir() {
        return fs::rename(staged, target);
    }
    // A rename cannot replace a directory that has entries, so the old one moves out first.
    let aside = Temporary::new_in(staged.parent().unwrap_or(staged))?;
    let old = aside.path().join("replaced");
    fs::rename(target, &old)?;
    fs::rename(staged, target).or_else(|error| fs::rename(&old, target).and(Err(error)))
}

/// A buffered output file whose errors name it. Call [`finish`](Self::finish), or a failure may go unseen.
#[derive(Debug)]
pub struct StagedFile {
    file: BufWriter<WriteBehind>,
    target: PathBuf,
}

impl StagedFile {
    /// Writes what is still buffered, and closes the file.
    pub fn finish(mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| cannot_write(&self.target, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| cannot_write(&self.target, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_INPUTS: [&str; 0] = [];

    #[test]
    fn nothing_is_left_without_a_commit() {
        let root = tempfile::tempdir().unwrap();
        let staging = Staging::new(NO_INPUTS);
        staging.create(&root.path().join("a/b/out.csv")).unwrap().finish().unwrap();
        drop(staging);
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_directory_is_replaced_whole() {
        let root = tempfile::tempdir().unwrap();
        let target = root.path().join("archive");
        fs::create_dir_all(target.join("old")).unwrap();
        let staging = Staging::new(NO_INPUTS);
        fs::create_dir_all(staging.reserve(&target).unwrap().join("new")).unwrap();
        assert_eq!(staging.commit().unwrap(), [target.as_path()]);
        assert!(target.join("new").exists() && !target.join("old").exists());
    }

    #[test]
    fn an_input_is_known_by_any_name_and_inside_a_directory() {
        let root = tempfile::tempdir().unwrap();
        let (input, link) = (root.path().join("in/a.db"), root.path().join("b.db"));
        fs::create_dir(root.path().join("in")).unwrap();
        fs::write(&input, "").unwrap();
        std::os::unix::fs::symlink(&input, &link).unwrap();
        for target in [&input, &link, &root.path().join("in")] {
            assert!(matches!(Staging::new([&link]).reserve(target), Err(Error::OutputIsInput(_))));
        }
    }
}
