//! The `ext_*` tables: what the capture agent records beyond AMD's schema.

use super::Record;
use crate::Table;
use crate::ids::*;

pub(super) const EXTENSIONS: &[&Table] =
    &[Barrier::TABLE, BarrierDependency::TABLE, Stall::TABLE, GraphEdge::TABLE, Pending::TABLE];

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

record! {
    /// A dependency between two nodes of an executable graph, as the program built it.
    ///
    /// A node that runs something has the `graph_node_id` of its kernel or copy. Any other has an
    /// id that no kernel or copy of that graph has.
    GraphEdge in "ext_graph_edge" {
        id: Option<i64>,
        graph_exec_id: i64,
        from_node_id: i64,
        to_node_id: i64,
    }
}

record! {
    /// A packet, copy or call that had not ended when the agent last looked.
    Pending<'a> in "ext_pending" {
        id: i64,
        /// `kernel`, `copy`, `barrier` or `call`.
        kind: &'a str,
        name: &'a str,
        tid: Option<ThreadId>,
        queue_id: Option<QueueId>,
        stream_id: Option<StreamId>,
        /// The call itself, or the one that submitted the work.
        stack_id: Option<StackId>,
        /// When it was submitted or, at the head of a queue, when it got there.
        since: Timestamp,
        /// When the agent last saw it so.
        observed: Timestamp,
        /// A JSON array of the ids that have to end first. One that has no row has ended.
        waits_for: &'a str,
    }
}
