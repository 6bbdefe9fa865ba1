//! Merges, packages, slices and migrates rocpd databases.
//!
//! Each database written here appears under its name only when it is whole, never replaces one of
//! its inputs, and carries views that plain `sqlite3` can query.
//!
//! ```no_run
//! use rocpd_files::{SliceOptions, merge, slice};
//! use rocpd_query::{Trace, Window};
//!
//! let trace = Trace::open(["ranks/*.db"])?;
//! merge(&trace, "job.db".as_ref())?;
//!
//! let last_tenth = trace.within(&Window { start: Some("90%".parse()?), ..Window::default() })?;
//! slice(&last_tenth, &SliceOptions { redact: true, ..SliceOptions::default() }, "report.db".as_ref())?;
//! # Ok::<(), rocpd_files::Error>(())
//! ```

mod assembly;
mod error;
mod merge;
mod migrate;
mod package;
mod redact;
mod slice;

use std::path::PathBuf;

pub use error::{Error, Result};
pub use merge::merge;
pub use migrate::migrate;
pub use package::{PackageOptions, Placement, package};
pub use slice::{MarkerRange, SliceOptions, slice};

/// A finished output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// Its absolute path.
    pub path: PathBuf,
    /// What the user should be told about it.
    pub notices: Vec<String>,
}
