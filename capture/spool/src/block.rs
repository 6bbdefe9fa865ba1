//! The files of a spool are runs of blocks, so that a torn or damaged write costs one block only.
//!
//! | Bytes | Content |
//! |---|---|
//! | 4 | `rpdB` |
//! | 4 | the length of the payload |
//! | 8 | a checksum of the payload |
//! | the length | the payload: whole records |

const MAGIC: [u8; 4] = *b"rpdB";
const HEADER_BYTES: usize = 16;

/// The longest block. A reader that holds this much holds a whole one.
pub const MAX_BYTES: usize = 4 << 20;

/// Appends a block that holds `payload` to `out`.
pub fn append(out: &mut Vec<u8>, payload: &[u8]) {
    out.extend_from_slice(&MAGIC);
    out.extend_from_slice(&(payload.len() as u32).to_le_bytes());
    out.extend_from_slice(&checksum(payload).to_le_bytes());
    out.extend_from_slice(payload);
}

/// Takes a block from the front of `bytes` and gives its payload, if a whole and sound one is there.
pub fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.strip_prefix(&MAGIC)?.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    let length = Some(u32::from_le_bytes(*length) as usize).filter(|&n| n <= MAX_BYTES - HEADER_BYTES)?;
    let (payload, rest) = rest.split_at_checked(length)?;
    (checksum(payload) == u64::from_le_bytes(*sum)).then(|| {
        *bytes = rest;
        payload
    })
}

/// How many damaged bytes to skip to reach what may be the next block.
pub fn distance_to_next(bytes: &[u8]) -> usize {
    let mut starts = bytes.windows(MAGIC.len()).skip(1);
    starts.position(|start| start == MAGIC).map_or(bytes.len(), |distance| distance + 1)
}

/// Each step is a bijection, so a change within one word always shows.
fn checksum(payload: &[u8]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let (words, tail) = payload.as_chunks();
    let words =
        words.iter().map(|word| u64::from_le_bytes(*word)).chain(tail.iter().map(|&byte| byte.into()));
    words.fold(payload.len() as u64, |sum, word| (sum ^ word).wrapping_mul(ODD).rotate_left(29))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_or_missing_byte_is_noticed() {
        let mut block = Vec::new();
        append(&mut block, b"nineteen bytes long");
        assert_eq!(take(&mut block.as_slice()), Some(b"nineteen bytes long".as_slice()));
        for bit in 0..8 * block.len() {
            let mut damaged = block.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(take(&mut damaged.as_slice()), None);
            assert_eq!(take(&mut &block[..bit / 8]), None);
        }
    }
}
