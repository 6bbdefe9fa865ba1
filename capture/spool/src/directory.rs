//! The files of a spool, which lies beside its database as `<database>.spool`.
//!
//! | File | Written by | Content |
//! |---|---|---|
//! | `status` | the agent, which keeps it locked while it lives | a [`Status`](crate::Status) |
//! | `definitions` | the agent | blocks of definitions |
//! | `0`, `1`, ... | the agent; the collector removes each once it is committed | blocks of activity |
//!
//! The agent writes a definition before any activity that refers to it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

const SUFFIX: &str = "_results.db";
const EXTENSION: &str = "spool";

/// The place of a spool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spool(PathBuf);

/// The names to try for a database, in order: `stem`, then `stem` with ever more to tell it apart.
pub fn database_names(stem: &Path, rank: Option<&str>, pid: u32) -> impl Iterator<Item = PathBuf> {
    let marks = [Some(String::new()), rank.map(|rank| format!("_rank{rank}")), Some(format!("_{pid}"))];
    marks.into_iter().flatten().chain((2u64..).map(move |count| format!("_{pid}_{count}"))).map(|mark| {
        let mut name = stem.as_os_str().to_owned();
        name.push(mark + SUFFIX);
        name.into()
    })
}

impl Spool {
    /// The spool that `path` names: either itself or its database.
    pub fn at(path: &Path) -> Self {
        let path: PathBuf = path.components().collect();
        Self(if Self::is_named_like_one(&path) { path } else { path.with_added_extension(EXTENSION) })
    }

    /// Whether `path` has the name of a spool.
    pub fn is_named_like_one(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == EXTENSION)
    }

    /// Makes the spool of the first of `databases` that nobody has, or has had.
    pub fn reserve(databases: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
        for database in databases {
            let spool = Self::at(&database);
            fs::create_dir_all(database.parent().unwrap_or(&database))?;
            // In this order, since a database appears before its spool goes.
            match fs::create_dir(&spool.0) {
                Ok(()) if database.symlink_metadata().is_err() => return Ok(spool),
                Ok(()) => fs::remove_dir(&spool.0)?,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
        Err(ErrorKind::AlreadyExists.into())
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The database that it feeds.
    pub fn database(&self) -> PathBuf {
        self.0.with_extension("")
    }

    /// The status file.
    pub fn status(&self) -> PathBuf {
        self.0.join("status")
    }

    /// The file of definitions.
    pub fn definitions(&self) -> PathBuf {
        self.0.join("definitions")
    }

    /// A file of activity.
    pub fn segment(&self, number: u64) -> PathBuf {
        self.0.join(number.to_string())
    }

    /// Marks the agent as alive until its process ends or closes `status`.
    ///
    /// It is a POSIX lock because, unlike `flock`, a forked child does not inherit that.
    pub fn claim(status: &File) -> io::Result<()> {
        control_lock(status, libc::F_SETLK).map(drop)
    }

    /// Whether another process has [claimed](Self::claim) `status`, and still lives.
    pub fn is_claimed(status: &File) -> bool {
        control_lock(status, libc::F_GETLK).is_ok_and(|lock| lock.l_type != libc::F_UNLCK as _)
    }
}

fn control_lock(file: &File, command: libc::c_int) -> io::Result<libc::flock> {
    let mut lock = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    // SAFETY: the descriptor is open, and both commands take a `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}
