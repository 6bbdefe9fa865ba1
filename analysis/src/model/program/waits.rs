//! Binds each wait to its record, and finds the work on either side of it.
//!
//! ```text
//! stream 1   producer ── record(e) ── later work ── record(e)
//!                            │
//! stream 2   earlier work ── wait(e) ── consumer
//! ```
//!
//! A wait binds to the latest record of its event that was called before it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Dependency, Evidence, Program, WaitKind};
use crate::ids::*;
use crate::model::records::{Packet, Records};
use crate::model::vocabulary::Role;

#[derive(Clone, Copy)]
enum Event {
    Recorded {
        call: CallId,
        queue: Option<QueueId>,
        producer: Option<WorkId>,
    },
    /// Recorded into the graph that this call began to capture.
    Captured(CallId),
}

/// A stream or a queue.
#[derive(Clone, Default)]
struct Lane {
    last: Option<WorkId>,
    /// The dependencies whose consumer comes next.
    awaiting: Vec<usize>,
}

struct Binder<'a> {
    records: &'a mut Records,
    dependencies: Vec<Dependency>,
    awaited_records: Vec<(CallId, CallId)>,
    streams: Vec<Lane>,
    queues: Vec<Lane>,
    events: FxHashMap<HandleId, Event>,
    /// For each stream, the capture that it joined last; and the captures in progress.
    captures: Vec<Option<CallId>>,
    capturing: FxHashSet<CallId>,
    /// For each barrier, the work whose end its own signal stands for.
    behind: Vec<Option<WorkId>>,
    unlinked: Vec<CallId>,
    unmatched_waits: u64,
}

/// Returns the waits whose stream or event the file does not give.
pub fn bind(program: &mut Program) -> Vec<CallId> {
    let records = &mut program.records;
    let mut binder = Binder {
        dependencies: Vec::new(),
        awaited_records: Vec::new(),
        streams: vec![Lane::default(); program.streams.len()],
        queues: vec![Lane::default(); records.queues.len()],
        events: FxHashMap::default(),
        captures: vec![None; program.streams.len()],
        capturing: FxHashSet::default(),
        behind: vec![None; records.barriers.len()],
        unlinked: Vec::new(),
        unmatched_waits: 0,
        records,
    };
    let mut stream_queues = program.first_queues.clone();
    for (call, packets) in program.order.iter() {
        let queue = stream_queues.advance(binder.records, call, packets);
        for &packet in packets {
            match packet {
                Packet::Work(work) => binder.work(work),
                Packet::Barrier(barrier) => binder.barrier(barrier),
            }
        }
        if let Some(call) = call {
            binder.call(call, queue, packets);
        }
    }
    (program.dependencies, program.awaited_records) = (binder.dependencies, binder.awaited_records);
    (program.blind_waits, program.unmatched_waits) = (binder.unlinked.len() as u64, binder.unmatched_waits);
    binder.unlinked
}

