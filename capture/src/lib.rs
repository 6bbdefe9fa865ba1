//! Traces HIP and HSA programs into rocpd databases.
//!
//! An *agent* runs inside the program and writes its records to a *spool* on disk. A *collector*
//! in another process moves them to the database. So the program never waits for SQLite, and a
//! crash of either side loses nothing that has reached the spool.
//!
//! [`trace`] runs a program with both. A program can also load the [`Agent`] itself.
//!
//! ```no_run
//! let mut settings = rocpd_capture::Settings::default();
//! settings.name = "app".into();
//! let run = rocpd_capture::trace(std::process::Command::new("./app"), &settings, true)?;
//! for report in run.reports {
//!     println!("{}", report?.database.display());
//! }
//! # Ok::<(), rocpd_capture::Error>(())
//! ```

mod agent_file;
mod collect;
mod embedded;
mod error;
mod launch;

pub use agent_file::{agent_path, export_agent};
#[doc(hidden)]
pub use collect::collect_bytes;
pub use collect::{Ending, Loss, Report, follow, recover, spools_at};
pub use embedded::{Agent, Subscription};
pub use error::Error;
#[doc(hidden)]
pub use launch::shell_word;
pub use launch::{Run, environment, trace};
pub use rocpd_spool::delivery::{Activity, Kind, Phase};
pub use rocpd_spool::placeholders::expand as expand_placeholders;
pub use rocpd_spool::{Domain, Domains, InvalidSetting, Pattern, Settings, parse_duration};
