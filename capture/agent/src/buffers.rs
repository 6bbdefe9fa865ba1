//! Holds records until the writer takes them.
//!
//! Each thread fills a chunk in a lane of its own, so threads do not contend. Chunks are reused and
//! their number is limited: when all are full, records are dropped.

use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use rocpd_spool::block;
use rocpd_spool::records::Entry;

use crate::open_calls::{OpenCall, OpenCalls};
use crate::support::{lock, wait_until};

const CHUNK_BYTES: usize = 64 << 10;
/// A chunk is handed on while an ordinary record still fits, so that it need not grow.
const FULL_BYTES: usize = CHUNK_BYTES - 1024;

/// The longest text in a record, which keeps every chunk within a block.
const MOST_TEXT_BYTES: usize = 1 << 20;

/// As much of `text` as a record may hold.
pub fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MOST_TEXT_BYTES)]
}

/// Claims the cache lines of the next records. They were last read on the writer's core, and
/// unlocking a lane waits for every store to them.
#[inline]
fn prefetch(end: *const u8) {
    for ahead in [256, 320, 384] {
        // SAFETY: a prefetch is a hint, whatever the address.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) end.wrapping_add(ahead), options(nostack, readonly))
        };
    }
}

#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    pub records: u64,
}

/// The part of a thread's state that other threads reach.
#[derive(Default)]
#[repr(align(64))]
pub struct Lane {
    chunk: Mutex<Chunk>,
    is_taken: AtomicBool,
    /// The stack id of the call whose packets may not be retired yet, as it may still claim them.
    pub claiming: AtomicU64,
    pub open_calls: OpenCalls,
}

impl Lane {
    /// Leaves the lane to a later thread.
    pub fn release(&self) {
        self.open_calls.leave(0);
        self.is_taken.store(false, Relaxed);
    }
}

#[derive(Default)]
struct Chunks {
    full: Vec<Chunk>,
    free: Vec<Chunk>,
    /// The bytes of all chunks but the free ones.
    in_use: usize,
}

#[derive(Default)]
pub struct Buffers {
    lanes: Mutex<Vec<&'static Lane>>,
    /// For records that have to stay in order although several threads write them.
    pub shared: Lane,
    chunks: Mutex<Chunks>,
    limit: AtomicUsize,
    /// Whole blocks.
    definitions: Mutex<Vec<u8>>,
}

impl Buffers {
    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
    }

    pub fn take_lane(&self) -> &'static Lane {
        let mut lanes = lock(&self.lanes);
        lanes.iter().copied().find(|lane| !lane.is_taken.swap(true, Relaxed)).unwrap_or_else(|| {
            let lane = Box::leak(Box::new(Lane { is_taken: true.into(), ..Lane::default() }));
            lanes.push(lane);
            lane
        })
    }

    /// The open calls of all threads.
    pub fn open_calls(&self) -> Vec<OpenCall> {
        lock(&self.lanes).iter().flat_map(|lane| lane.open_calls.read()).collect()
    }

    /// Adds `record` to `lane`, and says whether there was room.
    #[inline]
    pub fn write(&self, lane: &Lane, record: &Entry<'_>) -> bool {
        let mut chunk = lock(&lane.chunk);
        if chunk.records == 0 && !self.provide(&mut chunk) {
            return false;
        }
        record.encode(&mut chunk.bytes);
        chunk.records += 1;
        prefetch(chunk.bytes.as_ptr_range().end);
        if chunk.bytes.len() >= FULL_BYTES {
            self.seal(&mut chunk);
        }
        true
    }

    #[cold]
    fn provide(&self, chunk: &mut Chunk) -> bool {
        let mut chunks = lock(&self.chunks);
        if chunks.in_use >= self.limit.load(Relaxed) {
            return false;
        }
        chunks.in_use += CHUNK_BYTES;
        *chunk =
            chunks.free.pop().unwrap_or_else(|| Chunk { bytes: Vec::with_capacity(CHUNK_BYTES), records: 0 });
        true
    }

    #[cold]
    fn seal(&self, chunk: &mut Chunk) {
        let mut chunks = lock(&self.chunks);
        chunks.in_use += chunk.bytes.capacity() - CHUNK_BYTES;
        chunks.full.push(take(chunk));
    }

    /// Adds definitions that nothing may come between.
    pub fn define<'a>(&self, records: impl IntoIterator<Item = Entry<'a>>) {
        let mut payload = Vec::new();
        records.into_iter().for_each(|record| record.encode(&mut payload));
        block::append(&mut lock(&self.definitions), &payload);
    }

    pub fn take_definitions(&self) -> Vec<u8> {
        take(&mut lock(&self.definitions))
    }

    /// Moves all activity so far to `out`. A lane that stays locked for `patience` is passed over:
    /// its thread may be in a signal handler that never returns.
    pub fn take_activity(&self, patience: Duration, out: &mut Vec<Chunk>) {
        let lanes = lock(&self.lanes).clone();
        for lane in lanes.into_iter().chain([&self.shared]) {
            wait_until(patience, || match lane.chunk.try_lock() {
                Ok(mut chunk) if chunk.records > 0 => {
                    self.seal(&mut chunk);
                    true
                }
                outcome => !matches!(outcome, Err(TryLockError::WouldBlock)),
            });
        }
        out.append(&mut lock(&self.chunks).full);
    }

    pub fn give_back(&self, Chunk { mut bytes, .. }: Chunk) {
        let mut chunks = lock(&self.chunks);
        chunks.in_use -= bytes.capacity();
        if bytes.capacity() == CHUNK_BYTES {
            bytes.clear();
            chunks.free.push(Chunk { bytes, records: 0 });
        }
    }
}
