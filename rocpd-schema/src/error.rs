//! Errors of this crate. They do not name the file: the caller, who opened it, does.

use crate::SchemaVersion;

/// Why a database could not be understood or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A SQLite database of some other tool.
    #[error("it is a SQLite database, but has no rocpd tables ({found})")]
    NotRocpd {
        /// What it holds instead, in words.
        found: String,
    },
    /// A file of rocmProfileData, which uses `rocpd_*` names for an unrelated schema.
    #[error("it is a rocmProfileData (.rpd) file, which has to be imported first")]
    Legacy,
    /// A layout that this release cannot read.
    #[error(
        "it has rocpd schema {version}, and this release reads 3 to {newest} and later 3.x; \
         record it again with a 3.x writer, or look for a newer release",
        newest = SchemaVersion::NEWEST
    )]
    UnsupportedVersion {
        /// The version, as the file spells it.
        version: String,
    },
    /// A [`Writer`](crate::Writer) was given a record that its schema version has no table for.
    #[error("this recording has no table {0}")]
    MissingTable(&'static str),
    /// A [`Writer`](crate::Writer) continues files of one recording only.
    #[error("it holds {0} recordings, and only a file with one can be continued")]
    SeveralRecordings(usize),
    /// The tables could not be created.
    #[error(transparent)]
    Migration(#[from] rocpd_migrations::Error),
    /// SQLite failed.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}
