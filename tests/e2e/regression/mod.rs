//! Diff and history.
