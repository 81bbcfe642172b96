//! What a kernel's PTX shows, over the kernel and all that it reaches.

use super::{Site, SourceLine, Version};

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// Where the kernel starts.
    pub site: Site,
    pub instructions: u64,
    /// Declared `.local` bytes along the deepest chain of calls.
    pub local_bytes: u64,
    /// The part of `local_bytes` that the maths library's slow path takes.
    pub slow_path_local_bytes: u64,
    /// Those with a run-time index first; none of the slow path's.
    pub local_accesses: Tally,
    /// Declared static `.shared` bytes.
    pub shared_bytes: u64,
    /// Those of the largest array first.
    pub shared_accesses: Tally,
    pub uses_dynamic_shared: bool,
    /// Recursion or `alloca`.
    pub unbounded_stack: bool,
    /// FP64 arithmetic outside the maths library's slow path.
    pub fp64: Tally,
    pub slow_path_fp64: Tally,
    /// Integer `div` and `rem` by something other than a constant.
    pub integer_division: Tally,
    pub calls: Tally,
    /// The symbols of the functions called directly, sorted.
    pub callees: Vec<String>,
    pub loads: Width,
    pub stores: Width,
    /// Loads and stores that name no state space.
    pub generic_accesses: Tally,
    /// Loads and stores that name global or shared memory.
    pub named_accesses: u64,
    pub tensor: Tally,
    /// The newest family that `tensor` counts.
    pub tensor_family: Option<TensorFamily>,
    pub pressure: Pressure,
    pub demand: Demand,
    pub requirements: Requirements,
}

/// How often something occurs, and some of the places, those in loops first.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub sites: Vec<Site>,
}

/// Global loads, or stores, by width. Generic accesses and asynchronous copies count too.
#[derive(Clone, Debug, Default)]
pub struct Width {
    /// Vectors and copies of 8 bytes or more.
    pub wide: Tally,
    /// Scalars of 8 bytes, which are not vectorised but not narrow either.
    pub long: u64,
    /// Under 8 bytes.
    pub narrow: Tally,
}

/// Tensor core instruction families, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TensorFamily {
    /// `mma` and `wmma`.
    Mma,
    Wgmma,
    Tcgen05,
}

/// How many values are live along a kernel, in 32-bit registers.
#[derive(Clone, Debug, Default)]
pub struct Pressure {
    pub peak: u32,
    pub peak_site: Option<Site>,
    /// The source lines that define the values live at the peak, most registers first.
    pub live_from: Vec<(SourceLine, u32)>,
    /// The highest pressure in each of up to 128 equal stretches of the kernel.
    pub profile: Vec<u16>,
}

/// What the register estimate needs besides the peak pressure.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// The highest pressure at a store, barrier, call or branch, which reordering hardly lowers.
    pub anchored: u32,
    /// How far the peak would rise if every load moved to the start of its block.
    pub hoistable: u32,
    /// The same for the blocks in loops alone.
    pub hoistable_in_loops: u32,
    /// Instructions on 64-bit integers. Most work out addresses, which pressure leaves out.
    pub long_instructions: u32,
    /// A call, or a 64-bit division or root, for which ptxas calls a routine of its own.
    pub has_subroutine: bool,
    /// `setmaxnreg`, for which ptxas hands out all that the launch bounds allow.
    pub sets_register_count: bool,
    pub is_debug: bool,
}

/// The least that a kernel needs, from its instructions rather than its header.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    /// The feature that needs the newest architecture, such as `sm_80`.
    pub target: Option<Need<String>>,
    /// The feature that needs the newest PTX version.
    pub version: Option<Need<Version>>,
}

#[derive(Clone, Debug)]
pub struct Need<T> {
    pub minimum: T,
    /// Such as `ldmatrix`.
    pub feature: String,
    pub site: Site,
}

/// Something invalid or forbidden that a validator found in a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The code of the rule that reports it.
    pub code: &'static str,
    /// Free of line numbers, so that the two sides of a comparison can be matched.
    pub message: String,
    pub site: Site,
}
