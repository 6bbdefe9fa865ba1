//! Numbers HIP's streams. A handle that is reused after its stream was destroyed gets a new number.
//!
//! Each GPU has a null stream, and one `hipStreamPerThread` for each thread. The first null stream
//! that is used is stream 0.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustc_hash::FxHashMap;

use crate::support::{Ids, lock};

const LEGACY: u64 = 1;
pub const PER_THREAD: u64 = 2;

/// Whether `handle` names the null stream.
#[inline]
pub fn is_null(handle: u64) -> bool {
    handle <= LEGACY
}

/// Tells one stream from all others that exist with it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stream {
    handle: u64,
    thread: u32,
    device: u32,
}

impl Stream {
    /// The stream that `handle` means on this thread while it has this current device.
    #[inline]
    pub fn new(handle: u64, thread: u32, device: u32) -> Self {
        match handle {
            0 | LEGACY => Self { handle: 0, thread: 0, device },
            PER_THREAD => Self { handle, thread, device },
            _ => Self { handle, thread: 0, device: 0 },
        }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.handle == 0
    }
}

#[derive(Default)]
pub struct Streams {
    ids: Mutex<FxHashMap<Stream, u32>>,
    last_id: Ids,
    is_zero_taken: AtomicBool,
    destroyed: AtomicU64,
}

/// One thread's copy of the numbers, good until a stream is destroyed.
#[derive(Default)]
pub struct StreamCache {
    ids: FxHashMap<Stream, u32>,
    /// Most calls are for the stream of the call before.
    last: Option<(Stream, u32)>,
    destroyed: u64,
}

impl Streams {
    #[inline]
    pub fn id(&self, cache: &mut StreamCache, stream: Stream) -> u32 {
        match cache.last {
            Some((last, id)) if last == stream && cache.destroyed == self.destroyed.load(Relaxed) => id,
            _ => self.look_up(cache, stream),
        }
    }

    fn look_up(&self, cache: &mut StreamCache, stream: Stream) -> u32 {
        let destroyed = self.destroyed.load(Relaxed);
        if std::mem::replace(&mut cache.destroyed, destroyed) != destroyed {
            cache.ids.clear();
        }
        let id = *cache.ids.entry(stream).or_insert_with(|| {
            *lock(&self.ids).entry(stream).or_insert_with(|| {
                let is_zero = stream.is_null() && !self.is_zero_taken.swap(true, Relaxed);
                if is_zero { 0 } else { self.last_id.next() as u32 }
            })
        });
        cache.last = Some((stream, id));
        id
    }

    pub fn forget(&self, handle: u64) {
        if handle > PER_THREAD {
            lock(&self.ids).remove(&Stream::new(handle, 0, 0));
            self.destroyed.fetch_add(1, Relaxed);
        }
    }
}
