//! Temporary files and directories that go away on an interrupt too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn live() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A hidden directory that is removed, with all in it, on drop or by [`remove_temporaries`].
#[derive(Debug)]
pub struct Temporary(PathBuf);

impl Temporary {
    /// Makes one in the system's directory for temporary files.
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    /// Makes one in `parent`, so that its files can be renamed into place there.
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let mut live = live();
        let path = tempfile::Builder::new().prefix(".rocpd-").suffix(".tmp").tempdir_in(parent)?.keep();
        live.insert(path.clone());
        Ok(Self(path))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // A directory that will not go is litter, and no reason to fail finished work.
        let _ = fs::remove_dir_all(&self.0);
        live().remove(&self.0);
    }
}

/// Removes every [`Temporary`], then runs `exit` while no new one can be made. For signal handling.
#[doc(hidden)]
pub fn remove_temporaries(exit: impl FnOnce()) {
    let live = live();
    for path in live.iter() {
        // A second try catches a file that another thread created during the first.
        let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_dir_all(path));
    }
    exit();
}
