//! Runs [`rocpd_fuzz::index`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::index(bytes);
});
