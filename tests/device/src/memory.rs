//! The memory that the runtime shares with the device.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

pub const PAGE: u64 = 4096;

/// The sizes of the runtime's allocations, by address.
pub static ALLOCATIONS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

/// Host memory that the runtime has pinned under another address: its size and place, by that address.
pub static PINNED: Mutex<BTreeMap<u64, (u64, u64)>> = Mutex::new(BTreeMap::new());

/// An address that the runtime handed to the device.
///
/// Like a real GPU, the simulated one takes such addresses on trust. That is the contract of every
/// `unsafe` block here: the runtime keeps the memory mapped, and aligned for what it holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    pub fn non_null(address: u64) -> Option<Self> {
        (address != 0).then_some(Self(address))
    }

    pub fn at(self, offset: u64) -> Self {
        Self(self.0 + offset)
    }

    pub fn get<T: Copy>(self, offset: u64) -> T {
        // SAFETY: see the type.
        unsafe { (self.at(offset).0 as *const T).read_unaligned() }
    }

    pub fn set<T>(self, offset: u64, value: T) {
        // SAFETY: see the type.
        unsafe { (self.at(offset).0 as *mut T).write_unaligned(value) }
    }

    pub fn pointer(self, offset: u64) -> Self {
        Self(self.get(offset))
    }

    pub fn atomic16(self) -> &'static AtomicU16 {
        // SAFETY: see the type.
        unsafe { AtomicU16::from_ptr(self.0 as *mut u16) }
    }

    pub fn atomic32(self) -> &'static AtomicU32 {
        // SAFETY: see the type.
        unsafe { AtomicU32::from_ptr(self.0 as *mut u32) }
    }

    pub fn atomic64(self) -> &'static AtomicU64 {
        // SAFETY: see the type.
        unsafe { AtomicU64::from_ptr(self.0 as *mut u64) }
    }

    pub fn text(self) -> &'static str {
        // SAFETY: see the type.
        unsafe { CStr::from_ptr(self.0 as *const _) }.to_str().unwrap_or_default()
    }

    /// Where the host has what a copy reaches through this address.
    fn on_host(self) -> Self {
        let pinned = PINNED.lock().unwrap();
        let range = pinned.range(..=self.0).next_back().filter(|&(start, (size, _))| self.0 < start + size);
        range.map_or(self, |(start, (_, host))| Self(host + (self.0 - start)))
    }

    pub fn copy_from(self, source: Self, bytes: u64) {
        // SAFETY: see the type.
        unsafe {
            std::ptr::copy(source.on_host().0 as *const u8, self.on_host().0 as *mut u8, bytes as usize)
        }
    }

    /// Repeats the `width` bytes at `pattern` from here up to `end`.
    pub fn fill(self, end: Self, pattern: Self, width: u64) {
        let (mut done, bytes) = (width, end.0 - self.0);
        self.copy_from(pattern, width);
        while done < bytes {
            self.at(done).copy_from(self, done.min(bytes - done));
            done *= 2;
        }
    }

    /// The start of the allocation that holds this address.
    pub fn allocation(self) -> Option<Self> {
        let allocations = ALLOCATIONS.lock().unwrap();
        let (&start, &size) = allocations.range(..=self.0).next_back()?;
        (self.0 < start + size).then_some(Self(start))
    }
}
