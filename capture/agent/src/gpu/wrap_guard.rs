//! Works around two faults of the runtime's intercept queues: an overrun, and a lost wake-up.
//!
//! ROCm 7.0 to 7.2 hands us all waiting packets as one batch. A batch that crosses the end of the ring is first
//! copied to a buffer of 256 packets, whose size it does not check. So no such batch may form:
//! a producer is held until the backlog is short, and a single reservation that is too long is
//! handed over in two parts.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use rocpd_spool::now_ns;

use super::packet::INVALID;
use super::state::Gpu;
use super::work::Queue;
use crate::context::Context;
use crate::runtime::Ring;
use crate::support::{lock, wait_until};

const BUFFER_PACKETS: u64 = 256;
/// How long to wait for a slot to be written. It may be the waiting thread that is to write it.
const WRITE_LIMIT: Duration = Duration::from_millis(20);

/// Whether the packets from `first` up to `end` would overrun the buffer as one batch.
#[inline]
fn overruns(ring: Ring, first: u64, end: u64) -> bool {
    end.saturating_sub(first) > BUFFER_PACKETS && first / ring.slots() != (end - 1) / ring.slots()
}

/// Waits while `is_blocked`, which is given the read index, for as long as only the GPU is the cause.
fn hold(ring: Ring, is_blocked: impl Fn(u64) -> bool) {
    let is_written = || ring.header(ring.read_index()).load(Acquire) & 0xff != INVALID;
    let is_free = || !is_blocked(ring.read_index());
    while !is_free() && wait_until(WRITE_LIMIT, || is_free() || is_written()) {
        // The program may have meant to ring only after its last packet.
        ring.ring(ring.read_index());
        wait_until(WRITE_LIMIT, is_free);
    }
}

impl Gpu {
    /// The calling thread has reserved the slots from `first` up to `end`.
    #[inline]
    pub(super) fn guard_wrap(&self, queue: &Queue, first: u64, end: u64) {
        let ring = queue.ring;
        let is_blocked = |read| read < first && overruns(ring, read, end);

        if is_blocked(ring.read_index()) {
            let start_ns = now_ns();
            hold(ring, is_blocked);
            Context::get().stalled("queue wrap", queue.id, start_ns);
        }
        if overruns(ring, first, end)
            && queue.cut.swap((first / ring.slots() + 1) * ring.slots(), Relaxed) == 0
        {
            self.cuts.fetch_add(1, Relaxed);
        }
    }

    /// The program is about to store to `signal`, which may be a doorbell.
    #[inline]
    pub fn before_doorbell(&self, signal: u64) {
        if self.cuts.load(Relaxed) != 0 {
            let is_due = |queue: &&Queue| queue.cut.load(Relaxed) != 0 && queue.ring.doorbell() == signal;
            self.find_queue(is_due).into_iter().for_each(|queue| self.cut(queue));
        }
    }

    /// Rings the doorbell of each queue that has handed over nothing since the last look.
    ///
    /// When the hardware's ring is full, the runtime sets packets aside and has a barrier wake it. If
    /// the hardware's read index lags, it takes that barrier for one that is still to come, and
    /// sleeps for good. A ring makes it look again, and otherwise does nothing.
    pub(super) fn ring_stalled_queues(&self) {
        for queue in self.all_queues() {
            let Some(watched) = &mut *lock(&queue.watched_index) else { continue };
            let (read, cut) = (queue.ring.read_index(), queue.cut.load(Relaxed));
            let would_skip_cut = cut != 0 && queue.ring.header(cut).load(Acquire) & 0xff != INVALID;
            if std::mem::replace(watched, read) == read && !would_skip_cut {
                queue.ring.ring(read);
            }
        }
    }

    /// Hides the first packet of the ring's next lap until all before it has been handed over.
    #[cold]
    fn cut(&self, queue: &Queue) {
        let (ring, cut, start_ns) = (queue.ring, queue.cut.load(Relaxed), now_ns());
        let (header, read) = (ring.header(cut), ring.read_index());
        let is_written = cut.saturating_sub(read) < ring.slots() && header.load(Acquire) & 0xff != INVALID;
        if (read < cut && !is_written)
            || queue.cut.compare_exchange(cut, 0, Relaxed, Relaxed).is_err()
            || cut == 0
        {
            return;
        }
        self.cuts.fetch_sub(1, Relaxed);
        if read < cut {
            let hidden = header.swap(INVALID, Acquire);
            hold(ring, |read| read < cut);
            header.store(hidden, Release);
            Context::get().stalled("queue wrap", queue.id, start_ns);
        }
    }
}
