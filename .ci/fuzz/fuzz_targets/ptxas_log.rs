//! The log of `ptxas -v`, which users may pass in.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ptxlint::ptxas::log::parse(&ptxlint::input::decode(bytes.to_vec()));
});
