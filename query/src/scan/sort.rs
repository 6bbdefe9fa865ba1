//! Sorts the keys of a table's rows, on disk where they outgrow their share of memory.

use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::{Error, Result};

/// A number is loaded and stored as a whole word, so packed keys are followed by so many bytes.
const PADDING: usize = 8;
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

    /// What differs within a run. A duration is mostly a smaller number than an end.
    #[inline]
    fn numbers(&self) -> [i64; 3] {
        [self.start, self.end.0.wrapping_sub(self.start), self.rowid]
    }
}

/// How the keys of one run are stored: each of their numbers as its excess over the least, in as few bytes as all need.
struct Packing {
    source: i64,
    least: [i64; 3],
    widths: [usize; 3],
}

impl Packing {
    /// The keys have one source, and there is at least one.
    fn of(keys: &[Key]) -> Self {
        let (mut least, mut greatest) = ([i64::MAX; 3], [i64::MIN; 3]);
        for numbers in keys.iter().map(Key::numbers) {
            (least, greatest) =
                (from_fn(|at| least[at].min(numbers[at])), from_fn(|at| greatest[at].max(numbers[at])));
        }
        let widths = from_fn(|at| (greatest[at].abs_diff(least[at]) | 1).ilog2() as usize / 8 + 1);
        Self { source: keys[0].source, least, widths }
    }

    fn key_bytes(&self) -> usize {
        self.widths.iter().sum()
    }

    fn pack(&self, keys: &[Key]) -> Vec<u8> {
        let (mut bytes, mut place) = (vec![0; keys.len() * self.key_bytes() + PADDING], 0);
        for numbers in keys.iter().map(Key::numbers) {
            for (at, number) in numbers.into_iter().enumerate() {
                bytes[place..][..8].copy_from_slice(&number.abs_diff(self.least[at]).to_le_bytes());
                place += self.widths[at];
            }
        }
        bytes
    }

    /// The key at the front of `bytes`.
    #[inline(always)]
    fn unpack(&self, bytes: &[u8]) -> Key {
        let number = |at: usize, place: usize| {
            let word = u64::from_le_bytes(bytes[place..].first_chunk().copied().unwrap_or_default());
            self.least[at].wrapping_add_unsigned(word & u64::MAX >> (64 - 8 * self.widths[at]))
        };
        let [first, second, _] = self.widths;
        let (start, duration, rowid) = (number(0, 0), number(1, first), number(2, first + second));
        Key { start, end: Reverse(start.wrapping_add(duration)), source: self.source, rowid }
    }
}

/// Merges sorted runs. Rows are stored in nearly the right order, so the merge mostly stays in one run.
pub struct Sorter {
    runs: Vec<Run>,
    /// The runs that are in memory. As one large block, they count towards the limit of `rocpd-spill`.
    held: Vec<u8>,
    len: usize,
    free_bytes: u64,
    spill: Option<File>,
    spilled_bytes: u64,
}

/// What is left of a run.
struct Run {
    packing: Packing,
    /// The keys that are at hand: bytes of `held`, or of `loaded` if the run has spilled.
    places: Range<usize>,
    loaded: Option<Vec<u8>>,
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
        let packing = Packing::of(keys);
        let (padded, bytes) = (packing.pack(keys), keys.len() * packing.key_bytes());
        if let Some(left) = self.free_bytes.checked_sub(bytes as u64) {
            let places = self.held.len()..self.held.len() + bytes;
            self.free_bytes = left;
            self.held.extend_from_slice(&padded);
            return Ok(Run { packing, places, loaded: None, on_disk: 0..0 });
        }
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(Error::Scratch)?),
        };
        file.write_all(&padded[..bytes]).map_err(Error::Scratch)?;
        let on_disk = self.spilled_bytes..self.spilled_bytes + bytes as u64;
        self.spilled_bytes = on_disk.end;
        Ok(Run { packing, places: 0..0, loaded: Some(Vec::new()), on_disk })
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
                let Run { packing, places, .. } = &mut self.runs[run];
                places.start += (batch.len() - before) * packing.key_bytes();
                heads.extend(self.at_hand(run)?.next().map(|key| Reverse((key, run))));
            }
            Ok(Some(batch).filter(|batch| !batch.is_empty()))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }

    /// The next keys of a run. There are some unless it is used up.
    #[inline(always)]
    fn at_hand(&mut self, run: usize) -> Result<impl Iterator<Item = Key>> {
        let Run { packing, places, loaded, on_disk } = &mut self.runs[run];
        if let (0, Some(bytes), Some(file)) = (places.len(), loaded.as_mut(), &self.spill) {
            *places = 0..(KEYS_PER_READ * packing.key_bytes()).min((on_disk.end - on_disk.start) as usize);
            *bytes = vec![0; places.end + PADDING];
            file.read_exact_at(&mut bytes[..places.end], on_disk.start).map_err(Error::Scratch)?;
            on_disk.start += places.end as u64;
        }
        let (bytes, packing) = (loaded.as_ref().unwrap_or(&self.held), &*packing);
        Ok(places.clone().step_by(packing.key_bytes()).map(|place| packing.unpack(&bytes[place..])))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The keys as a sorter gives them back, and whether it spilled.
    fn merged(keys: &[Key], run_length: usize, memory_bytes: u64) -> (Vec<Key>, bool) {
        let mut sorter = Sorter::new(memory_bytes);
        for mut run in keys.chunks(run_length).map(<[Key]>::to_vec).chain([Vec::new()]) {
            run.sort();
            sorter.add(run).unwrap();
        }
        let has_spilled = sorter.spill.is_some();
        (sorter.into_batches(999).flat_map(Result::unwrap).collect(), has_spilled)
    }

    #[test]
    fn the_order_is_the_same_in_memory_and_on_disk() {
        for sources in [1, 2] {
            let key = |n: i64| Key::new(n * 7919 % 101 - 50, n % 5, (n % sources) as usize, n);
            let keys: Vec<Key> = (0..4000).map(key).collect();
            let mut expected = keys.clone();
            expected.sort();
            for memory_bytes in [0, 8_000, u64::MAX] {
                assert_eq!(merged(&keys, 1300, memory_bytes), (expected.clone(), memory_bytes != u64::MAX));
            }
        }
    }

    fn number() -> impl Strategy<Value = i64> {
        let of_any_width = (any::<i64>(), 0..64).prop_map(|(bits, shift)| bits >> shift);
        prop_oneof![8 => of_any_width, 1 => Just(i64::MIN), 1 => Just(i64::MAX)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn numbers_of_any_size_come_back(rows in prop::collection::vec([number(), number(), number()], 0..20)) {
            let mut keys: Vec<Key> = rows.into_iter().map(|[start, end, rowid]| Key::new(start, end, 0, rowid)).collect();
            let found = merged(&keys, 3, 100).0;
            keys.sort();
            prop_assert_eq!(found, keys);
        }
    }
}
