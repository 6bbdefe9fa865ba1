//! Diff and history.

mod budgets;
mod formats;
mod history;
mod matching;
mod program;
mod ranks;
mod real_traces;
mod simulated;
mod verdicts;
