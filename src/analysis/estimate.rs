//! Estimates a kernel's registers where ptxas cannot run.
//!
//! ptxas needs some registers to hold the live values. While more cost no occupancy, it also takes
//! some to start loads early. Both amounts are linear in what liveness shows; `docs/accuracy.md`
//! gives the error, and `tests/analysis/estimate.rs` fits the weights.

use crate::gpu::{Architecture, MAX_REGISTERS};
use crate::model::{Bounds, Code};

/// One for each term of the need, and a last one for the loads that start early.
pub type Weights = [f64; 9];

pub const WEIGHTS: Weights = [4.0, 0.67, 0.3, 1.85, 1.09, 0.51, 3.59, 1.02, 0.7];

/// What ptxas gives the smallest kernel that does anything, and the smallest that calls a routine.
const LEAST: u32 = 8;
const LEAST_WITH_SUBROUTINE: u32 = 24;
/// The registers that cost no occupancy on most architectures.
const USUALLY_FREE: u32 = 32;

/// The registers that ptxas would probably give each thread.
pub fn estimate(code: &Code, bounds: &Bounds, arch: &str) -> u32 {
    Estimate::new(code, bounds, arch).with(&WEIGHTS).round() as u32
}

/// A kernel's registers as a function of the weights.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    need: [f64; 8],
    early_loads: f64,
    /// As many as cost no occupancy, or as `.minnctapersm` leaves.
    free: f64,
    least: f64,
    most: f64,
}

impl Estimate {
    pub fn new(code: &Code, bounds: &Bounds, arch: &str) -> Self {
        let (arch, demand) = (Architecture::find(arch), code.demand);
        let fitting = |blocks, threads| arch?.most_registers(blocks, threads);
        let by_threads = bounds.threads().and_then(|threads| {
            // ptxas ignores a number of blocks that can never be resident.
            fitting(bounds.min_blocks.unwrap_or(1), threads).or(fitting(1, threads))
        });
        let most = bounds
            .max_registers
            .or(by_threads)
            .unwrap_or(MAX_REGISTERS)
            .min(MAX_REGISTERS);
        let free = match bounds.min_blocks.and(by_threads) {
            Some(_) => most,
            None => arch
                .and_then(|arch| fitting(arch.max_warps / 8, 256))
                .unwrap_or(USUALLY_FREE),
        };
        let least = match demand {
            _ if demand.sets_register_count && bounds.max_registers.or(by_threads).is_some() => {
                most
            }
            _ if demand.has_subroutine => LEAST_WITH_SUBROUTINE,
            _ if code.instructions > 1 => LEAST,
            _ => LEAST / 2,
        };
        let peak = f64::from(code.pressure.peak);
        Self {
            need: [
                1.0,
                peak,
                f64::from(demand.anchored),
                f64::from(demand.long_instructions).ln_1p(),
                (code.integer_division.count as f64).sqrt(),
                f64::from(demand.hoistable_in_loops).sqrt(),
                f64::from(code.calls.count > 0),
                if demand.is_debug { peak } else { 0.0 },
            ],
            early_loads: f64::from(demand.hoistable).min(peak),
            free: free.into(),
            least: least.into(),
            most: most.into(),
        }
    }

    pub fn with(&self, [need @ .., early_loads]: &Weights) -> f64 {
        let need: f64 = need
            .iter()
            .zip(self.need)
            .map(|(weight, term)| weight * term)
            .sum();
        let wish = need + early_loads * self.early_loads;
        wish.min(self.free).max(need).max(self.least).min(self.most)
    }
}
