//! Reads NVIDIA's binary formats: cubins, and the fatbins that hold them.

use crate::model::{Bounds, Figures, Version};

/// The machine code of one module, for one architecture.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// Such as `sm_90a`.
    pub arch: String,
    pub toolkit: Option<Version>,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub symbol: String,
    pub bounds: Bounds,
    pub parameter_bytes: u64,
    pub figures: Figures,
    /// Covers the code and the figures, but not the name.
    pub digest: [u8; 32],
}
