//! Hooks on the functions that runtimes after ROCm 7.2 have added. Their calls are not recorded.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::copy_hooks::{Asked, copying};
use super::queue_creation::{self, intercept_queue, is_cooperative, notice, share, wants_queues};
use crate::gpu;
use crate::runtime::{PACKET_BYTES, Table, original, succeeded};

/// A function of the AMD extension table.
struct Slot {
    index: usize,
    original: AtomicUsize,
}

static COUNTED_QUEUE_ACQUIRE: Slot = Slot { index: 76, original: AtomicUsize::new(0) };
static BATCH_COPY: Slot = Slot { index: 78, original: AtomicUsize::new(0) };
static QUEUE_CREATE: Slot = Slot { index: 86, original: AtomicUsize::new(0) };
static OTHER_TOOL_MAKES_QUEUES: AtomicBool = AtomicBool::new(false);

/// The version of both descriptors that is known here. A call with another is passed on as it is.
const VERSION: u16 = 1;

impl Slot {
    fn hook(&self, amd: Table, hook: *const ()) {
        if let Some(slot) =
            amd.slot(self.index).filter(|slot| ![0, hook as usize].contains(&slot.load(Relaxed)))
        {
            self.original.store(slot.load(Relaxed), Relaxed);
            slot.store(hook as usize, Relaxed);
        }
    }

    /// # Safety
    /// It has been hooked, and `arguments` keep the function's contract.
    unsafe fn call(&self, arguments: &[u64]) -> u64 {
        type Function = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, u64) -> u64;
        let [a, b, c, d, e, f, g] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute::<usize, Function>(self.original.load(Relaxed))(a, b, c, d, e, f, g) }
    }
}

pub fn has_queue_descriptors(amd: Table) -> bool {
    amd.slot(QUEUE_CREATE.index).is_some()
}

pub fn install(amd: Table, traces_copies: bool) {
    COUNTED_QUEUE_ACQUIRE.hook(amd, counted_queue_acquire as *const ());
    QUEUE_CREATE.hook(amd, queue_create as *const ());
    OTHER_TOOL_MAKES_QUEUES
        .store(queue_creation::is_foreign(amd, QUEUE_CREATE.original.load(Relaxed)), Relaxed);
    if traces_copies {
        BATCH_COPY.hook(amd, batch_copy as *const ());
    }
}

/// The runtime takes these from a pool of its own, which has no intercept queues.
unsafe extern "C-unwind" fn counted_queue_acquire(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
    g: u64,
) -> u64 {
    // SAFETY: the caller's arguments.
    let status = unsafe { COUNTED_QUEUE_ACQUIRE.call(&[a, b, c, d, e, f, g]) };
    if succeeded(status) && wants_queues() {
        notice("a queue from hsa_amd_counted_queue_acquire cannot be traced, so its work is missing");
    }
    status
}

/// `hsa_amd_queue_create_desc_t`, with the parameters of a compute queue. One exists only as the
/// program's argument, so its callback and mask are good, which the `unsafe` blocks here rely on.
#[repr(C)]
struct QueueDescriptor {
    version: u16,
    placement: u16,
    engine: u8,
    ring_bytes: u32,
    priority: u32,
    callback: u64,
    callback_data: u64,
    queue: u64,
    unit_mask: u64,
    kind: u32,
    private_size: u32,
    unit_mask_bits: u32,
    reserved: [u32; 9],
}

const _: () = assert!(size_of::<QueueDescriptor>() == 96);

impl QueueDescriptor {
    /// Makes the queue, and gives the status.
    fn create(&mut self, agent: u64) -> u64 {
        const COMPUTE: u8 = 0;
        if self.engine != COMPUTE {
            return self.create_plain(agent);
        }
        if OTHER_TOOL_MAKES_QUEUES.load(Relaxed) && !is_cooperative(self.kind.into()) {
            let status = self.create_plain(agent);
            // SAFETY: the queue has just been made.
            if !succeeded(status) || unsafe { share(agent, self.queue) } {
                return status;
            }
        }
        if let Some(queue) = self.create_intercepted(agent) {
            self.queue = queue;
            return 0;
        }
        // The runtime also knows best what is wrong with a descriptor.
        let status = self.create_plain(agent);
        if succeeded(status) {
            queue_creation::report_plain_queue();
        }
        status
    }

    fn create_plain(&mut self, agent: u64) -> u64 {
        // SAFETY: see the type.
        unsafe { QUEUE_CREATE.call(&[agent, std::ptr::from_mut(self) as u64, 1]) }
    }

