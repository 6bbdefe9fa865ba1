//! Numbers HIP's streams. A handle that is reused after its stream was destroyed gets a new number.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::lock;
use crate::session::Ids;

const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;

static IDS: Ids = Ids::new();

#[derive(Default)]
pub struct Streams {
    /// By handle and, for `hipStreamPerThread`, thread.
    ids: Mutex<FxHashMap<(u64, u32), u32>>,
    destroyed: AtomicU64,
}

/// One thread's copy of the numbers, good until a stream is destroyed.
#[derive(Default)]
pub struct StreamCache {
    ids: FxHashMap<u64, u32>,
    destroyed: u64,
}

impl Streams {
    #[inline]
    pub fn id(&self, cache: &mut StreamCache, handle: u64, thread: u32) -> u32 {
        if handle <= LEGACY {
            return 0;
        }
        let destroyed = self.destroyed.load(Relaxed);
        if std::mem::replace(&mut cache.destroyed, destroyed) != destroyed {
            cache.ids.clear();
        }
        *cache.ids.entry(handle).or_insert_with(|| {
            let key = (handle, if handle == PER_THREAD { thread } else { 0 });
            *lock(&self.ids).entry(key).or_insert_with(|| IDS.next() as u32)
        })
    }

    pub fn forget(&self, handle: u64) {
        lock(&self.ids).remove(&(handle, 0));
        self.destroyed.fetch_add(1, Relaxed);
    }
}