impl Binder<'_> {
    fn work(&mut self, id: WorkId) {
        let (work, queue) = (&self.records.work[id], self.records.place(id).queue);
        for lane in [Some(&mut self.streams[work.stream]), queue.map(|queue| &mut self.queues[queue])]
            .into_iter()
            .flatten()
        {
            for waiting in lane.awaiting.drain(..) {
                let dependency = &mut self.dependencies[waiting];
                dependency.consumer = Some(id);
                // The runtime may move an idle stream to another queue.
                if dependency.evidence == Evidence::Inferred {
                    dependency.queue = queue.or(dependency.queue);
                }
            }
            // Of a graph's branches, the one that ends last.
            let outlasts = |last: WorkId| {
                let last = &self.records.work[last];
                last.correlation == work.correlation && last.end > work.end
            };
            lane.last = lane.last.filter(|&last| outlasts(last)).or(Some(id));
        }
    }

    fn barrier(&mut self, id: BarrierId) {
        let records = &*self.records;
        let barrier = &records.barriers[id];
        let Some(queue) = records.places[barrier.place].queue else { return };
        let previous = self.queues[queue].last;
        let mut behind = previous;
        let end = |signal: &Packet| match *signal {
            Packet::Work(work) => records.work[work].end,
            Packet::Barrier(other) => records.barriers[other].end,
        };
        let last_signal = barrier.signals.iter().flatten().copied().max_by_key(end);
        for &signal in &barrier.signals {
            let (producer, source_queue) = match signal {
                Some(Packet::Work(work)) => (Some(work), records.place(work).queue),
                Some(Packet::Barrier(other)) => {
                    (self.behind[other], records.places[records.barriers[other].place].queue)
                }
                None => (None, None),
            };
            behind = [behind, producer].into_iter().flatten().max_by_key(|&work| records.work[work].end);
            if !barrier.is_wait {
                self.queues[queue].awaiting.push(self.dependencies.len());
                self.dependencies.push(Dependency {
                    evidence: Evidence::Observed,
                    is_last_signal: signal == last_signal,
                    call: barrier.call,
                    barrier: Some(id),
                    source_queue,
                    queue: Some(queue),
                    stream: Some(barrier.stream),
                    ..Dependency::new(records, WaitKind::Barrier, producer, barrier.enqueue, previous)
                });
            }
        }
        self.behind[id] = behind;
    }

    fn call(&mut self, id: CallId, queue: Option<QueueId>, packets: &[Packet]) {
        let (stream, event) = (self.records.calls[id].stream, self.records.calls[id].event);
        let capture =
            stream.and_then(|stream| self.captures[stream]).filter(|it| self.capturing.contains(it));
        match (self.records.role(id), stream, event) {
            (Role::BeginCapture, Some(stream), _) => {
                self.captures[stream] = Some(id);
                self.capturing.insert(id);
            }
            (Role::EndCapture, ..) => self.capturing.retain(|&begun| Some(begun) != capture),
            (Role::DestroyEvent, _, Some(event)) => _ = self.events.remove(&event),
            (Role::Record | Role::Launch, Some(stream), Some(event)) => {
                let recorded = Event::Recorded { call: id, queue, producer: self.streams[stream].last };
                self.events.insert(event, capture.map_or(recorded, Event::Captured));
            }
            (Role::EventSync | Role::EventPoll, _, Some(event)) => {
                if let Some(&Event::Recorded { call, .. }) = self.events.get(&event) {
                    self.awaited_records.push((id, call));
                }
            }
            (Role::Wait, Some(stream), Some(event)) if capture.is_none() => {
                self.wait(id, stream, queue, event, packets)
            }
            (Role::Wait, ..) if capture.is_none() => self.unlinked.push(id),
            _ => {}
        }
        // A captured call adds a node to a graph, and nothing to its stream.
        if capture.is_some() && packets.is_empty() {
            self.records.calls[id].stream = None;
        }
    }

    fn wait(
        &mut self,
        id: CallId,
        stream: StreamId,
        queue: Option<QueueId>,
        event: HandleId,
        packets: &[Packet],
    ) {
        let records = &*self.records;
        let call = &records.calls[id];
        let row = call.event_row(&records.event_rows);
        let barrier = packets.iter().find_map(|&packet| match packet {
            Packet::Barrier(barrier) if records.barriers[barrier].is_wait => Some(barrier),
            _ => None,
        });
        let is_observed = row.is_some() || barrier.is_some();
        let (record, source_queue, producer) = match self.events.get(&event) {
            Some(&Event::Captured(capture)) => return self.captures[stream] = Some(capture),
            Some(&Event::Recorded { call, .. }) if records.calls[call].stream == Some(stream) => return,
            Some(&Event::Recorded { call, queue, producer }) => (Some(call), queue, producer),
            None if is_observed => (None, None, None),
            None => return self.unmatched_waits += 1,
        };
        // A wait that was folded into the next submission has that one's start, and a newer row has GPU times.
        let row_start = row.map(|row| row.start).filter(|&start| start <= call.end);
        let enqueue =
            barrier.map(|barrier| records.barriers[barrier].enqueue).or(row_start).unwrap_or(call.start);
        let named_source = || {
            let id = row?.source_queue_id?;
            records.queues.values().iter().position(|queue| queue.1 == id).map(QueueId::at)
        };
        self.streams[stream].awaiting.push(self.dependencies.len());
        self.dependencies.push(Dependency {
            evidence: if is_observed { Evidence::Observed } else { Evidence::Inferred },
            call: Some(id),
            record,
            source_queue: source_queue.or_else(named_source),
            queue,
            source_stream: record.and_then(|record| records.calls[record].stream),
            stream: Some(stream),
            ..Dependency::new(records, WaitKind::Event, producer, enqueue, self.streams[stream].last)
        });
        self.unmatched_waits += u64::from(record.is_none());
        self.awaited_records.extend(record.map(|record| (id, record)));
    }
}
