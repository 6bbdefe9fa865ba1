//! Runs [`rocpd_fuzz::window`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::window(bytes);
});
