//! Schema version numbers.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The version of a recording's schema. The first one is spelled `3`, the later ones in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SchemaVersion {
    /// Changes when the tables are laid out anew.
    pub major: u32,
    /// Changes when a kind of record is added.
    pub minor: u32,
    /// Changes when tables or columns are added or moved.
    pub patch: u32,
}

impl SchemaVersion {
    /// The base schema, of ROCm 7.0 to 7.2.
    pub const V3_0_0: Self = Self::patch(0);
    /// Adds network cards as agents.
    pub const V3_0_1: Self = Self::patch(1);
    /// Adds graph launches.
    pub const V3_0_2: Self = Self::patch(2);
    /// Adds streamed (SPM) counters.
    pub const V3_0_3: Self = Self::patch(3);
    /// Adds HIP event records and waits.
    pub const V3_0_4: Self = Self::patch(4);
    /// Moves the location of a streamed value to its counter.
    pub const V3_0_5: Self = Self::patch(5);
    /// The newest version that this release knows.
    pub const NEWEST: Self = Self::V3_0_5;

    const fn patch(patch: u32) -> Self {
        Self { major: 3, minor: 0, patch }
    }
}

impl fmt::Display for SchemaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { major, minor: 0, patch: 0 } => write!(f, "{major}"),
            Self { major, minor, patch } => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

impl FromStr for SchemaVersion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers: Result<Vec<u32>, _> = text.trim().split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major]) => Ok(Self { major, minor: 0, patch: 0 }),
            Ok(&[major, minor]) => Ok(Self { major, minor, patch: 0 }),
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch }),
            _ => Err(Error::NotAVersion(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_spellings_are_padded_with_zeros() {
        for text in ["3", "3.0", "3.0.0", " 3 "] {
            assert_eq!(text.parse::<SchemaVersion>().unwrap(), SchemaVersion::V3_0_0);
        }
        assert_eq!(SchemaVersion::V3_0_0.to_string(), "3");
        assert_eq!(SchemaVersion::V3_0_4.to_string(), "3.0.4");
    }

    #[test]
    fn versions_order_by_number_and_not_by_text() {
        assert!("3.0.10".parse::<SchemaVersion>().unwrap() > SchemaVersion::V3_0_5);
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "three", "3.0.0.1", "3.", "-3"] {
            assert!(text.parse::<SchemaVersion>().is_err(), "{text:?}");
        }
    }
}
