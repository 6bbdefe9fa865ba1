//! The hardware counters that say how a kernel uses memory.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryCounter {
    /// What came from the GPU's memory, past its caches.
    KibibytesRead,
    KibibytesWritten,
    /// These three are about the L2 cache.
    Hits,
    Misses,
    HitPercent,
}

impl MemoryCounter {
    pub const COUNT: usize = Self::HitPercent as usize + 1;

    pub fn named(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches("_sum") {
            "FETCH_SIZE" | "FetchSize" => Self::KibibytesRead,
            "WRITE_SIZE" | "WriteSize" => Self::KibibytesWritten,
            "TCC_HIT" | "GL2C_HIT" => Self::Hits,
            "TCC_MISS" | "GL2C_MISS" => Self::Misses,
            "L2CacheHit" => Self::HitPercent,
            _ => return None,
        })
    }
}
