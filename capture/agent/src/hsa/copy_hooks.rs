//! Hooks on asynchronous copies.

use rocpd_spool::records::{AgentKind, Endpoint};

use crate::gpu::{self, CopyRequest, Gpu};
use crate::runtime::{Signal, original, succeeded, word};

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

/// What the program has asked to be copied, in the runtime's terms.
pub struct Asked {
    /// The address and named agent of the source and of the destination.
    pub ends: [(u64, u64); 2],
    pub bytes: u64,
    /// The number and address of the signals to wait for first.
    pub after: (u64, u64),
    pub signal: u64,
    /// How many times the runtime will count `signal` down.
    pub pieces: u32,
}

/// Traces the copy that `describe` tells of. `copy` makes it, with the signal that it is given in
/// place of the program's.
///
/// # Safety
/// The description is that of a call that keeps the runtime's contract.
pub unsafe fn copying(
    describe: impl FnOnce(&Gpu) -> Option<Asked>,
    copy: impl FnOnce(Option<u64>) -> u64,
) -> u64 {
    let begun = gpu::tracing(|gpu| {
        // An empty copy never completes its signal.
        let Asked { ends, bytes, after: (count, after), signal, pieces } =
            describe(gpu).filter(|asked| asked.bytes > 0)?;
        let count = if after == 0 { 0 } else { count as u32 as usize };
        // SAFETY: the caller's promise.
        let (signal, after) = unsafe {
            (
                Signal::new(signal)?,
                (0..count).filter_map(|index| Signal::new(*(after as *const u64).add(index))),
            )
        };
        let ends = || ends.map(|(address, agent)| endpoint(gpu, address, agent));
        gpu.begin_copy(CopyRequest { bytes, signal, pieces }, ends, after)
    });
    let Some((id, substitute)) = begun.flatten() else { return copy(None) };
    let status = copy(substitute.map(Signal::handle));
    if !succeeded(status) {
        gpu::upholding(|gpu| gpu.cancel_copy(id));
    }
    status
}

hooks! {
    fn hsa_amd_memory_async_copy(to, to_agent, from, from_agent, bytes, count, after, signal) {
        let asked = Asked { ends: [(from, from_agent), (to, to_agent)], bytes, after: (count, after), signal, pieces: 1 };
        let copy = |ours: Option<u64>| {
            let signal = ours.unwrap_or(signal);
            forward!(hsa_amd_memory_async_copy(to, to_agent, from, from_agent, bytes, count, after, signal))
        };
        // SAFETY: the function's contract.
        unsafe { copying(|_| Some(asked), copy) }
    }

    fn hsa_amd_memory_async_copy_on_engine(to, to_agent, from, from_agent, bytes, count, after, signal, engine, force) {
        let asked = Asked { ends: [(from, from_agent), (to, to_agent)], bytes, after: (count, after), signal, pieces: 1 };
        let copy = |ours: Option<u64>| {
            forward!(hsa_amd_memory_async_copy_on_engine(
                to, to_agent, from, from_agent, bytes, count, after, ours.unwrap_or(signal), engine, force
            ))
        };
        // SAFETY: the function's contract.
        unsafe { copying(|_| Some(asked), copy) }
    }

    fn hsa_amd_memory_async_copy_rect(to, to_offset, from, from_offset, extent, agent, direction, count, after, signal) {
        let copy = |ours: Option<u64>| {
            forward!(hsa_amd_memory_async_copy_rect(
                to, to_offset, from, from_offset, extent, agent, direction, count, after, ours.unwrap_or(signal)
            ))
        };
        let describe = |gpu: &Gpu| {
            // SAFETY: the caller has passed these structs, or null.
            let (to, from, extent) = unsafe {
                (*(to as *const u64).as_ref()?, *(from as *const u64).as_ref()?, (extent as *const Extent).as_ref()?)
            };
            // Bit 1 of the direction says that the source is a device, and bit 0 that the destination is.
            let named = |bit: u64| if direction & bit == 0 { gpu.agents.host().handle } else { agent };
            let bytes = extent.iter().fold(1u64, |bytes, &side| bytes.saturating_mul(side.into()));
            Some(Asked { ends: [(from, named(2)), (to, named(1))], bytes, after: (count, after), signal, pieces: 1 })
        };
        // SAFETY: the function's contract.
        unsafe { copying(describe, copy) }
    }

    // HIP switches copy times off when it is not profiling itself.
    fn hsa_amd_profiling_async_copy_enable(_enable) {
        forward!(hsa_amd_profiling_async_copy_enable(1))
    }
}
