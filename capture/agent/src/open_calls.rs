//! A thread's open calls, where another thread can read them while it hangs in one.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, fence};

use rocpd_spool::records::{ABSENT, Origin};

/// Calls that nest deeper are not shown.
const MOST_DEPTH: usize = 4;

/// What a call blocks for, besides the work that it submits itself.
#[derive(Clone, Copy)]
pub enum Awaited {
    Nothing,
    /// All work on the call's stream.
    Stream,
    /// All work.
    Device,
    Event(u64),
}

pub struct OpenCall {
    pub function: u16,
    /// Its stream may be [`ABSENT`].
    pub origin: Origin,
    pub start_ns: u64,
    pub awaited: Awaited,
}

#[derive(Default)]
struct Slot {
    /// 0 while the slot is free.
    stack_id: AtomicU64,
    start_ns: AtomicU64,
    /// An event's handle, or a number below any handle for the other cases.
    awaited: AtomicU64,
    thread: AtomicU32,
    stream: AtomicU32,
    function: AtomicU16,
}

/// Only the thread that makes the calls writes to it.
#[derive(Default)]
pub struct OpenCalls([Slot; MOST_DEPTH]);

impl OpenCalls {
    #[inline]
    pub fn enter(&self, depth: usize, function: u16, thread: u32, stack_id: u64, start_ns: u64) {
        let Some(slot) = self.0.get(depth) else { return };
        slot.start_ns.store(start_ns, Relaxed);
        slot.awaited.store(0, Relaxed);
        slot.thread.store(thread, Relaxed);
        slot.stream.store(ABSENT, Relaxed);
        slot.function.store(function, Relaxed);
        slot.stack_id.store(stack_id, Release);
    }

    /// Adds to what is known of the call at `depth`.
    #[inline]
    pub fn describe(&self, depth: usize, stream: Option<u32>, awaited: Awaited) {
        let Some(slot) = self.0.get(depth) else { return };
        let awaited = match awaited {
            Awaited::Nothing => 0,
            Awaited::Stream => 1,
            Awaited::Device => 2,
            Awaited::Event(handle) => handle,
        };
        slot.awaited.store(awaited, Relaxed);
        slot.stream.store(stream.unwrap_or(ABSENT), Relaxed);
    }

    /// Closes the call at `depth`, and those within it.
    #[inline]
    pub fn leave(&self, depth: usize) {
        self.0.iter().skip(depth).for_each(|slot| slot.stack_id.store(0, Relaxed));
    }

    /// The open calls, the outermost first. One that ends meanwhile is left out.
    pub fn read(&self) -> impl Iterator<Item = OpenCall> {
        self.0.iter().map_while(|slot| {
            let stack_id = slot.stack_id.load(Acquire);
            let call = OpenCall {
                function: slot.function.load(Relaxed),
                origin: Origin {
                    thread: slot.thread.load(Relaxed),
                    stack_id,
                    stream: slot.stream.load(Relaxed),
                },
                start_ns: slot.start_ns.load(Relaxed),
                awaited: match slot.awaited.load(Relaxed) {
                    0 => Awaited::Nothing,
                    1 => Awaited::Stream,
                    2 => Awaited::Device,
                    handle => Awaited::Event(handle),
                },
            };
            fence(Acquire);
            (stack_id != 0 && slot.stack_id.load(Relaxed) == stack_id).then_some(call)
        })
    }
}
