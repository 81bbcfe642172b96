//! How much input is accepted. `docs/inputs.md` states the same figures.

use anyhow::{Result, ensure};

const MIB: u64 = 1 << 20;

/// A bound on a size in bytes.
pub struct Limit {
    bytes: u64,
    subject: &'static str,
}

/// One PTX module, cubin or SPIR-V module, which is held in memory whole.
pub const MODULE: Limit = Limit {
    bytes: 512 * MIB,
    subject: "one module",
};

impl Limit {
    pub fn check(&self, size: u64) -> Result<()> {
        ensure!(
            size <= self.bytes,
            "{} MiB is over the limit of {} MiB for {}",
            size.div_ceil(MIB),
            self.bytes / MIB,
            self.subject
        );
        Ok(())
    }
}
