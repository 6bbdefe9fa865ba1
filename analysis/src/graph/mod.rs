//! The dependency graph of one recording.
//!
//! A node is an instant: a call or a kernel begins or ends, or a barrier lets its queue go on. An
//! edge says that one instant cannot come before another. Of a node's edges, the *binding* one is
//! that which decided when it came.
//!
//! ```text
//! thread    launch A ─ record ─ wait ─ launch B ─ synchronize ················ returns
//!               ╲         ╲       ╲        ╲                                  ╱ wake
//! queue 1        ●═══ A ═══●─ record ─╮     ╲                                ╱
//!                                 ╲   │ signal                              ╱
//! queue 2                          ╰─ wait ───●═══════ B ══════════════════●
//! ```
//!
//! Here B has two edges, from its launch and from the wait, and the wait's binds. Following binding
//! edges back from the end gives the critical path: launch A, A, the barriers, B, the wake-up. The
//! launch of B is not on it, so making that quicker gains nothing.
//!
//! Nodes are stored after all that they depend on, so each question is one sweep, forth or back.

mod barriers;
mod branches;
mod builder;
mod device;
mod host;
mod null_stream;
mod outside;
mod threads;
mod timing;

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use self::timing::Latencies;
use crate::ids::*;
use crate::model::program::{Dependency, Program};
use crate::time::MICROSECOND;

/// Packets that start within this of the one before were already waiting in their queue.
pub const BACK_TO_BACK_NS: i64 = 25 * MICROSECOND;
/// A latency past this makes us look for another reason.
pub const SLOW_NS: i64 = 100 * MICROSECOND;
/// A delay past this is no longer called latency, but unknown.
pub const UNEXPLAINED_NS: i64 = 1_000 * MICROSECOND;

/// What happens at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instant {
    Origin,
    End,
    CallStart(CallId),
    /// A long call hands over one of its packets.
    CallProgress(CallId),
    CallEnd(CallId),
    WorkStart(WorkId),
    WorkEnd(WorkId),
    /// What a call submitted ends, though the file has no row for it.
    UnseenEnd(CallId),
    Barrier(BarrierId),
    /// The barrier of a record or a wait, whose time has to be estimated.
    Record(CallId),
    Wait(CallId),
    /// Several things have all ended.
    Join,
}

impl Instant {
    fn is_estimated(self) -> bool {
        matches!(self, Self::Record(_) | Self::Wait(_) | Self::Join)
    }

    /// The call that it is a moment of.
    #[inline]
    pub fn call(self) -> Option<CallId> {
        match self {
            Self::CallStart(call) | Self::CallProgress(call) | Self::CallEnd(call) => Some(call),
            _ => None,
        }
    }

    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier(_) | Self::Record(_) | Self::Wait(_))
    }
}

/// Why one instant follows another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A kernel or copy runs.
    Run,
    /// A call runs.
    Call,
    /// The program's own code runs, between two calls of one thread.
    Code,
    /// Another thread went quiet just before this one went on.
    Handoff,
    /// From the return of a call to the start of what it submitted.
    Launch,
    /// The same, from within a call that is still running.
    Submit,
    StreamOrder,
    /// Another stream's packet is ahead in the same hardware queue.
    SharedQueue,
    NullStream,
    Signal,
    /// A blocked call notices that the GPU is done.
    Wake,
    /// From the start of a kernel to that of the next on its stream, which overlaps it.
    Alongside,
    /// Another branch of the same graph launch ended just before.
    GraphOrder,
    /// Nothing explains a start, but this ended just before.
    Coincidence,
    /// It takes no time and needs no name: into a join, out of the origin, into the end.
    Bound,
    /// From one delivery of something outside the trace to the next.
    Outside,
    /// A wait that the trace does not show, but that programs mostly have there.
    Likely,
    /// A wait that the trace neither shows nor rules out.
    Possible,
}

