//! The agent's own completion signals. They are made ahead of need, and reused.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::Counter;

use crate::runtime::Signal;
use crate::session::Session;
use crate::support::lock;

/// The pool is topped up to this many free signals once it has fewer than half as many. It thus
/// holds no more than this beyond the most that were ever in use at once.
const RESERVE: usize = 4096;

pub struct Pool {
    session: &'static Session,
    free: Mutex<Vec<Signal>>,
    was_used: AtomicBool,
}

impl Pool {
    pub fn new(session: &'static Session) -> Self {
        Self { session, free: Mutex::default(), was_used: AtomicBool::new(false) }
    }

    /// Moves free signals to `stock` until it has `wanted`, and says whether it does.
    pub fn take(&self, stock: &mut Vec<Signal>, wanted: usize) -> bool {
        self.was_used.store(true, Relaxed);
        let mut free = lock(&self.free);
        let kept = free.len().saturating_sub(wanted.saturating_sub(stock.len()));
        stock.extend(free.drain(kept..));
        stock.len() >= wanted
    }

    /// Makes signals until `stock` has `wanted`, or the runtime will make no more.
    pub fn make(&self, stock: &mut Vec<Signal>, wanted: usize) -> u64 {
        let before = stock.len();
        stock.extend((before..wanted).map_while(|_| Signal::create()));
        let made = (stock.len() - before) as u64;
        self.session.count(Counter::Signals, made);
        made
    }

    /// Takes back signals that are armed.
    pub fn give_back(&self, signals: &mut Vec<Signal>) {
        if !signals.is_empty() {
            lock(&self.free).append(signals);
        }
    }

    pub fn replenish(&self) {
        /// Made in steps, so that the first are there while the rest are made.
        const STEP: usize = 256;
        let free = lock(&self.free).len();
        if free < RESERVE / 2 {
            let mut made = Vec::new();
            for _ in (free..RESERVE).step_by(STEP) {
                self.make(&mut made, STEP);
                self.give_back(&mut made);
            }
        }
    }

    /// Whether signals were taken since this was last asked.
    pub fn was_used(&self) -> bool {
        self.was_used.swap(false, Relaxed)
    }

    pub fn destroy(&self) {
        self.was_used.store(false, Relaxed);
        lock(&self.free).drain(..).for_each(Signal::destroy);
    }
}
