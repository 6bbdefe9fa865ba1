//! Writes the protobuf wire format.
//!
//! A message library would build each of millions of events as a tree, and then walk it twice.
//! This appends fields as they come, and fills in a message's length when it ends.

use arrow_buffer::ScalarBuffer;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
/// The numbers below this take one byte.
const ONE_BYTE: u64 = 1 << 7;
/// The numbers below this take at most eight.
const ONE_WORD: u64 = 1 << 56;

/// A head of up to 7 bytes, and a value of up to 10.
const MOST_PAIR_BYTES: usize = 17;

/// In a [`PairColumn`], a row that has no pair. No id, size or time is this low.
pub const ABSENT: i64 = i64::MIN;

/// For each row, a [pair](Wire::pair) in which only the second value differs.
pub struct PairColumn {
    /// The bytes before that value, with a length that does not count it yet.
    head: u64,
    head_bytes: usize,
    values: ScalarBuffer<i64>,
}

impl PairColumn {
    /// The head has to fit: `field` and `first.0` below 16, `first.1` below 16,384, `second_field` below 2,048.
    pub fn new(field: u64, first: (u64, u64), second_field: u64, values: ScalarBuffer<i64>) -> Self {
        let mut head = Wire::default();
        head.message(field, |pair| {
            pair.number(first.0, first.1);
            pair.varint(second_field << 3 | VARINT);
        });
        let word = head.0.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Self { head: word, head_bytes: head.len(), values }
    }
}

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
        let (tag, tag_bytes) = short_varint(field << 3 | VARINT);
        if value < ONE_BYTE {
            self.word(tag | value << (8 * tag_bytes), tag_bytes + 1);
        } else {
            self.word(tag, tag_bytes);
            self.varint(value);
        }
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

    /// A message of two numbers, each with its field.
    #[inline(always)]
    pub fn pair(&mut self, field: u64, first: (u64, u64), second: (u64, u64)) {
        self.message(
            field,
            #[inline(always)]
            |pair| {
                pair.number(first.0, first.1);
                pair.number(second.0, second.1);
            },
        );
    }

    /// The pairs that `columns` have in one row. Most of a trace is written here.
    #[inline(always)]
    pub fn pairs(&mut self, columns: &[PairColumn], row: usize) {
        let mut at = self.0.len();
        self.0.resize(at + MOST_PAIR_BYTES * columns.len(), 0);
        let room = &mut self.0[..];
        for PairColumn { head, head_bytes, values } in columns {
            let (value, head_bytes) = (values[row] as u64, head_bytes % 8);
            let (pair, head_of) = (&mut room[at..][..MOST_PAIR_BYTES], |bytes| head + ((bytes as u64) << 8));
            if value < ONE_BYTE {
                pair[..8].copy_from_slice(&(head_of(1) | value << (8 * head_bytes)).to_le_bytes());
                at += head_bytes + 1;
                continue;
            }
            let (low, value_bytes) = if value < ONE_WORD {
                short_varint(value)
            } else if value != ABSENT as u64 {
                let (high, bytes) = short_varint(value / ONE_WORD);
                pair[head_bytes + 8..][..2].copy_from_slice(&(high as u16).to_le_bytes());
                (spread(value % ONE_WORD) | CONTINUED, 8 + bytes)
            } else {
                continue;
            };
            pair[..8].copy_from_slice(&head_of(value_bytes).to_le_bytes());
            pair[head_bytes..][..8].copy_from_slice(&low.to_le_bytes());
            at += head_bytes + value_bytes;
        }
        self.0.truncate(at);
    }

    #[inline(always)]
    fn delimited<const RESERVED: usize>(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        let (tag, tag_bytes) = short_varint(field << 3 | DELIMITED);
        let at = self.0.len() + tag_bytes;
        self.word(tag, tag_bytes + RESERVED);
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
    fn a_row_of_columns_equals_its_pairs() {
        let heads = [(1, 4), (127, 17), (16_383, 17)];
        let values: ScalarBuffer<i64> = boundaries().map(|value| value as i64).collect();
        let columns = heads.map(|(name, field)| PairColumn::new(4, (1, name), field, values.clone()));
        let (mut quick, mut plain) = (Wire::default(), Wire::default());
        for (row, &value) in values.iter().enumerate() {
            quick.pairs(&columns, row);
            for (name, field) in heads.into_iter().filter(|_| value != ABSENT) {
                plain.pair(4, (1, name), (field, value as u64));
            }
            assert_eq!(quick.0, plain.0, "{value}");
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
