//! Patches the runtime's tables of functions.
//!
//! A slot leads to the wrapper that records the call, if HSA calls are traced; from there to our
//! hook, if the function has one; and from there to the runtime. Our own calls go straight there.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::declarations::{BEHIND_WRAPPER, ORIGINAL};
use super::functions::{DECLARATIONS, Id};
use crate::apis::Api;

/// Whether this runtime has the function.
pub fn exists(id: Id) -> bool {
    original_address(id) != 0
}

/// What the function's slot held before the agent came: the runtime's function, or another tool's.
pub fn original_address(id: Id) -> usize {
    ORIGINAL[id as usize].load(Relaxed)
}

/// One of the runtime's tables, or the root that points at them. Only the runtime makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Table(*mut Header);

#[repr(C)]
struct Header {
    major: u32,
    bytes: u32,
    step: u64,
}

impl Table {
    pub const CORE: usize = 0;
    pub const AMD: usize = 1;
    const IMAGE: usize = 3;
    pub const TOOLS: usize = 4;

    fn header(&self) -> &Header {
        // SAFETY: a `Table` comes from the runtime, which keeps it for as long as it is loaded.
        unsafe { &*self.0 }
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    pub fn major(self) -> u32 {
        self.header().major
    }

    pub fn bytes(self) -> usize {
        self.header().bytes as usize
    }

    /// Slot `index`, if the table is long enough to have it.
    pub fn slot(self, index: usize) -> Option<&'static AtomicUsize> {
        let offset = size_of::<Header>() + index * size_of::<usize>();
        // SAFETY: it lies within the table.
        (offset + size_of::<usize>() <= self.bytes()).then(|| unsafe { &*self.0.byte_add(offset).cast() })
    }

    /// The table that this root points at in slot `index`.
    pub fn child(self, index: usize) -> Option<Self> {
        Some(self.slot(index)?.load(Relaxed))
            .filter(|&address| address != 0)
            .map(|address| Self(address as _))
    }

    /// The slot of each function, in the order of their ids. A runtime may have fewer, or more.
    fn slots(self) -> impl Iterator<Item = Option<&'static AtomicUsize>> {
        /// Functions keep their slots within a major version.
        const NEWEST_MAJOR: u32 = 2;
        let tables = [(Api::HsaCore, Self::CORE), (Api::HsaAmd, Self::AMD), (Api::HsaImage, Self::IMAGE)];
        tables.into_iter().flat_map(move |(api, index)| {
            let table = self.child(index).filter(|table| table.major() == NEWEST_MAJOR);
            let count = DECLARATIONS.iter().filter(|function| function.api == api).count();
            (0..count).map(move |index| table?.slot(index))
        })
    }

    /// Notes the functions in the tables of this root.
    pub fn save(self) {
        for (original, slot) in ORIGINAL.iter().zip(self.slots()) {
            original.store(slot.map_or(0, |slot| slot.load(Relaxed)), Relaxed);
        }
    }

    /// Installs `hooks`, and with `wrap` the wrappers in front of them.
    pub fn patch(self, hooks: &[(Id, usize)], wrap: bool) {
        for (id, slot) in self.slots().enumerate() {
            let original = ORIGINAL[id].load(Relaxed);
            let Some(slot) = slot.filter(|_| original != 0) else { continue };
            let hook =
                hooks.iter().find(|(hooked, _)| *hooked as usize == id).map_or(original, |hook| hook.1);
            BEHIND_WRAPPER[id].store(hook, Relaxed);
            slot.store(if wrap { (DECLARATIONS[id].wrapper)() } else { hook }, Relaxed);
        }
    }
}
