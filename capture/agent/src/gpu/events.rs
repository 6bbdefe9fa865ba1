//! Finds the packets behind HIP's event records and waits.
//!
//! ```text
//! record(e, A)   queue 1   [sync] [R]           the record is the call's last packet, R
//! wait(B, e)     queue 2   [sync] [W: after R]  the wait is the call's last barrier that is after R
//! record(e, A)   queue 1   [R']                 W stays bound to R
//! ```
//!
//! A wait binds to the record that is current when it is called. If its call submits no barrier
//! after that record, the wait is *parked*: either the event was done, or HIP has put the
//! dependency off, and the next such barrier on the waiting stream is the wait's.

use rocpd_spool::Domain;
use rocpd_spool::records::{HipEvent, Origin, Role, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::{Context, Place};

/// A packet that has finished.
#[derive(Clone, Copy)]
pub struct Passed {
    pub place: Place,
    pub agent: u32,
    pub span: Span,
}

impl Passed {
    fn emit(&self, context: &Context, role: Role, handle: u64, origin: Origin, source_queue: u32) {
        if context.session.traces(Domain::HipEvent) {
            let (agent, queue, span) = (self.agent, self.place.queue, self.span);
            context.emit(HipEvent { role, origin, agent, queue, handle, source_queue, span });
        }
    }
}

/// An event's latest record.
struct Recording {
    place: Place,
    stream: u32,
    passed: Option<Passed>,
}

/// A packet that has not finished, and that stands for a record.
#[derive(Default)]
struct Source {
    handle: u64,
    /// The call that gets a row. A launch that records an event gets none.
    recorded_by: Option<Origin>,
    /// Later calls that HIP has let share the packet.
    repeats: Vec<Origin>,
}

struct Wait {
    handle: u64,
    origin: Origin,
    can_be_parked: bool,
    /// Whether its own call may yet turn out to have the barrier.
    is_open: bool,
    barrier: Option<Place>,
}

#[derive(Default)]
pub struct Events {
    recordings: FxHashMap<u64, Recording>,
    sources: FxHashMap<Place, Source>,
    /// By the place of their record.
    waits: FxHashMap<Place, Vec<Wait>>,
    /// The record of each open wait, by the wait's stack id.
    open_waits: FxHashMap<u64, Place>,
    /// The last packet of an open wait whose call has returned, and the wait's stack id.
    last_packets: FxHashMap<Place, u64>,
    capturing: FxHashSet<u64>,
}

impl Events {
    /// A record's call has returned, and `last` was its last packet.
    pub fn record(&mut self, context: &Context, handle: u64, origin: Origin, last: Option<Place>) {
        if let Some(place) = last {
            return self.bind(handle, origin.stream, place, Some(origin));
        }
        // No packet: a graph has captured the record, or it shares the packet of the one before.
        let is_repeat = |earlier: &&Recording| earlier.stream == origin.stream && self.capturing.is_empty();
        match self.recordings.get(&handle).filter(is_repeat) {
            Some(Recording { passed: Some(passed), .. }) => {
                passed.emit(context, Role::Record, handle, origin, passed.place.queue);
            }
            Some(earlier) => {
                self.sources.get_mut(&earlier.place).into_iter().for_each(|it| it.repeats.push(origin))
            }
            None => self.forget(handle),
        }
    }

    /// A launch has made the packet at `place` the record of an event.
    pub fn attach(&mut self, handle: u64, origin: Origin, place: Option<Place>) {
        match place.filter(|_| handle != 0) {
            Some(place) => self.bind(handle, origin.stream, place, None),
            None => self.forget(handle),
        }
    }

    fn bind(&mut self, handle: u64, stream: u32, place: Place, recorded_by: Option<Origin>) {
        self.recordings.insert(handle, Recording { place, stream, passed: None });
        self.sources.insert(place, Source { handle, recorded_by, ..Source::default() });
    }

    pub fn forget(&mut self, handle: u64) {
        self.recordings.remove(&handle);
    }

    /// The packet behind the latest record of an event.
    pub(super) fn place_of(&self, handle: u64) -> Option<Place> {
        self.recordings.get(&handle).map(|recording| recording.place)
    }

    pub fn set_capturing(&mut self, stream: u64, is_capturing: bool) {
        if is_capturing {
            self.capturing.insert(stream);
        } else {
            self.capturing.remove(&stream);
        }
    }

    pub fn begin_wait(&mut self, handle: u64, origin: Origin) {
        if let Some(recording) = self.recordings.get(&handle).filter(|recording| recording.passed.is_none()) {
            let can_be_parked = recording.stream != origin.stream;
            let wait = Wait { handle, origin, can_be_parked, is_open: true, barrier: None };
            self.waits.entry(recording.place).or_default().push(wait);
            self.open_waits.insert(origin.stack_id, recording.place);
        }
    }

    /// A wait's call has returned, and `last` was its last packet.
    pub fn end_wait(&mut self, stack_id: u64, last: Option<Place>) {
        match last.filter(|_| self.open_waits.contains_key(&stack_id)) {
            Some(place) => drop(self.last_packets.insert(place, stack_id)),
            None => self.close_wait(stack_id),
        }
    }

    fn close_wait(&mut self, stack_id: u64) {
        let Some(source) = self.open_waits.remove(&stack_id) else { return };
        let is_pending = self.sources.contains_key(&source);
        self.retain_waits(source, |wait| {
            wait.is_open &= wait.origin.stack_id != stack_id;
            wait.is_open || wait.barrier.is_some() || is_pending && wait.can_be_parked
        });
    }

    fn retain_waits(&mut self, source: Place, keep: impl FnMut(&mut Wait) -> bool) {
        if let Some(waits) = self.waits.get_mut(&source) {
            waits.retain_mut(keep);
            if waits.is_empty() {
                self.waits.remove(&source);
            }
        }
    }

    /// The barrier at `barrier`, which `origin` submitted, waits for the packet at `source`.
    pub(super) fn link(&mut self, barrier: Place, origin: Origin, source: Option<Place>) {
        for wait in source.and_then(|source| self.waits.get_mut(&source)).into_iter().flatten() {
            let is_next_on_stream = wait.barrier.is_none()
                && wait.can_be_parked
                && wait.origin.stream == origin.stream
                && wait.origin.stack_id < origin.stack_id;
            if wait.origin.stack_id == origin.stack_id || is_next_on_stream {
                wait.barrier = Some(barrier);
            }
        }
    }

    /// Records the waits that `barrier` has done for the packet at `source`; says if there were any.
    pub(super) fn pass_wait(&mut self, context: &Context, barrier: &Passed, source: Place) -> bool {
        let mut is_wait = false;
        self.retain_waits(source, |wait| {
            let is_done = wait.barrier == Some(barrier.place);
            if is_done {
                barrier.emit(context, Role::Wait, wait.handle, wait.origin, source.queue);
                is_wait = true;
            }
            !is_done
        });
        is_wait
    }

    /// Records the event records that `packet` stands for, and says if there were any.
    pub(super) fn pass(&mut self, context: &Context, packet: &Passed) -> bool {
        let Some(source) = self.drop_packet(packet.place) else { return false };
        if let Some(recording) = self.recordings.get_mut(&source.handle).filter(|it| it.place == packet.place)
        {
            recording.passed = Some(*packet);
        }
        for &origin in source.recorded_by.iter().chain(&source.repeats) {
            packet.emit(context, Role::Record, source.handle, origin, packet.place.queue);
        }
        source.recorded_by.is_some()
    }

    fn drop_packet(&mut self, place: Place) -> Option<Source> {
        if let Some(stack_id) = self.last_packets.remove(&place) {
            self.close_wait(stack_id);
        }
        let source = self.sources.remove(&place)?;
        self.retain_waits(place, |wait| wait.is_open || wait.barrier.is_some());
        Some(source)
    }
}
