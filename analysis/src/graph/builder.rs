//! The state in which the graph is built, submission by submission.

use rocpd_query::Span;
use rustc_hash::FxHashMap;

use super::null_stream::blocking_streams;
use super::outside::{Deliveries, deliveries};
use super::threads::Threads;
use super::{Edge, Graph, Instant, Reason};
use crate::ids::*;
use crate::model::program::{Dependency, Program};
use crate::model::records::Records;

/// The end of what a stream or a queue has been given so far.
///
/// Until the binding edges are chosen, the time of an estimated node is the earliest that it can be. So an
/// edge is contradicted if it would start after it ends.
#[derive(Clone, Copy, PartialEq)]
pub struct Tail {
    pub node: NodeId,
    /// The kernel or copy behind it that ends last.
    pub work: Option<WorkId>,
}

#[derive(Clone, Default)]
pub struct StreamState {
    pub tail: Option<Tail>,
    /// Its kernels and copies so far.
    pub work: Vec<WorkId>,
    /// The last call since those that submitted something of which the file has no row.
    pub unseen: Option<CallId>,
    /// Whether it synchronises with the null stream.
    pub is_blocking: bool,
    /// The null stream's tail, when this stream last waited for it.
    pub null_seen: Option<Tail>,
    pub is_undrained: bool,
    pub is_ahead_of_null: bool,
}

#[derive(Clone, Default)]
pub struct GpuState {
    /// What the last device synchronisation waited for.
    pub drained: Option<Tail>,
    /// The streams that have been given something since.
    pub undrained: Vec<StreamId>,
    pub null: Option<Tail>,
    /// The blocking streams that have been given something since the null stream was.
    pub ahead_of_null: Vec<StreamId>,
}

pub struct Builder<'a> {
    pub program: &'a Program,
    pub records: &'a Records,
    pub graph: Graph,
    /// The edges of the packet or the call's end that is being added.
    pub edges: Vec<Edge>,
    /// Its edges that cannot bind, which are kept apart until the others are complete.
    pub guesses: Vec<Edge>,
    pub streams: Vec<StreamState>,
    /// Each queue's tail, and the stream that it belongs to.
    pub queues: Vec<Option<(Tail, StreamId)>>,
    /// Whether kernels of several streams run on each queue.
    pub is_shared: Vec<bool>,
    pub gpus: Vec<GpuState>,
    pub threads: Threads,
    pub deliveries: Vec<Deliveries>,
    /// The stream that each thread last submitted work to.
    pub current_streams: Vec<Option<StreamId>>,
    pub has_blind_spots: bool,
    /// The end of each thread's latest call.
    pub thread_tails: Vec<Option<NodeId>>,
    /// For each record and barrier, the kernel or copy whose end its own signal stands for, in the order of the nodes.
    pub signalled_work: Vec<(NodeId, WorkId)>,
    /// The stream's tail after each launch that has a stop event.
    pub stop_events: FxHashMap<CallId, Tail>,
    /// All kernels and copies in the order of their ends, once that has been needed.
    pub work_by_end: Vec<WorkId>,
    pub host_syncs: Vec<Dependency>,
    /// The queue on which the call that is being added puts a barrier.
    pub call_queue: Option<QueueId>,
    /// The record of the event that it waits for.
    pub awaited_record: Option<CallId>,
}

pub fn build(program: &Program, span: Span) -> (Graph, Vec<Dependency>) {
    let records = &program.records;
    let stream = |is_blocking| StreamState { is_blocking, ..StreamState::default() };
    let mut builder = Builder {
        program,
        records,
        graph: Graph::with_room_for(records),
        edges: Vec::new(),
        streams: blocking_streams(program).into_iter().map(stream).collect(),
        queues: vec![None; records.queues.len()],
        is_shared: shared_queues(records),
        gpus: vec![GpuState::default(); records.gpus.len().max(1)],
        threads: Threads::of(program),
        thread_tails: vec![None; records.threads.len()],
        guesses: Vec::new(),
        deliveries: deliveries(records),
        current_streams: vec![None; records.threads.len()],
        has_blind_spots: program.has_blind_spots(),
        signalled_work: Vec::new(),
        stop_events: FxHashMap::default(),
        work_by_end: Vec::new(),
        host_syncs: Vec::new(),
        call_queue: None,
        awaited_record: None,
    };
    let origin = builder.graph.push(span.start, Instant::Origin, &[]);
    let (mut stream_queues, mut awaited) =
        (program.first_queues.clone(), program.awaited_records.iter().peekable());
    for (call, packets) in program.order.iter() {
        builder.call_queue = stream_queues.advance(records, call, packets);
        builder.awaited_record =
            awaited.next_if(|&&(waiter, _)| Some(waiter) == call).map(|&(_, record)| record);
        builder.add_submission(call, packets);
    }
    let streams = builder.streams.iter().filter_map(|stream| Some(stream.tail?.node));
    let threads = builder.thread_tails.iter().flatten().copied();
    let ends: Vec<Edge> =
        streams.chain(threads).chain([origin]).map(|node| Edge::new(node, Reason::Bound)).collect();
    builder.graph.push(span.end, Instant::End, &ends);
    builder.graph.edges.shrink_to_fit();
    (builder.graph, builder.host_syncs)
}

