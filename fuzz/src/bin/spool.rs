//! Runs [`rocpd_fuzz::spool`] under libFuzzer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rocpd_fuzz::spool(bytes);
});
