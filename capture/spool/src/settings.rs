//! What to trace and where to put it, and the environment variables that tell the agent.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::wire::enums;

enums! {
    /// A kind of activity that can be traced.
    Domain {
        Kernel = "kernel",
        Hip = "hip",
        Hsa = "hsa",
        Marker = "marker",
        MemoryCopy = "memory-copy",
        MemoryAllocation = "memory-allocation",
        Scratch = "scratch-memory",
        HipEvent = "hip-event",
    }
}

/// A set of [`Domain`]s, one bit for each. The default is all but HSA calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domains(pub u8);

impl Domains {
    /// Whether `domain` is among them.
    #[inline]
    pub fn has(self, domain: Domain) -> bool {
        self.0 & 1 << domain as u8 != 0
    }
}

impl FromIterator<Domain> for Domains {
    fn from_iter<I: IntoIterator<Item = Domain>>(domains: I) -> Self {
        Self(domains.into_iter().fold(0, |bits, domain| bits | 1 << domain as u8))
    }
}

impl Default for Domains {
    fn default() -> Self {
        Domain::ALL.iter().copied().filter(|&domain| domain != Domain::Hsa).collect()
    }
}

/// A regular expression that picks kernels.
#[derive(Clone, Debug)]
pub struct Pattern(regex_lite::Regex);

impl Pattern {
    /// Whether it matches anywhere in `name`.
    pub fn finds(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl std::str::FromStr for Pattern {
    /// What is wrong with the expression.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        regex_lite::Regex::new(text).map(Self).map_err(|error| error.to_string())
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

/// A variable whose name or value means nothing to the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidSetting {
    /// The variable.
    pub name: String,
    /// Its value.
    pub value: String,
    /// What would do, in words.
    pub expected: &'static str,
}

impl fmt::Display for InvalidSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {:?}; expected {}", self.name, self.value, self.expected)
    }
}

impl std::error::Error for InvalidSetting {}

/// Reads a time such as `1.5`, which is in seconds, `200ms`, `10m` or `2h`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    const UNITS: [(&str, f64); 7] =
        [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let (number, seconds) =
        UNITS.iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)))?;
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()
}

/// The value of a variable.
trait Setting: Sized {
    const EXPECTED: &'static str;

    fn parse(text: &str) -> Option<Self>;

    fn spell(&self) -> String;
}

macro_rules! setting_types {
    ($($type:ty: $expected:literal, $parse:expr, $spell:expr;)*) => {$(
        impl Setting for $type {
            const EXPECTED: &'static str = $expected;

            fn parse(text: &str) -> Option<Self> {
                ($parse)(text)
            }

            fn spell(&self) -> String {
                ($spell)(self)
            }
        }
    )*};
}

setting_types! {
    String: "text", |text: &str| Some(text.into()), String::clone;
    PathBuf: "a path", |text: &str| Some(text.into()), |path: &PathBuf| path.display().to_string();
    u32: "a whole number", |text: &str| text.parse().ok(), u32::to_string;
    bool: "0 or 1", |text| matches!(text, "0" | "1").then_some(text == "1"), |on: &bool| u8::from(*on).to_string();
    Duration: "a time such as 1.5 or 200ms", parse_duration, |time: &Duration| time.as_secs_f64().to_string();
    Pattern: "a regular expression", |text: &str| text.parse().ok(), |pattern: &Pattern| pattern.0.to_string();
    Domains: "a list such as kernel,hip,marker", parse_domains, spell_domains;
}

/// An empty value would stand for the default.
const NO_DOMAINS: &str = "none";

fn parse_domains(text: &str) -> Option<Domains> {
    if text == NO_DOMAINS {
        return Some(Domains(0));
    }
    text.split(',')
        .map(|name| Domain::ALL.iter().copied().find(|domain| domain.name() == name.trim()))
        .collect()
}

fn spell_domains(domains: &Domains) -> String {
    if domains.0 == 0 {
        return NO_DOMAINS.into();
    }
    let chosen = Domain::ALL.iter().filter(|&&domain| domains.has(domain));
    chosen.map(|domain| domain.name()).collect::<Vec<_>>().join(",")
}

impl<T: Setting> Setting for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn parse(text: &str) -> Option<Self> {
        T::parse(text).map(Some)
    }

    fn spell(&self) -> String {
        self.as_ref().map(T::spell).unwrap_or_default()
    }
}