impl Graph {
    fn with_room_for(records: &Records) -> Self {
        let (calls, work, barriers) = (records.calls.len(), records.work.len(), records.barriers.len());
        let estimated = CallId::all(calls).filter(|&call| records.role(call).puts_barrier()).count();
        let nodes = (2 * (calls + work) + barriers + estimated) / 32 * 33;
        Self {
            times: room_for(0, nodes),
            instants: room_for(Instant::Origin, nodes),
            edges_end: room_for(0, nodes),
            edges: room_for(
                Edge::new(NodeId::at(0), Reason::Bound),
                nodes + 2 * work + 2 * (barriers + estimated),
            ),
            work_starts: table_of(None, work),
            call_nodes: table_of(None, calls),
            barrier_nodes: vec![None; barriers],
            ..Self::default()
        }
    }
}

fn shared_queues(records: &Records) -> Vec<bool> {
    let (mut owners, mut is_shared) = (vec![None; records.queues.len()], vec![false; records.queues.len()]);
    for work in records.work.iter().filter(|_| records.tool.records_queues()) {
        if let Some(queue) = records.places[work.place].queue {
            is_shared[queue] |= *owners[queue].get_or_insert(work.stream) != work.stream;
        }
    }
    is_shared
}

impl Builder<'_> {
    pub fn origin(&self) -> NodeId {
        NodeId::at(0)
    }

    #[inline]
    pub fn time(&self, tail: Tail) -> i64 {
        self.graph.times[tail.node]
    }

    pub fn end_of(&self, work: WorkId) -> Option<Tail> {
        Some(Tail { node: self.graph.work_end(work)?, work: Some(work) })
    }

    /// The node of a record or a barrier, with the work that it signals.
    pub fn signal_at(&self, node: NodeId) -> Tail {
        /// Most waits are for a recent record.
        const RECENT: usize = 16;
        let (older, recent) = self.signalled_work.split_at(self.signalled_work.len().saturating_sub(RECENT));
        let among = if recent.first().is_some_and(|it| it.0 <= node) { recent } else { older };
        Tail { node, work: among.binary_search_by_key(&node, |it| it.0).ok().map(|at| among[at].1) }
    }

    /// The one that ends later.
    pub fn later(&self, a: Option<WorkId>, b: Option<WorkId>) -> Option<WorkId> {
        a.into_iter().chain(b).max_by_key(|&work| self.records.work[work].end)
    }

    /// A tail that stands for all of `tails`.
    pub fn join(&mut self, tails: &[Tail]) -> Option<Tail> {
        if tails.len() < 2 {
            return tails.first().copied();
        }
        let edges: Vec<Edge> = tails.iter().map(|tail| Edge::new(tail.node, Reason::Bound)).collect();
        let time = tails.iter().map(|&tail| self.time(tail)).max()?;
        let work = tails.iter().fold(None, |work, tail| self.later(work, tail.work));
        Some(Tail { node: self.graph.push(time, Instant::Join, &edges), work })
    }

    /// The stream's tail if it was reached by `deadline`, or else its last kernel or copy if that was.
    pub fn reached_by(&self, stream: StreamId, deadline: i64) -> Option<Tail> {
        let stream = &self.streams[stream];
        let in_time = |tail: &Tail| self.time(*tail) <= deadline;
        stream.tail.filter(in_time).or_else(|| self.end_of(*stream.work.last()?).filter(in_time))
    }

    #[inline]
    pub fn set_tail(&mut self, id: StreamId, tail: Option<Tail>) {
        let (about, stream) = (&self.program.streams[id], &mut self.streams[id]);
        let gpu = &mut self.gpus[about.gpu];
        stream.tail = tail;
        if !std::mem::replace(&mut stream.is_undrained, true) {
            gpu.undrained.push(id);
        }
        if about.is_null {
            gpu.null = tail;
        } else if stream.is_blocking && !std::mem::replace(&mut stream.is_ahead_of_null, true) {
            gpu.ahead_of_null.push(id);
        }
    }
}
