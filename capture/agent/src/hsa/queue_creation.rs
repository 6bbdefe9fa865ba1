//! Turns the program's queues into intercept queues, and takes their packets.
//!
//! An intercept queue can have several handlers, and the last to register comes first. So where
//! another tool has hooked queue creation before the agent, that tool makes the queue, and the agent
//! adds its handler.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::Domain;

use crate::gpu::{self, Gpu, Packet, Queue};
use crate::libraries::Library;
use crate::runtime::{Id, Ring, Table, original, original_address, query, succeeded};

const COOPERATIVE: u32 = 2;

/// Whether an earlier tool has hooked the making of queues, and whether it may watch their doorbells.
static OTHER_TOOL_MAKES_QUEUES: AtomicBool = AtomicBool::new(false);
static OTHER_TOOL_HEARS_DOORBELLS: AtomicBool = AtomicBool::new(false);

/// A slot belongs to another tool if it leads out of the library that has the tables.
pub fn note_other_tools(root: Table) {
    OTHER_TOOL_MAKES_QUEUES.store(is_foreign(root, original_address(Id::hsa_queue_create)), Relaxed);
    OTHER_TOOL_HEARS_DOORBELLS
        .store(is_foreign(root, original_address(Id::hsa_signal_store_screlease)), Relaxed);
}

pub fn is_foreign(table: Table, function: usize) -> bool {
    !Library::matching(|library| library.holds(table.address()) && !library.holds(function)).is_empty()
}

type Writer = unsafe extern "C-unwind" fn(*const Packet, u64);

/// The runtime calls this under the queue's lock. Only what reaches `writer` reaches the GPU.
unsafe extern "C-unwind" fn handler(
    packets: *const Packet,
    count: u64,
    index: u64,
    queue: &'static Queue,
    writer: Writer,
) {
    // SAFETY: the runtime's contract.
    let packets = unsafe { std::slice::from_raw_parts(packets, count as usize) };
    let bench = gpu::tracing(|gpu| gpu.submit(queue, packets, index));
    let packets = bench.as_ref().map_or(packets, |bench| &bench.packets);
    // SAFETY: it is called once, as the runtime needs.
    unsafe { writer(packets.as_ptr(), packets.len() as u64) };
}

pub fn wants_queues() -> bool {
    let is_wanted =
        |gpu: &Gpu| [Domain::Kernel, Domain::HipEvent].iter().any(|&domain| gpu.session.traces(domain));
    gpu::tracing(is_wanted) == Some(true)
}

pub fn notice(text: &str) {
    gpu::tracing(|gpu| gpu.session.notice(text));
}

/// Starts to trace a queue, and says whether it is an intercept queue, as that needs.
///
/// # Safety
/// `address` is that of a new queue of `agent`.
unsafe fn adopt(agent: u64, address: u64) -> bool {
    let adopted = gpu::tracing(|gpu| {
        if gpu.queue(address).is_some() {
            return true;
        }
        // SAFETY: the caller's promise. The queue is removed before it is destroyed, and never freed.
        let is_registered = unsafe {
            let queue = std::ptr::from_ref(gpu.add_queue(Ring::new(address), gpu.agents.find(agent)));
            succeeded(original::hsa_amd_queue_intercept_register(
                address,
                handler as *const () as u64,
                queue as u64,
            )) && succeeded(original::hsa_amd_profiling_set_profiler_enabled(address, 1))
        };
        if !is_registered {
            gpu.remove_queue(address);
        }
        is_registered
    });
    // After a panic, any queue will do.
    adopted.unwrap_or(true)
}

/// Decides about a queue that another tool has made, and says whether the program is to get it.
/// If not, it has been destroyed.
///
/// # Safety
/// `address` is that of a new queue of `agent`.
pub unsafe fn share(agent: u64, address: u64) -> bool {
    // SAFETY: the caller's promise.
    if unsafe { adopt(agent, address) } {
        notice(
            "another tool takes the queues' packets too. If it replaces their completion signals, as \
             rocprofiler-sdk does while it traces kernels, the kernels' times here are not theirs",
        );
    } else if OTHER_TOOL_HEARS_DOORBELLS.load(Relaxed) {
        notice(
            "another tool watches the queues in a way that cannot be shared, so kernels and barriers are \
             missing; to trace them, switch it off, as with HSA_TOOLS_DISABLE_REGISTER=1",
        );
    } else {
        // SAFETY: the caller's promise.
        unsafe { original::hsa_queue_destroy(address) };
        return false;
    }
    true
}

/// Makes an intercept queue and starts to trace it. Gives its address, or `None` if it cannot be had.
///
/// # Safety
/// The arguments are the first seven of a call of `hsa_queue_create` that keeps its contract.
pub unsafe fn intercept_queue(
    [agent, size, kind, callback, data, private_size, group_size]: [u64; 7],
) -> Option<u64> {
    if is_cooperative(kind) {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let address = query(|queue| {
            original::hsa_amd_queue_intercept_create(
                agent,
                size,
                kind,
                callback,
                data,
                private_size,
                group_size,
                queue,
            )
        })?;
        if !adopt(agent, address) {
            notice("the runtime would not let a queue be traced, so its work is missing");
        }
        Some(address)
    }
}

/// A device has one cooperative queue, and ROCm 7.2 crashes at exit if that is intercepted.
pub fn is_cooperative(kind: u64) -> bool {
    kind as u32 == COOPERATIVE
}

/// Says that the program has been given a plain queue.
pub fn report_plain_queue() {
    notice("a cooperative or very small queue cannot be traced, so its work is missing");
}

hooks! {
    fn hsa_queue_create(agent, size, kind, callback, data, private_size, group_size, queue) {
        let plain = || forward!(hsa_queue_create(agent, size, kind, callback, data, private_size, group_size, queue));
        if queue == 0 || !wants_queues() {
            return plain();
        }
        if OTHER_TOOL_MAKES_QUEUES.load(Relaxed) && !is_cooperative(kind) {
            let status = plain();
            // SAFETY: the queue has just been written there.
            if !succeeded(status) || unsafe { share(agent, *(queue as *const u64)) } {
                return status;
            }
        }
        // SAFETY: the function's contract.
        if let Some(address) = unsafe { intercept_queue([agent, size, kind, callback, data, private_size, group_size]) } {
            // SAFETY: as above.
            unsafe { *(queue as *mut u64) = address };
            return 0;
        }
        let status = plain();
        if succeeded(status) {
            report_plain_queue();
        }
        status
    }

    // A tool that came after the agent makes its queues with this.
    fn hsa_amd_queue_intercept_create(agent, size, kind, callback, data, private_size, group_size, queue) {
        let status =
            forward!(hsa_amd_queue_intercept_create(agent, size, kind, callback, data, private_size, group_size, queue));
        if succeeded(status) && wants_queues() && !is_cooperative(kind) {
            // SAFETY: the runtime has just written the queue there.
            unsafe { adopt(agent, *(queue as *const u64)) };
        }
        status
    }
}
