//! Fatbins, down to their unpacked entries.

#![no_main]

use ptxlint::cubin::fatbin;

/// Stands in for the limit on a module, which the caller applies.
const MAX_BYTES: u64 = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for entry in fatbin::parse(bytes).into_iter().flatten().flatten() {
        let stored = &bytes[entry.offset as usize..][..entry.stored_bytes as usize];
        if entry.unpacked_bytes() <= MAX_BYTES
            && let Ok(unpacked) = entry.packing.unpack(stored.to_vec())
        {
            assert_eq!(unpacked.len() as u64, entry.unpacked_bytes());
        }
    }
});
