//! Hooks on reserving the slots of queues, and on ending them.
//!
//! The runtime may hand us a packet much later, on a thread of its own. So who submitted it is
//! noted when its slot is reserved, which always happens on the submitting thread.

use crate::gpu;

#[inline]
fn reserved(ring: u64, first: u64, count: u64) {
    if count > 0 {
        gpu::upholding(|gpu| gpu.reserve(ring, first, count));
    }
}

macro_rules! queue_hooks {
    (adds: $($add:ident)*; swaps: $($swap:ident)*; stores: $($store:ident)*; $($others:tt)*) => {
        hooks! {
            $(fn $add(ring, count) {
                let first = forward!($add(ring, count));
                reserved(ring, first, count);
                first
            })*
            $(fn $swap(ring, expected, end) {
                let first = forward!($swap(ring, expected, end));
                reserved(ring, first, if first == expected { end.saturating_sub(first) } else { 0 });
                first
            })*
            $(fn $store(ring, end) {
                let first = forward!(hsa_queue_load_write_index_relaxed(ring));
                reserved(ring, first, end.saturating_sub(first));
                forward!($store(ring, end))
            })*
            $($others)*
        }
    };
}

queue_hooks! {
    adds:
        hsa_queue_add_write_index_relaxed hsa_queue_add_write_index_scacquire
        hsa_queue_add_write_index_screlease hsa_queue_add_write_index_scacq_screl;
    swaps:
        hsa_queue_cas_write_index_relaxed hsa_queue_cas_write_index_scacquire
        hsa_queue_cas_write_index_screlease hsa_queue_cas_write_index_scacq_screl;
    stores: hsa_queue_store_write_index_relaxed hsa_queue_store_write_index_screlease;

    fn hsa_queue_destroy(ring) {
        // First, since another thread may make a queue at this address as soon as it is free.
        let queue = gpu::upholding(|gpu| gpu.remove_queue(ring)).flatten();
        queue.map(|queue| gpu::tracing(|gpu| gpu.retire_queue(queue)));
        let status = forward!(hsa_queue_destroy(ring));
        queue.map(|queue| gpu::tracing(|gpu| gpu.abandon(queue)));
        status
    }

    // The program may switch times off, but we need them.
    fn hsa_amd_profiling_set_profiler_enabled(ring, enable) {
        let is_traced = gpu::tracing(|gpu| gpu.queue(ring)).flatten().is_some();
        forward!(hsa_amd_profiling_set_profiler_enabled(ring, if is_traced { 1 } else { enable }))
    }
}
