//! Reads and rings a queue.

use std::sync::atomic::AtomicU16;

use super::functions::original;

pub const PACKET_BYTES: u64 = 64;

/// The program's side of a queue: an `hsa_queue_t`. It exists, which the `unsafe` blocks here
/// rely on.
#[derive(Clone, Copy)]
pub struct Ring(u64);

impl Ring {
    /// # Safety
    /// `address` is that of a queue, and the result is not used once that is destroyed.
    pub unsafe fn new(address: u64) -> Self {
        Self(address)
    }

    pub fn address(self) -> u64 {
        self.0
    }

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
