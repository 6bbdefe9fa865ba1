//! What the capture agent and its collector share: the [`Settings`] of a trace, and the *spool*, a
//! directory of files through which [`records`] pass from the traced process to its database.
//!
//! It is compiled into the agent, so it depends on as little as it can.
//!
//! ```
//! use rocpd_spool::records::{Entry, RangeEnd};
//!
//! let record = Entry::from(RangeEnd { stack_id: 7, time_ns: 1_000 });
//! let mut bytes = Vec::new();
//! record.encode(&mut bytes);
//! assert_eq!(Entry::decode(&mut bytes.as_slice()), Some(record));
//! ```

pub mod block;
pub mod delivery;
mod directory;
pub mod placeholders;
pub mod records;
mod settings;
mod status;
mod wire;

pub use directory::{Position, Spool, database_names, local_inbox};
pub use settings::{Domain, Domains, InvalidSetting, Pattern, Settings, parse_duration};
pub use status::{Counter, Status};

/// Nanoseconds since boot: the clock to which the HSA runtime converts GPU times.
#[inline]
pub fn now_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// A kernel as people spell it: demangled if it is mangled, and without the `.kd` of its symbol.
pub fn display_name(symbol: &str) -> String {
    /// Libraries of templates nest deeper than the demangler's defaults allow.
    const NESTING_LIMIT: u32 = 256;
    let name = symbol.strip_suffix(".kd").unwrap_or(symbol);
    let demangle = || {
        let parsing = cpp_demangle::ParseOptions::default().recursion_limit(NESTING_LIMIT);
        let printing = cpp_demangle::DemangleOptions::default().recursion_limit(NESTING_LIMIT);
        let mut text = Bounded(String::new());
        let symbol = cpp_demangle::Symbol::new_with_options(name, &parsing).ok()?;
        symbol.structured_demangle(&mut text, &printing).ok().map(|()| text.0)
    };
    // Without the prefix, a kernel named `f` would pass for the type `float`.
    name.starts_with("_Z").then(demangle).flatten().unwrap_or_else(|| name.to_owned())
}

/// Back references let a short mangled name expand without end.
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 1 << 20 { Err(std::fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(super::display_name("_Z5scaleIfEvPT_.kd"), "void scale<float>(float*)");
        assert_eq!(super::display_name("f.kd"), "f");
        assert_eq!(super::display_name("_Zz.kd"), "_Zz");
    }
}
