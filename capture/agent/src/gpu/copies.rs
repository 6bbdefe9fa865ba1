//! Follows asynchronous copies.

use std::sync::Arc;

use rocpd_spool::now_ns;
use rocpd_spool::records::{Endpoint, ProducerKind, Transfer};

use super::Gpu;
use super::signals::{Producer, Timer};
use crate::context::Context;
use crate::hsa::{Clock, Signal};
use crate::lock;
use crate::session::Ids;

static IDS: Ids = Ids::new();

struct Copy {
    record: Transfer<'static>,
    label: Option<Arc<str>>,
    timer: Timer,
    /// The program's signal, if ours has taken its place.
    owed: Option<Signal>,
}

#[derive(Default)]
pub struct Copies {
    running: Vec<Copy>,
    freed: Vec<Signal>,
}

impl Gpu {
    /// Traces a copy between the source and destination that `ends` gives. `start` takes the
    /// signal to complete, and says whether the copy was accepted.
    pub fn copy(
        &self,
        ends: impl FnOnce() -> [Endpoint; 2],
        bytes: u64,
        signal: Signal,
        start: impl FnOnce(Signal) -> bool,
    ) {
        let context = Context::get();
        let Some(owner) = context.attribute(now_ns(), None) else {
            start(signal);
            return;
        };
        let (id, [source, destination]) = (IDS.next(), ends());
        let producer = Producer { kind: ProducerKind::Copy, id, place: None };
        let borrowed = self.ledger().add_producer(&self.watched, signal, producer, Clock::Copy, false);
        // A signal that several copies share holds only the last one's times.
        let mut stock = Vec::new();
        if borrowed.is_none() && !self.pool.take(&mut stock, 1) {
            self.pool.make(&mut stock, 1);
        }
        let own = stock.first().copied();
        let is_started = start(own.unwrap_or(signal));
        match borrowed.or(own.map(Timer::Pooled)) {
            Some(timer) if is_started => {
                let graph = self.graphs.add_copy(context, &owner);
                let record = Transfer {
                    id,
                    origin: owner.origin,
                    source,
                    destination,
                    bytes,
                    graph,
                    ..Transfer::default()
                };
                let copy = Copy { record, label: owner.label, timer, owed: own.map(|_| signal) };
                lock(&self.copies).running.push(copy);
            }
            Some(Timer::Borrowed(signal, ticket)) => self.ledger().signals.cancel(signal, ticket),
            _ => self.pool.give_back(&mut stock),
        }
    }

    /// Records the finished copies, and gives the number of the others.
    pub(super) fn retire_copies(&self) -> usize {
        let Copies { running, freed } = &mut *lock(&self.copies);
        running.retain(|copy| {
            let Some(span) = self.read(copy.timer, Clock::Copy, freed) else { return true };
            copy.owed.into_iter().for_each(Signal::complete);
            Context::get().emit(Transfer {
                span,
                label: copy.label.as_deref().unwrap_or_default(),
                ..copy.record
            });
            false
        });
        self.pool.give_back(freed);
        running.len()
    }
}
