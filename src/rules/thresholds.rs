//! The sizes at which a change starts to count.

/// Percentages run from 0 to 100.
#[derive(Clone, Debug, PartialEq)]
pub struct Thresholds {
    pub local_memory: Growth,
    pub spills: Growth,
    /// A fall in resident warps of at least this blocks.
    pub occupancy_fall: f64,
    /// A fall in the number of kernels of more than this blocks.
    pub kernel_count_fall: f64,
    /// In instructions.
    pub code: Growth,
}

/// Growth counts when it is over both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub percent: f64,
    pub amount: u64,
}

impl Default for Thresholds {
    fn default() -> Self {
        let bytes = Growth {
            percent: 10.0,
            amount: 16,
        };
        Self {
            local_memory: bytes,
            spills: bytes,
            occupancy_fall: 10.0,
            kernel_count_fall: 50.0,
            code: Growth {
                percent: 50.0,
                amount: 200,
            },
        }
    }
}

impl Growth {
    pub fn is_exceeded(self, before: u64, after: u64) -> bool {
        let growth = after.saturating_sub(before);
        growth > self.amount && growth as f64 * 100.0 > before as f64 * self.percent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_must_be_over_both_limits() {
        let growth = Thresholds::default().spills;
        let cases = [
            (100, 116, false),
            (100, 117, true),
            (400, 440, false),
            (400, 441, true),
            (400, 0, false),
        ];
        for (before, after, exceeded) in cases {
            assert_eq!(
                growth.is_exceeded(before, after),
                exceeded,
                "{before} to {after}"
            );
        }
    }
}
