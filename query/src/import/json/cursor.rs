//! Splits JSON into keys and values without decoding or copying them.

/// Why parsing did not go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    OutOfBytes,
    Expected(&'static str),
}

type Result<T> = std::result::Result<T, Stop>;

pub struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Result<u8> {
        loop {
            match *self.bytes.get(self.position).ok_or(Stop::OutOfBytes)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.position += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Steps over `byte` if it comes next.
    #[inline]
    pub fn accept(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == byte;
        self.position += usize::from(is_next);
        Ok(is_next)
    }

    #[inline]
    pub fn expect(&mut self, byte: u8, description: &'static str) -> Result<()> {
        if self.accept(byte)? { Ok(()) } else { Err(Stop::Expected(description)) }
    }

    /// Steps to the next item of an array or object that `close` ends, or past the end if it has none.
    #[inline]
    pub fn has_item(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if is_first || self.accept(b',')? {
            return Ok(!self.accept(close)?);
        }
        self.expect(close, if close == b'}' { "`,` or `}`" } else { "`,` or `]`" }).map(|()| false)
    }

    /// A key without its quotes. The cursor is left at its value.
    #[inline]
    pub fn key(&mut self) -> Result<&'a [u8]> {
        self.expect(b'"', "a key in quotes")?;
        let start = self.position;
        self.pass_closing_quote()?;
        let key = &self.bytes[start..self.position - 1];
        self.expect(b':', "`:`").map(|()| key)
    }

    /// Passes each key of an object to `visit`, which must step over its value.
    #[inline]
    pub fn object(&mut self, mut visit: impl FnMut(&mut Self, &'a [u8]) -> Result<()>) -> Result<()> {
        self.expect(b'{', "an object")?;
        let mut is_first = true;
        while self.has_item(b'}', std::mem::take(&mut is_first))? {
            let key = self.key()?;
            visit(self, key)?;
        }
        Ok(())
    }

    /// The text of any value. It is empty where the writer left the value out.
    #[inline]
    pub fn value(&mut self) -> Result<&'a [u8]> {
        let first = self.peek()?;
        let start = self.position;
        match first {
            b'"' => {
                self.position += 1;
                self.pass_closing_quote()?;
            }
            b'[' | b'{' => self.pass_collection()?,
            _ => {
                let is_end = |&byte: &u8| byte <= b'"' || matches!(byte, b',' | b':' | b'}' | b']');
                self.position += self.bytes[start..].iter().position(is_end).ok_or(Stop::OutOfBytes)?;
            }
        }
        Ok(&self.bytes[start..self.position])
    }

    /// As [`value`](Self::value), for a member of an object whose text may hold bare quotes.
    #[inline]
    pub fn name(&mut self) -> Result<&'a [u8]> {
        let first = self.peek()?;
        let start = self.position;
        let value = self.value()?;
        if first != b'"' {
            return Ok(value);
        }
        let first_end = self.position;
        while !self.is_at_end_of_member()? {
            self.pass_closing_quote()?;
            // A key or a new line shows that the name did end, and that what followed it is malformed.
            if self.peek()? == b':' || self.bytes[first_end..self.position].trim_ascii_end().contains(&b'\n')
            {
                self.position = first_end;
                return Ok(value);
            }
        }
        Ok(self.bytes[start..self.position].trim_ascii_end())
    }

    /// Whether the object ends here, or goes on with a key.
    fn is_at_end_of_member(&self) -> Result<bool> {
        let mut ahead = Self { ..*self };
        if ahead.accept(b'}')? {
            return Ok(matches!(ahead.peek()?, b',' | b'}' | b']'));
        }
        if !ahead.accept(b',')? {
            return Ok(false);
        }
        match ahead.key() {
            Err(Stop::Expected(_)) => Ok(ahead.peek()? == b'}'),
            key => key.map(|_| true),
        }
    }

    #[inline]
    fn pass_closing_quote(&mut self) -> Result<()> {
        loop {
            let rest = self.bytes.get(self.position..).ok_or(Stop::OutOfBytes)?;
            let found = find_quote_or_backslash(rest).ok_or(Stop::OutOfBytes)?;
            if rest[found] == b'"' {
                self.position += found + 1;
                return Ok(());
            }
            self.position += found + 2;
        }
    }

    /// Only the brackets and quotes of a collection are checked.
    fn pass_collection(&mut self) -> Result<()> {
        // Below a leading 1, a bit for each open collection tells whether it is an object.
        let mut open: u128 = 1;
        loop {
            let byte = *self.bytes.get(self.position).ok_or(Stop::OutOfBytes)?;
            match byte {
                b'"' => {
                    self.position += 1;
                    self.pass_closing_quote()?;
                    continue;
                }
                b'[' | b'{' if open.leading_zeros() == 0 => return Err(Stop::Expected("less nesting")),
                b'[' | b'{' => open = open << 1 | u128::from(byte == b'{'),
                b']' if open & 1 == 1 => return Err(Stop::Expected("`}`")),
                b'}' if open & 1 == 0 => return Err(Stop::Expected("`]`")),
                b']' | b'}' => open >>= 1,
                _ => {}
            }
            self.position += 1;
            if open == 1 {
                return Ok(());
            }
        }
    }
}

/// Most strings are keys, which end before a vectorised search has paid for its start. So the first
/// two words are searched here, eight bytes at a time.
#[inline]
fn find_quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest bit set is the top bit of the first byte of `word` that equals `byte`.
    let matches = |word: u64, byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    let mut searched = 0;
    for &word in bytes.as_chunks().0.iter().take(2) {
        let word = u64::from_le_bytes(word);
        match matches(word, b'"') | matches(word, b'\\') {
            0 => searched += 8,
            found => return Some(searched + found.trailing_zeros() as usize / 8),
        }
    }
    memchr::memchr2(b'"', b'\\', &bytes[searched..]).map(|found| searched + found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(text: &str) -> Result<Vec<&str>> {
        let mut values = Vec::new();
        Cursor::new(text.as_bytes()).object(|cursor, key| {
            let value = if key == b"name" { cursor.name()? } else { cursor.value()? };
            values.push(std::str::from_utf8(value).unwrap());
            Ok(())
        })?;
        Ok(values)
    }

    #[test]
    fn values_keep_their_text_and_every_prefix_asks_for_more() {
        let text = r#"{"a" : -1.5e3, "b": [[1, "]"], {}], "c": "x\"y\\", "d": inf, "e": , "name": "n"},"#;
        assert_eq!(
            members(text).unwrap(),
            ["-1.5e3", r#"[[1, "]"], {}]"#, r#""x\"y\\""#, "inf", "", r#""n""#]
        );
        for end in 0..text.len() - 1 {
            assert_eq!(members(&text[..end]), Err(Stop::OutOfBytes), "{end}");
        }
    }

    #[test]
    fn a_name_may_hold_bare_quotes() {
        for name in [r#""say "hi"""#, r#""f("a", "b") done""#, r#""5" disk""#] {
            assert_eq!(members(&format!(r#"{{"name": {name}, "pid": 1}},"#)).unwrap(), [name, "1"]);
        }
    }

    #[test]
    fn a_missing_comma_or_bracket_is_noticed() {
        assert_eq!(members(r#"{"name": "a" "cat": "b", "pid": 1},"#), Err(Stop::Expected("`,` or `}`")));
        assert_eq!(members(r#"{"a": [[1], "b": 2},"#), Err(Stop::Expected("`]`")));
        assert_eq!(members(&format!(r#"{{"a": {}"#, "[".repeat(500))), Err(Stop::Expected("less nesting")));
    }
}
