//! Self-contained HTML reports of rocpd traces, comparisons and histories.
//!
//! A report is one page that needs no network. Its source is in `templates/` and `assets/`.
//!
//! ```no_run
//! use rocpd_report::{TraceReportOptions, job_report, trace_report};
//!
//! let trace = rocpd_query::Trace::open(["app_results.db"])?;
//! std::fs::write("report.html", trace_report(&trace, &TraceReportOptions::default())?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chart;
mod diff;
mod error;
mod history;
mod judged;
mod page;
mod trace;

pub use diff::diff_report;
pub use error::{Error, Result};
pub use history::history_report;
pub use trace::{TraceReportOptions, job_report, trace_report};
