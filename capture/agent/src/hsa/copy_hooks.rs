//! Hooks on asynchronous copies.

use rocpd_spool::records::{AgentKind, Endpoint};

use super::{Signal, original, succeeded, word};
use crate::gpu::{self, Gpu};

/// `hsa_amd_pointer_info_t`, as far as it is needed.
#[derive(Default)]
#[repr(C)]
struct PointerInfo {
    size: u32,
    kind: u32,
    unused: [u64; 4],
    owner: u64,
}

/// `hsa_pitched_ptr_t` starts with its base address, and `hsa_dim3_t` is three of these.
type Extent = [u32; 3];

pub fn enable_times() {
    // SAFETY: it has no preconditions.
    unsafe { original::hsa_amd_profiling_async_copy_enable(1) };
}

/// Where `address` lies. The agent that a copy names only chooses the engine: HIP names the GPU
/// at both ends of a small upload.
fn endpoint(gpu: &Gpu, address: u64, named_agent: u64) -> Endpoint {
    const ALLOCATED: u32 = 1;
    const PINNED: u32 = 2;
    let mut info = PointerInfo { size: size_of::<PointerInfo>() as u32, ..PointerInfo::default() };
    // SAFETY: `info` is writable and says how long it is; any address may be asked about.
    let is_known = succeeded(unsafe { original::hsa_amd_pointer_info(address, word(&mut info), 0, 0, 0) });
    let named = gpu.agents.find(named_agent);
    let agent = match info.kind {
        ALLOCATED if is_known && info.owner != 0 => gpu.agents.find(info.owner),
        PINNED if is_known && named.kind == AgentKind::Gpu => gpu.agents.host(),
        _ => named,
    };
    Endpoint { agent: agent.node, kind: agent.kind, address }
}

/// `ends` are the address and named agent of the source and of the destination. `copy` takes the
/// signal to complete.
fn copying(ends: [(u64, u64); 2], bytes: u64, signal: u64, copy: impl FnOnce(u64) -> u64) -> u64 {
    // An empty copy never completes its signal.
    let Some((gpu, signal)) = gpu::get().zip(Signal::non_null(signal)).filter(|_| bytes > 0) else {
        return copy(signal);
    };
    let ends = || ends.map(|(address, agent)| endpoint(gpu, address, agent));
    let mut status = 0;
    gpu.copy(ends, bytes, signal, |signal| {
        status = copy(signal.0);
        succeeded(status)
    });
    status
}

hooks! {
    fn hsa_amd_memory_async_copy(to, to_agent, from, from_agent, bytes, count, after, signal) {
        copying([(from, from_agent), (to, to_agent)], bytes, signal, |signal| {
            forward!(hsa_amd_memory_async_copy(to, to_agent, from, from_agent, bytes, count, after, signal))
        })
    }

    fn hsa_amd_memory_async_copy_on_engine(to, to_agent, from, from_agent, bytes, count, after, signal, engine, force) {
        copying([(from, from_agent), (to, to_agent)], bytes, signal, |signal| {
            forward!(hsa_amd_memory_async_copy_on_engine(
                to, to_agent, from, from_agent, bytes, count, after, signal, engine, force
            ))
        })
    }

    fn hsa_amd_memory_async_copy_rect(to, to_offset, from, from_offset, extent, agent, direction, count, after, signal) {
        let copy = |signal| {
            forward!(hsa_amd_memory_async_copy_rect(
                to, to_offset, from, from_offset, extent, agent, direction, count, after, signal
            ))
        };
        let Some(gpu) = gpu::get().filter(|_| ![to, from, extent].contains(&0)) else { return copy(signal) };
        // SAFETY: the caller has passed these structs.
        let (to, from, extent) = unsafe { (*(to as *const u64), *(from as *const u64), *(extent as *const Extent)) };
        // Bit 1 of the direction says that the source is a device, and bit 0 that the destination is.
        let named = |bit: u64| if direction & bit == 0 { gpu.agents.host().handle } else { agent };
        let bytes = extent.into_iter().fold(1u64, |bytes, side| bytes.saturating_mul(side.into()));
        copying([(from, named(2)), (to, named(1))], bytes, signal, copy)
    }

    // HIP switches copy times off when it is not profiling itself.
    fn hsa_amd_profiling_async_copy_enable(_enable) {
        forward!(hsa_amd_profiling_async_copy_enable(1))
    }
}
