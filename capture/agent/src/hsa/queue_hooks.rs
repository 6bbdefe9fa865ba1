//! Hooks on making queues, and on reserving their slots.
//!
//! The runtime may hand us a packet much later, on a thread of its own. So who submitted it is
//! noted when its slot is reserved, which always happens on the submitting thread.

use std::sync::atomic::AtomicU16;

use rocpd_spool::Domain;

use super::{original, succeeded};
use crate::gpu::{self, Gpu, PACKET_BYTES, Packet, Queue};

const COOPERATIVE: u32 = 2;

/// The program's side of a queue: an `hsa_queue_t`. Its methods may be used until it is destroyed,
/// which the `unsafe` blocks here rely on.
#[derive(Clone, Copy)]
pub struct Ring(pub u64);

impl Ring {
    fn field<T: Copy>(self, offset: u64) -> T {
        // SAFETY: see the type.
        unsafe { *((self.0 + offset) as *const T) }
    }

    pub fn doorbell(self) -> u64 {
        self.field(16)
    }

    /// How many packets it holds: a power of two.
    #[inline]
    pub fn slots(self) -> u64 {
        self.field::<u32>(24).into()
    }

    /// The first packet that has not yet been handed to us.
    #[inline]
    pub fn read_index(self) -> u64 {
        // SAFETY: see the type.
        unsafe { original::hsa_queue_load_read_index_scacquire(self.0) }
    }

    pub fn header(&self, index: u64) -> &AtomicU16 {
        let address = self.field::<u64>(8) + index % self.slots() * PACKET_BYTES;
        // SAFETY: see the type.
        unsafe { AtomicU16::from_ptr(address as *mut u16) }
    }

    /// Has the runtime hand us the packets that are written, up to `index` at least.
    pub fn ring(self, index: u64) {
        // SAFETY: see the type.
        unsafe { original::hsa_signal_store_screlease(self.doorbell(), index) };
    }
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
    // SAFETY: the runtime's contract. `submit` writes once, as the runtime needs.
    unsafe {
        let write = |packets: &[Packet]| writer(packets.as_ptr(), packets.len() as u64);
        let packets = std::slice::from_raw_parts(packets, count as usize);
        match gpu::get() {
            Some(gpu) => gpu.submit(queue, packets, index, write),
            None => write(packets),
        }
    }
}

/// Starts to trace the intercept queue `ring`.
fn adopt(gpu: &'static Gpu, agent: u64, ring: Ring) {
    let queue = gpu.add_queue(ring, gpu.agents.find(agent));
    // SAFETY: the ring is new, and `queue` is never freed.
    let is_registered = unsafe {
        succeeded(original::hsa_amd_profiling_set_profiler_enabled(ring.0, 1))
            && succeeded(original::hsa_amd_queue_intercept_register(
                ring.0,
                handler as *const () as u64,
                std::ptr::from_ref(queue) as u64,
            ))
    };
    if !is_registered {
        gpu.remove_queue(ring.0, || ());
        gpu.session.notice("the runtime would not let a queue be traced, so its work is missing");
    }
}

#[inline]
fn reserved(ring: u64, first: u64, count: u64) {
    if let Some(gpu) = gpu::get()
        && count > 0
    {
        gpu.reserve(ring, first, count);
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

    fn hsa_queue_create(agent, size, kind, callback, data, private_size, group_size, queue) {
        let plain = || forward!(hsa_queue_create(agent, size, kind, callback, data, private_size, group_size, queue));
        let is_wanted = |gpu: &&Gpu| [Domain::Kernel, Domain::HipEvent].iter().any(|&domain| gpu.session.traces(domain));
        let Some(gpu) = gpu::get().filter(is_wanted).filter(|_| queue != 0) else { return plain() };
        if kind as u32 != COOPERATIVE {
            let status =
                forward!(hsa_amd_queue_intercept_create(agent, size, kind, callback, data, private_size, group_size, queue));
            if succeeded(status) {
                // SAFETY: the runtime has just written the queue there.
                adopt(gpu, agent, Ring(unsafe { *(queue as *const u64) }));
                return status;
            }
        }
        let status = plain();
        if succeeded(status) {
            gpu.session.notice("a cooperative or very small queue cannot be traced, so its work is missing");
        }
        status
    }

    fn hsa_queue_destroy(ring) {
        let destroy = || forward!(hsa_queue_destroy(ring));
        gpu::get().map_or_else(destroy, |gpu| gpu.remove_queue(ring, destroy))
    }

    // The program may switch times off, but we need them.
    fn hsa_amd_profiling_set_profiler_enabled(ring, enable) {
        let is_traced = gpu::get().is_some_and(|gpu| gpu.queue(ring).is_some());
        forward!(hsa_amd_profiling_set_profiler_enabled(ring, if is_traced { 1 } else { enable }))
    }
}
