//! Descriptions of base tables.

use std::hash::{Hash, Hasher};

use crate::Kind;

/// A base table, with every column that any schema version gives it.
#[derive(Debug)]
pub struct Table {
    /// The name without a recording's suffix, such as `rocpd_region`.
    pub name: &'static str,
    /// The columns, in the order in which files store them.
    pub columns: &'static [Column],
}

/// A column of a base table.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Its name.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
}

impl Table {
    /// The column of this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Whether it describes the run (strings, agents, symbols) and so stays small as the run goes on.
    pub fn is_descriptive(&self) -> bool {
        self.name.starts_with("rocpd_info_")
            || matches!(self.name, "rocpd_metadata" | "rocpd_string" | "rocpd_track")
    }

    /// The columns that hold a row's start and end, if rows happen at a time. A sample's are the same.
    pub fn time_columns(&self) -> Option<(&'static str, &'static str)> {
        if self.is_descriptive() {
            return None;
        }
        [("start", "end"), ("timestamp", "timestamp")]
            .into_iter()
            .find(|(start, _)| self.column(start).is_some())
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
