//! Runs [`rocpd_fuzz::database`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::database(bytes);
});
