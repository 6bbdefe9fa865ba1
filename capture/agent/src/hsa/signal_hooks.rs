//! Hooks on all that changes a signal, so that a borrowed one is read before it is reused.

use super::Signal;
use crate::gpu::{self, Change};

#[inline]
fn changing(signal: u64, change: Change, call: impl FnOnce() -> u64) -> u64 {
    match gpu::get() {
        Some(gpu) => gpu.change_signal(Signal(signal), change, call),
        None => call(),
    }
}

/// A store is also how a doorbell is rung.
#[inline]
fn storing(signal: u64, call: impl Fn() -> u64) -> u64 {
    if let Some(gpu) = gpu::get() {
        gpu.before_doorbell(signal);
    }
    changing(signal, Change::Reset, call)
}

macro_rules! signal_hooks {
    (stores: $($store:ident)*; resets: $($reset:ident)*; adjustments: $($adjust:ident)*; swaps: $($swap:ident)*;) => {
        hooks! {
            $(fn $store(signal, value) {
                storing(signal, || forward!($store(signal, value)))
            })*
            $(fn $reset(signal, value) {
                changing(signal, Change::Reset, || forward!($reset(signal, value)))
            })*
            $(fn $adjust(signal, value) {
                changing(signal, Change::Adjust, || forward!($adjust(signal, value)))
            })*
            $(fn $swap(signal, expected, value) {
                changing(signal, Change::Adjust, || forward!($swap(signal, expected, value)))
            })*
            fn hsa_signal_destroy(signal) {
                changing(signal, Change::Destroy, || forward!(hsa_signal_destroy(signal)))
            }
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
}
