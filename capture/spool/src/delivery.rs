//! What subscribers receive. `rocpd.h` declares the same for C.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;

/// What an [`Activity`] is. Each kind is one bit, so that several make a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Kind {
    /// A call of HIP, HSA or RCCL.
    Call = 1,
    /// A ROCTx mark, or one end of a range.
    Marker = 2,
    /// A kernel.
    Dispatch = 4,
    /// An asynchronous copy.
    Copy = 8,
    /// A barrier packet.
    Barrier = 16,
    /// The record of a HIP event.
    EventRecord = 32,
    /// A wait for a HIP event that was still pending.
    EventWait = 64,
    /// An allocation or a free.
    Allocation = 128,
}

/// The moment at which an [`Activity`] is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Phase {
    /// A call or range begins.
    Enter = 0,
    /// A call or range ends.
    Exit = 1,
    /// It is over, and has both its times.
    Complete = 2,
}

/// One piece of activity. Fields that do not apply to its kind are 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Activity<'a> {
    /// What it is.
    pub kind: Kind,
    /// When it is reported.
    pub phase: Phase,
    name: *const c_char,
    /// Shared by a call and the GPU work that it submits, and by both ends of a range.
    pub stack_id: u64,
    /// Nanoseconds since boot.
    pub start_ns: u64,
    /// Nanoseconds since boot.
    pub end_ns: u64,
    /// The `hipEvent_t`, or the address that was allocated, freed or copied to.
    pub handle: u64,
    /// The size of a copy or an allocation.
    pub bytes: u64,
    /// The operating system's id of the thread that called or submitted.
    pub thread: u32,
    /// The driver's node id.
    pub agent: u32,
    /// The hardware queue, counted from 1.
    pub queue: u32,
    /// The HIP stream; 0 is the null stream.
    pub stream: u32,
    /// The queue on which the event was recorded.
    pub source_queue: u32,
    borrowed: PhantomData<&'a CStr>,
}

impl<'a> Activity<'a> {
    /// An activity whose other fields are 0.
    #[doc(hidden)]
    pub fn new(kind: Kind, phase: Phase, name: &'a CStr) -> Self {
        Self {
            kind,
            phase,
            name: name.as_ptr(),
            stack_id: 0,
            start_ns: 0,
            end_ns: 0,
            handle: 0,
            bytes: 0,
            thread: 0,
            agent: 0,
            queue: 0,
            stream: 0,
            source_queue: 0,
            borrowed: PhantomData,
        }
    }

    /// The function, the demangled kernel, the marker's message or the operation.
    pub fn name(&self) -> &'a CStr {
        // SAFETY: `new` took the pointer from a `CStr` that lives for `'a`.
        unsafe { CStr::from_ptr(self.name) }
    }
}

/// Receives `count` activities, and the pointer that was given on subscribing.
pub type Receiver = unsafe extern "C" fn(first: *const Activity<'_>, count: usize, data: *mut c_void);
