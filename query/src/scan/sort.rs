//! Sorts the keys of a table's rows, on disk where they outgrow their share of memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::{Error, Result};

/// A key without its source, which is the same throughout a run.
type Words = [[u8; 8]; 3];

const KEY_BYTES: usize = size_of::<Words>();
/// How many keys of a spilled run are in memory at once.
const KEYS_PER_READ: usize = 512;

/// Where a row belongs, and how to find it again. Rows that tie keep the order in which they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    start: i64,
    end: Reverse<i64>,
    source: i64,
    pub rowid: i64,
}

impl Key {
    pub fn new(start: i64, end: i64, source: usize, rowid: i64) -> Self {
        Self { start, end: Reverse(end), source: source as i64, rowid }
    }

    pub fn source(&self) -> usize {
        self.source as usize
    }

    fn words(&self) -> Words {
        [self.start, self.end.0, self.rowid].map(i64::to_ne_bytes)
    }

    fn from_words(words: Words, source: i64) -> Self {
        let [start, end, rowid] = words.map(i64::from_ne_bytes);
        Self { start, end: Reverse(end), source, rowid }
    }
}

/// Merges sorted runs. Rows are stored in nearly the right order, so the merge mostly stays in one run.
pub struct Sorter {
    runs: Vec<Run>,
    /// The runs that are in memory. As one large block, they count towards the limit of `rocpd-spill`.
    held: Vec<Words>,
    len: usize,
    free_bytes: u64,
    spill: Option<File>,
    spilled_bytes: u64,
}

/// What is left of a run.
struct Run {
    source: i64,
    /// The keys that are at hand: places in `held`, or in `loaded` if the run has spilled.
    places: Range<usize>,
    loaded: Option<Vec<Words>>,
    on_disk: Range<u64>,
}

impl Sorter {
    pub fn new(memory_bytes: u64) -> Self {
        Self {
            runs: Vec::new(),
            held: Vec::new(),
            len: 0,
            free_bytes: memory_bytes,
            spill: None,
            spilled_bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn add(&mut self, sorted: Vec<Key>) -> Result<()> {
        self.len += sorted.len();
        for keys in sorted.chunk_by(|a, b| a.source == b.source) {
            let run = self.store(keys)?;
            self.runs.push(run);
        }
        Ok(())
    }

    fn store(&mut self, keys: &[Key]) -> Result<Run> {
        let (source, bytes) = (keys[0].source, (keys.len() * KEY_BYTES) as u64);
        if let Some(left) = self.free_bytes.checked_sub(bytes) {
            self.free_bytes = left;
            self.held.extend(keys.iter().map(Key::words));
            let places = self.held.len() - keys.len()..self.held.len();
            return Ok(Run { source, places, loaded: None, on_disk: 0..0 });
        }
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(Error::Scratch)?),
        };
        let words: Vec<Words> = keys.iter().map(Key::words).collect();
        file.write_all(words.as_flattened().as_flattened()).map_err(Error::Scratch)?;
        self.spilled_bytes += bytes;
        let on_disk = self.spilled_bytes - bytes..self.spilled_bytes;
        Ok(Run { source, places: 0..0, loaded: Some(Vec::new()), on_disk })
    }

    /// All keys in order, `size` at a time.
    pub fn into_batches(mut self, size: usize) -> impl Iterator<Item = Result<Vec<Key>>> + Send {
        let mut heads = BinaryHeap::new();
        let mut unstarted = 0..self.runs.len();
        let mut next_batch = move || {
            for run in &mut unstarted {
                heads.extend(self.at_hand(run)?.next().map(|key| Reverse((key, run))));
            }
            let mut batch = Vec::with_capacity(size);
            while batch.len() < size
                && let Some(Reverse((_, run))) = heads.pop()
            {
                let (rival, before) = (heads.peek().map(|&Reverse((key, _))| key), batch.len());
                let keys = self.at_hand(run)?.take(size - before);
                batch.extend(keys.take_while(|&key| rival.is_none_or(|rival| key <= rival)));
                self.runs[run].places.start += batch.len() - before;
                heads.extend(self.at_hand(run)?.next().map(|key| Reverse((key, run))));
            }
            Ok(Some(batch).filter(|batch| !batch.is_empty()))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }

    /// The next keys of a run. There are some unless it is used up.
    fn at_hand(&mut self, run: usize) -> Result<impl Iterator<Item = Key>> {
        let Run { source, places, loaded, on_disk } = &mut self.runs[run];
        if let (0, Some(words), Some(file)) = (places.len(), loaded.as_mut(), &self.spill) {
            *places = 0..KEYS_PER_READ.min((on_disk.end - on_disk.start) as usize / KEY_BYTES);
            *words = vec![Words::default(); places.len()];
            file.read_exact_at(words.as_flattened_mut().as_flattened_mut(), on_disk.start)
                .map_err(Error::Scratch)?;
            on_disk.start += (words.len() * KEY_BYTES) as u64;
        }
        let (words, source) = (&loaded.as_ref().unwrap_or(&self.held)[places.clone()], *source);
        Ok(words.iter().map(move |&words| Key::from_words(words, source)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_the_same_in_memory_and_on_disk() {
        let key = |n: i64| Key::new(n * 7919 % 101 - 50, n % 5, (n % 2) as usize, n);
        let mut expected: Vec<Key> = (0..4000).map(key).collect();
        let runs: Vec<Vec<Key>> = expected.chunks(1300).map(<[Key]>::to_vec).chain([Vec::new()]).collect();
        expected.sort();
        for memory_bytes in [0, 50_000, u64::MAX] {
            let mut sorter = Sorter::new(memory_bytes);
            for mut run in runs.clone() {
                run.sort();
                sorter.add(run).unwrap();
            }
            assert_eq!(sorter.spill.is_some(), memory_bytes != u64::MAX);
            assert_eq!(sorter.into_batches(999).flat_map(Result::unwrap).collect::<Vec<_>>(), expected);
        }
    }
}
