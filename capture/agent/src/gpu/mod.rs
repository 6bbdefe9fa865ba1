//! Follows work from its submission to its completion, without adding to what the GPU does.
//!
//! | When | Thread | What happens | In |
//! |---|---|---|---|
//! | a slot is reserved | the program's | it is tagged with the open call | [`submit`] |
//! | the doorbell rings | any | each packet gets a signal of ours, or lends us its own | [`submit`] |
//! | the program reuses a signal | the program's | a lent signal is read first | [`signals`] |
//! | every millisecond | the poller | finished work becomes records | [`retire`] |

mod barriers;
mod copies;
mod events;
mod graphs;
mod packet;
mod pool;
mod retire;
mod signals;
mod submit;
mod wrap_guard;

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;

use rocpd_spool::Counter;
use rustc_hash::FxHashMap;

use crate::hip::Streams;
use crate::hsa::{Agent, Agents, Kernels, Ring};
use crate::session::{Ids, Session};
use crate::{lock, spawn, wait_until};
pub use packet::{PACKET_BYTES, Packet};
pub use signals::Change;

const POLL_INTERVAL: Duration = Duration::from_millis(1);
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(4);
/// How long the end of the runtime or process waits for work that is still running.
const DRAIN_LIMIT: Duration = Duration::from_millis(100);

/// Null unless the runtime is loaded. What it has pointed at is never freed.
static CURRENT: AtomicPtr<Gpu> = AtomicPtr::new(null_mut());
static QUEUE_IDS: Ids = Ids::new();

/// A packet's slot: unique within the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub queue: u32,
    pub index: u64,
}

pub struct Queue {
    pub id: u32,
    pub agent: Agent,
    ring: Ring,
    intake: Mutex<submit::Intake>,
    workbench: Mutex<submit::Workbench>,
    pending: Mutex<retire::Pending>,
    /// If not 0, the index at which the next batch has to be cut in two.
    cut: AtomicU64,
}

/// All that ties work on one queue to work on another.
#[derive(Default)]
pub struct Ledger {
    signals: signals::Signals,
    barriers: barriers::Barriers,
    pub events: events::Events,
}

/// The agent's state for one life of the runtime.
pub struct Gpu {
    pub session: &'static Session,
    pub agents: Agents,
    pub kernels: Kernels,
    pub streams: Streams,
    pub graphs: graphs::Graphs,
    /// By the address of their rings. They are never freed, but are emptied.
    queues: RwLock<FxHashMap<u64, &'static Queue>>,
    copies: Mutex<copies::Copies>,
    ledger: Mutex<Ledger>,
    watched: signals::Watched,
    pool: pool::Pool,
    guards_wraps: bool,
    cuts: AtomicU32,
    /// The poller holds this while it is in the runtime.
    polling: Mutex<()>,
    is_stopped: AtomicBool,
}

#[inline]
pub fn get() -> Option<&'static Gpu> {
    // SAFETY: it is null or leaked.
    unsafe { CURRENT.load(Acquire).as_ref() }
}

/// Leaves the runtime alone from now on.
pub fn forget() {
    CURRENT.store(null_mut(), Release);
}

pub fn start(session: &'static Session, agents: Agents, guards_wraps: bool) {
    let gpu: &Gpu = Box::leak(Box::new(Gpu {
        session,
        agents,
        kernels: Kernels::new(session.settings()),
        streams: Streams::default(),
        graphs: graphs::Graphs::default(),
        queues: RwLock::default(),
        copies: Mutex::default(),
        ledger: Mutex::default(),
        watched: signals::Watched::default(),
        pool: pool::Pool::new(session),
        guards_wraps,
        cuts: AtomicU32::new(0),
        polling: Mutex::new(()),
        is_stopped: AtomicBool::new(false),
    }));
    // Without the poller, nothing would complete the signals that we stand in for.
    match spawn("rocpd-poller", || gpu.poll()) {
        Some(_) => CURRENT.store(std::ptr::from_ref(gpu).cast_mut(), Release),
        None => session.notice("GPU work was not traced: the agent could not start a thread"),
    }
}

/// Does what needs the runtime, which seems about to shut down. If it does not, tracing goes on.
pub fn wind_down() {
    let Some(gpu) = get() else { return };
    wait_until(DRAIN_LIMIT, || gpu.retire_if_running() == 0);
    let _polling = lock(&gpu.polling);
    gpu.all_queues().into_iter().for_each(|queue| gpu.return_signals(queue));
    gpu.pool.destroy();
}

/// Ends the tracing of GPU work, as the runtime is shutting down.
pub fn stop() {
    // SAFETY: it is null or leaked.
    if let Some(gpu) = unsafe { CURRENT.swap(null_mut(), AcqRel).as_ref() } {
        let _polling = lock(&gpu.polling);
        gpu.session.count(Counter::Unfinished, gpu.retire() as u64);
        gpu.is_stopped.store(true, Relaxed);
    }
}

pub fn retire_finished() {
    get().map(Gpu::retire_if_running);
}

/// Waits a little for work that is running, and counts the rest as lost.
pub fn drain() {
    let Some(gpu) = get() else { return };
    if !wait_until(DRAIN_LIMIT, || gpu.retire_if_running() == 0) {
        gpu.session.count(Counter::Unfinished, gpu.retire_if_running() as u64);
    }
}

impl Gpu {
    #[inline]
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    #[inline]
    pub fn queue(&self, ring: u64) -> Option<&'static Queue> {
        self.queues.read().unwrap_or_else(PoisonError::into_inner).get(&ring).copied()
    }

    fn all_queues(&self) -> Vec<&'static Queue> {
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
        }));
        self.queues.write().unwrap_or_else(PoisonError::into_inner).insert(ring.0, queue);
        queue
    }

    /// Stops tracing a queue, around the call that destroys it.
    pub fn remove_queue<T>(&self, ring: u64, destroy: impl FnOnce() -> T) -> T {
        // First, since another thread may make a queue at this address as soon as it is free.
        let queue = self.queues.write().unwrap_or_else(PoisonError::into_inner).remove(&ring);
        let Some(queue) = queue else { return destroy() };
        self.retire_queue(queue);
        let outcome = destroy();
        self.abandon(queue);
        outcome
    }

    /// Records all that has finished, and gives the number of packets and copies that have not.
    fn retire(&self) -> usize {
        self.all_queues().into_iter().map(|queue| self.retire_queue(queue)).sum::<usize>()
            + self.retire_copies()
    }

    fn retire_if_running(&self) -> usize {
        let _polling = lock(&self.polling);
        if self.is_stopped.load(Relaxed) { 0 } else { self.retire() }
    }

    fn poll(&self) {
        /// Work comes in bursts, so a few quiet rounds do not yet mean idleness.
        const QUIET_ROUNDS: u32 = 100;
        let mut quiet = 0u32;
        loop {
            std::thread::sleep(if quiet > QUIET_ROUNDS { IDLE_POLL_INTERVAL } else { POLL_INTERVAL });
            let _polling = lock(&self.polling);
            if self.is_stopped.load(Relaxed) {
                return;
            }
            let (unfinished, was_used) = (self.retire(), self.pool.was_used());
            quiet = if unfinished > 0 || was_used { 0 } else { quiet.saturating_add(1) };
            if was_used {
                self.pool.replenish();
            }
        }
    }
}
