//! Numbers executable graphs, and the work of each launch.

use std::ffi::CStr;
use std::sync::Mutex;

use rocpd_spool::records::{GraphEdge, GraphLaunch, GraphNode, NO_AGENT, Origin, Span};
use rocpd_spool::{Domain, now_ns};
use rustc_hash::FxHashMap;

use super::graph_edges::{Shape, Submissions};
use super::packet::Packet;
use super::work::Queue;
use crate::context::{Attribution, Context};
use crate::runtime::{KernelName, KernelRole};
use crate::support::{Ids, lock};

static IDS: Ids = Ids::new();

#[derive(Default)]
struct Launch {
    record: GraphLaunch,
    nodes: u32,
    packets_seen: u64,
    /// Known once the call has returned.
    packets: Option<u64>,
    /// For a graph's first launch, from which its nodes get their ids.
    first: Option<(Shape, Submissions)>,
}

#[derive(Default)]
struct State {
    ids: FxHashMap<u64, u32>,
    /// The shapes of the graphs that have not been launched, by their handles.
    shapes: FxHashMap<u64, Shape>,
    /// The names of HIP's `hipFunction_t`s.
    functions: FxHashMap<u64, KernelName>,
    /// By the stack id of the call.
    launches: FxHashMap<u64, Launch>,
}

impl State {
    /// Applies `change` to a launch, and records the launch if nothing more can come of it.
    fn update(&mut self, context: &Context, stack_id: u64, change: impl FnOnce(&mut Launch)) {
        let Some(launch) = self.launches.get_mut(&stack_id) else { return };
        change(launch);
        if launch.packets == Some(launch.packets_seen) {
            if context.session.traces(Domain::Kernel) {
                context.emit(launch.record);
                launch
                    .first
                    .take()
                    .inspect(|(shape, seen)| record_edges(context, launch.record.exec, shape, seen));
            }
            self.launches.remove(&stack_id);
        }
    }
}

fn record_edges(context: &Context, exec: u32, shape: &Shape, submissions: &Submissions) {
    match shape.edges_between(submissions) {
        Some(edges) => edges.into_iter().for_each(|(from, to)| context.emit(GraphEdge { exec, from, to })),
        None => context
            .session
            .notice("a graph's edges are not stored, as its first launch could not be matched to its nodes"),
    }
}

#[derive(Default)]
pub struct Graphs(Mutex<State>);

impl Graphs {
    pub fn name_function(&self, handle: u64, name: &CStr) {
        lock(&self.0).functions.insert(handle, KernelName::of(name.to_bytes()));
    }

    pub fn function_name(&self, handle: u64) -> Option<KernelName> {
        lock(&self.0).functions.get(&handle).copied()
    }

    /// HIP has made the executable graph `handle`.
    pub fn instantiate(&self, handle: u64, shape: Option<Shape>) {
        self.forget(handle);
        lock(&self.0)
            .shapes
            .extend(shape.filter(|shape| !shape.edges.is_empty()).map(|shape| (handle, shape)));
    }

    /// Starts a launch of the graph `handle`, and gives the graph's id.
    pub fn begin(&self, handle: u64, origin: Origin, start: u64) -> u32 {
        let mut state = lock(&self.0);
        let exec = *state.ids.entry(handle).or_insert_with(|| IDS.next() as u32);
        let record =
            GraphLaunch { origin, agent: NO_AGENT, exec, span: Span { start, end: 0 }, ..Default::default() };
        let first = state.shapes.remove(&handle).map(|shape| (shape, Submissions::default()));
        state.launches.insert(origin.stack_id, Launch { record, first, ..Launch::default() });
        exec
    }

    /// The call has returned, after reserving this many packets.
    pub fn end(&self, context: &Context, stack_id: u64, packets: u64) {
        lock(&self.0).update(context, stack_id, |launch| {
            launch.record.span.end = now_ns();
            launch.packets = Some(packets);
        });
    }

    pub fn forget(&self, handle: u64) {
        let mut state = lock(&self.0);
        state.ids.remove(&handle);
        state.shapes.remove(&handle);
    }

    /// Counts a packet of any kind, and gives its node if it runs a `kernel`.
    #[inline]
    pub(super) fn add_packet(
        &self,
        context: &Context,
        owner: &Attribution,
        queue: &Queue,
        packet: &Packet,
        kernel: Option<KernelRole>,
        waits: bool,
    ) -> GraphNode {
        let is_dispatch = kernel.is_some();
        self.add(context, owner, |launch| {
            if let Some((_, submissions)) = &mut launch.first {
                if waits {
                    submissions.add_wait(queue.id);
                }
                kernel.inspect(|&role| submissions.add(role, packet.grid(), Some(queue.id)));
            }
            launch.packets_seen += 1;
            if is_dispatch && launch.record.dispatches == 0 {
                (launch.record.agent, launch.record.queue) = (queue.agent.node, queue.id);
            }
            launch.record.dispatches += u32::from(is_dispatch);
            is_dispatch
        })
    }

    pub(super) fn add_copy(&self, context: &Context, owner: &Attribution) -> GraphNode {
        self.add(context, owner, |launch| {
            if let Some((_, submissions)) = &mut launch.first {
                submissions.add(KernelRole::Copy, [0; 3], None);
            }
            true
        })
    }

    /// `count` says whether the work is a node.
    #[inline]
    fn add(
        &self,
        context: &Context,
        owner: &Attribution,
        count: impl FnOnce(&mut Launch) -> bool,
    ) -> GraphNode {
        let mut graph = GraphNode { exec: owner.graph_exec, node: 0 };
        if graph.exec != 0 {
            lock(&self.0).update(context, owner.origin.stack_id, |launch| {
                graph.node = launch.nodes;
                launch.nodes += u32::from(count(launch));
            });
        }
        graph
    }
}