impl Reason {
    /// The others only matter once a replay has changed the times.
    #[inline]
    pub fn can_bind(self) -> bool {
        !matches!(self, Self::Outside | Self::Likely | Self::Possible)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: NodeId,
    pub reason: Reason,
    /// It leads into a wait whose event was complete, for which the runtime emits no packet.
    pub is_elided: bool,
}

impl Edge {
    pub fn new(from: NodeId, reason: Reason) -> Self {
        Self { from, reason, is_elided: false }
    }
}

#[derive(Default)]
pub struct Graph {
    times: Vec<i64>,
    instants: Vec<Instant>,
    /// Where each node's edges end in `edges`. Its binding edge comes first.
    edges_end: Vec<u32>,
    edges: Vec<Edge>,
    /// A bit for each reason that some edge has.
    reasons: u32,
    latencies: Latencies,
    /// Each kernel's or copy's start. Its end is the next node.
    work_starts: Vec<Option<NodeId>>,
    /// The barrier of each record and wait, and the end of every other call.
    call_nodes: Vec<Option<NodeId>>,
    barrier_nodes: Vec<Option<NodeId>>,
    /// How much of the code before the start of a call was a wait for something outside the trace.
    outside_waits: FxHashMap<NodeId, i64>,
    /// How long a copy call ran before the earlier work of its stream had ended.
    copy_waits: FxHashMap<CallId, i64>,
    pub handoffs: Vec<threads::Handoff>,
    /// Copy calls for which the file has no work.
    pub unseen_copies: u64,
    /// Synchronisations for which only timing tells what they waited for.
    pub blind_syncs: u64,
}

impl Graph {
    /// The graph, and the `host_sync` dependencies that it shows.
    pub fn of(program: &Program) -> (Self, Vec<Dependency>) {
        let Some(span) = program.records.span else { return Default::default() };
        let (mut graph, host_syncs) = builder::build(program, span);
        timing::choose_binding_edges(&mut graph, &program.records);
        (graph, host_syncs)
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn end(&self) -> Option<NodeId> {
        NodeId::all(self.len()).next_back()
    }

    pub fn span(&self) -> Span {
        let time = |time: Option<&i64>| time.copied().unwrap_or(0);
        Span { start: time(self.times.first()), end: time(self.times.last()) }
    }

    #[inline]
    pub fn time(&self, node: NodeId) -> i64 {
        self.times[node]
    }

    #[inline]
    pub fn instant(&self, node: NodeId) -> Instant {
        self.instants[node]
    }

    #[inline]
    pub fn edges(&self, node: NodeId) -> &[Edge] {
        &self.edges[self.edge_range(node)]
    }

    #[inline]
    fn edge_range(&self, node: NodeId) -> std::ops::Range<usize> {
        let start = node.index().checked_sub(1).map_or(0, |before| self.edges_end[before]);
        start as usize..self.edges_end[node] as usize
    }

    #[inline]
    pub fn outside_wait(&self, node: NodeId) -> i64 {
        if self.outside_waits.is_empty() { 0 } else { self.outside_waits.get(&node).copied().unwrap_or(0) }
    }

    pub fn copy_waited_behind(&self, call: CallId) -> i64 {
        self.copy_waits.get(&call).copied().unwrap_or(0)
    }

    pub fn has_edge(&self, reason: Reason) -> bool {
        self.reasons & (1 << reason as u32) != 0
    }

    pub fn work_start(&self, work: WorkId) -> Option<NodeId> {
        self.work_starts[work]
    }

    pub fn work_end(&self, work: WorkId) -> Option<NodeId> {
        self.work_starts[work].map(|start| NodeId::at(start.index() + 1))
    }

    pub fn call_node(&self, call: CallId) -> Option<NodeId> {
        self.call_nodes[call]
    }

    pub fn barrier_node(&self, barrier: BarrierId) -> Option<NodeId> {
        self.barrier_nodes[barrier]
    }

    #[inline]
    fn push(&mut self, time: i64, instant: Instant, edges: &[Edge]) -> NodeId {
        for &edge in edges {
            self.reasons |= 1 << edge.reason as u32;
            self.edges.push(edge);
        }
        self.edges_end.push(self.edges.len() as u32);
        self.instants.push(instant);
        self.times.push(time);
        NodeId::at(self.times.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::records::{Call, Work};

    /// A trace has millions of each.
    #[test]
    fn the_parts_of_a_graph_stay_small() {
        assert_eq!(
            [size_of::<Instant>(), size_of::<Edge>(), size_of::<Call>(), size_of::<Work>()],
            [5, 6, 44, 64]
        );
    }
}
