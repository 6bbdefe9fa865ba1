//! Runs [`rocpd_fuzz::scale_rule`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::scale_rule(bytes);
});
