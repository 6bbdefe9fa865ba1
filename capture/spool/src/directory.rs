//! The files of a spool, which lies beside its database as `<database>.spool`.
//!
//! | File | Written by | Content |
//! |---|---|---|
//! | `status` | the agent, which keeps it locked while it lives | a [`Status`](crate::Status) |
//! | `definitions` | the agent | blocks of definitions |
//! | `progress` | the collector, which keeps it locked while it works | a [`Position`] |
//! | `0`, `1`, ... | the agent; the collector removes each once it is committed | blocks of activity |
//!
//! The agent writes a definition before any activity that refers to it.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const SUFFIX: &str = "_results.db";
const EXTENSION: &str = "spool";
const MOST_NAMES: usize = 100_000;

/// The place of a spool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spool(PathBuf);

/// The names to try for a database, in order: `stem` with the rank if there is one, then with ever
/// more to tell it apart.
pub fn database_names(stem: &Path, rank: Option<&str>, pid: u32) -> impl Iterator<Item = PathBuf> {
    let rank = rank.map(|rank| format!("_rank{rank}")).unwrap_or_default();
    let marks = [String::new(), format!("_{pid}")].into_iter();
    marks.chain((2u64..).map(move |count| format!("_{pid}_{count}"))).map(move |mark| {
        let mut name = stem.as_os_str().to_owned();
        name.push(format!("{rank}{mark}{SUFFIX}"));
        name.into()
    })
}

/// Where, under a launcher's `inbox`, the agents of this machine leave links to their spools.
///
/// Another machine may see the same directory, but not the same locks.
pub fn local_inbox(inbox: &Path) -> PathBuf {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    inbox.join(format!("boot-{}", boot.trim()))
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
        for database in databases.take(MOST_NAMES) {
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

    /// The collector's file.
    pub fn progress(&self) -> PathBuf {
        self.0.join("progress")
    }

    /// A file of activity.
    pub fn segment(&self, number: u32) -> PathBuf {
        self.0.join(number.to_string())
    }

    /// Whether a collector is at work on it.
    pub fn has_collector(&self) -> bool {
        File::open(self.progress())
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// How far the activity has reached the database.
    pub fn collected(&self) -> Position {
        fs::read_to_string(self.progress()).ok().and_then(|text| Position::parse(&text)).unwrap_or_default()
    }
}

/// A place in a spool's activity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The number of a file.
    pub segment: u32,
    /// A byte of it.
    pub offset: u64,
}

impl Position {
    /// Reads what [`Display`](fmt::Display) writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (segment, offset) = text.trim().split_once(':')?;
        Some(Self { segment: segment.parse().ok()?, offset: offset.parse().ok()? })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.segment, self.offset)
    }
}
