//! What became of one traced process.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

/// How a traced process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It has not, or its spool has not been read to the end.
    Running,
    /// It called `exit` or `_exit`, or returned from `main`, with this status.
    Exited(u8),
    /// It left with this status unseen by the agent, as by a bare system call.
    Quit(u8),
    /// This signal killed it.
    Killed(i32),
    /// It was killed, quit or started another program, and no launcher saw which.
    Unknown,
}

impl Ending {
    /// Whether the agent has had the chance to write all its records.
    pub fn is_orderly(self) -> bool {
        matches!(self, Self::Exited(_))
    }

    /// Reads what [`Display`](fmt::Display) writes.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (word, number) = text.split_once(' ')?;
        match word {
            "exit" => number.parse().ok().map(Self::Exited),
            "_exit" => number.parse().ok().map(Self::Quit),
            "signal" => number.parse().ok().map(Self::Killed),
            _ => None,
        }
    }
}

impl From<ExitStatus> for Ending {
    /// For a process whose agent did not see it exit.
    fn from(status: ExitStatus) -> Self {
        status
            .signal()
            .map(Self::Killed)
            .or(status.code().map(|code| Self::Quit(code as u8)))
            .unwrap_or(Self::Unknown)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => f.write_str("running"),
            Self::Exited(status) => write!(f, "exit {status}"),
            Self::Quit(status) => write!(f, "_exit {status}"),
            Self::Killed(signal) => write!(f, "signal {signal}"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// Something that a database lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// Records that came faster than they could be written.
    Overrun,
    /// Records that could not be written to the spool.
    Unwritten,
    /// Packets and copies that had not finished when their queue or the process ended.
    Unfinished,
    /// Packets and copies that are stored with 0 for their times.
    Untimed,
    /// Bytes of the spool that could not be read.
    Damaged,
}

/// What became of one traced process.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Its database.
    pub database: PathBuf,
    /// Its rank in a parallel job.
    pub rank: Option<String>,
    /// How it ended.
    pub ending: Ending,
    /// How many rows there are of each kind, which is named in the singular.
    pub rows: Vec<(&'static str, u64)>,
    /// What is missing, and how much. Nothing is listed with 0.
    pub losses: Vec<(Loss, u64)>,
    /// What else the user should know.
    pub notices: Vec<String>,
}
