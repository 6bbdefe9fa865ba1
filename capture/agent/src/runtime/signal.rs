//! HSA signals, and the times that the GPU leaves in them.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rocpd_spool::records::Span;

use super::functions::original;
use super::words::query;

/// Offsets in `amd_signal_t`, which a handle points at.
const VALUE: u64 = 8;
const END_TICK: u64 = 40;

/// What timed the work that completes a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// A packet processor of the agent with this handle.
    Packet(u64),
    Copy,
}

/// A signal that exists, which the `unsafe` blocks here rely on: our own signals outlive their use,
/// and the hooks settle a borrowed one before it is destroyed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signal(u64);

impl Signal {
    /// # Safety
    /// `handle` is null or one that the program has passed to the runtime as a signal. The result
    /// is not read or changed once that is destroyed.
    #[inline]
    pub unsafe fn new(handle: u64) -> Option<Self> {
        (handle != 0).then_some(Self(handle))
    }

    #[inline]
    pub fn handle(self) -> u64 {
        self.0
    }

    /// A signal at 1 that raises no interrupt.
    pub fn create() -> Option<Self> {
        const GPU_ONLY: u64 = 1;
        // SAFETY: `handle` is writable.
        query(|handle| unsafe { original::hsa_amd_signal_create(1, 0, 0, GPU_ONLY, handle) }).map(Self)
    }

    pub fn destroy(self) {
        // SAFETY: see the type.
        unsafe { original::hsa_signal_destroy(self.0) };
    }

    #[inline]
    fn field(&self, offset: u64) -> &AtomicI64 {
        // SAFETY: see the type.
        unsafe { AtomicI64::from_ptr((self.0 + offset) as *mut i64) }
    }

    #[inline]
    pub fn value(self) -> i64 {
        self.field(VALUE).load(Acquire)
    }

    /// The end of the last packet that completed it, in the GPU's ticks.
    #[inline]
    pub fn end_tick(self) -> i64 {
        self.field(END_TICK).load(Acquire)
    }

    /// Makes one of our own signals as good as new.
    pub fn rearm(self) {
        self.field(END_TICK).store(0, Relaxed);
        self.arm_for(1);
    }

    /// Makes one of our own signals wait for this many pieces of work.
    pub fn arm_for(self, pieces: u32) {
        // SAFETY: see the type.
        unsafe { original::hsa_signal_silent_store_screlease(self.0, pieces.into()) };
    }

    /// Does to it what this many finished pieces of work would.
    pub fn complete(self, pieces: u32) {
        // SAFETY: see the type.
        unsafe { original::hsa_signal_subtract_screlease(self.0, pieces.into()) };
    }

    /// When the work ran, unless the runtime has no credible times for it.
    ///
    /// `stale_tick` is the [`end_tick`](Self::end_tick) from before the work was submitted.
    pub fn times(self, clock: Clock, stale_tick: i64) -> Option<Span> {
        if clock != Clock::Copy && [0, stale_tick].contains(&self.end_tick()) {
            return None;
        }
        // SAFETY: see the type; `times` is writable.
        let [start, end]: [u64; 2] = query(|times| unsafe {
            match clock {
                Clock::Packet(agent) => original::hsa_amd_profiling_get_dispatch_time(agent, self.0, times),
                Clock::Copy => original::hsa_amd_profiling_get_async_copy_time(self.0, times),
            }
        })?;
        (start != 0 && start <= end).then_some(Span { start, end })
    }
}
