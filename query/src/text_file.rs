//! Reads text that people wrote, as whatever their editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::{InputProblem, Result};

const MOST_BYTES: u64 = 64 << 20;

/// The text of a UTF-8 or UTF-16 file, without a byte-order mark and with `\n` for line ends.
#[doc(hidden)]
pub fn read_text_file(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Err(error) => Err(error.into()),
        Ok(size) if size as u64 > MOST_BYTES => {
            Err(InputProblem::TooLarge("a text file may have 64 MiB".to_owned()))
        }
        Ok(_) => decode(&bytes).ok_or(InputProblem::Encoding),
    }
    .map_err(|problem| problem.of(path))
}

fn decode(bytes: &[u8]) -> Option<String> {
    // Without a mark, UTF-16 shows in the zero half of its first character, which is ASCII.
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, _, ..] => (UTF_16BE, 0),
        [_, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "SELECT 'µs'\n-- 終\n";

    #[test]
    fn every_way_of_saving_reads_the_same() {
        for saved in [TEXT.to_owned(), TEXT.replace('\n', "\r\n"), format!("\u{feff}{TEXT}")] {
            let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).as_deref(), Some(TEXT), "{bytes:?}");
            }
        }
    }

    #[test]
    fn other_encodings_and_binary_files_are_refused() {
        assert_eq!(decode(b"SELECT '\xb5s'"), None);
        assert_eq!(decode(b"SQLite format 3\0"), None);
    }
}
