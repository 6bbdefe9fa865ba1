//! The spellings of a kernel's name.

mod family;
mod short_names;

use std::borrow::Cow;

pub use short_names::ShortNames;

/// A small mangled name can expand without bound through back references.
const MOST_DEMANGLED_BYTES: usize = 1 << 20;

/// The C++ spelling of a mangled name, less the `.kd` of a kernel's symbol. Other names pass through.
///
/// ```
/// assert_eq!(rocpd_query::demangle("_Z4axpyIfEvPT_.kd"), "void axpy<float>(float*)");
/// ```
pub fn demangle(name: &str) -> Cow<'_, str> {
    let symbol = name.strip_suffix(".kd").unwrap_or(name);
    let demangled = || {
        let parsed = cpp_demangle::Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
        let mut text = Bounded(String::new());
        parsed.structured_demangle(&mut text, &cpp_demangle::DemangleOptions::default()).ok()?;
        Some(text.0)
    };
    demangled().map_or(Cow::Borrowed(symbol), Cow::Owned)
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MOST_DEMANGLED_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// The bare name of a function: no return type, namespaces, template arguments or parameters.
///
/// ```
/// assert_eq!(rocpd_query::short_name("void at::native::fill<4, Op<int>>(int, Op<int>)"), "fill");
/// ```
pub fn short_name(name: &str) -> String {
    let name = demangle(name);
    let (mut outside, mut depth) = (String::new(), 0_usize);
    for character in name.chars() {
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' if depth > 0 => depth -= 1,
            _ if depth == 0 => outside.push(character),
            _ => {}
        }
    }
    // Text without brackets is no signature, and a marker's words all belong to it.
    let is_signature = outside.len() < name.len();
    let qualified = if is_signature {
        outside.split_whitespace().rfind(|word| *word != "const")
    } else {
        Some(&*outside)
    };
    let bare = qualified.and_then(|word| word.rsplit("::").find(|part| !part.is_empty()));
    bare.map_or_else(|| name.to_string(), |bare| bare.trim_end_matches(".kd").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_of_awkward_signatures() {
        let cases = [
            ("spin_kernel(float*, unsigned long)", "spin_kernel"),
            ("void (anonymous namespace)::scan<(Mode)1>(int*) [clone .kd]", "scan"),
            ("void rocprim::detail::kernel<f()::{lambda(int)#1}>(int) const", "kernel"),
            ("__amd_rocclr_fillBufferAligned.kd", "__amd_rocclr_fillBufferAligned"),
            ("_Z4axpyIfEvPT_.kd", "axpy"),
            ("forward pass", "forward pass"),
            ("<unknown>", "<unknown>"),
            ("", ""),
        ];
        for (name, short) in cases {
            assert_eq!(short_name(name), short);
        }
    }

    #[test]
    fn names_that_are_not_mangled_stay() {
        for name in ["i", "gemm_MT256", "_Znonsense"] {
            assert_eq!(demangle(name), name);
        }
    }
}
