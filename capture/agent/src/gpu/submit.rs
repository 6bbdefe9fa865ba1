//! The path of a packet on its way to the GPU. Once warm, it allocates nothing and makes no signal.

use std::sync::MutexGuard;

use rocpd_spool::records::ProducerKind;
use rocpd_spool::{Counter, Domain, now_ns};

use super::packet::{Kind, Packet};
use super::signals::{Producer, Timer};
use super::state::Gpu;
use super::work::{BarrierRow, DispatchRow, Intake, Queue, Tag, Work, Workbench};
use crate::context::{Attribution, Context, Deed, Place};
use crate::panics::{self, Site};
use crate::runtime::{Clock, Signal};
use crate::support::{Ids, lock};

/// How many signals a queue takes from the pool at a time.
const STOCK: usize = 32;

static DISPATCH_IDS: Ids = Ids::new();
static BARRIER_IDS: Ids = Ids::new();

impl Gpu {
    /// The calling thread has reserved `count` slots from `first` on.
    #[inline]
    pub fn reserve(&self, ring: u64, first: u64, count: u64) {
        let Some(queue) = self.queue(ring) else { return };
        let end = first.saturating_add(count);
        panics::tracing(|| {
            let deed = Deed::Packets { first: Place { queue: queue.id, index: first }, count: end - first };
            let time_ns = now_ns();
            if let Some(owner) = Context::get().attribute(time_ns, deed) {
                let tags = &mut lock(&queue.intake).tags;
                // Threads that share a queue may get here out of order.
                let position = tags.iter().rposition(|tag| tag.first < first).map_or(0, |before| before + 1);
                tags.insert(position, Tag { first, end, time_ns, owner });
            }
        });
        if self.guards_wraps {
            self.guard_wrap(queue, first, end);
        }
    }

    /// Notes `packets`, the first of which has `first` for its index, and gives what is to be
    /// written in their place.
    #[inline]
    pub fn submit<'a>(&self, queue: &'a Queue, packets: &[Packet], first: u64) -> MutexGuard<'a, Workbench> {
        let context = Context::get();
        let mut bench = lock(&queue.workbench);
        if bench.signals.len() < packets.len() {
            self.restock(context, queue, &mut bench.signals, packets.len() + STOCK);
        }
        bench.packets.clear();
        let mut intake = lock(&queue.intake);
        for (index, packet) in (first..).zip(packets) {
            bench.packets.push(*packet);
            if let Some((owner, time_ns)) = intake.owner_of(context, index) {
                self.follow(context, queue, &mut intake, &mut bench, (index, owner, time_ns));
            }
        }
        panics::inject(Site::Packet);
        bench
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
        let kind = packet.kind();
        let kernel = (kind == Kind::Dispatch).then(|| self.kernels.find(packet.kernel_object()));
        let waits = kind == Kind::Barrier || packet.dependencies().next().is_some();
        let graph =
            self.graphs.add_packet(context, &owner, queue, &packet, kernel.map(|kernel| kernel.role), waits);
        let barrier =
            waits.then(|| BarrierRow { id: BARRIER_IDS.next(), previous_dispatch: intake.last_dispatch });
        let kernel = kernel.and_then(|kernel| kernel.id).filter(|_| self.session.traces(Domain::Kernel));
        let dispatch = kernel.map(|kernel| DispatchRow { id: DISPATCH_IDS.next(), kernel, graph });
        let (producer_kind, id) = match (kind, dispatch, barrier) {
            (_, Some(dispatch), _) => {
                intake.last_dispatch = dispatch.id;
                (ProducerKind::Dispatch, dispatch.id)
            }
            (Kind::Barrier, _, Some(barrier)) => (ProducerKind::Barrier, barrier.id),
            (Kind::Dispatch, ..) if waits || owner.claimant.is_some() => (ProducerKind::Unknown, 0),
            _ => return,
        };
        if bench.signals.is_empty() {
            return self.session.count(Counter::Overrun, 1);
        }
        let mut borrowed = None;
        if waits || packet.signal().is_some() {
            let mut ledger = self.ledger();
            if waits {
                ledger.add_barrier(place, owner.origin, &packet);
            }
            let (producer, clock) =
                (Producer { kind: producer_kind, id, place: Some(place) }, Clock::Packet(queue.agent.handle));
            borrowed = packet
                .signal()
                .and_then(|signal| ledger.add_producer(&self.watched, signal, producer, clock, 1));
        }
        let Some(timer) = borrowed.or_else(|| bench.signals.pop().map(Timer::Pooled)) else { return };
        if let Timer::Pooled(signal) = timer {
            sent.set_signal(signal);
            // A signal that several packets share can time none of them. This is the one packet that we add.
            bench.packets.extend(packet.signal().map(Packet::completing));
        }
        intake.submitted.push(Work { packet, index, owner, enqueue_ns, timer, dispatch, barrier });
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
