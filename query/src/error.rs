//! Errors, each of which says what was found and what to do about it.

use std::io;
use std::path::PathBuf;

use crate::Span;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a trace could not be opened or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is wrong with one input.
    #[error("{}: {problem}", path.display())]
    Input {
        /// The input, as the user named it.
        path: PathBuf,
        /// What is wrong.
        problem: InputProblem,
    },
    /// No input was named.
    #[error("no input was given")]
    NoInputs,
    /// Two files hold the same recording, so its rows would count twice.
    #[error("{} and {} both hold the recording with uuid {guid}; leave one of them out", first.display(), second.display())]
    DuplicateRecording {
        /// The recording.
        guid: String,
        /// One file.
        first: PathBuf,
        /// The other.
        second: PathBuf,
    },
    /// There is no such view or table.
    #[error("there is no view or table {name:?}{}", suggest(near))]
    UnknownTable {
        /// The name asked for.
        name: String,
        /// Names like it.
        near: Vec<String>,
    },
    /// There is no such column, or it has another type.
    #[error("there is no {expected} named {name:?}{}", suggest(near))]
    UnknownColumn {
        /// The name asked for.
        name: String,
        /// What it should have been, such as "text column".
        expected: &'static str,
        /// Names like it.
        near: Vec<String>,
    },
    /// The text is neither a time nor a percentage.
    #[error(
        "{0:?} is not a time; give one from the trace's start (34ms), nanoseconds on its clock (1678314002982197) or a share of it (25%)"
    )]
    NotATime(String),
    /// No marker has this message.
    #[error("no marker has the message {name:?}{}", suggest(near))]
    UnknownMarker {
        /// The message asked for.
        name: String,
        /// Messages like it.
        near: Vec<String>,
    },
    /// Several markers have this message.
    #[error(
        "{count} markers have the message {name:?}, the first spanning {first}; give the window as times"
    )]
    AmbiguousMarker {
        /// The message.
        name: String,
        /// How many have it.
        count: usize,
        /// The earliest.
        first: Span,
    },
    /// A window ends before it starts.
    #[error("the time window ends before it starts: {0}")]
    ReversedWindow(Span),
    /// A window holds none of the trace's time.
    #[error("the time window, {window}, lies outside the trace, which spans {trace}")]
    WindowOutside {
        /// The window.
        window: Span,
        /// The trace's bounds.
        trace: Span,
    },
    /// A window was asked of a trace without times.
    #[error("the trace has no timed records to take a window of")]
    NoTimes,
    /// SQLite refused or failed a statement.
    #[error("{message}{}", suggest(near))]
    Sql {
        /// SQLite's words.
        message: String,
        /// Names like the one that it did not know.
        near: Vec<String>,
    },
    /// A [`DerivedTable`](crate::DerivedTable) could not be computed.
    #[error(transparent)]
    Derived(Box<dyn std::error::Error + Send + Sync>),
    /// Scratch space failed.
    #[error("cannot use a temporary file in {place}: {0}; set TMPDIR to a directory with room", place = std::env::temp_dir().display())]
    Scratch(io::Error),
    /// The system gave no further thread.
    #[error(
        "cannot start a thread: {0}; raise `ulimit -v` or `ulimit -u`, or set RAYON_NUM_THREADS to fewer cores"
    )]
    Thread(io::Error),
    /// Columns did not fit together.
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    /// [`Monitor::cancel`](crate::Monitor::cancel) was called.
    #[error("interrupted")]
    Cancelled,
}

