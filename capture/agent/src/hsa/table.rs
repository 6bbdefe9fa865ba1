//! Patches the runtime's tables of functions.
//!
//! A slot leads to the wrapper that records the call, if HSA calls are traced; from there to our
//! hook, if the function has one; and from there to the runtime. Our own calls go straight there.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rocpd_spool::records::Api;

use super::functions::{DECLARATIONS, Id};
use crate::signature::{Parameter, Signature};

pub const COUNT: usize = 206;

pub struct Declaration {
    pub api: Api,
    pub name: &'static str,
    pub result: &'static str,
    pub parameters: &'static [(&'static str, &'static str)],
    pub wrapper: fn() -> usize,
}

pub static ORIGINAL: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];
pub static BEHIND_WRAPPER: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];

pub static SIGNATURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    let signature = |(id, function): (usize, &Declaration)| {
        Signature::new(
            id,
            function.api,
            function.name,
            function.result,
            Parameter::words(function.parameters),
        )
    };
    DECLARATIONS.iter().enumerate().map(signature).collect()
});

/// Makes, from the declarations: an `Id` for each function, `DECLARATIONS`, the wrappers, and in
/// `original` a way to call each. Every argument and result of HSA travels as one 64-bit word.
macro_rules! functions {
    (@word $argument:ident) => { u64 };
    (@result) => { "hsa_status_t" };
    (@result $result:literal) => { $result };
    (@call $slots:ident $name:ident $($argument:ident)*) => {{
        type Function = unsafe extern "C-unwind" fn($(functions!(@word $argument)),*) -> u64;
        let address = $crate::hsa::table::$slots[super::Id::$name as usize].load(std::sync::atomic::Ordering::Relaxed);
        // SAFETY: `patch` has stored a function of this shape, whose contract the caller keeps.
        unsafe { std::mem::transmute::<usize, Function>(address)($($argument),*) }
    }};
    ($($api:ident { $($name:ident($($argument:ident: $type:literal),*) $(-> $result:literal)?;)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(non_camel_case_types, reason = "variants are named as their functions")]
        pub enum Id { $($($name,)*)* }

        pub static DECLARATIONS: [super::table::Declaration; super::table::COUNT] = [$($(
            super::table::Declaration {
                api: rocpd_spool::records::Api::$api,
                name: stringify!($name),
                result: functions!(@result $($result)?),
                parameters: &[$((stringify!($argument), $type)),*],
                wrapper: || wrappers::$name as *const () as usize,
            },
        )*)*];

        /// The runtime's own functions. The caller keeps HSA's contract, and calls only those that
        /// [exist](super::table::exists).
        #[allow(dead_code, clippy::too_many_arguments, reason = "all are made alike, and few are needed")]
        pub mod original {$($(
            #[inline]
            pub unsafe fn $name($($argument: u64),*) -> u64 {
                functions!(@call ORIGINAL $name $($argument)*)
            }
        )*)*}

        mod wrappers {$($(
            pub unsafe extern "C-unwind" fn $name($($argument: u64),*) -> u64 {
                let call = || functions!(@call BEHIND_WRAPPER $name $($argument)*);
                // SAFETY: the program keeps HSA's contract.
                unsafe { $crate::hsa::table::trace(super::Id::$name, &[$($argument),*], &call) }
            }
        )*)*}
    };
}

/// # Safety
/// `arguments` are those of a valid call of the function.
#[inline(never)]
pub unsafe fn trace(id: Id, arguments: &[u64], call: &dyn Fn() -> u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { crate::calls::trace(&SIGNATURES[id as usize], arguments, call) }
}

/// Whether this runtime has the function.
pub fn exists(id: Id) -> bool {
    ORIGINAL[id as usize].load(Relaxed) != 0
}

/// One of the runtime's tables, or the root that points at them.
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
