//! Errors of this crate.

use std::io;
use std::path::{Path, PathBuf};

/// Why a program could not be traced, or a trace not be completed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This build has no agent.
    #[error("this build of rocpd cannot trace: the agent exists for x86-64 Linux with glibc only")]
    Unsupported,
    /// The agent has to be a file before a program can load it.
    #[error(
        "cannot install the agent ({0}); set XDG_CACHE_HOME to a writable directory that allows \
         execution and has no space or colon in its path"
    )]
    NoPlaceForAgent(String),
    /// The agent could not be loaded into this process, or set up.
    #[error("cannot load the agent: {0}")]
    Load(String),
    /// The program could not be started.
    #[error("cannot run {}: {cause}", program.display())]
    Start {
        /// The program.
        program: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file or directory could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The database could not be written. The records wait in its spool.
    #[error("cannot write {0}: {cause}. The records are kept; once there is room, run: rocpd recover {0}", path.display())]
    Database {
        /// The database.
        path: PathBuf,
        /// What went wrong.
        cause: rocpd_schema::Error,
    },
    /// Something else lies where a spool's database belongs.
    #[error("{} is not the database of the spool beside it; move it away, and run rocpd recover again", .0.display())]
    Foreign(PathBuf),
    /// The spool is of another release, or its status is damaged.
    #[error("{} is no spool that this release of rocpd can read", .0.display())]
    NotASpool(PathBuf),
    /// Another collector has the spool.
    #[error("{} is still being written by another rocpd, which will complete it", .0.display())]
    Busy(PathBuf),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
