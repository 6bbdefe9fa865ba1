//! The identity of a recording.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// Tells one recording from all others. Rows carry it, and table names end in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guid(u128);

impl Guid {
    /// A fresh version 7 UUID.
    pub fn random() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // A forked child inherits its parent's hash keys, so the process id goes in as well.
        let draw = || u128::from(RandomState::new().hash_one((now, std::process::id())));
        let (version, variant) = (0x7 << 76, 0b10 << 62);
        Self(now.as_millis() << 80 | version | (draw() & 0xfff) << 64 | variant | draw() >> 2)
    }

    /// The guid with these bits, for recordings that must come out the same every time.
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// What the recording's table names end in.
    pub fn table_suffix(&self) -> String {
        format!("_{self}").replace('-', "_")
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:032x}", self.0);
        write!(f, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_spelled_as_rocprofv3_spells_it() {
        let guid = Guid::from_bits(0x00003fd6_c565_7565_938c_1314a3ac3a92);
        assert_eq!(guid.to_string(), "00003fd6-c565-7565-938c-1314a3ac3a92");
        assert_eq!(guid.table_suffix(), "_00003fd6_c565_7565_938c_1314a3ac3a92");
    }

    #[test]
    fn random_ones_differ_and_are_version_7() {
        let (first, second) = (Guid::random(), Guid::random());
        assert_ne!(first, second);
        assert_eq!(&first.to_string()[14..15], "7");
    }
}
