//! Reads base tables straight from a SQLite file's pages, into columns.
//!
//! SQLite's own cursor costs a virtual-machine step per row and a locked call per value, and runs on
//! one thread. The file format is stable and small (<https://www.sqlite.org/fileformat2.html>), and
//! its leaves can be decoded independently, on every core. SQLite still parses the catalogue, and
//! turns a live or interrupted file into a plain one before this module sees it.

mod btree;
mod field;
mod layout;
mod pages;
mod record;
mod table;

pub use pages::{Geometry, Pages, SQLITE_MAGIC};
pub use table::{BaseTable, RowSet, Rows};

use crate::InputProblem;

fn damaged(what: &str) -> InputProblem {
    InputProblem::Damaged(what.to_owned())
}
