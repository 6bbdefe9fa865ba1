//! Runs [`rocpd_fuzz::placeholders`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::placeholders(bytes);
});
