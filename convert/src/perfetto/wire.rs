//! Writes the protobuf wire format.
//!
//! A message library would build each of millions of events as a tree, and then walk it twice.
//! This appends fields as they come, and fills in a message's length when it ends.

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
/// The numbers below this take one byte.
const ONE_BYTE: u64 = 1 << 7;
/// The numbers below this take at most eight.
const ONE_WORD: u64 = 1 << 56;

#[derive(Default)]
pub struct Wire(Vec<u8>);

impl Wire {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Adds fields that are encoded already.
    pub fn append(&mut self, fields: &Self) {
        self.0.extend_from_slice(&fields.0);
    }

    #[inline(always)]
    pub fn number(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | VARINT);
        self.varint(value);
    }

    #[inline(always)]
    pub fn fixed(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | FIXED_64);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub fn bytes(&mut self, field: u64, value: impl AsRef<[u8]>) {
        self.varint(field << 3 | DELIMITED);
        self.varint(value.as_ref().len() as u64);
        self.0.extend_from_slice(value.as_ref());
    }

    /// A message that is likely to be shorter than 128 bytes.
    #[inline(always)]
    pub fn message(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        self.delimited::<1>(field, fill);
    }

    /// A message that may well be longer. Its length is padded to two bytes, which spares moving it.
    #[inline(always)]
    pub fn long_message(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        self.delimited::<2>(field, fill);
    }

    /// A message of two numbers, each with its field. Most of a trace is such pairs.
    #[inline(always)]
    pub fn pair(&mut self, field: u64, first: (u64, u64), second: (u64, u64)) {
        let tags = [field << 3 | DELIMITED, first.0 << 3 | VARINT, second.0 << 3 | VARINT];
        if tags[0] | tags[1] | first.1 >= ONE_BYTE || tags[2] >= ONE_BYTE * ONE_BYTE || second.1 >= ONE_WORD {
            return self.wide_pair(field, first, second);
        }
        let ((tag, tag_bytes), (value, value_bytes)) = (short_varint(tags[2]), short_varint(second.1));
        let length = 2 + tag_bytes + value_bytes;
        self.word(tags[0] | (length as u64) << 8 | tags[1] << 16 | first.1 << 24 | tag << 32, 4 + tag_bytes);
        self.word(value, value_bytes);
    }

    #[inline(never)]
    fn wide_pair(&mut self, field: u64, first: (u64, u64), second: (u64, u64)) {
        self.message(field, |pair| {
            pair.number(first.0, first.1);
            pair.number(second.0, second.1);
        });
    }

    #[inline(always)]
    fn delimited<const RESERVED: usize>(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        self.varint(field << 3 | DELIMITED);
        let at = self.0.len();
        self.0.extend_from_slice(&[0; RESERVED]);
        fill(self);
        let length = self.0.len() - at - RESERVED;
        if length >> (7 * RESERVED) != 0 {
            return self.widen_length(at..at + RESERVED, length);
        }
        let byte = |place: usize| (length >> (7 * place)) as u8 | if place + 1 < RESERVED { 0x80 } else { 0 };
        self.0[at..at + RESERVED].copy_from_slice(&std::array::from_fn::<_, RESERVED, _>(byte));
    }

    #[cold]
    fn widen_length(&mut self, reserved: std::ops::Range<usize>, length: usize) {
        let mut encoded = Self::default();
        encoded.varint(length as u64);
        self.0.splice(reserved, encoded.0);
    }

    #[inline(always)]
    fn varint(&mut self, value: u64) {
        if value < ONE_BYTE {
            self.0.push(value as u8);
        } else if value < ONE_WORD {
            let (word, bytes) = short_varint(value);
            self.word(word, bytes);
        } else {
            self.long_varint(value);
        }
    }

    #[inline(never)]
    fn long_varint(&mut self, value: u64) {
        self.word(spread(value % ONE_WORD) | CONTINUED, 8);
        let (word, bytes) = short_varint(value / ONE_WORD);
        self.word(word, bytes);
    }

    /// The low `bytes` of `word`. Storing all eight and taking some back is quicker than a loop.
    #[inline(always)]
    fn word(&mut self, word: u64, bytes: usize) {
        let end = self.0.len() + bytes;
        self.0.extend_from_slice(&word.to_le_bytes());
        self.0.truncate(end);
    }
}

/// The top bit of each byte, which says that another follows.
const CONTINUED: u64 = 0x8080_8080_8080_8080;

/// The varint of a value below [`ONE_WORD`], and its length.
#[inline(always)]
fn short_varint(value: u64) -> (u64, usize) {
    let extra_bytes = (value | 1).ilog2() / 7;
    (spread(value) | CONTINUED & ((1 << (8 * extra_bytes)) - 1), extra_bytes as usize + 1)
}

/// Gives each seven of 56 bits a byte.
#[inline(always)]
fn spread(bits: u64) -> u64 {
    let bits = bits & 0x0000_0000_0fff_ffff | (bits & 0x00ff_ffff_f000_0000) << 4;
    let bits = bits & 0x0000_3fff_0000_3fff | (bits & 0x0fff_c000_0fff_c000) << 2;
    bits & 0x007f_007f_007f_007f | (bits & 0x3f80_3f80_3f80_3f80) << 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_varint(mut value: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        while value >= 0x80 {
            bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        bytes.push(value as u8);
        bytes
    }

    fn boundaries() -> impl Iterator<Item = u64> {
        (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, 0x9e37_79b9_7f4a_7c15 >> bit]).chain([u64::MAX])
    }

    #[test]
    fn numbers_of_every_length() {
        for value in boundaries() {
            let mut wire = Wire::default();
            wire.number(47, value);
            assert_eq!(wire.0, [plain_varint(47 << 3), plain_varint(value)].concat(), "{value}");
        }
    }

    #[test]
    fn the_quick_pair_equals_the_general_one() {
        for value in boundaries() {
            for (name, field) in [(1, 4), (127, 17), (128, 4)] {
                let (mut quick, mut general) = (Wire::default(), Wire::default());
                quick.pair(4, (1, name), (field, value));
                general.wide_pair(4, (1, name), (field, value));
                assert_eq!(quick.0, general.0, "{name} {field} {value}");
            }
        }
    }

    #[test]
    fn lengths_that_outgrow_their_room() {
        for length in [0, 127, 128, 16_383, 16_384, 3_000_000] {
            let content = Wire(vec![7; length]);
            let (mut short, mut long) = (Wire::default(), Wire::default());
            short.message(1, |message| message.append(&content));
            long.long_message(1, |message| message.append(&content));
            let minimal = plain_varint(length as u64);
            let padded = if length < 128 { vec![length as u8 | 0x80, 0] } else { minimal.clone() };
            assert!(short.0 == [&[0x0a], &minimal[..], &content.0].concat(), "{length}");
            assert!(long.0 == [&[0x0a], &padded[..], &content.0].concat(), "{length}");
        }
    }
}
