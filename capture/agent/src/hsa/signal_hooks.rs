//! Hooks on all that changes a signal, so that a borrowed one is read before it is reused, and on
//! all that tells the program that one has fallen.

use crate::gpu::{self, Change};
use crate::runtime::Signal;

/// Runs `call`, which changes the signal `handle`.
///
/// # Safety
/// The program has passed `handle` as a signal.
#[inline]
unsafe fn changing(handle: u64, change: Change, call: impl FnOnce() -> u64) -> u64 {
    // SAFETY: the caller's promise. A signal that is being destroyed is not used after `call`.
    let Some(signal) = (unsafe { Signal::new(handle) }) else { return call() };
    let is_on_loan = gpu::upholding(|gpu| gpu.signal_will_change(signal, change));
    let result = call();
    if is_on_loan == Some(true) {
        gpu::upholding(|gpu| gpu.signal_has_changed(signal));
    }
    result
}

/// The program is about to learn that the signal `handle` has this `value`.
///
/// # Safety
/// The program has passed `handle` as a signal.
#[inline]
unsafe fn showing(handle: u64, value: u64) -> u64 {
    // SAFETY: the caller's promise.
    if let Some(signal) = unsafe { Signal::new(handle) }.filter(|_| value as i64 <= 0) {
        gpu::tracing(|gpu| gpu.signal_has_fallen(signal));
    }
    value
}

macro_rules! signal_hooks {
    (
        stores: $($store:ident)*; resets: $($reset:ident)*; adjustments: $($adjust:ident)*; swaps: $($swap:ident)*;
        loads: $($load:ident)*; waits: $($wait:ident)*;
    ) => {
        hooks! {
            $(fn $store(signal, value) {
                // A store is also how a doorbell is rung.
                gpu::upholding(|gpu| gpu.before_doorbell(signal));
                let call = || forward!($store(signal, value));
                // SAFETY: the function's contract.
                unsafe { changing(signal, Change::Reset, call) }
            })*
            $(fn $reset(signal, value) {
                let call = || forward!($reset(signal, value));
                // SAFETY: the function's contract.
                unsafe { changing(signal, Change::Reset, call) }
            })*
            $(fn $adjust(signal, value) {
                let call = || forward!($adjust(signal, value));
                // SAFETY: the function's contract.
                unsafe { changing(signal, Change::Adjust, call) }
            })*
            $(fn $swap(signal, expected, value) {
                let call = || forward!($swap(signal, expected, value));
                // SAFETY: the function's contract.
                unsafe { changing(signal, Change::Adjust, call) }
            })*
            fn hsa_signal_destroy(signal) {
                let call = || forward!(hsa_signal_destroy(signal));
                // SAFETY: the function's contract.
                unsafe { changing(signal, Change::Destroy, call) }
            }
            $(fn $load(signal) {
                let value = forward!($load(signal));
                // SAFETY: the function's contract.
                unsafe { showing(signal, value) }
            })*
            $(fn $wait(signal, condition, compared, timeout, state) {
                let value = forward!($wait(signal, condition, compared, timeout, state));
                // SAFETY: the function's contract.
                unsafe { showing(signal, value) }
            })*
        }
    };
}

signal_hooks! {
    stores: hsa_signal_store_relaxed hsa_signal_store_screlease;
    resets:
        hsa_signal_silent_store_relaxed hsa_signal_silent_store_screlease
        hsa_signal_exchange_relaxed hsa_signal_exchange_scacquire
        hsa_signal_exchange_screlease hsa_signal_exchange_scacq_screl;
    adjustments:
        hsa_signal_add_relaxed hsa_signal_add_scacquire hsa_signal_add_screlease hsa_signal_add_scacq_screl
        hsa_signal_subtract_relaxed hsa_signal_subtract_scacquire
        hsa_signal_subtract_screlease hsa_signal_subtract_scacq_screl
        hsa_signal_and_relaxed hsa_signal_and_scacquire hsa_signal_and_screlease hsa_signal_and_scacq_screl
        hsa_signal_or_relaxed hsa_signal_or_scacquire hsa_signal_or_screlease hsa_signal_or_scacq_screl
        hsa_signal_xor_relaxed hsa_signal_xor_scacquire hsa_signal_xor_screlease hsa_signal_xor_scacq_screl;
    swaps: hsa_signal_cas_relaxed hsa_signal_cas_scacquire hsa_signal_cas_screlease hsa_signal_cas_scacq_screl;
    loads: hsa_signal_load_relaxed hsa_signal_load_scacquire;
    waits: hsa_signal_wait_relaxed hsa_signal_wait_scacquire;
}
