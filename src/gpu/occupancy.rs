//! How many blocks are resident on an SM, what stops one more, and the way back to a step.

use super::{Architecture, MAX_BLOCK_SIZE, MAX_REGISTERS};

const WARP: u32 = 32;
const REGISTERS_PER_SM: u32 = 64 * 1024;
/// A thread's registers are handed out in multiples of this.
const REGISTER_UNIT: u32 = 8;
/// A launch is checked as if the block filled this many partitions evenly, also on `sm_60`.
const LAUNCH_PARTITIONS: u32 = 4;

/// What one block takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub block_size: u32,
    /// Of one thread.
    pub registers: u32,
    /// Static and dynamic, without the driver's reserved part.
    pub shared_bytes: u64,
    pub barriers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Resident on one SM; 0 when the kernel cannot launch.
    pub blocks: u32,
    pub warps: u32,
    pub max_warps: u32,
    pub limiter: Limiter,
}

/// What stops one more block. In a tie it is the first here, since relieving the others alone
/// would gain nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limiter {
    Warps,
    Blocks,
    Registers,
    SharedMemory,
    Barriers,
}

impl Limiter {
    /// As the JSON report spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warps => "warps/SM (already maxed)",
            Self::Blocks => "blocks/SM",
            Self::Registers => "registers",
            Self::SharedMemory => "shared memory",
            Self::Barriers => "barriers",
        }
    }
}

impl Occupancy {
    /// From 0 to 1.
    pub fn fraction(self) -> f64 {
        f64::from(self.warps) / f64::from(self.max_warps)
    }

    /// Rounded to the nearest.
    pub fn percent(self) -> u64 {
        (self.fraction() * 100.0).round() as u64
    }
}

impl Architecture {
    pub fn occupancy(&self, usage: Usage) -> Occupancy {
        let warps = warps_in(usage.block_size);
        let by_warps = match usage.block_size {
            ..=MAX_BLOCK_SIZE => self.max_warps / warps,
            _ => 0,
        };
        let by_registers = self.blocks_by_registers(usage.registers, warps);
        let by_shared = self.blocks_by_shared(usage.shared_bytes);
        let by_barriers = self
            .barriers
            .and_then(|all| all.checked_div(usage.barriers));
        let (blocks, limiter) = (by_warps, Limiter::Warps)
            .min((self.max_blocks, Limiter::Blocks))
            .min((by_registers, Limiter::Registers))
            .min((by_shared, Limiter::SharedMemory))
            .min((by_barriers.unwrap_or(u32::MAX), Limiter::Barriers));
        Occupancy {
            blocks,
            warps: blocks * warps,
            max_warps: self.max_warps,
            limiter,
        }
    }

    /// The most registers a thread may use with `blocks` resident; `None` if they never fit.
    pub fn most_registers(&self, blocks: u32, block_size: u32) -> Option<u32> {
        let steps = (1..=MAX_REGISTERS.div_ceil(REGISTER_UNIT)).rev();
        let mut counts = steps.map(|step| (step * REGISTER_UNIT).min(MAX_REGISTERS));
        counts.find(|&registers| {
            let usage = Usage {
                block_size,
                registers,
                ..Usage::default()
            };
            self.occupancy(usage).blocks >= blocks.max(1)
        })
    }

    /// The most shared bytes a block may use with `blocks` resident.
    pub fn most_shared(&self, blocks: u32) -> u64 {
        let share = self.shared_per_sm / u64::from(blocks.max(1));
        let allocated = share - share % self.shared_unit;
        let usable = allocated.saturating_sub(self.reserved_shared);
        usable.min(self.max_shared_per_block)
    }

    /// The most threads with which a kernel of this many registers can launch.
    pub fn largest_block(&self, registers: u32) -> u32 {
        let mut sizes = (1..=MAX_BLOCK_SIZE / WARP).rev();
        let warps = sizes.find(|&warps| self.blocks_by_registers(registers, warps) > 0);
        warps.unwrap_or(0) * WARP
    }

    fn blocks_by_registers(&self, registers: u32, warps: u32) -> u32 {
        if registers == 0 {
            return u32::MAX;
        }
        if registers > MAX_REGISTERS {
            return 0;
        }
        let per_warp = registers.next_multiple_of(REGISTER_UNIT) * WARP;
        if warps.next_multiple_of(LAUNCH_PARTITIONS) > self.registers_per_block / per_warp {
            return 0;
        }
        REGISTERS_PER_SM / self.partitions / per_warp * self.partitions / warps
    }

    fn blocks_by_shared(&self, bytes: u64) -> u32 {
        if bytes > self.max_shared_per_block {
            return 0;
        }
        let allocated = (bytes + self.reserved_shared).next_multiple_of(self.shared_unit);
        let blocks = self.shared_per_sm.checked_div(allocated);
        blocks.map_or(u32::MAX, |blocks| blocks as u32)
    }
}

fn warps_in(block_size: u32) -> u32 {
    block_size.div_ceil(WARP).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn occupancy(arch: &Architecture, block_size: u32, registers: u32, shared: u64) -> Occupancy {
        arch.occupancy(Usage {
            block_size,
            registers,
            shared_bytes: shared,
            barriers: 1,
        })
    }

    #[test]
    fn the_limiter_is_what_stops_one_more_block() {
        let ampere = Architecture::find("sm_80").unwrap();
        for (block_size, registers, shared, blocks, limiter) in [
            (448, 130, 0, 0, Limiter::Registers),
            (64, 48, 0, 20, Limiter::Registers),
            (128, 16, 41984, 3, Limiter::SharedMemory),
            (32, 16, 0, 32, Limiter::Blocks),
            (256, 32, 0, 8, Limiter::Warps),
        ] {
            let found = occupancy(ampere, block_size, registers, shared);
            assert_eq!((found.blocks, found.limiter), (blocks, limiter));
        }
    }

    #[test]
    fn absurd_usage_cannot_launch() {
        for arch in Architecture::all() {
            assert_eq!(occupancy(arch, u32::MAX, 32, 0).blocks, 0);
            assert_eq!(occupancy(arch, 32, u32::MAX, 0).blocks, 0);
            assert_eq!(occupancy(arch, 32, 32, u64::MAX).blocks, 0);
        }
    }

    #[test]
    fn each_way_back_is_the_last_value_that_fits() {
        for arch in Architecture::all() {
            for blocks in 1..=16 {
                let shared = arch.most_shared(blocks);
                assert!(occupancy(arch, 32, 16, shared).blocks >= blocks);
                assert!(occupancy(arch, 32, 16, shared + 1).blocks < blocks);
                for size in [32, 96, 256, 1000] {
                    let Some(most) = arch.most_registers(blocks, size) else {
                        assert!(occupancy(arch, size, 1, 0).blocks < blocks);
                        continue;
                    };
                    assert!(occupancy(arch, size, most, 0).blocks >= blocks);
                    assert!(occupancy(arch, size, most + 1, 0).blocks < blocks);
                }
            }
            for registers in 1..=MAX_REGISTERS {
                let size = arch.largest_block(registers);
                assert!(occupancy(arch, size, registers, 0).blocks > 0);
                assert_eq!(occupancy(arch, size + 1, registers, 0).blocks, 0);
            }
        }
    }
}
