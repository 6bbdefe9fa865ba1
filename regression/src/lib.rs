//! Compares rocpd runs and keeps their history.

mod diff;
mod history;
mod metric;
mod verdict;

pub use diff::*;
pub use history::*;
pub use metric::{Launch, Metric};
pub use verdict::{Change, FORMAT_VERSION, Interval, Outcome, Verdict};
