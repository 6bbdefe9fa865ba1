//! Runs [`rocpd_fuzz::csv`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::csv(bytes);
});
