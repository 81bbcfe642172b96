//! The architecture table and occupancy.

/// How many blocks of a kernel fit on one multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub blocks: u32,
    pub warps: u32,
    pub max_warps: u32,
    pub limiter: Limiter,
}

/// The resource that admits the fewest blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limiter {
    Registers,
    SharedMemory,
    Barriers,
    Blocks,
    Warps,
}
