//! Follows asynchronous copies.

use rocpd_spool::now_ns;
use rocpd_spool::records::{Endpoint, ProducerKind, Transfer};

use super::signals::{Producer, Timer};
use super::state::Gpu;
use super::work::Copy;
use crate::context::{Context, Deed};
use crate::runtime::{Clock, Signal};
use crate::support::{Ids, lock};

static IDS: Ids = Ids::new();

pub struct CopyRequest {
    pub bytes: u64,
    pub signal: Signal,
    /// How many times the runtime will count `signal` down.
    pub pieces: u32,
}

impl Copy {
    /// Completes the program's signal, if ours has taken its place and has fallen.
    fn complete_owed_signal(&mut self) {
        let has_fallen = matches!(self.timer, Timer::Pooled(ours) if ours.value() <= 0);
        if let Some((signal, pieces)) = self.owed.take_if(|_| has_fallen) {
            signal.complete(pieces);
        }
    }
}

impl Gpu {
    /// Starts to follow a copy between the source and destination that `ends` gives, unless it is
    /// not to be traced. Gives its id, and the signal that it has to use in place of the program's.
    pub fn begin_copy(
        &self,
        CopyRequest { bytes, signal, pieces }: CopyRequest,
        ends: impl FnOnce() -> [Endpoint; 2],
        after: impl Iterator<Item = Signal>,
    ) -> Option<(u64, Option<Signal>)> {
        let (context, enqueue_ns) = (Context::get(), now_ns());
        let owner = context.attribute(enqueue_ns, Deed::Copy)?;
        let (id, [source, destination]) = (IDS.next(), ends());
        let mut ledger = self.ledger();
        let after = after.flat_map(|signal| ledger.signals.producers(signal)).collect();
        let producer = Producer { kind: ProducerKind::Copy, id, place: None };
        let borrowed = ledger.add_producer(&self.watched, signal, producer, Clock::Copy, pieces);
        drop(ledger);
        // A signal that several copies share holds only the last one's times.
        let mut stock = Vec::new();
        if borrowed.is_none() && !self.pool.take(&mut stock, 1) {
            self.pool.make(&mut stock, 1);
        }
        let ours = stock.pop().inspect(|ours| ours.arm_for(pieces));
        let timer = borrowed.or(ours.map(Timer::Pooled))?;
        let graph = self.graphs.add_copy(context, &owner);
        let record =
            Transfer { id, origin: owner.origin, source, destination, bytes, graph, ..Transfer::default() };
        // Last, so that a signal is owed only if the caller learns of the substitute.
        let owed = ours.map(|_| (signal, pieces));
        lock(&self.copies).push(Copy { record, label: owner.label, enqueue_ns, after, timer, owed });
        Some((id, ours))
    }

    /// Forgets a copy that the runtime has refused.
    pub fn cancel_copy(&self, id: u64) {
        let copy = lock(&self.copies).extract_if(.., |copy| copy.record.id == id).next();
        copy.inspect(|copy| self.discard(copy.timer));
    }

    /// Records the finished copies, and gives the number of the others.
    pub(super) fn retire_copies(&self) -> usize {
        let (mut copies, mut freed) = (lock(&self.copies), Vec::new());
        copies.retain_mut(|copy| {
            // Before the signal is read, which rearms it.
            copy.complete_owed_signal();
            let finished =
                copy.owed.is_none().then(|| self.read(copy.timer, Clock::Copy, copy.enqueue_ns, &mut freed));
            let Some(finished) = finished.flatten() else { return true };
            let label = copy.label.as_deref().unwrap_or_default();
            Context::get().emit(Transfer { span: finished.fitted(0), label, ..copy.record });
            false
        });
        self.pool.give_back(&mut freed);
        copies.len()
    }

    /// What the program still needs of copies when tracing has stopped.
    pub(super) fn complete_owed_signals(&self) {
        lock(&self.copies).iter_mut().for_each(Copy::complete_owed_signal);
    }
}
