//! NVIDIA's architectures: their names, their limits, and how many blocks fit on one SM.

mod architecture;
mod occupancy;
mod target;

pub use architecture::{Architecture, MAX_BLOCK_SIZE, MAX_REGISTERS};
pub use occupancy::{Limiter, Occupancy, Usage};
pub use target::{Target, Variant};
