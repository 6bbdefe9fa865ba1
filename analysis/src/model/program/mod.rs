//! What the program asked for: who submitted what, in which order, to which stream, behind which event.
//!
//! How long anything took is the graph's business. It counts here only where the file leaves a wait unlinked.

mod calls;
mod deduction;
mod dependency;
mod order;
mod queues;
mod streams;
mod waits;

use rocpd_query::Trace;
use rustc_hash::FxHashMap;

pub use deduction::Certainty;
pub use dependency::{Dependency, Evidence, WaitKind};
pub use order::Order;
pub use queues::StreamQueues;
pub use streams::Stream;

use crate::Result;
use crate::ids::*;
use crate::model::records::Records;

pub struct Program {
    pub records: Records,
    /// The calls that the file has. Those after them stand for `hip_events` rows whose call it lacks.
    pub traced_calls: usize,
    pub order: Order,
    pub streams: Vec<Stream>,
    pub first_queues: StreamQueues,
    pub dependencies: Vec<Dependency>,
    /// Each call that waits for an event, in order, with the call that recorded it.
    pub awaited_records: Vec<(CallId, CallId)>,
    /// For a kernel or copy, what it waited for, or may have, by waits that the file does not link.
    pub guessed_waits: FxHashMap<WorkId, Vec<(WorkId, Certainty)>>,
    /// Waits that only timing links.
    pub deduced_waits: u64,
    /// Waits that neither the file nor timing links.
    pub blind_waits: u64,
    /// Waits for an event whose record the file does not have.
    pub unmatched_waits: u64,
}

impl Program {
    pub fn read(recording: &Trace) -> Result<Self> {
        let mut records = Records::load(recording)?;
        recording.monitor().begin("linking", 1);
        calls::keep_one_level(&mut records);
        let traced_calls = records.calls.len();
        calls::apply_event_rows(&mut records);
        calls::link_packets(&mut records, traced_calls);
        calls::adopt_strays(&mut records, traced_calls);
        let order = Order::of(&records, traced_calls);
        let streams = streams::resolve(&mut records, &order);
        let mut program = Self {
            first_queues: StreamQueues::at_start(&records, &order, streams.len()),
            records,
            traced_calls,
            order,
            streams,
            dependencies: Vec::new(),
            awaited_records: Vec::new(),
            guessed_waits: FxHashMap::default(),
            deduced_waits: 0,
            blind_waits: 0,
            unmatched_waits: 0,
        };
        let unlinked = waits::bind(&mut program);
        deduction::deduce(&mut program, &unlinked);
        recording.monitor().check()?;
        Ok(program)
    }

    #[inline]
    pub fn is_traced(&self, call: CallId) -> bool {
        call.index() < self.traced_calls
    }

    /// Whether some waits or launches are unlinked, so that a thread can wait for more than is known.
    pub fn has_blind_spots(&self) -> bool {
        self.blind_waits + self.unmatched_waits > 0
            || self.records.work.iter().any(|work| work.call.is_none())
    }

    pub fn stream_id(&self, stream: Option<StreamId>) -> Option<i64> {
        self.streams[stream?].id
    }
}
