//! The path of a packet on its way to the GPU. Once warm, it allocates nothing and makes no signal.

use std::collections::VecDeque;

use rocpd_spool::records::{GraphNode, ProducerKind};
use rocpd_spool::{Counter, Domain, now_ns};

use super::packet::Kind;
use super::signals::{Producer, Timer};
use super::{Gpu, Packet, Place, Queue};
use crate::context::{Attribution, Context};
use crate::hsa::{Clock, Signal};
use crate::lock;
use crate::session::Ids;

/// How many signals a queue takes from the pool at a time.
const STOCK: usize = 32;

static DISPATCH_IDS: Ids = Ids::new();
static BARRIER_IDS: Ids = Ids::new();

/// Who reserved the slots from `first` up to `end`.
struct Tag {
    first: u64,
    end: u64,
    time_ns: u64,
    owner: Attribution,
}

/// A packet that is on its way.
pub struct Work {
    pub packet: Packet,
    pub index: u64,
    pub owner: Attribution,
    pub timer: Timer,
    pub row: Row,
}

/// The row that a packet will get.
#[derive(Clone, Copy)]
pub enum Row {
    Dispatch {
        id: u64,
        kernel: u32,
        graph: GraphNode,
    },
    Barrier {
        id: u64,
        previous_dispatch: u64,
        enqueue_ns: u64,
    },
    /// A dispatch that is followed only because a wait may refer to it.
    None,
}

#[derive(Default)]
pub struct Intake {
    /// In the order of their slots.
    tags: VecDeque<Tag>,
    /// What the poller has not yet taken.
    pub submitted: Vec<Work>,
    last_dispatch: u64,
}

/// What only the queue's handler uses.
#[derive(Default)]
pub struct Workbench {
    packets: Vec<Packet>,
    pub signals: Vec<Signal>,
}

impl Gpu {
    /// The calling thread has reserved `count` slots from `first` on.
    #[inline]
    pub fn reserve(&self, ring: u64, first: u64, count: u64) {
        let Some(queue) = self.queue(ring) else { return };
        let (context, time_ns) = (Context::get(), now_ns());
        let end = first.saturating_add(count);
        if let Some(owner) =
            context.attribute(time_ns, Some((Place { queue: queue.id, index: first }, end - first)))
        {
            let tags = &mut lock(&queue.intake).tags;
            // Threads that share a queue may get here out of order.
            let position = tags.iter().rposition(|tag| tag.first < first).map_or(0, |before| before + 1);
            tags.insert(position, Tag { first, end, time_ns, owner });
        }
        if self.guards_wraps {
            self.guard_wrap(context, queue, first, end);
        }
    }

    /// Notes `packets`, the first of which has `first` for its index, and passes them to `write`.
    #[inline]
    pub fn submit(&self, queue: &Queue, packets: &[Packet], first: u64, write: impl FnOnce(&[Packet])) {
        let context = Context::get();
        let bench = &mut *lock(&queue.workbench);
        if bench.signals.len() < packets.len() {
            self.restock(context, queue, &mut bench.signals, packets.len() + STOCK);
        }
        bench.packets.clear();
        let mut intake = lock(&queue.intake);
        for (index, packet) in (first..).zip(packets) {
            bench.packets.push(*packet);
            if let Some((owner, time_ns)) = intake.owner_of(context, index) {
                self.follow(context, queue, &mut intake, bench, (index, owner, time_ns));
            }
        }
        drop(intake);
        write(&bench.packets);
    }

    /// Starts to follow the last packet on the bench.
    #[inline]
    fn follow(
        &self,
        context: &Context,
        queue: &Queue,
        intake: &mut Intake,
        bench: &mut Workbench,
        (index, owner, enqueue_ns): (u64, Attribution, u64),
    ) {
        let Some(sent) = bench.packets.last_mut() else { return };
        let (packet, place) = (*sent, Place { queue: queue.id, index });
        let graph = self.graphs.add_packet(context, &owner, queue, matches!(packet.kind(), Kind::Dispatch));
        let (row, kind, id) = match packet.kind() {
            Kind::Dispatch => match self
                .kernels
                .find(packet.kernel_object())
                .filter(|_| self.session.traces(Domain::Kernel))
            {
                Some(kernel) => {
                    let id = DISPATCH_IDS.next();
                    intake.last_dispatch = id;
                    (Row::Dispatch { id, kernel, graph }, ProducerKind::Dispatch, id)
                }
                None if owner.claimant.is_some() => (Row::None, ProducerKind::Unknown, 0),
                None => return,
            },
            Kind::Barrier => {
                let (id, previous_dispatch) = (BARRIER_IDS.next(), intake.last_dispatch);
                (Row::Barrier { id, previous_dispatch, enqueue_ns }, ProducerKind::Barrier, id)
            }
            Kind::Other => return,
        };
        if bench.signals.is_empty() {
            return self.session.count(Counter::Overrun, 1);
        }
        let is_barrier = kind == ProducerKind::Barrier;
        let mut borrowed = None;
        if is_barrier || packet.signal().is_some() {
            let mut ledger = self.ledger();
            if is_barrier {
                ledger.add_barrier(place, owner.origin, &packet);
            }
            let (producer, clock) =
                (Producer { kind, id, place: Some(place) }, Clock::Packet(queue.agent.handle));
            borrowed = packet
                .signal()
                .and_then(|signal| ledger.add_producer(&self.watched, signal, producer, clock, is_barrier));
        }
        let Some(timer) = borrowed.or_else(|| bench.signals.pop().map(Timer::Pooled)) else { return };
        if let Timer::Pooled(signal) = timer {
            sent.set_signal(signal);
            // A signal that several packets share can time none of them. This is the one packet that we add.
            bench.packets.extend(packet.signal().map(Packet::completing));
        }
        intake.submitted.push(Work { packet, index, owner, timer, row });
    }

    #[cold]
    fn restock(&self, context: &Context, queue: &Queue, stock: &mut Vec<Signal>, wanted: usize) {
        if self.pool.take(stock, wanted) {
            return;
        }
        // The poller has fallen behind, or the GPU has.
        let start_ns = now_ns();
        self.retire();
        if !self.pool.take(stock, wanted) {
            self.session.count(Counter::SignalsOnSubmit, self.pool.make(stock, wanted));
        }
        context.stalled("obtaining signals", queue.id, start_ns);
    }
}

impl Intake {
    /// Who submitted the packet `index` and when; `None` if it is not traced.
    #[inline]
    fn owner_of(&mut self, context: &Context, index: u64) -> Option<(Attribution, u64)> {
        while self.tags.front().is_some_and(|tag| tag.end <= index) {
            self.tags.pop_front();
        }
        match self.tags.front().filter(|tag| tag.first <= index) {
            Some(tag) if tag.end == index + 1 => self.tags.pop_front().map(|tag| (tag.owner, tag.time_ns)),
            Some(tag) => Some((tag.owner.clone(), tag.time_ns)),
            // It was reserved while nothing was collected, or without the runtime's help.
            None => {
                let time_ns = now_ns();
                context.session.collects_at(time_ns).then(|| (context.unattributed(), time_ns))
            }
        }
    }
}
