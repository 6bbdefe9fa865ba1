//! Spells integers, eight digits at a time. They are most of a trace's cells, and a general formatter,
//! which stores pairs of digits for its caller to copy, took an eighth of a conversion's time.

const WORD: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Writes the number and a comma.
#[inline(always)]
pub fn push_integer(number: i64, out: &mut Vec<u8>) {
    if number < 0 {
        out.push(b'-');
    }
    let number = number.unsigned_abs();
    if number < WORD {
        push_leading(number, out);
    } else {
        let upper = number / WORD;
        if upper < WORD {
            push_leading(upper, out);
        } else {
            push_leading(upper / WORD, out);
            out.extend_from_slice(&(digits(upper % WORD) | ZEROS).to_le_bytes());
        }
        out.extend_from_slice(&(digits(number % WORD) | ZEROS).to_le_bytes());
    }
    out.push(b',');
}

/// Up to eight digits, without the zeros before them.
#[inline(always)]
fn push_leading(number: u64, out: &mut Vec<u8>) {
    let digits = digits(number);
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    out.extend_from_slice(&((digits | ZEROS) >> (8 * zeros)).to_le_bytes());
    out.truncate(out.len() - zeros as usize);
}

/// A digit in each byte, the first lowest. Each step halves all groups of digits at once, dividing by a product and a shift.
#[inline(always)]
fn digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0xf_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_spelled_as_rust_does() {
        let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10_i64.pow(power) + step));
        // Every group of four digits, in both halves of a word.
        let groups = (0..10_000).map(|group| group * 10_000 + 9_999 - group);
        for number in edges.chain(groups).flat_map(|it| [it, -it]).chain([i64::MIN, i64::MAX]) {
            let mut text = Vec::new();
            push_integer(number, &mut text);
            assert_eq!(text, format!("{number},").into_bytes());
        }
    }
}
