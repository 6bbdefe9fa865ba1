//! Stores what is pending while the program runs, so that a trace explains a hang however it ends.
//!
//! Once anything has been pending for a second, all pending packets, copies and calls are stored,
//! each with what it waits for. They are replaced when they change, and withdrawn when none is old.

use std::collections::BTreeMap;

use rocpd_spool::now_ns;
use rocpd_spool::records::{Entry, Origin, Pending, PendingKind, PendingUpdate, ProducerKind};
use rustc_hash::FxHashMap;

use super::signals::Producer;
use super::state::Gpu;
use super::work::{Queue, Work};
use crate::context::{Context, Place};
use crate::open_calls::Awaited;
use crate::support::lock;

const OLD_NS: u64 = 1_000_000_000;
const INTERVAL_NS: u64 = 250_000_000;
/// Delays the next report, so that a deep backlog that moves does not keep the collector busy.
const DELAY_PER_ITEM_NS: u64 = 100_000;

/// A [`Pending`] that owns its list.
#[derive(PartialEq)]
struct Item {
    id: u64,
    definition: u32,
    name: &'static str,
    origin: Origin,
    /// 0 for a copy or a call.
    queue: u32,
    since_ns: u64,
    waits_for: Vec<u64>,
}

/// The poller's memory of what it has stored.
#[derive(Default)]
pub struct Watch {
    stored: Vec<Item>,
    next_look_ns: u64,
    next_report_ns: u64,
}

impl Watch {
    pub fn look(&mut self, gpu: &Gpu, time_ns: u64) {
        if time_ns < self.next_look_ns {
            return;
        }
        self.next_look_ns = time_ns + INTERVAL_NS;
        if gpu.oldest_pending_ns().is_none_or(|oldest| time_ns.saturating_sub(oldest) < OLD_NS) {
            self.stored = Vec::new();
            return gpu.withdraw_pending();
        }
        if time_ns < self.next_report_ns {
            return;
        }
        let mut stored_ns = lock(&gpu.stored_pending_ns);
        let items = gpu.pending_items(true);
        let is_same = *stored_ns != 0 && items == self.stored;
        gpu.emit_in_order(PendingUpdate {
            observed_ns: *stored_ns,
            confirmed_ns: if is_same { time_ns } else { 0 },
        });
        if !is_same {
            gpu.emit_items(&items, time_ns);
        }
        self.next_report_ns = time_ns + items.len() as u64 * DELAY_PER_ITEM_NS;
        (*stored_ns, self.stored) = (time_ns, items);
    }
}

impl Work {
    fn pending_id(&self) -> Option<u64> {
        let kernel = self.dispatch.map(|row| PendingKind::Kernel.id(row.id));
        kernel.or(self.barrier.map(|row| PendingKind::Barrier.id(row.id)))
    }
}

impl Producer {
    fn pending_id(self) -> Option<u64> {
        let kind = match self.kind {
            ProducerKind::Dispatch => PendingKind::Kernel,
            ProducerKind::Barrier => PendingKind::Barrier,
            ProducerKind::Copy => PendingKind::Copy,
            ProducerKind::Unknown => return None,
        };
        Some(kind.id(self.id))
    }
}

impl Gpu {
    pub(super) fn withdraw_pending(&self) {
        let observed_ns = std::mem::take(&mut *lock(&self.stored_pending_ns));
        if observed_ns != 0 {
            self.emit_in_order(PendingUpdate { observed_ns, confirmed_ns: 0 });
        }
    }

    /// Stores all that is pending, however young, as the runtime or the process is ending.
    pub(super) fn store_pending_for_good(&self, with_calls: bool) {
        self.withdraw_pending();
        self.emit_items(&self.pending_items(with_calls), now_ns());
    }

    /// Stores the packets of a queue that was destroyed with them.
    pub(super) fn store_abandoned(&self, queue: &Queue) {
        let _in_order = lock(&self.stored_pending_ns);
        let mut items = Vec::new();
        self.add_packets(queue, &mut items, &mut FxHashMap::default());
        self.emit_items(&items, now_ns());
    }

    fn oldest_pending_ns(&self) -> Option<u64> {
        let queues = self.all_queues().into_iter();
        let packets =
            queues.filter_map(|queue| lock(&queue.pending).works.front().map(|work| work.enqueue_ns));
        let copy = lock(&self.copies).first().map(|copy| copy.enqueue_ns);
        packets.chain(copy).chain(self.session.buffers.open_calls().iter().map(|call| call.start_ns)).min()
    }

