//! Keeps a very large output from filling the page cache.
//!
//! Left alone, it would push the input out of the cache, and count towards a batch job's memory.
//! And fresh pages cost more than reused ones: in a virtual machine, up to ten times as much.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};

use rustix::fs::{Advice, fadvise};

/// So much of a file stays in the cache, for whoever reads it next.
const KEPT_BYTES: u64 = 512 << 20;
/// The rest goes to the disk in steps, each short enough not to hold up the end of the process.
const STEP_BYTES: u64 = 32 << 20;

/// A file that is written from front to back.
#[derive(Debug)]
pub struct WriteBehind {
    file: Arc<File>,
    length: u64,
    /// Where the last step ended.
    released: u64,
    steps: Option<Sender<u64>>,
}

impl WriteBehind {
    /// Writes to `file` go to its end.
    pub fn new(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self { file: Arc::new(file), length, released: length.max(KEPT_BYTES), steps: None })
    }
}

impl Write for WriteBehind {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = (&*self.file).write(bytes)?;
        self.length += written as u64;
        while self.released + STEP_BYTES <= self.length {
            self.released += STEP_BYTES;
            // Without the thread, the pages stay until the kernel needs them.
            let _ = self.steps.get_or_insert_with(|| start(Arc::downgrade(&self.file))).send(self.released);
        }
        Ok(written)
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
        ends.into_iter().try_for_each(|end| {
            fadvise(&*file.upgrade()?, KEPT_BYTES, NonZeroU64::new(end - KEPT_BYTES), Advice::DontNeed).ok()
        })
    };
    drop(std::thread::Builder::new().name("write-behind".to_owned()).spawn(release));
    steps
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn what_lies_past_the_kept_part_is_released_and_reads_back_whole() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let file = File::options().append(true).open(&path).unwrap();
        let start = KEPT_BYTES - 1000;
        file.set_len(start).unwrap();
        let mut output = WriteBehind::new(file).unwrap();
        let piece: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(STEP_BYTES as usize / 251 + 1);

        output.write_all(&piece).unwrap();
        assert!(output.steps.is_none());
        output.write_all(&piece).unwrap();
        output.write_all(&piece).unwrap();
        assert_eq!(output.released, KEPT_BYTES + 2 * STEP_BYTES);
        drop(output);

        let mut read = vec![0; 3 * piece.len()];
        File::open(&path).unwrap().read_exact_at(&mut read, start).unwrap();
        assert!(read == piece.repeat(3));
    }
}
