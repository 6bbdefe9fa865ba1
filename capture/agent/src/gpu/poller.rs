//! Starts and ends the tracing of GPU work, and runs the thread that looks for finished work.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::Duration;

use rocpd_spool::{Counter, now_ns};

use super::hangs::Watch;
use super::state::Gpu;
use crate::panics;
use crate::runtime::Agents;
use crate::session::Session;
use crate::support::{lock, spawn, wait_until};

const POLL_INTERVAL: Duration = Duration::from_millis(1);
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(4);
/// How long a queue may stand still before its doorbell is rung.
const STALL_NS: u64 = 25_000_000;
/// How long the end of the runtime or process waits for work that is still running.
const DRAIN_LIMIT: Duration = Duration::from_millis(100);

/// Null unless the runtime is loaded. What it has pointed at is never freed.
static CURRENT: AtomicPtr<Gpu> = AtomicPtr::new(null_mut());

#[inline]
pub fn get() -> Option<&'static Gpu> {
    // SAFETY: it is null or leaked.
    unsafe { CURRENT.load(Acquire).as_ref() }
}

/// As [`panics::tracing`], if the runtime is loaded.
#[inline]
pub fn tracing<T>(work: impl FnOnce(&'static Gpu) -> T) -> Option<T> {
    get().and_then(|gpu| panics::tracing(|| work(gpu)))
}

/// As [`panics::upholding`], if the runtime is loaded.
#[inline]
pub fn upholding<T>(work: impl FnOnce(&'static Gpu) -> T) -> Option<T> {
    get().and_then(|gpu| panics::upholding(|| work(gpu)))
}

/// Leaves the runtime alone from now on.
pub fn forget() {
    CURRENT.store(null_mut(), Release);
}

pub fn start(session: &'static Session, agents: Agents, guards_wraps: bool) {
    let gpu: &Gpu = Box::leak(Box::new(Gpu::new(session, agents, guards_wraps)));
    // Without the poller, nothing would complete the signals that we stand in for.
    match spawn("rocpd-poller", || poll(gpu)) {
        Some(_) => CURRENT.store(std::ptr::from_ref(gpu).cast_mut(), Release),
        None => session.notice("GPU work was not traced: the agent could not start a thread"),
    }
}

/// Does what needs the runtime, which seems about to shut down. If it does not, tracing goes on.
pub fn wind_down() {
    tracing(|gpu| wait_until(DRAIN_LIMIT, || retire_if_running(gpu) == 0));
    upholding(|gpu| {
        let _polling = lock(&gpu.polling);
        gpu.all_queues().into_iter().for_each(|queue| gpu.return_signals(queue));
        gpu.pool.destroy();
    });
}

/// Ends the tracing of GPU work, as the runtime is shutting down.
pub fn stop() {
    // SAFETY: it is null or leaked.
    if let Some(gpu) = unsafe { CURRENT.swap(null_mut(), AcqRel).as_ref() } {
        let _polling = lock(&gpu.polling);
        panics::tracing(|| give_up_pending(gpu, false));
        gpu.is_stopped.store(true, Relaxed);
    }
}

pub fn retire_finished() {
    tracing(retire_if_running);
}

/// Waits a little for work that is running, and stores the rest as unfinished. The process is ending.
pub fn drain() {
    tracing(|gpu| {
        wait_until(DRAIN_LIMIT, || retire_if_running(gpu) == 0);
        let _polling = lock(&gpu.polling);
        if !gpu.is_stopped.load(Relaxed) {
            give_up_pending(gpu, true);
        }
    });
}

fn give_up_pending(gpu: &Gpu, with_calls: bool) {
    gpu.session.count(Counter::Unfinished, gpu.retire() as u64);
    gpu.store_pending_for_good(with_calls);
}

fn retire_if_running(gpu: &Gpu) -> usize {
    let _polling = lock(&gpu.polling);
    if gpu.is_stopped.load(Relaxed) { 0 } else { gpu.retire() }
}

fn poll(gpu: &Gpu) {
    /// Work comes in bursts, so a few quiet rounds do not yet mean idleness.
    const QUIET_ROUNDS: u32 = 100;
    let (mut quiet, mut watch, mut next_ring_ns) = (0u32, Watch::default(), 0);
    loop {
        std::thread::sleep(if quiet > QUIET_ROUNDS { IDLE_POLL_INTERVAL } else { POLL_INTERVAL });
        let _polling = lock(&gpu.polling);
        if gpu.is_stopped.load(Relaxed) {
            return;
        }
        let time_ns = now_ns();
        let is_busy = panics::tracing(|| {
            let (unfinished, was_used) = (gpu.retire(), gpu.pool.was_used());
            if was_used {
                gpu.pool.replenish();
            }
            watch.look(gpu, time_ns);
            unfinished > 0 || was_used
        });
        if is_busy.is_none() {
            panics::upholding(|| gpu.complete_owed_signals());
            panics::upholding(|| gpu.withdraw_pending());
        }
        if time_ns >= next_ring_ns {
            next_ring_ns = time_ns + STALL_NS;
            panics::upholding(|| gpu.ring_stalled_queues());
        }
        quiet = if is_busy == Some(true) { 0 } else { quiet.saturating_add(1) };
    }
}
