//! Where the values of a row lie. A payload is a header (its own size, then a type per column) and then the values.
//!
//! | Type | Value |
//! |---|---|
//! | 0 | NULL |
//! | 1 to 6 | a big-endian integer of 1, 2, 3, 4, 6 or 8 bytes |
//! | 7 | a big-endian float |
//! | 8, 9 | the integer 0 or 1, in no bytes |
//! | 12 and up | (type - 12) / 2 bytes: a blob if even, text if odd |
//!
//! The rows of a table share a few headers, so each is parsed once and then recognised.

/// Splits a variable-length integer off the front: 7 bits a byte, and all 8 of the ninth.
#[inline(always)]
pub fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for index in 0..8 {
        let byte = *bytes.get(index)?;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some((value, &bytes[index + 1..]));
        }
    }
    Some((value << 8 | u64::from(*bytes.get(8)?), &bytes[9..]))
}

/// Where one value lies in a payload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Null,
    Constant(u8),
    Integer {
        offset: u32,
        size: u8,
    },
    Real {
        offset: u32,
    },
    Text {
        offset: u32,
        size: u32,
    },
    /// The row is older than the column.
    Absent,
}

/// The slots of the wanted columns in the rows that have one header.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// The default, 0, is that of a row of NULLs.
    pub number: u32,
    /// Where the last of their values ends.
    pub extent: u32,
}

/// A header, padded with zeros. The tables with many rows have none that is longer.
type Header = [u64; 4];
/// The 32 bytes from `32 - n` on keep the first `n` bytes of a header.
static MASK: [u8; 64] = {
    let mut mask = [0; 64];
    mask.split_at_mut(32).0.copy_from_slice(&[0xff; 32]);
    mask
};
const REMEMBERED: usize = 64;

pub struct Layouts {
    /// The places of the wanted columns in a row, ascending.
    positions: Vec<usize>,
    /// For each of those columns, its slot in each layout.
    pub slots: Vec<Vec<Slot>>,
    count: u32,
    /// By a hash of the header.
    known: Vec<(Header, Layout)>,
}

impl Layouts {
    pub fn new(positions: Vec<usize>) -> Self {
        Self {
            slots: vec![vec![Slot::Null]; positions.len()],
            count: 1,
            positions,
            known: vec![Default::default(); REMEMBERED],
        }
    }

    /// Keeps memory bounded where headers hardly repeat. Earlier layouts are void after it.
    pub fn tidy(&mut self) {
        if self.count as usize > 4 * REMEMBERED {
            *self = Self::new(std::mem::take(&mut self.positions));
        }
    }

    /// `None` if the header is malformed, or not all in `payload`.
    #[inline(always)]
    pub fn of(&mut self, payload: &[u8]) -> Option<Layout> {
        let (Some(bytes), Some(&size @ 1..=32)) = (payload.first_chunk::<32>(), payload.first()) else {
            return self.parse(payload);
        };
        let (words, masks) = (bytes.as_chunks::<8>().0, MASK[32 - usize::from(size)..].as_chunks::<8>().0);
        let word = |at: usize| u64::from_ne_bytes(words[at]) & u64::from_ne_bytes(masks[at]);
        let header: Header = [word(0), word(1), word(2), word(3)];
        let folded =
            header[0] ^ header[1].rotate_left(4) ^ header[2].rotate_left(18) ^ header[3].rotate_left(22);
        let hash = folded.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let place = (hash >> (64 - REMEMBERED.ilog2())) as usize;
        if self.known[place].0.iter().zip(header).fold(0, |differing, (known, word)| differing | known ^ word)
            != 0
        {
            self.known[place] = (header, self.parse(payload)?);
        }
        Some(self.known[place].1)
    }

    #[inline(never)]
    fn parse(&mut self, payload: &[u8]) -> Option<Layout> {
        let (size, after_size) = varint(payload)?;
        let mut types = payload.get(payload.len() - after_size.len()..usize::try_from(size).ok()?)?;
        let (mut offset, mut position) = (u32::try_from(size).ok()?, 0);
        for (&wanted, slots) in self.positions.iter().zip(&mut self.slots) {
            let mut slot = Slot::Absent;
            while position <= wanted && !types.is_empty() {
                let serial_type;
                (serial_type, types) = varint(types)?;
                let size = match serial_type {
                    0..12 => [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0][serial_type as usize],
                    _ => u32::try_from((serial_type - 12) / 2).ok()?,
                };
                if position == wanted {
                    slot = match serial_type {
                        0 | 10 | 11 => Slot::Null,
                        1..=6 => Slot::Integer { offset, size: size as u8 },
                        7 => Slot::Real { offset },
                        8 | 9 => Slot::Constant(serial_type as u8 - 8),
                        _ => Slot::Text { offset, size },
                    };
                }
                offset = offset.checked_add(size)?;
                position += 1;
            }
            // A header that failed to parse may have left one.
            slots.truncate(self.count as usize);
            slots.push(slot);
        }
        self.count += 1;
        Some(Layout { number: self.count - 1, extent: offset })
    }
}
