//! What the program asked for: who submitted what, in which order, to which stream, behind which event.
//!
//! Nothing here depends on how long anything took to happen. That is the graph's business.

mod calls;
mod dependency;
mod order;
mod streams;
mod waits;

use rocpd_query::Trace;

pub use dependency::{Dependency, Evidence, WaitKind};
pub use order::Order;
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
    pub dependencies: Vec<Dependency>,
    /// Waits whose stream or event the file does not give.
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
        let order = Order::of(&records, traced_calls);
        let streams = streams::resolve(&mut records, &order);
        let mut program = Self {
            records,
            traced_calls,
            order,
            streams,
            dependencies: Vec::new(),
            blind_waits: 0,
            unmatched_waits: 0,
        };
        waits::bind(&mut program);
        recording.monitor().check()?;
        Ok(program)
    }

    #[inline]
    pub fn is_traced(&self, call: CallId) -> bool {
        call.index() < self.traced_calls
    }

    pub fn stream_id(&self, stream: Option<StreamId>) -> Option<i64> {
        self.streams[stream?].id
    }
}
