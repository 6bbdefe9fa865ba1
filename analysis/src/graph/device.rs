//! Adds kernels and copies to the graph.
//!
//! A kernel's start gets an edge from everything that it had to wait for, unless the times contradict
//! that. Say streams 1 and 2 share a queue, and C is being added:
//!
//! ```text
//!            0     10    20                 100            160  162
//! thread     launch A, B, C ╮
//! stream 1   ●══════════ A ═╪═══════════════●                    ●═══ C
//! stream 2                  ╰─ Launch ╌╌     ●═════ B ═════●
//! ```
//!
//! C follows A by `StreamOrder`, B by `SharedQueue`, and its call by `Launch`. Which of the three made it
//! start at 162 is decided later, when the latencies are known: here B's. Had C started at 120, while B
//! still ran, the edge from B would be left out. Had it started at 900, as a kernel of some other queue
//! ended, it would also get a `Coincidence` edge from that one, so that the critical path can go on.

use super::branches::Branches;
use super::builder::{Builder, Tail};
use super::{BACK_TO_BACK_NS, Edge, Instant, Reason, SLOW_NS};
use crate::ids::*;
use crate::model::program::Certainty;
use crate::model::records::{Packet, Work};
use crate::model::vocabulary::Role;
use crate::time::MICROSECOND;

/// Real kernels that wait for each other still overlap a little, by their timestamps.
pub const OVERLAP_NS: i64 = 5 * MICROSECOND;

/// The call whose packets are being added.
#[derive(Default)]
pub struct Launch {
    pub call: Option<(CallId, Role)>,
    /// How far the call has come, if it is traced.
    pub host: Option<NodeId>,
    /// How far it had come when it last handed over a packet that ran before it returned.
    progress: Option<NodeId>,
    /// Its stream's tail before it.
    before: Option<Tail>,
    /// Its branches, if it launches a graph that runs on several queues at once.
    branches: Option<Branches>,
    /// The barrier of its record or wait, if that was timed.
    pub barrier: Option<Tail>,
}

impl Launch {
    pub fn of(call: CallId, role: Role, before: Option<Tail>, branches: Option<Branches>) -> Self {
        Self { call: Some((call, role)), before, branches, ..Self::default() }
    }
}

