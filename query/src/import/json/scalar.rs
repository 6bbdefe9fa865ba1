//! Decodes the text of numbers and strings.

/// A value without its quotes, if it has any.
pub fn unquote(value: &[u8]) -> &[u8] {
    match value {
        [b'"', inner @ .., b'"'] => inner,
        _ => value,
    }
}

/// The text that the inside of a string stands for. What is no valid escape stays as it is written.
pub fn unescape(inner: &[u8]) -> String {
    let text = String::from_utf8_lossy(inner);
    if !text.contains('\\') {
        return text.into_owned();
    }
    serde_json::from_str(&format!("\"{text}\"")).unwrap_or_else(|_| text.into_owned())
}

/// A decimal or hexadecimal integer, in quotes or not. One from 2^63 on wraps, as addresses are stored.
#[inline]
pub fn integer(value: &[u8]) -> Option<i64> {
    let text = unquote(value);
    // Tools that pass a trace through a data frame write 4 as `4.0`.
    match text.strip_suffix(b".0").unwrap_or(text) {
        [b'-', digits @ ..] => 0_i64.checked_sub_unsigned(decimal(digits)?),
        [b'0', b'x', digits @ ..] => {
            u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().map(u64::cast_signed)
        }
        digits => decimal(digits).map(u64::cast_signed),
    }
}

#[inline]
fn decimal(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |sum, digit| {
        sum.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| u64::from(digit - b'0'))?)
    })
}

/// Microseconds as nanoseconds. A double would lose the last of the 16 digits that times have.
pub fn nanoseconds(value: &[u8]) -> Option<i64> {
    let text = unquote(value);
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let (number, exponent) = match text.iter().position(|byte| byte.eq_ignore_ascii_case(&b'e')) {
        Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let (whole, fraction) = match number.iter().position(|&byte| byte == b'.') {
        Some(at) => (&number[..at], &number[at + 1..]),
        None => (number, &[][..]),
    };
    whole.first()?;
    // How many of the digits count whole nanoseconds. The one after them decides the rounding.
    let mut wanted = whole.len() as i64 + i64::from(exponent) + 3;
    let mut sum = 0_i64;
    for digit in whole.iter().chain(fraction) {
        let digit = digit.is_ascii_digit().then(|| i64::from(digit - b'0'))?;
        match wanted {
            1.. => sum = sum.checked_mul(10)?.checked_add(digit)?,
            0 => sum = sum.checked_add(i64::from(digit >= 5))?,
            _ => {}
        }
        wanted -= 1;
    }
    Some(sign * sum.checked_mul(10_i64.checked_pow(wanted.max(0) as u32)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact_in_every_spelling() {
        let cases = [
            ("9007199254740.993", Some(9_007_199_254_740_993)),
            ("1712867402348256", Some(1_712_867_402_348_256_000)),
            ("13.2", Some(13_200)),
            ("\"13.2\"", Some(13_200)),
            ("0.30000000000000004", Some(300)),
            ("2.9999999", Some(3000)),
            ("1e-03", Some(1)),
            ("1.5E+2", Some(150_000)),
            ("-4.001", Some(-4001)),
            ("1e30", None),
            ("1.2x", None),
            ("null", None),
            ("", None),
        ];
        for (text, expected) in cases {
            assert_eq!(nanoseconds(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn integers_use_all_64_bits() {
        let texts = ["18446744073709551615", "-1", "\"0x10\"", "7.0", "1.5", "", "18446744073709551616"];
        assert_eq!(
            texts.map(|it| integer(it.as_bytes())),
            [Some(-1), Some(-1), Some(16), Some(7), None, None, None]
        );
    }

    #[test]
    fn escapes_are_decoded_and_stray_backslashes_kept() {
        assert_eq!(unescape(br#"a\"b\u00b5"#), "a\"bµ");
        assert_eq!(unescape(br"C:\Users\x.py"), r"C:\Users\x.py");
        assert_eq!(unescape(b"a\xffb"), "a\u{fffd}b");
    }
}
