//! Target names such as `sm_90a`, and which of them has the features of which.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The compute capability without its dot.
    pub number: u32,
    pub variant: Variant,
}

/// From the most portable to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    /// Runs on every later architecture.
    Plain,
    /// `f`: runs on the later members of its family.
    Family,
    /// `a`: runs on this architecture alone.
    Architecture,
}

impl Target {
    /// Reads `sm_90a` or `compute_90`, whether or not such a GPU exists.
    pub fn parse(name: &str) -> Option<Self> {
        let rest = name
            .strip_prefix("sm_")
            .or_else(|| name.strip_prefix("compute_"))?;
        let (digits, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (digits, Variant::Architecture),
            (_, Some(digits)) => (digits, Variant::Family),
            _ => (rest, Variant::Plain),
        };
        if !digits.starts_with(|first| matches!(first, '1'..='9')) {
            return None;
        }
        let number = digits.parse().ok()?;
        Some(Self { number, variant })
    }

    /// Whether code for this target may use a feature that `needed` introduced.
    pub fn provides(self, needed: Self) -> bool {
        let (have, need) = (self.current_number(), needed.current_number());
        match needed.variant {
            Variant::Plain => have >= need,
            Variant::Family => {
                self.variant != Variant::Plain && have / 10 == need / 10 && have >= need
            }
            Variant::Architecture => self.variant == Variant::Architecture && have == need,
        }
    }

    /// CUDA 13 renamed `sm_101` to `sm_110`.
    pub(super) fn current_number(self) -> u32 {
        if self.number == 101 { 110 } else { self.number }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.variant {
            Variant::Plain => "",
            Variant::Family => "f",
            Variant::Architecture => "a",
        };
        write!(f, "sm_{}{suffix}", self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_and_written() {
        for name in ["sm_50", "sm_90a", "sm_100f", "sm_999"] {
            assert_eq!(Target::parse(name).unwrap().to_string(), name);
        }
        assert_eq!(Target::parse("compute_90a"), Target::parse("sm_90a"));
        for name in [
            "", "sm_", "sm_a", "sm_+80", "sm_080", "sm_86,", "sm_90af", "80",
        ] {
            assert_eq!(Target::parse(name), None, "{name}");
        }
    }

    #[test]
    fn features_carry_over_as_far_as_their_variant_allows() {
        for (have, need, expected) in [
            ("sm_90a", "sm_80", true),
            ("sm_75", "sm_80", false),
            ("sm_90", "sm_90a", false),
            ("sm_100a", "sm_90a", false),
            ("sm_100f", "sm_100a", false),
            ("sm_103a", "sm_100f", true),
            ("sm_103", "sm_100f", false),
            ("sm_100f", "sm_103f", false),
            ("sm_120f", "sm_100f", false),
            ("sm_101a", "sm_100f", false),
            ("sm_101a", "sm_110a", true),
        ] {
            let [have, need] = [have, need].map(|name| Target::parse(name).unwrap());
            assert_eq!(have.provides(need), expected, "{have} {need}");
        }
    }
}