/// What can be wrong with an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputProblem {
    /// Neither a path nor a pattern with matches.
    #[error("no such file or directory, and as a pattern it matches nothing")]
    NotFound,
    /// A directory without databases or other traces.
    #[error(
        "this directory holds no .db file, PyTorch trace or CSV of rocprofv3; to look in its subdirectories, use a pattern such as 'DIR/**/*.db'"
    )]
    NoDatabases,
    /// An `index.yaml` that makes no sense.
    #[error("not a rocpd package index: {0}")]
    BadIndex(String),
    /// A file of no bytes.
    #[error("the file is empty; the traced program may have ended before its trace was written")]
    Empty,
    /// Some other kind of file.
    #[error("not a SQLite database: {0}")]
    NotSqlite(String),
    /// A trace or other file of a known format that is not read.
    #[error("it is {format}, which rocpd does not read; {remedy}")]
    Foreign {
        /// The format, in words.
        format: &'static str,
        /// What to do instead.
        remedy: &'static str,
    },
    /// A JSON or CSV trace that breaks its format, or ends early.
    #[error("{place}: {problem}")]
    Malformed {
        /// Where in the decompressed content, such as "line 3, column 14".
        place: String,
        /// What is wrong there.
        problem: String,
    },
    /// Shorter than its header says.
    #[error("the file is cut off: it has {found} of {expected} bytes; copy or record it again")]
    CutOff {
        /// The size that the header gives.
        expected: u64,
        /// The size on disk.
        found: u64,
    },
    /// Its structure contradicts itself.
    #[error("the database is damaged ({0}); `sqlite3 FILE .recover` may save part of it")]
    Damaged(String),
    /// Another process holds it exclusively.
    #[error("the database is locked by another process; try again when that has finished writing")]
    Locked,
    /// It was modified after it was opened.
    #[error("the file changed while it was being read; try again when it is complete")]
    Changed,
    /// A compressed copy lies beside its original, whose last changes are in a side file.
    #[error("it may lack the changes in {}; read {}, or close its writer and compress it again", log.display(), original.display())]
    LogOfOriginal {
        /// The write-ahead log or the journal.
        log: PathBuf,
        /// The database that it belongs to.
        original: PathBuf,
    },
    /// A column of numbers holds something else, as SQLite allows.
    #[error(
        "column {column} of table {table} holds {found} where the schema has {}s; \
         convert them with UPDATE \"{table}\" SET \"{column}\" = CAST(\"{column}\" AS {})",
        expected.sql_name().to_lowercase(), expected.sql_name()
    )]
    WrongType {
        /// The table's name in the file.
        table: String,
        /// The column.
        column: String,
        /// The first such value, in words.
        found: String,
        /// The column's type.
        expected: crate::Kind,
    },
    /// It uses a SQLite feature that no rocpd writer uses.
    #[error("{0}, which rocpd cannot read")]
    Unsupported(String),
    /// It is past one of the documented limits.
    #[error("it is past a limit: {0}")]
    TooLarge(String),
    /// A compressed file that does not unpack.
    #[error("cannot decompress it, as it is damaged or cut off: {0}")]
    Compression(io::Error),
    /// A text file in an unknown encoding.
    #[error("not text in UTF-8 or UTF-16; save it as UTF-8")]
    Encoding,
    /// Its tables are not those of a readable rocpd schema.
    #[error(transparent)]
    Schema(rocpd_schema::Error),
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl InputProblem {
    pub(crate) fn of(self, path: impl Into<PathBuf>) -> Error {
        Error::Input { path: path.into(), problem: self }
    }
}

impl From<rusqlite::Error> for InputProblem {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::*;
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => Self::Locked,
            Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Schema(error.into()),
        }
    }
}

impl From<rocpd_schema::Error> for InputProblem {
    fn from(error: rocpd_schema::Error) -> Self {
        match error {
            rocpd_schema::Error::Sqlite(error) => error.into(),
            other => Self::Schema(other),
        }
    }
}

fn suggest(near: &[String]) -> String {
    match near {
        [] => String::new(),
        [only] => format!("; did you mean {only}?"),
        [rest @ .., last] => format!("; did you mean {} or {last}?", rest.join(", ")),
    }
}

/// The few `candidates` that `wrong` may have been meant as, the likeliest first.
pub(crate) fn near_names<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    const MOST: usize = 3;
    const CLOSE_ENOUGH: f64 = 0.55;
    let wrong = wrong.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let (short, long) = if name.len() < wrong.len() { (&name, &wrong) } else { (&wrong, &name) };
        let shares_words = || short.split('_').all(|word| long.split('_').any(|other| other == word));
        if short.len() >= 3 && (long.contains(short.as_str()) || shares_words()) {
            CLOSE_ENOUGH + 0.4 * short.len() as f64 / long.len() as f64
        } else if long.len() > 2 * short.len() {
            0.0
        } else {
            strsim::normalized_damerau_levenshtein(short, long)
        }
    };
    let mut scored: Vec<(f64, &str)> = candidates
        .into_iter()
        .map(|name| (likeness(name), name))
        .filter(|&(score, _)| score >= CLOSE_ENOUGH)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(MOST).map(|(_, name)| name.to_owned()).collect()
}
