//! The targets and versions that provide a feature.

use super::isa::ISA;
use super::problems::one_of;
use super::releases::oldest_driver;
use crate::gpu::Target;
use crate::model::Version;
use crate::ptx::Header;

/// A module's header, as far as the table knows it.
#[derive(Clone, Copy)]
pub struct Declared {
    /// `None` for one that we do not know, which may provide anything.
    pub target: Option<Target>,
    pub version: Version,
    /// Whether the table has all that this version allows. Newer ones may allow more, and the
    /// first ones had looser rules.
    pub is_tabled: bool,
}

/// From this target on, and from this version on.
type Corner = (Target, Version);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Need {
    /// Any of these provides it. The most portable come first.
    from: Vec<Corner>,
    /// Where it was removed again.
    until: Vec<Corner>,
}

impl Declared {
    pub fn of(header: &Header) -> Self {
        let target =
            Target::parse(&header.target).filter(|&target| ISA.first_version(target).is_some());
        let is_tabled = (Version::new(2, 3)..=ISA.newest_version()).contains(&header.version);
        Self {
            target,
            version: header.version,
            is_tabled,
        }
    }

    pub fn is_newer_than_table(self) -> bool {
        self.version > ISA.newest_version()
    }

    /// Whether only CUDA 12 or later, or a GPU without them, can load it.
    pub fn lacks_32_bit_addresses(self) -> bool {
        self.version.major >= 8 || self.target.is_some_and(|target| target.number >= 90)
    }

    fn provides(self, needed: Target) -> bool {
        self.target.is_none_or(|target| target.provides(needed))
    }
}

impl Need {
    /// Reads `sm_30@3.0 -sm_70@6.4`.
    pub fn parse(text: &str) -> Self {
        let mut need = Self::default();
        for word in text.split_ascii_whitespace() {
            let list = if word.starts_with('-') {
                &mut need.until
            } else {
                &mut need.from
            };
            list.extend(corner(word.trim_start_matches('-')));
        }
        need
    }

    pub fn is_met(&self, declared: Declared) -> bool {
        // A later version may have brought it to more targets.
        declared.is_newer_than_table()
            || (self.from.iter().any(|&corner| reaches(declared, corner))
                && self.removal(declared).is_none())
    }

    fn removal(&self, declared: Declared) -> Option<Corner> {
        declared.target?;
        self.until
            .iter()
            .copied()
            .find(|&corner| reaches(declared, corner))
    }

    /// The most portable target with which this module would still have it.
    pub fn least_target(&self, declared: Declared) -> Option<Target> {
        let corners = || self.from.iter();
        let reached = corners().find(|&&corner| reaches(declared, corner));
        let provided = || corners().find(|corner| declared.provides(corner.0));
        reached
            .or_else(provided)
            .or(self.from.first())
            .map(|corner| corner.0)
    }

    /// The first version that has it on this module's target, or else on any.
    pub fn least_version(&self, declared: Declared) -> Option<Version> {
        let provided = self
            .from
            .iter()
            .filter(|corner| declared.provides(corner.0));
        provided
            .map(|corner| corner.1)
            .min()
            .or(self.first_version())
    }

    pub fn first_version(&self) -> Option<Version> {
        self.from.iter().map(|corner| corner.1).min()
    }

    /// The targets that have it, without those that another of them implies.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        let all = self.from.iter().map(|corner| corner.0);
        let earlier = all.clone();
        all.enumerate().filter_map(move |(index, target)| {
            let implied = earlier
                .clone()
                .take(index)
                .any(|other| target.provides(other));
            (!implied).then_some(target)
        })
    }

    /// Why a module lacks it and what would provide it, to follow the feature's name.
    pub fn shortfall(&self, declared: Declared) -> String {
        let has = declared.version;
        if let Some((target, version)) = self.removal(declared) {
            return match ISA.first_version(target) {
                _ if target.number <= 20 => format!("was removed in PTX {version}"),
                first if first == Some(version) => format!("was removed in {target}"),
                _ => format!("was removed for {target} and later in PTX {version}"),
            };
        }
        let version = self
            .least_version(declared)
            .filter(|&version| version > has);
        let version = version.map(|version| match oldest_driver(version) {
            Some(driver) => format!("PTX {version} (driver {driver})"),
            None => format!("PTX {version}"),
        });
        let lacking = declared
            .target
            .filter(|_| !self.targets().any(|target| declared.provides(target)));
        let targets = one_of(self.targets());
        match (lacking, version) {
            (Some(target), Some(version)) => {
                format!(
                    "needs {targets} and {version}, but the module declares {target} and PTX {has}"
                )
            }
            (Some(target), None) => format!("needs {targets}, but the module declares {target}"),
            (None, version) => format!(
                "needs {}, but the module declares PTX {has}",
                version.unwrap_or_default()
            ),
        }
    }
}

/// Reads `sm_80@7.0`.
pub fn corner(word: &str) -> Option<Corner> {
    let (target, version) = word.split_once('@')?;
    Target::parse(target).zip(Version::parse(version))
}

fn reaches(declared: Declared, (target, version): Corner) -> bool {
    declared.version >= version && declared.provides(target)
}
