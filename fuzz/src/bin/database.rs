//! Runs [`rocpd_fuzz::database`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = rocpd_fuzz::database(bytes));
