//! Keeps a very large output from filling the page cache.
//!
//! Left alone, it would push the input out of the cache, and count towards a batch job's memory.
//! And fresh pages cost more than reused ones: in a virtual machine, up to ten times as much.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};

use rustix::fs::{Advice, fadvise};

/// Outputs that have no more than this in all stay in the cache, for whoever reads them next.
const KEPT_BYTES: u64 = 512 << 20;
/// Larger ones go to the disk in steps, each short enough not to hold up the end of the process.
const STEP_BYTES: u64 = 32 << 20;

/// How many bytes the files of one command have been given.
pub type BytesWritten = Arc<AtomicU64>;

/// A file that is written from front to back.
#[derive(Debug)]
pub struct WriteBehind {
    file: Arc<File>,
    length: u64,
    written: BytesWritten,
    /// Where the last step ended.
    released: u64,
    steps: Option<Sender<u64>>,
}

impl WriteBehind {
    /// Writes to `file` go to its end.
    pub fn new(file: File, written: &BytesWritten) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self { file: Arc::new(file), length, written: Arc::clone(written), released: 0, steps: None })
    }
}

impl Write for WriteBehind {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = (&*self.file).write(bytes)?;
        self.length += count as u64;
        let is_large = self.written.fetch_add(count as u64, Ordering::Relaxed) + count as u64 > KEPT_BYTES;
        while is_large && self.released + STEP_BYTES <= self.length {
            self.released += STEP_BYTES;
            // Without the thread, the pages stay until the kernel needs them.
            let _ = self.steps.get_or_insert_with(|| start(Arc::downgrade(&self.file))).send(self.released);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Releases the file up to each offset that is sent. On a thread of its own, a slow disk holds up no writer.
fn start(file: Weak<File>) -> Sender<u64> {
    let (steps, ends) = channel::<u64>();
    let release = move || {
        // The advice starts to write what is dirty, and drops what earlier steps have written since.
        ends.into_iter()
            .try_for_each(|end| fadvise(&*file.upgrade()?, 0, NonZeroU64::new(end), Advice::DontNeed).ok())
    };
    drop(std::thread::Builder::new().name("write-behind".to_owned()).spawn(release));
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_released_once_all_outputs_together_are_large_and_reads_back_whole() {
        let piece: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(STEP_BYTES as usize / 251 + 1);
        let written = BytesWritten::new(AtomicU64::new(KEPT_BYTES - piece.len() as u64));
        let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let [mut output, mut other] =
            files.each_ref().map(|file| WriteBehind::new(file.reopen().unwrap(), &written).unwrap());

        output.write_all(&piece).unwrap();
        assert!(output.steps.is_none());
        other.write_all(&piece).unwrap();
        output.write_all(&piece).unwrap();
        assert_eq!((output.released, other.released), (2 * STEP_BYTES, STEP_BYTES));
        drop(output);

        assert!(std::fs::read(&files[0]).unwrap() == piece.repeat(2));
    }
}
