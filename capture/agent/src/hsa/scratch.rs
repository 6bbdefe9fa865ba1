//! Records what the runtime reports of scratch memory, through its table for tools.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::now_ns;
use rocpd_spool::records::{Allocation, MemoryLevel, MemoryOperation, NO_AGENT, Span};

use crate::context::{Context, Deed};
use crate::gpu;
use crate::runtime::Table;

/// The table has a slot for the start and one for the end of each. Event kinds count them from 1.
const OPERATIONS: [MemoryOperation; 3] =
    [MemoryOperation::Allocate, MemoryOperation::Free, MemoryOperation::Reclaim];

/// What another tool had in each slot.
static EARLIER: [AtomicUsize; 6] = [const { AtomicUsize::new(0) }; 6];

thread_local! {
    static START_NS: Cell<u64> = const { Cell::new(0) };
}

/// Only the end of an allocation has the last two fields.
#[repr(C)]
struct Event {
    kind: u32,
    queue: u64,
    flags: u32,
    packet_index: u64,
    bytes: u64,
}

pub fn install(root: Table) {
    let Some(table) = root.child(Table::TOOLS).filter(|table| table.major() == 1) else { return };
    for (index, earlier) in EARLIER.iter().enumerate() {
        let ours = report as *const () as usize;
        let before = table.slot(index).map(|slot| slot.swap(ours, Relaxed));
        earlier.store(before.filter(|&before| before != ours).unwrap_or(0), Relaxed);
    }
}

unsafe extern "C" fn report(event: *const Event) -> u32 {
    // SAFETY: every kind of event has these fields.
    let (slot, ring, flags) =
        unsafe { (((*event).kind as usize).wrapping_sub(1), (*event).queue, (*event).flags) };
    let (Some(&operation), Some(earlier)) = (OPERATIONS.get(slot / 2), EARLIER.get(slot)) else { return 0 };
    if slot % 2 == 0 {
        START_NS.set(now_ns());
    } else {
        gpu::tracing(|gpu| {
            let context = Context::get();
            let Some(attribution) = context.attribute(START_NS.get(), Deed::Allocation) else { return };
            let queue = gpu.queue(ring);
            context.emit(Allocation {
                operation,
                level: MemoryLevel::Scratch,
                origin: attribution.origin,
                agent: queue.map_or(NO_AGENT, |queue| queue.agent.node),
                queue: queue.map_or(0, |queue| queue.id),
                flags,
                // SAFETY: it is the end of an allocation.
                bytes: if operation == MemoryOperation::Allocate { unsafe { (*event).bytes } } else { 0 },
                span: Span { start: START_NS.get(), end: now_ns() },
                ..Allocation::default()
            });
        });
    }
    type Report = Option<unsafe extern "C" fn(*const Event) -> u32>;
    // SAFETY: the slot held null or such a function.
    unsafe { std::mem::transmute::<usize, Report>(earlier.load(Relaxed)).map_or(0, |earlier| earlier(event)) }
}
