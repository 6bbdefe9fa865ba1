//! Diff and history.

mod budgets;
mod comparability;
mod formats;
mod history;
mod host;
mod matching;
mod phases;
pub mod program;
mod ranks;
mod real_traces;
mod retuned;
mod simulated;
mod verdicts;
