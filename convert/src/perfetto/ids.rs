//! Where the ids of tracks and arrows start.
//!
//! People join the files of several ranks with `cat`, and Perfetto takes equal ids for one track or one arrow.
//! So they start at a hash of what is exported, which is the same each time.

use std::hash::{DefaultHasher, Hash, Hasher};

use rocpd_query::Trace;

use super::arrows::FlowId;
use super::tracks::Uuid;

/// Every event names its track, in 6 bytes at this width. The ids of 1,000 files of 100 tracks each
/// then overlap once in 40,000 jobs.
const TRACK_BITS: u32 = 42;
/// Flow ids take 8 bytes whatever they are. This leaves room to count up.
const FLOW_BITS: u32 = 62;

pub struct FirstIds {
    pub track: Uuid,
    pub flow: FlowId,
}

impl FirstIds {
    pub fn of(trace: &Trace) -> Self {
        let mut guids: Vec<&str> = trace.recordings().map(|recording| recording.guid.as_str()).collect();
        guids.sort_unstable();
        let mut hasher = DefaultHasher::new();
        (guids, trace.window().map(|window| (window.span.start, window.span.end))).hash(&mut hasher);
        let first = |bits: u32| (hasher.finish() >> (u64::BITS - bits)) + 1;
        Self { track: first(TRACK_BITS), flow: first(FLOW_BITS) }
    }
}
