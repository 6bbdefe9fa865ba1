//! Achieved bandwidth and cache hit rate, from the counters of dispatches.

use rocpd_query::{Columns, Trace};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::model::records::read;
use crate::model::vocabulary::MemoryCounter::{self, *};

/// The counters of one dispatch.
pub type Values = [Option<f64>; MemoryCounter::COUNT];

/// By the `event_id` of their dispatch.
pub fn load_counters(recording: &Trace) -> Result<FxHashMap<i64, Values>> {
    let mut dispatches: FxHashMap<i64, Values> = FxHashMap::default();
    read(recording, "counters_collection", &["event_id", "counter_name", "value"], |batch| {
        let (events, names) = (batch.integers("event_id")?, batch.texts("counter_name")?);
        for (row, value) in batch.reals("value")?.iter().enumerate() {
            if let Some(counter) = names.get(row).and_then(MemoryCounter::named) {
                dispatches.entry(events.value(row)).or_default()[counter as usize] = value;
            }
        }
        Ok(())
    })?;
    Ok(dispatches)
}

/// Sums over dispatches. Each counter has its own time, as a pass collects only some.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    read: Ratio,
    written: Ratio,
    counted_hits: Ratio,
    stated_hits: Ratio,
}

#[derive(Clone, Copy, Default)]
struct Ratio(f64, f64);

impl Ratio {
    fn add(&mut self, part: Option<f64>, whole: f64) {
        if let Some(part) = part.filter(|_| whole > 0.0) {
            *self = Self(self.0 + part, self.1 + whole);
        }
    }

    fn value(self) -> Option<f64> {
        (self.1 > 0.0).then(|| self.0 / self.1)
    }
}

impl Traffic {
    pub fn add(&mut self, values: &Values, duration_ns: i64) {
        let (value, time) = (|counter: MemoryCounter| values[counter as usize], duration_ns as f64);
        self.read.add(value(KibibytesRead).map(|size| size * 1024.0), time);
        self.written.add(value(KibibytesWritten).map(|size| size * 1024.0), time);
        if let (Some(hits), Some(misses)) = (value(Hits), value(Misses)) {
            self.counted_hits.add(Some(100.0 * hits), hits + misses);
        }
        // The oldest files have counters without times, and then all dispatches weigh the same.
        self.stated_hits.add(value(HitPercent).map(|percent| percent * time.max(1.0)), time.max(1.0));
    }

    /// A byte per nanosecond is a gigabyte per second.
    pub fn read_gb_per_s(&self) -> Option<f64> {
        self.read.value()
    }

    pub fn write_gb_per_s(&self) -> Option<f64> {
        self.written.value()
    }

    pub fn hit_percent(&self) -> Option<f64> {
        self.counted_hits.value().or(self.stated_hits.value())
    }
}
