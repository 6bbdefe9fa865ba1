//! One wait across streams, queues, or host and GPU.

use serde::Serialize;

use crate::ids::*;
use crate::model::records::Records;

/// What kind of wait a dependency is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitKind {
    /// A `hipStreamWaitEvent` for an event that another stream recorded.
    Event,
    /// Any other signal that a barrier packet waited for, as at the fork or join of a graph.
    Barrier,
    /// A call that made its thread wait for the GPU.
    HostSync,
}

impl WaitKind {
    /// The word that tables use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Barrier => "barrier",
            Self::HostSync => "host_sync",
        }
    }
}

/// How a dependency is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// The tracer saw the barrier packet.
    Observed,
    /// It follows from the order and the arguments of calls.
    Inferred,
    /// The file does not link the wait, but the timing of the work shows what it was for.
    Deduced,
}

impl Evidence {
    /// The word that tables use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Observed => "observed",
            Self::Inferred => "inferred",
            Self::Deduced => "deduced",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub kind: WaitKind,
    pub evidence: Evidence,
    /// A barrier can wait for several signals, and only the last to come holds it up.
    pub is_last_signal: bool,
    pub enqueue: i64,
    pub stall_ns: i64,
    pub call: Option<CallId>,
    pub barrier: Option<BarrierId>,
    pub record: Option<CallId>,
    pub producer: Option<WorkId>,
    pub consumer: Option<WorkId>,
    pub source_queue: Option<QueueId>,
    pub queue: Option<QueueId>,
    pub source_stream: Option<StreamId>,
    pub stream: Option<StreamId>,
}

impl Dependency {
    /// A wait for `producer` by something that was enqueued at `enqueue`, behind `previous`.
    pub fn new(
        records: &Records,
        kind: WaitKind,
        producer: Option<WorkId>,
        enqueue: i64,
        previous: Option<WorkId>,
    ) -> Self {
        let free_since = previous.map_or(enqueue, |previous| enqueue.max(records.work[previous].end));
        Self {
            kind,
            evidence: Evidence::Inferred,
            is_last_signal: true,
            enqueue,
            stall_ns: producer.map_or(0, |producer| (records.work[producer].end - free_since).max(0)),
            call: None,
            barrier: None,
            record: None,
            producer,
            consumer: None,
            source_queue: producer.and_then(|producer| records.place(producer).queue),
            queue: None,
            source_stream: producer.map(|producer| records.work[producer].stream),
            stream: None,
        }
    }
}
