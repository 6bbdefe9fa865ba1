//! Runs [`rocpd_fuzz::pytorch`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::pytorch(bytes);
});
