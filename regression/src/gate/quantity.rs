//! Percentages, times and sizes, as people write them.

use crate::{Error, Result};

const SIZES: [(&str, f64); 9] = [
    ("B", 1.0),
    ("KiB", (1_u64 << 10) as f64),
    ("MiB", (1_u64 << 20) as f64),
    ("GiB", (1_u64 << 30) as f64),
    ("TiB", (1_u64 << 40) as f64),
    ("kB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("TB", 1e12),
];

fn amount(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// Reads `5%` or `5` as 0.05. A bare number between 0 and 1 is refused, as it could mean either.
///
/// ```
/// assert_eq!(rocpd_regression::parse_percentage("2.5%")?, 0.025);
/// assert!(rocpd_regression::parse_percentage("0.05").is_err());
/// # Ok::<(), rocpd_regression::Error>(())
/// ```
pub fn parse_percentage(text: &str) -> Result<f64> {
    let marked = text.trim().strip_suffix('%');
    match amount(marked.unwrap_or(text)) {
        None => Err(Error::NotAPercentage(text.to_owned())),
        Some(number) if marked.is_none() && number > 0.0 && number < 1.0 => {
            Err(Error::AmbiguousPercentage(number))
        }
        Some(number) => Ok(number / 100.0),
    }
}

pub fn parse_time_ns(text: &str) -> Result<i64> {
    rocpd_query::parse_duration(text).ok_or_else(|| Error::NotADuration(text.to_owned()))
}

pub fn parse_bytes(text: &str) -> Result<i64> {
    let in_unit = |&(unit, factor): &(&str, f64)| Some(amount(text.trim().strip_suffix(unit)?)? * factor);
    let bytes = SIZES.iter().find_map(in_unit).map(|value| value.round() as i64);
    bytes.ok_or_else(|| Error::NotASize(text.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages() {
        for (text, share) in [("5", 0.05), ("0.5%", 0.005), (" 20 % ", 0.2), ("0", 0.0)] {
            assert_eq!(parse_percentage(text).unwrap(), share);
        }
        for text in ["", "%", "-5%", "NaN", "inf%", "five", "0.1"] {
            assert!(parse_percentage(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times_need_a_unit() {
        for (text, time_ns) in [("7ns", 7), ("1.5 us", 1500), ("2µs", 2000), ("12ms", 12_000_000)] {
            assert_eq!(parse_time_ns(text).unwrap(), time_ns);
        }
        for text in ["12", "ms", "-1s", "3 h"] {
            assert!(parse_time_ns(text).is_err(), "{text}");
        }
    }
}
