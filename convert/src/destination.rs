//! How output files are named.

use std::path::{Path, PathBuf};

/// A directory and a base name: `-d` and `-o`. The name may have directories of its own, or be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub(crate) directory: PathBuf,
    pub(crate) name: String,
}

impl Destination {
    /// Nothing is created until a file is staged.
    pub fn new(directory: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        Self { directory: directory.into(), name: name.into() }
    }

    /// `<directory>/<name>_<suffix>`, without the underscore if the name is empty.
    pub fn with_suffix(&self, suffix: &str) -> PathBuf {
        let joint = if self.name.is_empty() || self.name.ends_with('/') { "" } else { "_" };
        self.directory.join(format!("{}{joint}{suffix}", self.name))
    }

    /// `<directory>/<name>.<extension>`. An extension that the name has already is not doubled.
    pub fn with_extension(&self, extension: &str) -> PathBuf {
        if Path::new(&self.name).extension().is_some_and(|own| own == extension) {
            self.directory.join(&self.name)
        } else {
            self.directory.join(format!("{}.{extension}", self.name))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_join_as_in_amds_tool() {
        assert_eq!(Destination::new("d", "a/b").with_suffix("x.csv"), Path::new("d/a/b_x.csv"));
        assert_eq!(Destination::new("d", "").with_suffix("x.csv"), Path::new("d/x.csv"));
        assert_eq!(Destination::new("d", "a.csv").with_extension("csv"), Path::new("d/a.csv"));
        assert_eq!(Destination::new("d", "v1.2").with_extension("csv"), Path::new("d/v1.2.csv"));
    }
}
