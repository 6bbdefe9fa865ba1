//! Parquet's encodings of the values in a page.

/// The values in a block of `DELTA_BINARY_PACKED`, and in each of its parts, as Arrow's own writer has them.
const BLOCK: usize = 256;
const MINIBLOCK: usize = 64;

fn push_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn push_zigzag(value: i64, out: &mut Vec<u8>) {
    push_varint((value << 1 ^ value >> 63).cast_unsigned(), out);
}

/// Packs `width` bits of each value, lowest first, into whole bytes.
#[inline]
fn push_packed(values: impl Iterator<Item = u64>, width: u32, out: &mut Vec<u8>) {
    let (mut word, mut used) = (0_u64, 0);
    for value in values {
        word |= value << used;
        used += width;
        if used >= 64 {
            out.extend_from_slice(&word.to_le_bytes());
            used -= 64;
            word = value.unbounded_shr(width - used);
        }
    }
    out.extend_from_slice(&word.to_le_bytes()[..used.div_ceil(8) as usize]);
}

/// As [`push_packed`]. Narrow values are first joined in pairs, and those again, which takes no branches.
#[inline]
fn push_miniblock(values: &mut [i64; MINIBLOCK], mut width: u32, out: &mut Vec<u8>) {
    let mut count = MINIBLOCK;
    while (1..=32).contains(&width) {
        count /= 2;
        for at in 0..count {
            values[at] = values[2 * at] | values[2 * at + 1] << width;
        }
        width *= 2;
    }
    if width > 0 {
        push_packed(values[..count].iter().map(|value| value.cast_unsigned()), width, out);
    }
}

/// `DELTA_BINARY_PACKED`: the first value, then for each block its least step and, in as few bits
/// as they need, how much larger each step is.
pub fn push_deltas(values: &[i64], out: &mut Vec<u8>) {
    push_delta_header(values.first().copied().unwrap_or(0), values.len(), out);
    for (before, block) in values.chunks(BLOCK).zip(values.get(1..).unwrap_or_default().chunks(BLOCK)) {
        let mut steps = [0; BLOCK];
        steps
            .iter_mut()
            .zip(block.iter().zip(before))
            .for_each(|(step, (value, before))| *step = value.wrapping_sub(*before));
        // Many columns count up.
        let is_even = steps[..block.len()].iter().fold(0, |differing, step| differing | step ^ steps[0]) == 0;
        let least = if is_even { steps[0] } else { least_of(&steps[..block.len()]) };
        steps[block.len()..].fill(least);
        push_zigzag(least, out);
        let widths_at = out.len();
        out.extend_from_slice(&[0; BLOCK / MINIBLOCK]);
        for (part, steps) in steps.as_chunks_mut::<MINIBLOCK>().0.iter_mut().enumerate().filter(|_| !is_even)
        {
            steps.iter_mut().for_each(|step| *step = step.wrapping_sub(least));
            let width = 64 - steps.iter().fold(0, |bits, excess| bits | excess).leading_zeros();
            out[widths_at + part] = width as u8;
            push_miniblock(steps, width, out);
        }
    }
}

/// In several lanes, so that no comparison waits for the one before.
#[inline]
fn least_of(values: &[i64]) -> i64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let lanes = chunks
        .iter()
        .fold([i64::MAX; 8], |least, chunk| std::array::from_fn(|lane| least[lane].min(chunk[lane])));
    lanes.iter().chain(rest).copied().fold(i64::MAX, i64::min)
}

/// As [`push_deltas`] of one value, `count` times over, which is what most columns hold.
pub fn push_constant_deltas(value: i64, count: usize, out: &mut Vec<u8>) {
    push_delta_header(value, count, out);
    out.resize(out.len() + (count - 1).div_ceil(BLOCK) * (1 + BLOCK / MINIBLOCK), 0);
}

fn push_delta_header(first: i64, count: usize, out: &mut Vec<u8>) {
    [BLOCK, BLOCK / MINIBLOCK, count].into_iter().for_each(|number| push_varint(number as u64, out));
    push_zigzag(first, out);
}

/// A run of the RLE and bit-packing hybrid that repeats one value.
pub fn push_repeated(value: u32, count: usize, width: u32, out: &mut Vec<u8>) {
    push_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// A run of that hybrid that spells out its `count` values. Finding repeats is left to the compressor.
pub fn push_spelled_out(values: impl Iterator<Item = u32>, count: usize, width: u32, out: &mut Vec<u8>) {
    let groups = count.div_ceil(8);
    push_varint((groups as u64) << 1 | 1, out);
    let end = out.len() + groups * width as usize;
    push_packed(values.map(u64::from), width, out);
    out.resize(end, 0);
}