    /// Its ring is in system memory, whatever placement was asked for.
    fn create_intercepted(&self, agent: u64) -> Option<u64> {
        const NORMAL_PRIORITY: u32 = 1;
        const DEFAULT_GROUP_SIZE: u64 = u32::MAX as u64;
        if !self.ring_bytes.is_power_of_two() || self.reserved != [0; 9] {
            return None;
        }
        let (slots, kind) = (u64::from(self.ring_bytes) / PACKET_BYTES, self.kind.into());
        let arguments = [
            agent,
            slots,
            kind,
            self.callback,
            self.callback_data,
            self.private_size.into(),
            DEFAULT_GROUP_SIZE,
        ];
        // SAFETY: see the type.
        unsafe {
            let queue = intercept_queue(arguments)?;
            let has_priority = self.priority == NORMAL_PRIORITY
                || succeeded(original::hsa_amd_queue_set_priority(queue, self.priority.into()));
            let has_mask = self.unit_mask_bits == 0 || {
                /// Units that the process may not use were left out of the mask.
                const MASK_REDUCED: u32 = 44;
                let status =
                    original::hsa_amd_queue_cu_set_mask(queue, self.unit_mask_bits.into(), self.unit_mask);
                succeeded(status) || status as u32 == MASK_REDUCED
            };
            if has_priority && has_mask {
                return Some(queue);
            }
            gpu::upholding(|gpu| gpu.remove_queue(queue));
            original::hsa_queue_destroy(queue);
            None
        }
    }
}

/// Like the runtime, it goes on after a queue that fails, and gives the first error.
unsafe extern "C-unwind" fn queue_create(agent: u64, descriptors: *mut QueueDescriptor, count: u32) -> u64 {
    // SAFETY: the function's contract. The version comes first in every version of the struct.
    unsafe {
        if descriptors.is_null() || count == 0 || (*descriptors).version != VERSION || !wants_queues() {
            let status = QUEUE_CREATE.call(&[agent, descriptors as u64, count.into()]);
            if succeeded(status) && wants_queues() {
                notice("a queue's descriptor is newer than the agent, so the queue's work is missing");
            }
            return status;
        }
        let statuses =
            std::slice::from_raw_parts_mut(descriptors, count as usize).iter_mut().map(|descriptor| {
                if descriptor.version == VERSION {
                    descriptor.create(agent)
                } else {
                    descriptor.create_plain(agent)
                }
            });
        statuses.fold(0, |first, status| if succeeded(first) { status } else { first })
    }
}

/// `hsa_amd_memory_copy_op_t`. With `entries`, all but `source_agent` may point at arrays.
#[derive(Clone, Copy)]
#[repr(C)]
struct CopyOperation {
    version: u16,
    kind: u16,
    entries: u16,
    signal: u64,
    source: u64,
    source_agent: u64,
    destination_agent: u64,
    destination: u64,
    bytes: u64,
    rest: [u64; 9],
}

const _: () = assert!(size_of::<CopyOperation>() == 128);

impl CopyOperation {
    /// The ends of its first entry, and the bytes of all.
    ///
    /// # Safety
    /// Its arrays are null, or as long as it says.
    unsafe fn extent(&self) -> Option<([(u64, u64); 2], u64)> {
        const BROADCAST: u16 = 1;
        if self.entries == 0 {
            return Some((
                [(self.source, self.source_agent), (self.destination, self.destination_agent)],
                self.bytes,
            ));
        }
        let list = |address: u64| {
            let first = Some(address as *const u64).filter(|first| !first.is_null())?;
            // SAFETY: the caller's promise.
            Some(unsafe { std::slice::from_raw_parts(first, self.entries.into()) })
        };
        let (source, bytes) = match self.kind {
            BROADCAST => (self.source, self.bytes.saturating_mul(self.entries.into())),
            _ => (list(self.source)?[0], list(self.bytes)?.iter().copied().fold(0, u64::saturating_add)),
        };
        Some((
            [(source, self.source_agent), (list(self.destination)?[0], list(self.destination_agent)?[0])],
            bytes,
        ))
    }
}

/// All operations of a batch count one signal down, which has room for one pair of times. So a batch
/// is one copy, with the ends of its first operation and the bytes of all.
unsafe extern "C-unwind" fn batch_copy(
    operations: *const CopyOperation,
    pieces: u32,
    count: u32,
    after: u64,
) -> u64 {
    // SAFETY: the function's contract. The version comes first in every version of the struct.
    unsafe {
        let all = || std::slice::from_raw_parts(operations, pieces as usize);
        let describe = |_: &_| {
            let first = operations.as_ref().filter(|first| pieces > 0 && first.version == VERSION)?;
            let bytes = all().iter().try_fold(0u64, |sum, operation| {
                sum.checked_add(operation.extent().filter(|_| operation.signal == first.signal)?.1)
            })?;
            Some(Asked {
                ends: first.extent()?.0,
                bytes,
                after: (count.into(), after),
                signal: first.signal,
                pieces,
            })
        };
        copying(describe, |ours| {
            let changed = ours.map(|signal| {
                Vec::from_iter(all().iter().map(|&operation| CopyOperation { signal, ..operation }))
            });
            let operations = changed.as_ref().map_or(operations, Vec::as_ptr);
            BATCH_COPY.call(&[operations as u64, pieces.into(), count.into(), after])
        })
    }
}
