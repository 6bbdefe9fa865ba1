//! Adds calls to the graph: thread order, and every way in which a thread waits for the GPU.

use rocpd_query::Span;

use super::branches::Branches;
use super::builder::{Builder, Tail};
use super::device::Launch;
use super::threads::Handoff;
use super::{BACK_TO_BACK_NS, Edge, Instant, Reason, SLOW_NS};
use crate::ids::*;
use crate::model::program::{Dependency, WaitKind};
use crate::model::records::{Call, Packet};
use crate::model::vocabulary::Role;
use crate::time::{MICROSECOND, reaching};

/// How far the GPU's clock may be ahead of the host's: real kernels end some microseconds after
/// the call that waited for them has returned.
const CLOCK_SKEW_NS: i64 = 50 * MICROSECOND;
/// A launch that takes longer than this may have been waiting for room in its queue.
const THROTTLED_NS: i64 = 200 * MICROSECOND;

impl Builder<'_> {
    pub fn add_submission(&mut self, call: Option<CallId>, packets: &[Packet]) {
        let Some(id) = call else { return self.add_packets(packets, &mut Launch::default()) };
        let (call, role) = (&self.records.calls[id], self.records.role(id));
        let before = call.stream.and_then(|stream| self.streams[stream].tail);
        let branches = (role == Role::GraphLaunch).then(|| Branches::of(self.records, packets)).flatten();
        let mut launch = Launch::of(id, role, before, branches);
        let mut later = packets;
        if self.program.is_traced(id) {
            if !self.threads.drives_gpu(call.thread) {
                return;
            }
            let during = packets.partition_point(|&packet| self.records.gpu_time(packet) < call.end);
            launch.host = Some(self.start_call(id));
            self.add_packets(&packets[..during], &mut launch);
            launch.host = launch.host.map(|progress| self.end_call(id, progress, before));
            later = &packets[during..];
        }
        self.add_packets(later, &mut launch);
        self.finish_launch(id, packets, launch);
    }

    fn start_call(&mut self, id: CallId) -> NodeId {
        let call = &self.records.calls[id];
        let before = self.thread_tails[call.thread];
        let own = Edge::new(before.unwrap_or(self.origin()), Reason::Code);
        let paused = before.map(|node| self.graph.time(node));
        let waker = self.threads.waker(self.program, id, paused);
        let handoff = waker.and_then(|thread| Some((thread, self.thread_tails[thread]?)));
        if let (Some((worker, _)), Some(start)) = (handoff, paused) {
            self.graph.handoffs.push(Handoff {
                waiter: call.thread,
                worker,
                pause: Span { start, end: call.start },
            });
        }
        let delivery = self.follow_delivery(id);
        self.edges.clear();
        self.edges.push(own);
        self.edges.extend(handoff.map(|(_, from)| Edge::new(from, Reason::Handoff)));
        self.edges.extend(delivery);
        self.graph.push(call.start, Instant::CallStart(id), &self.edges)
    }

    /// `before` is the tail that the call's stream had when the call began.
    fn end_call(&mut self, id: CallId, progress: NodeId, before: Option<Tail>) -> NodeId {
        let (call, role) = (&self.records.calls[id], self.records.role(id));
        let awaited = self.awaited(call, role, before);
        let awaited = self.unlinked_cause(call, role, awaited).or(awaited);
        self.edges.clear();
        self.edges.push(Edge::new(progress, Reason::Call));
        self.edges.extend(awaited.map(|tail| Edge::new(tail.node, Reason::Wake)));
        self.add_guesses();
        let node = self.graph.push(call.end, Instant::CallEnd(id), &self.edges);
        (self.thread_tails[call.thread], self.graph.call_nodes[id]) = (Some(node), Some(node));

        let mut producer = awaited.and_then(|tail| tail.work);
        if let (Role::Copy { .. }, Some(before), Some(_)) = (role, before, awaited) {
            let waited = self.time(before).min(call.end) - call.start;
            self.graph.copy_waits.extend((waited > 0).then_some((id, waited)));
            // A copy that mostly stood behind earlier work is not to blame for the time of its call.
            if waited > (call.end - call.start) / 2 {
                producer = before.work.or(producer);
            }
        }
        if role.is_explicit_sync() || producer.is_some_and(|work| self.records.work[work].end > call.start) {
            self.host_syncs.push(Dependency {
                call: Some(id),
                record: self.awaited_record,
                ..Dependency::new(self.records, WaitKind::HostSync, producer, call.start, None)
            });
        }
        node
    }

    /// The work that ended just before a synchronisation returned, if what that is `known` to wait for had
    /// ended long before, and the trace lacks links that could lead to it.
    #[inline]
    fn unlinked_cause(&mut self, call: &Call, role: Role, known: Option<Tail>) -> Option<Tail> {
        let known = known.filter(|_| self.has_blind_spots && role.is_explicit_sync())?;
        let done = self.time(known).max(call.start);
        if call.end - done <= SLOW_NS {
            return None;
        }
        let last = self.ended_last_by(call.end).filter(|&last| call.end - self.time(last) <= SLOW_NS)?;
        self.graph.blind_syncs += 1;
        self.join(&[known, last]).map(|both| Tail { work: known.work, ..both })
    }

    /// A synchronisation of unknown target is mostly for the stream that its thread is using, and may be for any.
    fn guess_targets(&mut self, call: &Call, role: Role) {
        const MOST_STREAMS: usize = 32;
        let current = self.current_streams[call.thread].filter(|_| role == Role::StreamSync);
        let others = StreamId::all(self.streams.len().min(MOST_STREAMS)).map(|it| (it, Reason::Possible));
        for (stream, reason) in current.map(|it| (it, Reason::Likely)).into_iter().chain(others) {
            self.guesses.extend(self.reached_by(stream, call.end).map(|tail| Edge::new(tail.node, reason)));
        }
    }

    /// What had to end before `call` could return.
    fn awaited(&mut self, call: &Call, role: Role, before: Option<Tail>) -> Option<Tail> {
        let duration = call.end - call.start;
        // A call that only may have blocked gets less benefit of the doubt.
        let skew = if role.is_explicit_sync() { CLOCK_SKEW_NS } else { CLOCK_SKEW_NS.min(duration / 8) };
        let deadline = call.end + skew;
        let ended_meanwhile = |tail: &Tail| (call.start..=deadline).contains(&self.time(*tail));
        match (role, call.stream) {
            (Role::StreamSync, Some(stream)) => {
                let own = self.reached_by(stream, deadline);
                self.behind_other_streams(call, own).or(own)
            }
            (Role::Copy { promises_to_block: true }, Some(stream)) => self.reached_by(stream, deadline),
            // An idle GPU can finish a small copy before its call returns, without the call waiting for it.
            (Role::Copy { .. }, Some(stream))
                if duration
                    >= if before.is_some_and(|it| ended_meanwhile(&it)) {
                        BACK_TO_BACK_NS
                    } else {
                        SLOW_NS
                    } =>
            {
                self.streams[stream].tail.filter(ended_meanwhile).or_else(|| self.throttle(call, stream))
            }
            (Role::Launch, Some(stream)) => self.throttle(call, stream),
            (Role::StreamPoll, Some(stream)) => self.streams[stream].tail.filter(ended_meanwhile),
            (Role::EventPoll, _) if call.event.is_some() => {
                self.signal_of(self.awaited_record?).filter(ended_meanwhile)
            }
            (Role::EventSync, _) if self.awaited_record.is_some() => {
                self.signal_of(self.awaited_record?).filter(|&tail| self.time(tail) <= deadline)
            }
            (Role::DeviceSync | Role::ImplicitSync, Some(null)) => {
                self.drain(self.program.streams[null].gpu, deadline)
            }
            // The file lacks the argument or the record. The path goes through what ended last, but no row names that.
            (Role::StreamSync | Role::EventSync, _) => {
                self.guess_targets(call, role);
                let guess = self.ended_last_by(call.end).filter(|&tail| self.time(tail) >= call.start)?;
                self.graph.blind_syncs += 1;
                Some(Tail { work: None, ..guess })
            }
            _ => None,
        }
    }

    /// A stream synchronises with a barrier of its own, and in a shared queue that comes after
    /// the packets of other streams.
    fn behind_other_streams(&mut self, call: &Call, own: Option<Tail>) -> Option<Tail> {
        let (ahead, owner) = self.queues[self.call_queue?]?;
        let (own, time) = (own?, self.time(ahead));
        let has_held_up =
            Some(owner) != call.stream && (call.start.max(self.time(own))..=call.end).contains(&time);
        let edges = [Edge::new(own.node, Reason::Bound), Edge::new(ahead.node, Reason::SharedQueue)];
        has_held_up.then(|| Tail {
            node: self.graph.push(time, Instant::Join, &edges),
            work: self.later(own.work, ahead.work),
        })
    }

    /// The kernel whose end let a slow launch go on. A host that runs far ahead of the GPU is held
    /// back in this way, and its calls would otherwise pass for work that no faster kernel shortens.
    #[inline]
    fn throttle(&self, call: &Call, stream: StreamId) -> Option<Tail> {
        let span = Span { start: call.start, end: call.end };
        if span.duration() < THROTTLED_NS && reaching(&self.records.queue_full, span, |&it| it).is_empty() {
            return None;
        }
        let queued = &self.streams[stream].work;
        let last =
            *queued[..queued.partition_point(|&work| self.records.work[work].end <= call.end)].last()?;
        let work = &self.records.work[last];
        self.end_of(last).filter(|_| call.end - work.end <= SLOW_NS && work.correlation != call.correlation)
    }

    /// All that a GPU had been given and finished by `deadline`.
    fn drain(&mut self, gpu: GpuId, deadline: i64) -> Option<Tail> {
        let mut tails: Vec<Tail> =
            self.gpus[gpu].drained.filter(|&tail| self.time(tail) <= deadline).into_iter().collect();
        let earlier = self.gpus[gpu].drained.filter(|_| tails.is_empty());
        let mut undrained = std::mem::take(&mut self.gpus[gpu].undrained);
        undrained.retain(|&stream| {
            let reached = self.reached_by(stream, deadline);
            tails.extend(reached);
            self.streams[stream].is_undrained = reached != self.streams[stream].tail;
            self.streams[stream].is_undrained
        });
        let drained = self.join(&tails);
        (self.gpus[gpu].drained, self.gpus[gpu].undrained) = (earlier.or(drained), undrained);
        drained
    }

    /// What completes the event that `record` recorded.
    pub fn signal_of(&self, record: CallId) -> Option<Tail> {
        if self.records.role(record) != Role::Record {
            return self.stop_events.get(&record).copied();
        }
        Some(self.signal_at(self.graph.call_nodes[record]?))
    }

    /// Of the kernels and copies in the graph so far, the last to end by `time`.
    pub fn ended_last_by(&mut self, time: i64) -> Option<Tail> {
        const CANDIDATES: usize = 16;
        let work = &self.records.work;
        if self.work_by_end.is_empty() {
            self.work_by_end = WorkId::all(work.len()).collect();
            self.work_by_end.sort_by_key(|&id| work[id].end);
        }
        let ended = &self.work_by_end[..self.work_by_end.partition_point(|&id| work[id].end <= time)];
        ended.iter().rev().take(CANDIDATES).find_map(|&id| self.end_of(id))
    }
}
