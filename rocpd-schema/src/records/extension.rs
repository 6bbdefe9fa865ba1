//! The `ext_*` tables: what the capture agent records beyond AMD's schema.

use super::Record;
use crate::Table;
use crate::ids::*;

pub(super) const EXTENSIONS: &[&Table] = &[Barrier::TABLE, BarrierDependency::TABLE, Stall::TABLE];

record! {
    /// A barrier packet, with its GPU times.
    Barrier<'a> in "ext_barrier" {
        id: i64,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        agent_id: AgentId,
        queue_id: QueueId,
        stream_id: Option<StreamId>,
        /// Its place in its queue.
        packet_index: i64,
        /// The last dispatch submitted to the queue before it.
        previous_dispatch_id: Option<i64>,
        /// The call that submitted it.
        stack_id: Option<StackId>,
        /// 0 unless a graph launch submitted it.
        graph_exec_id: i64,
        /// `RECORD` or `WAIT` if it also has a row in `rocpd_hip_event`, else `OTHER`.
        role: &'a str,
        /// The host time at which it was submitted.
        enqueue: Timestamp,
        start: Timestamp,
        end: Timestamp,
    }
}

record! {
    /// A signal that a barrier waited for.
    BarrierDependency<'a> in "ext_barrier_dependency" {
        id: Option<i64>,
        barrier_id: i64,
        /// `DISPATCH`, `BARRIER`, `COPY` or `UNKNOWN`.
        producer_kind: &'a str,
        /// The `id` of the row whose work completes the signal, in the table of that kind.
        producer_id: Option<i64>,
    }
}

record! {
    /// A stretch in which the agent held up a thread of the program.
    Stall<'a> in "ext_stall" {
        id: Option<i64>,
        nid: NodeId,
        pid: ProcessId,
        tid: Option<ThreadId>,
        queue_id: Option<QueueId>,
        reason: &'a str,
        start: Timestamp,
        end: Timestamp,
    }
}
