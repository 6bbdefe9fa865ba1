//! Adds barrier packets to the graph: those that our agent timed, and those that calls imply.

use super::builder::{Builder, Tail};
use super::device::{Launch, OVERLAP_NS};
use super::{Edge, Instant, Reason};
use crate::ids::*;
use crate::model::records::Packet;
use crate::model::vocabulary::Role;

impl Builder<'_> {
    pub fn add_barrier(&mut self, id: BarrierId, launch: &mut Launch) {
        let barrier = &self.records.barriers[id];
        let (queue, deadline) = (self.records.places[barrier.place].queue, barrier.end + OVERLAP_NS);
        let mut work = None;
        for signal in barrier.signals.iter().flatten() {
            let signal = match *signal {
                Packet::Work(work) => self.end_of(work),
                Packet::Barrier(other) => self.graph.barrier_nodes[other].map(|node| self.signal_at(node)),
            };
            if let Some(signal) = signal {
                self.follow(signal.node, Reason::Signal, deadline);
                work = self.later(work, signal.work);
            }
        }
        if let Some(before) = self.streams[barrier.stream].tail.filter(|_| barrier.serves_event) {
            self.follow(before.node, Reason::StreamOrder, deadline);
            work = self.later(work, before.work);
        }
        let ahead = self.follow_queue(queue, barrier.stream, deadline);
        work = self.later(work, ahead.and_then(|tail| tail.work));
        // A host function holds its stream with a barrier that the host releases.
        if let Some((call, Role::Callback)) = launch.call {
            self.follow_unseen(call, barrier.end, launch);
        }
        self.follow_call(launch, barrier.end);
        if self.edges.is_empty() {
            self.edges.push(Edge::new(self.origin(), Reason::Bound));
        }
        let tail = Tail { node: self.graph.push(barrier.end, Instant::Barrier(id), &self.edges), work };
        self.graph.barrier_nodes[id] = Some(tail.node);
        self.signalled_work.extend(work.map(|work| (tail.node, work)));
        if let Some(queue) = queue {
            self.queues[queue] = Some((tail, barrier.stream));
        }
        if barrier.serves_event {
            launch.barrier = Some(tail);
            let overtaken = self.streams[barrier.stream].tail.filter(|&before| self.time(before) > deadline);
            let tail = overtaken.and_then(|before| self.join(&[before, tail])).unwrap_or(tail);
            self.set_tail(barrier.stream, Some(tail));
        }
    }

    pub fn add_untimed_barrier(
        &mut self,
        id: CallId,
        stream: StreamId,
        signal: Option<Tail>,
        host: Option<NodeId>,
    ) {
        let before = self.streams[stream].tail;
        self.edges.clear();
        self.edges.extend(signal.map(|signal| Edge::new(signal.node, Reason::Signal)));
        if let Some(before) = before {
            self.follow(before.node, Reason::StreamOrder, i64::MAX);
        }
        let ahead = self.follow_queue(self.call_queue, stream, i64::MAX);
        self.follow_null_stream(stream, i64::MAX);
        self.edges.extend(host.map(|host| Edge::new(host, Reason::Launch)));
        if self.edges.is_empty() {
            self.edges.push(Edge::new(self.origin(), Reason::Bound));
        }
        let work = [signal, before, ahead]
            .into_iter()
            .flatten()
            .fold(None, |work, tail| self.later(work, tail.work));
        let instant = if signal.is_some() { Instant::Wait(id) } else { Instant::Record(id) };
        let tail = Tail { node: self.graph.push(self.ready(), instant, &self.edges), work };
        self.graph.call_nodes[id] = Some(tail.node);
        self.signalled_work.extend(work.filter(|_| signal.is_none()).map(|work| (tail.node, work)));
        if let Some(queue) = self.call_queue {
            self.queues[queue] = Some((tail, stream));
        }
        self.set_tail(stream, Some(tail));
    }
}