impl Builder<'_> {
    #[inline]
    pub fn add_packets(&mut self, packets: &[Packet], launch: &mut Launch) {
        for &packet in packets {
            self.edges.clear();
            match packet {
                Packet::Work(work) => self.add_work(work, launch),
                Packet::Barrier(barrier) => self.add_barrier(barrier, launch),
            }
        }
    }

    fn add_work(&mut self, id: WorkId, launch: &mut Launch) {
        let (work, queue) = (&self.records.work[id], self.records.place(id).queue);
        let before = match &launch.branches {
            Some(branches) => branches.tail(queue).or(launch.before),
            None => self.streams[work.stream].tail,
        };
        let deadline = work.end.min(work.start + OVERLAP_NS);
        let overtaken = before.filter(|&before| !self.follow_stream(before, work, deadline));
        self.follow_queue(queue, work.stream, deadline);
        self.follow_null_stream(work.stream, deadline);
        if let Some(branches) = &launch.branches {
            self.follow_branches(branches, id, deadline);
        }
        self.follow_unlinked_waits(id, deadline);
        if let Some(unseen) = self.streams[work.stream].unseen.take() {
            self.follow_unseen(unseen, work.start, launch);
        }
        self.follow_call(launch, work.start);
        self.follow_coincidence(work.start, launch);
        self.add_guesses();

        let start = self.graph.push(work.start, Instant::WorkStart(id), &self.edges);
        let node = self.graph.push(work.end, Instant::WorkEnd(id), &[Edge::new(start, Reason::Run)]);
        self.graph.work_starts[id] = Some(start);
        self.streams[work.stream].work.push(id);
        let own = Tail { node, work: Some(id) };
        if let Some(queue) = queue {
            self.queues[queue] = Some((own, work.stream));
        }
        let tail = overtaken.and_then(|before| self.join(&[before, own])).unwrap_or(own);
        match &mut launch.branches {
            Some(branches) => branches.extend(queue, id, tail, self.records.graph_edges.node_of(id)),
            None => self.set_tail(work.stream, Some(tail)),
        }
    }

    #[inline]
    fn follow_unlinked_waits(&mut self, work: WorkId, deadline: i64) {
        if self.program.guessed_waits.is_empty() {
            return;
        }
        for &(producer, certainty) in self.program.guessed_waits.get(&work).into_iter().flatten() {
            match (self.graph.work_end(producer), certainty) {
                (Some(end), Certainty::Deduced) => self.follow(end, Reason::Signal, deadline),
                (Some(end), Certainty::Likely) => self.guesses.push(Edge::new(end, Reason::Likely)),
                (Some(end), Certainty::Possible) => self.guesses.push(Edge::new(end, Reason::Possible)),
                (None, _) => {}
            }
        }
    }

    /// Moves the guesses behind the edges, but for those that say nothing new.
    #[inline]
    pub fn add_guesses(&mut self) {
        for guess in self.guesses.drain(..) {
            if self.edges.iter().all(|edge| edge.from != guess.from) {
                self.edges.push(guess);
            }
        }
    }

    /// Returns false if the times show that `work` did not wait for all that is before it on its stream.
    #[inline]
    fn follow_stream(&mut self, before: Tail, work: &Work, deadline: i64) -> bool {
        if self.time(before) <= deadline {
            self.edges.push(Edge::new(before.node, Reason::StreamOrder));
            return true;
        }
        let Some(&last) = self.streams[work.stream].work.last() else { return false };
        let (previous, start, end) =
            (&self.records.work[last], self.graph.work_start(last), self.graph.work_end(last));
        // Some GPUs stamp a kernel's start while the one before it is still draining.
        let ends_in_order =
            previous.place == work.place && previous.start <= work.start && previous.end <= work.end;
        if previous.end <= deadline || ends_in_order {
            self.edges.extend(end.map(|end| Edge::new(end, Reason::StreamOrder)));
            return end == Some(before.node);
        }
        self.edges.extend(
            start.filter(|_| previous.start <= work.start).map(|start| Edge::new(start, Reason::Alongside)),
        );
        false
    }

    /// Adds an edge, unless the times contradict it or it is there already.
    #[inline]
    pub fn follow(&mut self, from: NodeId, reason: Reason, deadline: i64) {
        if self.graph.time(from) <= deadline && self.edges.iter().take(4).all(|edge| edge.from != from) {
            self.edges.push(Edge::new(from, reason));
        }
    }

    #[inline]
    pub fn follow_queue(&mut self, queue: Option<QueueId>, stream: StreamId, deadline: i64) -> Option<Tail> {
        let (tail, owner) = self.queues[queue?]?;
        let is_foreign = owner != stream && self.is_shared[queue?];
        self.follow(tail.node, if is_foreign { Reason::SharedQueue } else { Reason::StreamOrder }, deadline);
        Some(tail)
    }

    /// The null stream waits for every blocking stream of its GPU, and each of those for it.
    #[inline]
    pub fn follow_null_stream(&mut self, stream: StreamId, deadline: i64) {
        let about = &self.program.streams[stream];
        if about.is_null {
            while let Some(other) = self.gpus[about.gpu].ahead_of_null.pop() {
                self.streams[other].is_ahead_of_null = false;
                if let Some(tail) = self.reached_by(other, deadline) {
                    self.follow(tail.node, Reason::NullStream, deadline);
                }
            }
        } else if let (true, Some(null)) = (self.streams[stream].is_blocking, self.gpus[about.gpu].null)
            && self.streams[stream].null_seen.replace(null) != Some(null)
        {
            self.follow(null.node, Reason::NullStream, deadline);
        }
    }

    /// When all that the packet follows so far had ended.
    #[inline]
    pub fn ready(&self) -> i64 {
        self.edges.iter().map(|edge| self.graph.time(edge.from)).max().unwrap_or(0)
    }

    /// Blames a late start on an untraced copy or a host function that was ahead on the stream.
    pub fn follow_unseen(&mut self, unseen: CallId, time: i64, launch: &Launch) {
        let launched = launch.call.map_or(0, |(call, _)| self.records.calls[call].end);
        if time - self.ready().max(launched) > BACK_TO_BACK_NS {
            self.edges.extend(self.graph.call_nodes[unseen].map(|node| Edge::new(node, Reason::Bound)));
            let node = self.graph.push(time, Instant::UnseenEnd(unseen), &self.edges);
            self.edges.clear();
            self.edges.push(Edge::new(node, Reason::Bound));
        }
    }

    /// A packet that runs while its call still does, and was not held up on the GPU, shows when the
    /// call handed it over. That is how a staged copy alternates between host and GPU.
    #[inline]
    pub fn follow_call(&mut self, launch: &mut Launch, time: i64) {
        let (Some(host), Some((call, role))) = (&mut launch.host, launch.call) else { return };
        if self.graph.instant(*host) == Instant::CallEnd(call) {
            // A graph that was running before its launch returned had been handed over by then.
            let handed_over = launch
                .progress
                .filter(|_| role == Role::GraphLaunch && time - self.ready() <= BACK_TO_BACK_NS);
            return self.edges.push(
                handed_over.map_or(Edge::new(*host, Reason::Launch), |node| Edge::new(node, Reason::Submit)),
            );
        }
        let (ready, progress) = (self.ready(), self.graph.time(*host));
        if time > progress && (ready < progress || time - ready > BACK_TO_BACK_NS) {
            let mut edges = vec![Edge::new(*host, Reason::Call)];
            if matches!(role, Role::Copy { .. }) {
                let ahead = self.edges.iter().filter(|edge| self.graph.time(edge.from) > progress);
                edges.extend(ahead.map(|edge| Edge::new(edge.from, Reason::Wake)));
            }
            *host = self.graph.push(time, Instant::CallProgress(call), &edges);
        }
        launch.progress = Some(*host);
        self.edges.push(Edge::new(*host, Reason::Submit));
    }

    /// Lets the path go on through whatever ended just before a start that nothing else explains.
    #[inline]
    fn follow_coincidence(&mut self, start: i64, launch: &Launch) {
        let (ready, is_traced) = (self.ready(), launch.host.is_some());
        // With its call traced and every barrier timed, what a packet waited for is known.
        let is_known = is_traced && !self.records.barriers.is_empty();
        if !is_known
            && (self.edges.is_empty() || start - ready > if is_traced { SLOW_NS } else { BACK_TO_BACK_NS })
            && let Some(tail) = self.ended_last_by(start)
            && self.time(tail) > ready
            && (!is_traced || start - self.time(tail) <= BACK_TO_BACK_NS)
        {
            self.edges.push(Edge::new(tail.node, Reason::Coincidence));
        }
        if self.edges.is_empty() {
            self.edges.push(Edge::new(self.origin(), Reason::Bound));
        }
    }

    /// Adds what a call leaves on its stream besides the packets that were timed.
    #[inline]
    pub fn finish_launch(&mut self, id: CallId, packets: &[Packet], launch: Launch) {
        let (call, role) = (&self.records.calls[id], self.records.role(id));
        let Some(stream) = call.stream else { return };
        let has_work = || packets.iter().any(|packet| packet.work().is_some());
        if role.submits_work() {
            self.current_streams[call.thread] = Some(stream);
        }
        match role {
            Role::GraphLaunch if let Some(branches) = &launch.branches => {
                let tail = self.join(&branches.tails());
                self.set_tail(stream, tail);
            }
            Role::Launch if call.event.is_some() => {
                self.stop_events.extend(self.streams[stream].tail.map(|tail| (id, tail)));
            }
            Role::Record | Role::Wait if launch.barrier.is_some() => {
                self.graph.call_nodes[id] = launch.barrier.map(|barrier| barrier.node);
            }
            Role::Record => self.add_untimed_barrier(id, stream, None, launch.host),
            Role::Wait => {
                if let Some(signal) = self.awaited_record.and_then(|record| self.signal_of(record)) {
                    self.add_untimed_barrier(id, stream, Some(signal), launch.host);
                }
            }
            Role::Callback => self.streams[stream].unseen = Some(id),
            Role::Copy { promises_to_block: false } if !has_work() => {
                self.streams[stream].unseen = Some(id);
                self.graph.unseen_copies += 1;
            }
            _ => {}
        }
    }
}
