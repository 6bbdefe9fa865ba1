//! The distinct texts of a column.

use std::hash::BuildHasher;

use arrow_array::StringArray;
use arrow_buffer::OffsetBuffer;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Result;

const GLANCE_BITS: u32 = 8;

/// Distinct strings, numbered in order of arrival.
pub struct Dictionary {
    bytes: Vec<u8>,
    spans: Vec<std::ops::Range<usize>>,
    /// Keyed by hash, so that a string is held once. On a collision the next hash is tried.
    keys: FxHashMap<u64, i32>,
    /// The latest key of a text with each [`glance`]. Most columns cycle through a few texts.
    recent: [i32; 1 << GLANCE_BITS],
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { bytes: Vec::new(), spans: Vec::new(), keys: FxHashMap::default(), recent: [0; _] }
    }
}

impl Dictionary {
    #[inline(always)]
    fn holds(&self, key: i32, text: &[u8]) -> bool {
        matches!(self.spans.get(key as usize), Some(span) if are_equal(&self.bytes[span.clone()], text))
    }

    #[inline(always)]
    pub fn key(&mut self, text: &[u8]) -> i32 {
        let place = glance(text);
        if !self.holds(self.recent[place], text) {
            self.recent[place] = self.find_or_add(text);
        }
        self.recent[place]
    }

    /// Adds the [`key`](Self::key) of each row's text. Many columns have one throughout, which needs no search.
    #[inline(always)]
    pub fn extend_keys<'a, R>(&mut self, rows: &[R], text: impl Fn(&R) -> &'a [u8], keys: &mut Vec<i32>) {
        let Some(first) = rows.first().map(&text) else { return };
        let (before, mut alike) = (keys.len(), 1);
        while alike < rows.len() && are_equal(text(&rows[alike]), first) {
            alike += 1;
        }
        keys.resize(before + rows.len(), self.key(first));
        for (key, row) in keys[before + alike..].iter_mut().zip(&rows[alike..]) {
            *key = self.key(text(row));
        }
    }

    #[inline(never)]
    fn find_or_add(&mut self, text: &[u8]) -> i32 {
        let mut hash = FxBuildHasher.hash_one(text);
        while let Some(&key) = self.keys.get(&hash) {
            if self.holds(key, text) {
                return key;
            }
            hash = hash.wrapping_add(1);
        }
        if str::from_utf8(text).is_err() {
            return self.find_or_add(String::from_utf8_lossy(text).as_bytes());
        }
        let key = self.spans.len() as i32;
        self.spans.push(self.bytes.len()..self.bytes.len() + text.len());
        self.bytes.extend_from_slice(text);
        self.keys.insert(hash, key);
        key
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn finish(self) -> Result<StringArray> {
        if i32::try_from(self.bytes.len()).is_err() {
            return Err(arrow_schema::ArrowError::OffsetOverflowError(self.bytes.len()).into());
        }
        let offsets = OffsetBuffer::from_lengths(self.spans.iter().map(ExactSizeIterator::len));
        Ok(StringArray::try_new(offsets, self.bytes.into(), None)?)
    }
}

/// A hash that looks at the length and the last bytes only, where handles and numbers differ.
#[inline(always)]
fn glance(text: &[u8]) -> usize {
    let end = text
        .last_chunk()
        .map_or_else(|| text.last().map_or(0, |&last| last.into()), |end| u32::from_le_bytes(*end));
    (end.wrapping_add(text.len() as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - GLANCE_BITS)) as usize
}

/// Most texts are short, and a call of `memcmp` costs more than comparing their two overlapping ends.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    a.len() == b.len()
        && match a.len() {
            2..4 => ends::<2>(a, b),
            4..8 => ends::<4>(a, b),
            8..16 => ends::<8>(a, b),
            16..32 => ends::<16>(a, b),
            32..=64 => ends::<32>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::are_equal;

    #[test]
    fn a_difference_shows_at_any_place_of_any_length() {
        for length in 0..70 {
            let text = vec![b'a'; length];
            assert!(are_equal(&text, &text) && !are_equal(&text, &vec![b'a'; length + 1]));
            for place in 0..length {
                let mut other = text.clone();
                other[place] = b'b';
                assert!(!are_equal(&text, &other), "{place} of {length}");
            }
        }
    }
}
