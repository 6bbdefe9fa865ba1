//! Turns the list of HSA's functions into the code that calls and wraps them.

use std::sync::atomic::AtomicUsize;

use crate::apis::Api;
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

pub fn signatures(declarations: &[Declaration]) -> Vec<Signature> {
    let signature = |(id, function): (usize, &Declaration)| {
        Signature::new(
            id,
            function.api,
            function.name,
            function.result,
            Parameter::words(function.parameters),
        )
    };
    declarations.iter().enumerate().map(signature).collect()
}

/// Makes, from the declarations: an `Id` for each function, `DECLARATIONS`, the wrappers, and in
/// `original` a way to call each.
macro_rules! functions {
    (@word $argument:ident) => { u64 };
    (@result) => { "hsa_status_t" };
    (@result $result:literal) => { $result };
    (@call $slots:ident $name:ident $($argument:ident)*) => {{
        type Function = unsafe extern "C-unwind" fn($(functions!(@word $argument)),*) -> u64;
        let address = $crate::runtime::declarations::$slots[super::Id::$name as usize].load(std::sync::atomic::Ordering::Relaxed);
        // SAFETY: `patch` has stored a function of this shape, whose contract the caller keeps.
        unsafe { std::mem::transmute::<usize, Function>(address)($($argument),*) }
    }};
    ($($api:ident { $($name:ident($($argument:ident: $type:literal),*) $(-> $result:literal)?;)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(non_camel_case_types, reason = "variants are named as their functions")]
        pub enum Id { $($($name,)*)* }

        pub static DECLARATIONS: [super::declarations::Declaration; super::declarations::COUNT] = [$($(
            super::declarations::Declaration {
                api: $crate::apis::Api::$api,
                name: stringify!($name),
                result: functions!(@result $($result)?),
                parameters: &[$((stringify!($argument), $type)),*],
                wrapper: || wrappers::$name as *const () as usize,
            },
        )*)*];

        /// The runtime's own functions. The caller keeps HSA's contract, and calls only those that
        /// exist.
        #[allow(dead_code, clippy::too_many_arguments, reason = "all are made alike, and few are needed")]
        pub mod original {$($(
            #[inline]
            pub unsafe fn $name($($argument: u64),*) -> u64 {
                functions!(@call ORIGINAL $name $($argument)*)
            }
        )*)*}

        /// # Safety
        /// `arguments` are those of a valid call of the function.
        #[inline(never)]
        unsafe fn trace(id: Id, arguments: &[u64], call: &dyn Fn() -> u64) -> u64 {
            static SIGNATURES: std::sync::LazyLock<Vec<$crate::signature::Signature>> =
                std::sync::LazyLock::new(|| super::declarations::signatures(&DECLARATIONS));
            // SAFETY: a parameter's offset is 8 times its position; the rest is the caller's promise.
            unsafe { $crate::calls::trace(&SIGNATURES[id as usize], arguments.as_ptr().cast(), call) }
        }

        mod wrappers {$($(
            pub unsafe extern "C-unwind" fn $name($($argument: u64),*) -> u64 {
                let call = || functions!(@call BEHIND_WRAPPER $name $($argument)*);
                // SAFETY: the program keeps HSA's contract.
                unsafe { super::trace(super::Id::$name, &[$($argument),*], &call) }
            }
        )*)*}
    };
}
