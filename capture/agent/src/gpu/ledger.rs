//! Ties each barrier to the work whose signals it waits for.
//!
//! A barrier may reach us before that work does: programs may submit in either order, and the
//! runtime holds back the packets of a full queue. Such a signal is an *orphan* until then.

use rocpd_spool::records::{Origin, ProducerKind};
use rustc_hash::FxHashMap;

use super::events::Events;
use super::packet::Packet;
use super::signals::{Producer, Signals, Timer, Watched};
use crate::context::Place;
use crate::runtime::{Clock, Signal};

const UNKNOWN: Producer = Producer { kind: ProducerKind::Unknown, id: 0, place: None };

struct Link {
    orphan: Option<Signal>,
    producer: Producer,
}

#[derive(Default)]
struct Barriers {
    links: FxHashMap<Place, Vec<Link>>,
    orphans: FxHashMap<Signal, Vec<(Place, Origin)>>,
    spare: Vec<Vec<Link>>,
}

/// All that ties work on one queue to work on another.
#[derive(Default)]
pub struct Ledger {
    pub(super) signals: Signals,
    barriers: Barriers,
    pub events: Events,
}

impl Ledger {
    /// What the barrier at `place` waits for.
    pub(super) fn awaited_by(&self, place: Place) -> impl Iterator<Item = Producer> {
        self.barriers.links.get(&place).into_iter().flatten().map(|link| link.producer)
    }

    /// Notes what the barrier at `place` waits for.
    pub(super) fn add_barrier(&mut self, place: Place, origin: Origin, packet: &Packet) {
        let mut links = self.barriers.spare.pop().unwrap_or_default();
        for signal in packet.dependencies() {
            let known = links.len();
            for producer in self.signals.producers(signal) {
                links.push(Link { orphan: None, producer });
                self.events.link(place, origin, producer.place);
            }
            if links.len() == known {
                links.push(Link { orphan: Some(signal), producer: UNKNOWN });
                self.barriers.orphans.entry(signal).or_default().push((place, origin));
            }
        }
        self.barriers.links.insert(place, links);
    }

    /// Notes that `producer` completes `signal`, and borrows that unless other work shares it.
    pub(super) fn add_producer(
        &mut self,
        watched: &Watched,
        signal: Signal,
        producer: Producer,
        clock: Clock,
        pieces: u32,
    ) -> Option<Timer> {
        for (barrier, origin) in self.barriers.orphans.remove(&signal).into_iter().flatten() {
            // Work cannot precede a barrier that it follows in its queue.
            if producer.place.is_some_and(|place| place.queue == barrier.queue) {
                continue;
            }
            let mut links = self.barriers.links.get_mut(&barrier).into_iter().flatten();
            if let Some(link) = links.find(|link| link.orphan == Some(signal)) {
                *link = Link { orphan: None, producer };
                self.events.link(barrier, origin, producer.place);
            }
        }
        self.signals.borrow(watched, signal, producer, clock, pieces)
    }

    /// Forgets the barrier at `place`, after showing `visit` all that it waited for.
    pub(super) fn remove_barrier(&mut self, place: Place, mut visit: impl FnMut(&mut Self, Producer)) {
        let Some(mut links) = self.barriers.links.remove(&place) else { return };
        for link in links.drain(..) {
            if let Some(signal) = link.orphan
                && let Some(waiting) = self.barriers.orphans.get_mut(&signal)
            {
                waiting.retain(|&(barrier, _)| barrier != place);
                if waiting.is_empty() {
                    self.barriers.orphans.remove(&signal);
                }
            }
            visit(self, link.producer);
        }
        self.barriers.spare.push(links);
    }
}
