//! Wraps the functions of a dispatch table.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::declarations::Declaration;
use super::thunks::{self, Invocation};
use crate::calls;

/// A library's table, with what the agent knows of its slots.
#[derive(Clone, Copy)]
pub struct Table {
    slots: &'static [AtomicUsize],
    declarations: &'static [Declaration],
}

impl Table {
    /// # Safety
    /// `address` is that of a writable table that stays loaded, and `declarations` describe its first slots.
    pub unsafe fn at(address: usize, declarations: &'static [Declaration]) -> Self {
        let words = address as *const AtomicUsize;
        // SAFETY: the caller's promise.
        let slots = unsafe {
            let count = ((*words).load(Relaxed) / size_of::<usize>()).saturating_sub(1);
            std::slice::from_raw_parts(words.add(1), count)
        };
        Self { slots, declarations }
    }

    /// How many of its functions are newer than the agent.
    pub fn unknown_slots(self) -> usize {
        self.slots.len().saturating_sub(self.declarations.len())
    }

    /// Its functions as they are now, for the agent's own calls.
    pub fn originals(self) -> &'static Originals {
        let functions = self.declarations.iter().zip(self.slots);
        let functions = functions.map(|(known, slot)| (known.signature.name, slot.load(Relaxed)));
        Box::leak(Box::new(Originals(functions.filter(|&(_, address)| address != 0).collect())))
    }

    /// Routes each known function to the handler that `handle` makes for it, which must not panic.
    /// Says whether there was room for all.
    pub fn wrap<H>(self, handle: impl Fn(&'static Declaration) -> H) -> bool
    where
        H: Fn(&Invocation<'_>) -> u64 + Send + Sync + 'static,
    {
        let mut filled = self.declarations.iter().zip(self.slots).filter(|(_, slot)| slot.load(Relaxed) != 0);
        filled.all(|(known, slot)| {
            // SAFETY: `at` was promised that the slot holds such a function.
            let thunk = unsafe {
                thunks::make(&known.signature, known.stack_words, slot.load(Relaxed), Box::new(handle(known)))
            };
            thunk.map(|thunk| slot.store(thunk, Release)).is_some()
        })
    }
}

/// A library's functions, without the agent in front of them.
pub struct Originals(Vec<(&'static CStr, usize)>);

impl Originals {
    /// Calls the function `name`, if the library has it.
    ///
    /// # Safety
    /// `arguments` are at most four integers or pointers, and keep the function's contract.
    pub unsafe fn call(&self, name: &CStr, arguments: &[u64]) -> Option<u64> {
        type Function = unsafe extern "C-unwind" fn(u64, u64, u64, u64) -> u64;
        let &(_, address) = self.0.iter().find(|(known, _)| *known == name)?;
        let [a, b, c, d] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        // SAFETY: the caller's promise.
        Some(unsafe { std::mem::transmute::<usize, Function>(address)(a, b, c, d) })
    }

    /// What the function `name` writes through its last argument, unless it fails.
    ///
    /// # Safety
    /// As for [`call`](Self::call), with a pointer to a `T` after `arguments`.
    pub unsafe fn ask<T: Default>(&self, name: &CStr, arguments: &[u64]) -> Option<T> {
        let mut answer = T::default();
        // SAFETY: the caller's promise.
        let status = unsafe { self.call(name, &[arguments, &[(&raw mut answer) as u64]].concat()) }?;
        (status as u32 == 0).then_some(answer)
    }
}

/// The handler of a function that is only recorded.
pub fn trace(call: &Invocation<'_>) -> u64 {
    // SAFETY: an invocation's frame holds valid arguments at the offsets of its signature.
    unsafe { calls::trace(call.signature(), call.frame(), &|| call.forward()) }
}