macro_rules! settings {
    ($($(#[$doc:meta])* $field:ident: $type:ty = $default:expr, $variable:literal;)*) => {
        /// What to trace and where to put it. Each field has an environment variable.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Settings {
            $(#[doc = concat!("`", $variable, "`:")] $(#[$doc])* pub $field: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Settings {
            /// The names of the variables.
            pub const VARIABLES: &[&str] = &[$($variable),*];

            /// Sets the field of the variable `name`. An empty value stands for the default.
            pub fn set(&mut self, name: &str, value: &str) -> Result<(), InvalidSetting> {
                let invalid = |expected| InvalidSetting { name: name.into(), value: value.into(), expected };
                match name {
                    $($variable if value.is_empty() => self.$field = $default,)*
                    $($variable => self.$field = Setting::parse(value).ok_or_else(|| invalid(<$type>::EXPECTED))?,)*
                    _ => return Err(invalid("the name of one of the agent's settings")),
                }
                Ok(())
            }

            /// Every variable with its value, which is empty where it is the default.
            pub fn variables(&self) -> Vec<(&'static str, String)> {
                let default = Self::default();
                vec![$(($variable, if self.$field == default.$field { String::new() } else { self.$field.spell() }),)*]
            }
        }
    };
}

settings! {
    /// what to trace.
    domains: Domains = Domains::default(), "ROCPD_TRACE_DOMAINS";
    /// whether [`Domain::Hip`] includes the runtime's functions.
    hip_runtime: bool = true, "ROCPD_TRACE_HIP_RUNTIME";
    /// whether it includes those that compilers call, such as `__hipRegisterFunction`.
    hip_compiler: bool = true, "ROCPD_TRACE_HIP_COMPILER";
    /// whether to trace RCCL's calls. By default they are traced if [`Domain::Hip`] is.
    rccl: Option<bool> = None, "ROCPD_TRACE_RCCL";
    /// whether to record the call stack of each launch, copy, allocation, wait and synchronisation.
    stacks: bool = false, "ROCPD_TRACE_STACKS";
    /// whether to write a database. Without one, records go to subscribers only.
    database: bool = true, "ROCPD_TRACE_DATABASE";
    /// the directory of the database. It may hold [placeholders](crate::placeholders).
    directory: PathBuf = PathBuf::from("."), "ROCPD_TRACE_DIRECTORY";
    /// the name of the database, without `_results.db`. It may hold placeholders.
    name: String = String::from("%pid%"), "ROCPD_TRACE_NAME";
    /// how long after the start of the process to begin.
    delay: Duration = Duration::ZERO, "ROCPD_TRACE_DELAY";
    /// how long to go on from there.
    duration: Option<Duration> = None, "ROCPD_TRACE_DURATION";
    /// whether to wait for `roctxProfilerResume` or `rocpd_start`.
    paused: bool = false, "ROCPD_TRACE_PAUSED";
    /// keeps only the kernels whose mangled or demangled name this regular expression finds.
    kernel_include: Option<Pattern> = None, "ROCPD_TRACE_KERNEL_INCLUDE";
    /// drops the kernels whose mangled or demangled name this regular expression finds.
    kernel_exclude: Option<Pattern> = None, "ROCPD_TRACE_KERNEL_EXCLUDE";
    /// the most that the agent holds in memory before it drops records, in KiB.
    buffer_kib: u32 = 64 << 10, "ROCPD_TRACE_BUFFER_KIB";
    /// the most that may wait in the spool before the agent drops records, in MiB.
    spool_mib: u32 = 8 << 10, "ROCPD_TRACE_SPOOL_MIB";
    /// without effect, as the calls of every HIP release are traced.
    any_hip: bool = false, "ROCPD_TRACE_ANY_HIP";
    /// the directory in which a launcher looks for links to new spools.
    inbox: Option<PathBuf> = None, "ROCPD_TRACE_INBOX";
    /// the shell words that run `rocpd`, which collects the spool if no launcher does.
    collector: String = String::from("rocpd"), "ROCPD_TRACE_COLLECTOR";
}

impl Settings {
    /// The settings of this process's environment, and the variables that had to be ignored.
    pub fn from_environment() -> (Self, Vec<InvalidSetting>) {
        let mut settings = Self::default();
        let read = |name: &str| std::env::var_os(name).unwrap_or_default();
        let set = |name: &&str| settings.set(name, &read(name).to_string_lossy()).err();
        let invalid = Self::VARIABLES.iter().filter_map(set).collect();
        (settings, invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_survive_the_environment() {
        let settings = Settings {
            domains: [Domain::Hsa, Domain::MemoryCopy].into_iter().collect(),
            duration: Some(Duration::from_millis(1500)),
            kernel_exclude: "a b|'c'".parse().ok(),
            database: false,
            ..Settings::default()
        };
        let mut read = Settings { paused: true, ..Settings::default() };
        settings.variables().iter().for_each(|(name, value)| read.set(name, value).unwrap());
        assert_eq!(read, settings);
    }

    #[test]
    fn times_take_units_and_cannot_be_negative() {
        assert_eq!(parse_duration("250ms"), Some(Duration::from_millis(250)));
        assert_eq!(parse_duration("2m"), parse_duration("120"));
        for text in ["", "-1", "s", "nan", "inf", "1e99h", "5 days"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
