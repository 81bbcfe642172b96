//! Estimates a kernel's registers where ptxas cannot run.

use crate::gpu::{Architecture, MAX_REGISTERS};
use crate::model::{Bounds, Code};

/// The registers that ptxas would probably give each thread.
pub fn estimate(code: &Code, bounds: &Bounds, _block_size: u32, arch: &str) -> u32 {
    let wanted = code.pressure.peak.saturating_add(12);
    let by_threads = bounds.threads().zip(Architecture::find(arch));
    let by_threads = by_threads
        .and_then(|(threads, arch)| arch.most_registers(bounds.min_blocks.unwrap_or(1), threads));
    wanted.min(bounds.max_registers.or(by_threads).unwrap_or(MAX_REGISTERS))
}
