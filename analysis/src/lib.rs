//! Summaries, cross-queue dependencies and the critical path of rocpd traces.

mod summary;

pub use summary::{KernelNames, Summary, SummaryOptions, SummaryPart, summarize};

/// The derived tables that `convert --analysis` writes.
pub const TABLES: &[&str] = &[];

/// Adds those tables to `trace`.
pub fn with_tables(trace: rocpd_query::Trace) -> rocpd_query::Trace {
    trace
}
