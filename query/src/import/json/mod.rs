//! Reads a JSON document of any size, a value at a time.
//!
//! It is not serde_json because PyTorch's profiler does not write valid JSON: it leaves quotes,
//! backslashes and bad UTF-8 in names, and prints `inf` or nothing at all for some values.

mod cursor;
mod scalar;

use std::io::Read;

pub(super) use self::cursor::{Cursor, Stop};
pub(super) use self::scalar::{integer, nanoseconds, unescape, unquote};
use super::{Fault, Result};
use crate::InputProblem;

/// Small enough to stay in the processor's cache between decompressing and parsing.
const READ_BYTES: usize = 128 << 10;
/// The most for one event, or for one value beside the events.
const MOST_VALUE_BYTES: usize = 64 << 20;

/// A window that slides over a document.
pub(super) struct Reader<R> {
    source: R,
    window: Vec<u8>,
    /// How much of the window has been parsed.
    parsed: usize,
    /// The place of the window's first byte.
    place: Place,
}

#[derive(Clone, Copy, Default)]
struct Place {
    lines: u64,
    columns: u64,
}

impl Place {
    fn after(self, bytes: &[u8]) -> Self {
        match memchr::memrchr(b'\n', bytes) {
            None => Self { columns: self.columns + bytes.len() as u64, ..self },
            Some(last) => Self {
                lines: self.lines + memchr::memchr_iter(b'\n', bytes).count() as u64,
                columns: (bytes.len() - last - 1) as u64,
            },
        }
    }
}

impl<R: Read> Reader<R> {
    pub fn new(source: R) -> Self {
        Self { source, window: Vec::new(), parsed: 0, place: Place::default() }
    }

    /// Parses the next piece. If `parse` runs out of bytes, it is started again with more.
    pub fn next<T>(&mut self, mut parse: impl FnMut(&mut Cursor<'_>) -> Result<T, Stop>) -> Result<T> {
        loop {
            let mut cursor = Cursor::new(&self.window[self.parsed..]);
            let outcome = parse(&mut cursor);
            let reached = self.parsed + cursor.position();
            match outcome {
                Ok(value) => {
                    self.parsed = reached;
                    return Ok(value);
                }
                Err(Stop::Expected(what)) => return Err(self.malformed(reached, format!("expected {what}"))),
                Err(Stop::OutOfBytes) if self.read_more()? => {}
                Err(Stop::OutOfBytes) => {
                    let problem = "the file is cut off; copy or record it again";
                    return Err(self.malformed(self.window.len(), problem.to_owned()));
                }
            }
        }
    }

    /// Checks that nothing follows. Reading to the end also makes a decompressor verify its checksum.
    pub fn finish(mut self) -> Result<()> {
        loop {
            self.parsed = self.window.len() - self.window[self.parsed..].trim_ascii_start().len();
            if self.parsed < self.window.len() {
                let problem = "more follows the end of the trace; give each trace a file of its own";
                return Err(self.malformed(self.parsed, problem.to_owned()));
            }
            if !self.read_more()? {
                return Ok(());
            }
        }
    }

    /// Drops what has been parsed, and returns whether the source had more.
    fn read_more(&mut self) -> Result<bool> {
        self.place = self.place.after(&self.window[..self.parsed]);
        self.window.drain(..self.parsed);
        self.parsed = 0;
        if self.window.len() >= MOST_VALUE_BYTES {
            return Err(self.malformed(0, "the value that begins here does not end within 64 MiB".to_owned()));
        }
        // Doubling keeps the time for a long value linear, though it is parsed anew each time.
        let wanted = READ_BYTES.max(self.window.len());
        self.window.reserve(wanted);
        let count = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.window);
        Ok(count.map_err(Fault::reading)? > 0)
    }

    fn malformed(&self, position: usize, problem: String) -> Fault {
        let Place { lines, columns } = self.place.after(&self.window[..position]);
        InputProblem::Malformed { place: format!("line {}, column {}", lines + 1, columns + 1), problem }
            .into()
    }
}
