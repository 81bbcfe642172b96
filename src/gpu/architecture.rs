//! The limits of each architecture, as CCCL's `arch_traits.h` and `cuda_occupancy.h` give them.

use super::Target;

/// Threads in a block, on every architecture.
pub const MAX_BLOCK_SIZE: u32 = 1024;
/// Registers of a thread, on every architecture.
pub const MAX_REGISTERS: u32 = 255;

/// The limits of one SM, at the default shared-memory carve-out.
#[derive(Debug, PartialEq, Eq)]
pub struct Architecture {
    /// The compute capability without its dot.
    pub number: u32,
    pub max_warps: u32,
    pub max_blocks: u32,
    pub shared_per_sm: u64,
    /// Static and dynamic together, once the kernel has opted in to more than 48 KiB.
    pub max_shared_per_block: u64,
    /// FP64 runs at 1/32 of the FP32 rate or less.
    pub slow_fp64: bool,
    /// What the driver adds to each block's shared memory.
    pub(super) reserved_shared: u64,
    /// Shared memory is handed out in multiples of this.
    pub(super) shared_unit: u64,
    pub(super) registers_per_block: u32,
    /// The register file is split evenly, and a warp's registers lie in one part.
    pub(super) partitions: u32,
    /// Named barriers; they limit blocks from `sm_90` on.
    pub(super) barriers: Option<u32>,
}

static ARCHITECTURES: [Architecture; 21] = [
    // Compute capability, warps, blocks, KiB of shared memory.
    Architecture::new(50, 64, 32, 64),
    Architecture::new(52, 64, 32, 96),
    Architecture::new(53, 64, 32, 64),
    Architecture::new(60, 64, 32, 64),
    Architecture::new(61, 64, 32, 96),
    Architecture::new(62, 64, 32, 64),
    Architecture::new(70, 64, 32, 96),
    Architecture::new(72, 64, 32, 96),
    Architecture::new(75, 32, 16, 64),
    Architecture::new(80, 64, 32, 164),
    Architecture::new(86, 48, 16, 100),
    Architecture::new(87, 48, 16, 164),
    Architecture::new(88, 48, 16, 100),
    Architecture::new(89, 48, 24, 100),
    Architecture::new(90, 64, 32, 228),
    Architecture::new(100, 64, 32, 228),
    Architecture::new(103, 64, 32, 228),
    Architecture::new(107, 32, 16, 228),
    Architecture::new(110, 48, 24, 228),
    Architecture::new(120, 48, 24, 100),
    Architecture::new(121, 48, 24, 100),
];

impl Architecture {
    /// The architecture of a target such as `sm_90a`. An unknown one is never taken for another.
    pub fn find(name: &str) -> Option<&'static Self> {
        let number = Target::parse(name)?.current_number();
        Self::all().iter().find(|known| known.number == number)
    }

    /// Oldest first.
    pub fn all() -> &'static [Self] {
        &ARCHITECTURES
    }

    const fn new(number: u32, max_warps: u32, max_blocks: u32, shared_kib: u64) -> Self {
        let shared_per_sm = shared_kib * 1024;
        let reserved_shared = if number >= 80 { 1024 } else { 0 };
        Self {
            number,
            max_warps,
            max_blocks,
            shared_per_sm,
            max_shared_per_block: match number {
                ..70 => 48 * 1024,
                _ => shared_per_sm - reserved_shared,
            },
            slow_fp64: !matches!(number, 60 | 70 | 80 | 90 | 100 | 107),
            reserved_shared,
            shared_unit: if number >= 80 { 128 } else { 256 },
            registers_per_block: match number {
                53 | 62 => 32 * 1024,
                _ => 64 * 1024,
            },
            partitions: if number == 60 { 2 } else { 4 },
            barriers: match number {
                ..90 => None,
                90 | 100 => Some(2 * max_blocks),
                _ => Some(max_blocks),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_and_old_names_share_their_limits() {
        let number = |name| Architecture::find(name).map(|found| found.number);
        assert_eq!(number("sm_90a"), Some(90));
        assert_eq!(number("sm_120f"), Some(120));
        assert_eq!(number("sm_101a"), Some(110));
    }

    #[test]
    fn an_unknown_architecture_is_not_guessed() {
        for name in ["sm_35", "sm_81", "sm_130", "gfx90a"] {
            assert_eq!(Architecture::find(name), None, "{name}");
        }
    }
}
