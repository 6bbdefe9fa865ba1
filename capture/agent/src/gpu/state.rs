//! The agent's state for one life of the runtime.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use rocpd_spool::records::Span;
use rocpd_spool::{Counter, now_ns};
use rustc_hash::FxHashMap;

use super::graphs::Graphs;
use super::ledger::Ledger;
use super::pool::Pool;
use super::signals::{Change, Timer, Watched};
use super::skew::Finished;
use super::work::{Copy, Queue};
use crate::runtime::{Agent, Agents, Clock, Kernels, Ring, Signal};
use crate::session::Session;
use crate::support::{Ids, lock};

static QUEUE_IDS: Ids = Ids::new();

pub struct Gpu {
    pub session: &'static Session,
    pub agents: Agents,
    pub kernels: Kernels,
    pub graphs: Graphs,
    /// By the address of their rings. They are never freed, but are emptied.
    queues: RwLock<FxHashMap<u64, &'static Queue>>,
    pub(super) copies: Mutex<Vec<Copy>>,
    ledger: Mutex<Ledger>,
    pub(super) watched: Watched,
    pub(super) pool: Pool,
    pub(super) guards_wraps: bool,
    pub(super) cuts: AtomicU32,
    /// The poller holds this while it is in the runtime.
    pub(super) polling: Mutex<()>,
    pub(super) is_stopped: AtomicBool,
    /// When the pending work that is stored now was observed, or 0. It is held while that changes.
    pub(super) stored_pending_ns: Mutex<u64>,
}

impl Gpu {
    pub(super) fn new(session: &'static Session, agents: Agents, guards_wraps: bool) -> Self {
        Self {
            session,
            agents,
            kernels: Kernels::new(session.final_settings()),
            graphs: Graphs::default(),
            queues: RwLock::default(),
            copies: Mutex::default(),
            ledger: Mutex::default(),
            watched: Watched::default(),
            pool: Pool::new(session),
            guards_wraps,
            cuts: AtomicU32::new(0),
            polling: Mutex::new(()),
            is_stopped: AtomicBool::new(false),
            stored_pending_ns: Mutex::new(0),
        }
    }

    #[inline]
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    #[inline]
    pub fn queue(&self, ring: u64) -> Option<&'static Queue> {
        self.queues.read().unwrap_or_else(PoisonError::into_inner).get(&ring).copied()
    }

    /// The first queue that `is_wanted` picks. No queue's ring goes while it looks.
    pub(super) fn find_queue(&self, is_wanted: impl FnMut(&&Queue) -> bool) -> Option<&'static Queue> {
        self.queues.read().unwrap_or_else(PoisonError::into_inner).values().copied().find(is_wanted)
    }

    pub(super) fn all_queues(&self) -> Vec<&'static Queue> {
        self.queues.read().unwrap_or_else(PoisonError::into_inner).values().copied().collect()
    }

    pub fn add_queue(&self, ring: Ring, agent: Agent) -> &'static Queue {
        self.pool.replenish();
        let queue = Box::leak(Box::new(Queue {
            id: QUEUE_IDS.next() as u32,
            agent,
            ring,
            intake: Mutex::default(),
            workbench: Mutex::default(),
            pending: Mutex::default(),
            cut: AtomicU64::new(0),
            watched_index: Mutex::new(Some(u64::MAX)),
        }));
        self.queues.write().unwrap_or_else(PoisonError::into_inner).insert(ring.address(), queue);
        queue
    }

    /// Stops using a queue's ring, which is about to be destroyed.
    pub fn remove_queue(&self, ring: u64) -> Option<&'static Queue> {
        let queue = self.queues.write().unwrap_or_else(PoisonError::into_inner).remove(&ring)?;
        *lock(&queue.watched_index) = None;
        if queue.cut.swap(0, Relaxed) != 0 {
            self.cuts.fetch_sub(1, Relaxed);
        }
        Some(queue)
    }

    /// Says whether `signal` is on loan, so that [`signal_has_changed`](Self::signal_has_changed) has to follow.
    #[inline]
    pub fn signal_will_change(&self, signal: Signal, change: Change) -> bool {
        self.watched.may_include(signal) && self.ledger().signals.will_change(&self.watched, signal, change)
    }

    pub fn signal_has_changed(&self, signal: Signal) {
        self.ledger().signals.changed(signal);
    }

    /// The program has seen `signal` fall, so the work that it stands for cannot end later than now.
    #[inline]
    pub fn signal_has_fallen(&self, signal: Signal) {
        if self.watched.may_include(signal) {
            self.ledger().signals.settle_loan(signal);
        }
    }

    /// `Some` once the work has finished. A signal of ours goes to `freed`.
    pub(super) fn read(
        &self,
        timer: Timer,
        clock: Clock,
        enqueue_ns: u64,
        freed: &mut Vec<Signal>,
    ) -> Option<Finished> {
        let (times, seen_ns) = match timer {
            Timer::Pooled(signal) if signal.value() > 0 => return None,
            Timer::Pooled(signal) => {
                let outcome = (signal.times(clock, 0), now_ns());
                signal.rearm();
                freed.push(signal);
                outcome
            }
            Timer::Borrowed(signal, ticket) => self.ledger().signals.redeem(signal, ticket)?,
        };
        let span = times.unwrap_or_else(|| {
            self.session.count(Counter::Untimed, 1);
            Span::default()
        });
        Some(Finished { span, enqueue_ns, seen_ns })
    }

    /// Frees the timer of work that will never finish.
    pub(super) fn discard(&self, timer: Timer) {
        match timer {
            Timer::Pooled(signal) => {
                signal.rearm();
                self.pool.give_back(&mut vec![signal]);
            }
            Timer::Borrowed(signal, ticket) => self.ledger().signals.cancel(signal, ticket),
        }
    }
}
