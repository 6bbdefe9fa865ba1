//! Numbers and names as people read them.

use std::borrow::Cow;

/// Three significant digits, in the unit that suits.
///
/// ```
/// assert_eq!(rocpd_convert::screen::duration(36_412_000.0), "36.4 ms");
/// ```
pub fn duration(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "µs", "ms", "s"])
}

/// Three significant digits, in the binary unit that suits.
pub fn bytes(count: f64) -> String {
    scaled(count, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= step - 0.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = match value.abs() {
        size if unit == 0 || size >= 99.95 => 0,
        size if size >= 9.995 => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {}", units[unit])
}

/// With thousands set apart.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A [`count`] and its noun: `1 copy`, `2,000 copies`.
pub fn counted(number: u64, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ies", count(number)),
        _ => format!("{} {noun}s", count(number)),
    }
}

/// `text` with its control characters spelled out, so that it cannot steer a terminal or break a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    let spell = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    Cow::Owned(text.chars().map(spell).collect())
}

/// `text`, [`printable`] and in at most `width` characters. It keeps both ends, since long kernel
/// names tend to differ near the last.
pub fn abbreviate(text: &str, width: usize) -> String {
    let text = printable(text);
    let length = text.chars().count();
    if length <= width {
        return text.into_owned();
    }
    let tail = width / 4;
    let head = text.chars().take(width.saturating_sub(tail + 1));
    head.chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

/// `text` as Markdown that shows just that text, on one line.
pub fn markdown(text: &str) -> String {
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        // Between two letters or digits an underscore is no emphasis, and most names have one there.
        let is_in_word = || {
            text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\n' => out.push_str("<br>"),
            '_' if is_in_word() => out.push('_'),
            '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '~' | '$' => out.extend(['\\', character]),
            _ if character.is_control() => out.push(' '),
            _ => out.push(character),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_up_moves_to_the_next_unit() {
        let shown = [0.0, 999.0, 999_700.0, 9_996.0, -1_500.0, 7.2e12].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 ms", "10.0 µs", "-1.50 µs", "7200 s"]);
        assert_eq!(bytes(1536.0), "1.50 KiB");
        assert_eq!([0, 999, 1_234_567].map(count), ["0", "999", "1,234,567"]);
        assert_eq!(
            [counted(1, "copy"), counted(2000, "copy"), counted(0, "row")],
            ["1 copy", "2,000 copies", "0 rows"]
        );
    }

    #[test]
    fn text_is_made_safe_and_short() {
        assert_eq!(printable("a\x1b[2J\n"), "a\\u{1b}[2J\\n");
        assert_eq!(abbreviate("éabcdefghijk", 8), "éabcd…jk");
    }
}
