//! The unit of a column, which its name tells.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// An instant on the trace's clock, in nanoseconds.
    Time,
    /// A length of time, in nanoseconds.
    Duration,
    Bytes,
    Percent,
}

/// What a name ends in when it carries its unit.
const DURATION_SUFFIXES: [&str; 2] = ["_ns", " (nsec)"];
const BYTES_SUFFIX: &str = "_bytes";

impl Unit {
    pub fn of(column: &str) -> Option<Self> {
        match column {
            "start" | "end" | "time" | "peak_time" | "timestamp" | "init" | "fini" => Some(Self::Time),
            _ if column.ends_with("_start") || column.ends_with("_end") => Some(Self::Time),
            "duration" | "STD_DEV" => Some(Self::Duration),
            _ if DURATION_SUFFIXES.iter().any(|suffix| column.ends_with(suffix)) => Some(Self::Duration),
            "size" | "bytes" | "load_size" | "memory_size" | "code_object_size" | "lds_block_size" => {
                Some(Self::Bytes)
            }
            _ if ["lds_size", "scratch_size", "segment_size"].iter().any(|end| column.ends_with(end)) => {
                Some(Self::Bytes)
            }
            _ if column.ends_with(BYTES_SUFFIX) => Some(Self::Bytes),
            "percent" | "percentage" | "PERCENT (INC)" => Some(Self::Percent),
            _ if column.ends_with("_percent") => Some(Self::Percent),
            _ => None,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Time | Self::Duration => "ns",
            Self::Bytes => "bytes",
            Self::Percent => "%",
        }
    }
}

/// A column's name, for when its values show their own unit.
pub fn without_unit(column: &str) -> &str {
    DURATION_SUFFIXES
        .iter()
        .chain(&[BYTES_SUFFIX])
        .find_map(|suffix| column.strip_suffix(suffix))
        .unwrap_or(column)
}
