//! Numbers executable graphs, and the work of each launch.

use std::sync::Mutex;

use rocpd_spool::records::{GraphLaunch, GraphNode, NO_AGENT, Origin, Span};
use rocpd_spool::{Domain, now_ns};
use rustc_hash::FxHashMap;

use super::Queue;
use crate::context::{Attribution, Context};
use crate::lock;
use crate::session::Ids;

static IDS: Ids = Ids::new();

#[derive(Default)]
struct Launch {
    record: GraphLaunch,
    nodes: u32,
    packets_seen: u64,
    /// Known once the call has returned.
    packets: Option<u64>,
}

#[derive(Default)]
struct State {
    ids: FxHashMap<u64, u32>,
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
            }
            self.launches.remove(&stack_id);
        }
    }
}

#[derive(Default)]
pub struct Graphs(Mutex<State>);

impl Graphs {
    /// Starts a launch of the graph `handle`, and gives the graph's id.
    pub fn begin(&self, handle: u64, origin: Origin, start: u64) -> u32 {
        let mut state = lock(&self.0);
        let exec = *state.ids.entry(handle).or_insert_with(|| IDS.next() as u32);
        let record =
            GraphLaunch { origin, agent: NO_AGENT, exec, span: Span { start, end: 0 }, ..Default::default() };
        state.launches.insert(origin.stack_id, Launch { record, ..Launch::default() });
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
        lock(&self.0).ids.remove(&handle);
    }

    /// Counts a packet of any kind, and gives its node if it is a dispatch.
    #[inline]
    pub(super) fn add_packet(
        &self,
        context: &Context,
        owner: &Attribution,
        queue: &Queue,
        is_dispatch: bool,
    ) -> GraphNode {
        self.add(context, owner, |launch| {
            launch.packets_seen += 1;
            if is_dispatch && launch.record.dispatches == 0 {
                (launch.record.agent, launch.record.queue) = (queue.agent.node, queue.id);
            }
            launch.record.dispatches += u32::from(is_dispatch);
            is_dispatch
        })
    }

    pub(super) fn add_copy(&self, context: &Context, owner: &Attribution) -> GraphNode {
        self.add(context, owner, |_| true)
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
