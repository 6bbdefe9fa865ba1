//! Hooks on allocating and freeing.

use rocpd_spool::now_ns;
use rocpd_spool::records::{Allocation, MemoryLevel, MemoryOperation, NO_AGENT, Span};

use crate::context::{Context, Deed};
use crate::gpu::{self, Gpu};
use crate::runtime::succeeded;

/// Runs `call`, and if it succeeds records what `describe` says that it did.
fn tracing(call: impl FnOnce() -> u64, describe: impl FnOnce(&Gpu) -> Allocation) -> u64 {
    let (start, status, end) = (now_ns(), call(), now_ns());
    gpu::tracing(|gpu| {
        let context = Context::get();
        if succeeded(status)
            && let Some(attribution) = context.attribute(start, Deed::Allocation)
        {
            let parent_stack_id = context.stacks(|stacks| stacks.parent()).unwrap_or(0);
            let span = Span { start, end };
            context.emit(Allocation { origin: attribution.origin, parent_stack_id, span, ..describe(gpu) });
        }
    });
    status
}

/// # Safety
/// If `call` succeeds, it has written the address or handle to `result`.
unsafe fn allocating(
    level: MemoryLevel,
    pool: u64,
    bytes: u64,
    result: u64,
    call: impl FnOnce() -> u64,
) -> u64 {
    tracing(call, |gpu| Allocation {
        operation: MemoryOperation::Allocate,
        level,
        agent: gpu.agents.owner_of(pool),
        // SAFETY: the caller's promise.
        address: unsafe { *(result as *const u64) },
        bytes,
        ..Allocation::default()
    })
}

fn freeing(level: MemoryLevel, address: u64, call: impl FnOnce() -> u64) -> u64 {
    if address == 0 {
        return call();
    }
    let operation = MemoryOperation::Free;
    tracing(call, |_| Allocation { operation, level, agent: NO_AGENT, address, ..Allocation::default() })
}

hooks! {
    fn hsa_memory_allocate(region, bytes, result) {
        let call = || forward!(hsa_memory_allocate(region, bytes, result));
        // SAFETY: the function's contract.
        unsafe { allocating(MemoryLevel::Real, region, bytes, result, call) }
    }

    fn hsa_amd_memory_pool_allocate(pool, bytes, flags, result) {
        let call = || forward!(hsa_amd_memory_pool_allocate(pool, bytes, flags, result));
        // SAFETY: the function's contract.
        unsafe { allocating(MemoryLevel::Real, pool, bytes, result, call) }
    }

    fn hsa_amd_vmem_handle_create(pool, bytes, kind, flags, result) {
        let call = || forward!(hsa_amd_vmem_handle_create(pool, bytes, kind, flags, result));
        // SAFETY: the function's contract.
        unsafe { allocating(MemoryLevel::Virtual, pool, bytes, result, call) }
    }

    fn hsa_memory_free(address) {
        freeing(MemoryLevel::Real, address, || forward!(hsa_memory_free(address)))
    }

    fn hsa_amd_memory_pool_free(address) {
        freeing(MemoryLevel::Real, address, || forward!(hsa_amd_memory_pool_free(address)))
    }

    fn hsa_amd_vmem_handle_release(handle) {
        freeing(MemoryLevel::Virtual, handle, || forward!(hsa_amd_vmem_handle_release(handle)))
    }
}