    fn pending_items(&self, with_calls: bool) -> Vec<Item> {
        let (mut items, mut places) = (Vec::new(), FxHashMap::default());
        self.all_queues().into_iter().for_each(|queue| self.add_packets(queue, &mut items, &mut places));
        items.extend(lock(&self.copies).iter().map(|copy| Item {
            id: PendingKind::Copy.id(copy.record.id),
            definition: 0,
            name: copy.record.direction(),
            origin: copy.record.origin,
            queue: 0,
            since_ns: copy.enqueue_ns,
            waits_for: copy.after.iter().filter_map(|producer| producer.pending_id()).collect(),
        }));
        if with_calls {
            let calls = self.calls(&items, &places);
            items.extend(calls);
        }
        items
    }

    /// Adds the queue's packets to `items`, and their ids to `places`.
    fn add_packets(&self, queue: &Queue, items: &mut Vec<Item>, places: &mut FxHashMap<Place, u64>) {
        let pending = lock(&queue.pending);
        // The packet before, and what holds back even a packet that may overlap that one.
        let (mut previous, mut obstacle) = (None, None);
        for (work, id) in pending.works.iter().filter_map(|work| Some((work, work.pending_id()?))) {
            let place = Place { queue: queue.id, index: work.index };
            let ahead = if work.packet.waits_for_earlier() { previous } else { obstacle };
            let mut waits_for = Vec::from_iter(ahead);
            if work.barrier.is_some() {
                waits_for.extend(self.ledger().awaited_by(place).filter_map(Producer::pending_id));
            }
            let is_obstacle = work.barrier.is_some();
            let is_at_head = previous.is_none();
            (previous, obstacle) = (Some(id), if is_obstacle { Some(id) } else { ahead });
            places.insert(place, id);
            items.push(Item {
                id,
                definition: work.dispatch.map_or(0, |row| row.kernel),
                name: if work.dispatch.is_some() { "" } else { "barrier" },
                origin: work.owner.origin,
                queue: queue.id,
                since_ns: if is_at_head {
                    work.enqueue_ns.max(pending.timeline.end_ns)
                } else {
                    work.enqueue_ns
                },
                waits_for,
            });
        }
    }

    /// The open calls, each waiting for the last of what it needs from each queue among `work`.
    fn calls(&self, work: &[Item], places: &FxHashMap<Place, u64>) -> Vec<Item> {
        let mut calls: Vec<Item> = Vec::new();
        for call in self.session.buffers.open_calls() {
            let event = match call.awaited {
                Awaited::Event(handle) => {
                    self.ledger().events.place_of(handle).and_then(|place| places.get(&place))
                }
                _ => None,
            };
            let is_needed = |item: &&Item| match call.awaited {
                _ if item.origin.stack_id == call.origin.stack_id => true,
                Awaited::Stream => item.origin.stream == call.origin.stream,
                Awaited::Device => true,
                Awaited::Event(_) => Some(&item.id) == event,
                Awaited::Nothing => false,
            };
            let last: BTreeMap<u32, u64> =
                work.iter().filter(is_needed).map(|item| (item.queue, item.id)).collect();
            let id = PendingKind::Call.id(call.origin.stack_id);
            // A call also waits for the call within it, which comes next.
            if let Some(outer) = calls.last_mut().filter(|outer| outer.origin.thread == call.origin.thread) {
                outer.waits_for.push(id);
            }
            calls.push(Item {
                id,
                definition: call.function.into(),
                name: "",
                origin: call.origin,
                queue: 0,
                since_ns: call.start_ns,
                waits_for: last.into_values().collect(),
            });
        }
        calls
    }

    fn emit_items(&self, items: &[Item], observed_ns: u64) {
        for &Item { id, definition, name, origin, queue, since_ns, ref waits_for } in items {
            let waits_for = &waits_for.iter().flat_map(|id| id.to_le_bytes()).collect::<Vec<u8>>();
            self.emit_in_order(Pending {
                id,
                definition,
                name,
                origin,
                queue,
                since_ns,
                observed_ns,
                waits_for,
            });
        }
    }

    fn emit_in_order<'a>(&self, record: impl Into<Entry<'a>>) {
        Context::get().emit_to(&self.session.buffers.shared, &record.into());
    }
}
