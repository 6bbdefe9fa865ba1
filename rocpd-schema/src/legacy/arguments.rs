//! The text in which the tracer keeps a call's arguments.

use serde_json::{Map, Value};

/// Names and values from `ptr=0x10 | size=0x20` or from a JSON object. Other text is one argument, `args`.
pub(super) fn parse(text: &str) -> Vec<(String, String)> {
    if text.is_empty() {
        return Vec::new();
    }
    let pairs = if text.starts_with('{') { from_json(text) } else { text.split(" | ").map(pair).collect() };
    pairs.unwrap_or_else(|| vec![("args".to_owned(), text.to_owned())])
}

fn from_json(text: &str) -> Option<Vec<(String, String)>> {
    let plain = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let object: Map<String, Value> = serde_json::from_str(text).ok()?;
    Some(object.into_iter().map(|(name, value)| (name, plain(value))).collect())
}

fn pair(text: &str) -> Option<(String, String)> {
    let (name, value) = text.split_once('=')?;
    let name = name.trim();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.to_owned(), value.trim().to_owned()))
}

/// The value of the argument `name`.
pub(super) fn find<'a>(arguments: &'a [(String, String)], name: &str) -> Option<&'a str> {
    arguments.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

/// A pointer or a handle. A blocking copy has an empty stream, which stands for the null stream.
pub(super) fn address(text: &str) -> Option<i64> {
    match text.trim() {
        "" | "0" | "(nil)" | "nullptr" => Some(0),
        text => u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(u64::cast_signed),
    }
}

/// A `hipMemcpyKind` by its short name.
pub(super) fn copy_kind(kind: i64) -> Option<&'static str> {
    let names = ["HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default"];
    names.get(usize::try_from(kind).ok()?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_names_and_values() {
        for text in ["stream=0x10 | size=4", "stream = 0x10 | size = 4", r#"{"stream": "0x10", "size": 4}"#] {
            let arguments = parse(text);
            assert_eq!((find(&arguments, "stream"), find(&arguments, "size")), (Some("0x10"), Some("4")));
        }
    }

    #[test]
    fn other_text_is_kept_whole() {
        for text in ["rpd_tracer::ApiTable::insert", "a=1 | b", "x + y = z", "{broken"] {
            assert_eq!(parse(text), [("args".to_owned(), text.to_owned())]);
        }
    }

    #[test]
    fn addresses_use_all_64_bits() {
        assert_eq!(
            ["0x0", "", "0xffffffffffffffff", "word"].map(address),
            [Some(0), Some(0), Some(-1), None]
        );
    }
}
