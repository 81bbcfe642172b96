//! A cubin.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ptxlint::cubin::parse(bytes);
});
