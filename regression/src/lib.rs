//! Compares rocpd runs and keeps their history: a gate that is quiet on noise and loud on slowdowns.
//!
//! [`diff`] holds one set of runs against another. A [`History`] keeps the metrics of many, and
//! holds the newest against those before it. A [`Gate`] says what counts as a regression.
//!
//! ```no_run
//! use rocpd_query::Trace;
//! use rocpd_regression::{Format, Gate, History, Outcome, Render, RunInfo, Sampling, diff};
//!
//! let (base, new) = (Trace::open(["main/*.db"])?, Trace::open(["branch/*.db"])?);
//! let comparison = diff(&base, &new, &Sampling::default(), &Gate::default())?;
//! if comparison.outcome == Outcome::Regression {
//!     print!("{}", comparison.render(Format::Markdown));
//! }
//!
//! let history = History::new("history");
//! let info = RunInfo { commit: Some("1a2b3c4".to_owned()), ..RunInfo::default() };
//! history.add(&new, &Sampling::default(), &info)?;
//! println!("{}", history.check(&Default::default(), &Gate::from_file("budgets.toml")?)?.headline());
//! # Ok::<(), rocpd_regression::Error>(())
//! ```

mod diff;
mod error;
mod gate;
mod history;
mod measure;
mod memory;
mod metric;
mod render;
mod statistics;
mod verdict;

pub use diff::{
    Comparison, Distribution, KernelChange, KernelUse, PartChange, PhaseChange, Renamed, Resized,
    ResourceChange, Retuned, Side, TimeChange, diff,
};
pub use error::{Error, Result};
pub use gate::{Gate, parse_percentage};
pub use history::{Added, Check, CheckOptions, History, Level, Run, RunInfo, Selection, Trend, parse_time};
pub use measure::Sampling;
pub use memory::MemoryChange;
pub use metric::{Launch, Metric};
pub use render::{Format, Render, runs_table};
pub use verdict::{Change, FORMAT_VERSION, Interval, Outcome, Verdict};
