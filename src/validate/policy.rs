//! The `[policy]` table: what a project promises its users.

use schemars::JsonSchema;
use serde::Deserialize;

use super::code;
use super::isa::{ISA, Section};
use super::releases::oldest_driver;
use crate::gpu::{Target, Variant};
use crate::model::{Problem, Requirements, Site, Version};
use crate::spirv;

/// What the project promises its users. By default everything that ptxas accepts is allowed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// The oldest GPU that every kernel must be built for, such as `"sm_70"`.
    pub oldest_gpu: Option<String>,
    /// The newest `.version` that a module may declare, such as `"8.4"`.
    pub newest_ptx: Option<String>,
    /// When set, the only features beyond sm_50's that kernels may use.
    pub allow_features: Option<Vec<String>>,
    /// Features that no kernel may use, such as `wgmma`, `atom.f64` or `%clock64`.
    pub deny_features: Vec<String>,
    /// When set, the only externs that may stay unresolved besides the CUDA runtime's, by prefix.
    pub allow_externs: Option<Vec<String>>,
    /// When set, the only SPIR-V capabilities and extensions that shaders may declare.
    pub allow_spirv: Option<Vec<String>>,
    /// SPIR-V capabilities and extensions that no shader may declare.
    pub deny_spirv: Vec<String>,
}

impl Policy {
    /// Refuses options that are malformed or contradict one another, saying why.
    pub fn check(&self) -> Result<(), String> {
        self.check_promises()?;
        self.check_features()?;
        let mut prefixes = self.allow_externs.iter().flatten();
        if let Some(pattern) = prefixes.find(|prefix| prefix.contains(['*', '?'])) {
            return Err(format!(
                "allow-externs takes prefixes, not patterns such as `{pattern}`"
            ));
        }
        let mut names = self.allow_spirv.iter().flatten().chain(&self.deny_spirv);
        if let Some(name) = names.find(|name| !spirv::is_feature_name(name)) {
            return Err(format!("`{name}` is not a SPIR-V capability or extension"));
        }
        match self
            .allow_spirv
            .iter()
            .flatten()
            .find(|name| self.deny_spirv.contains(name))
        {
            Some(name) => Err(format!("`{name}` is in both allow-spirv and deny-spirv")),
            None => Ok(()),
        }
    }

    fn check_promises(&self) -> Result<(), String> {
        if let Some(name) = &self.oldest_gpu {
            let gpu = self
                .gpu()
                .ok_or_else(|| format!("oldest-gpu is `{name}`; write it as `sm_70`"))?;
            if gpu.variant != Variant::Plain {
                return Err(format!(
                    "oldest-gpu names a GPU, not a target: write `sm_{}` for `{name}`",
                    gpu.number
                ));
            }
            if ISA.first_version(gpu).is_none() && gpu.number < ISA.newest_target() {
                return Err(format!("oldest-gpu is `{name}`, but there is no such GPU"));
            }
        }
        let Some(text) = &self.newest_ptx else {
            return Ok(());
        };
        let newest = self
            .version()
            .filter(|&version| ISA.versions.contains(&version) || version > ISA.newest_version());
        let newest = newest.ok_or_else(|| {
            format!("newest-ptx is `{text}`, which is not a PTX version such as \"8.4\"")
        })?;
        if newest.major > ISA.newest_version().major + 1 {
            return Err(format!(
                "newest-ptx is `{text}`, which looks like a CUDA release; it takes a PTX version such as \"8.4\""
            ));
        }
        match self
            .gpu()
            .and_then(|gpu| Some((gpu, ISA.first_version(gpu)?)))
        {
            Some((gpu, first)) if first > newest => Err(format!(
                "oldest-gpu is {gpu}, which PTX {newest} cannot name: raise newest-ptx to {first}, or lower oldest-gpu"
            )),
            _ => Ok(()),
        }
    }

    fn check_features(&self) -> Result<(), String> {
        let allowed = || self.allow_features.iter().flatten();
        if let Some(unknown) = allowed()
            .chain(&self.deny_features)
            .find(|pattern| !is_feature(pattern))
        {
            return Err(format!(
                "`{unknown}` is not an instruction, modifier, special register or directive that ptxlint knows"
            ));
        }
        for feature in allowed() {
            if let Some(denied) = self
                .deny_features
                .iter()
                .find(|denied| covers(denied, feature))
            {
                return Err(format!(
                    "allow-features has `{feature}`, which `{denied}` in deny-features forbids"
                ));
            }
            if let Some((first, newest)) = first_version(feature)
                .zip(self.version())
                .filter(|(first, newest)| first > newest)
            {
                return Err(format!(
                    "allow-features has `{feature}`, which needs PTX {first}, but newest-ptx is {newest}"
                ));
            }
        }
        Ok(())
    }

    fn gpu(&self) -> Option<Target> {
        Target::parse(self.oldest_gpu.as_ref()?)
    }

    fn version(&self) -> Option<Version> {
        Version::parse(self.newest_ptx.as_ref()?)
    }

    /// Judges one kernel by all the targets that it is built for: one must run on the oldest GPU.
    pub fn gpu_problem(
        &self,
        declared: &[&str],
        requirements: &Requirements,
        site: &Site,
    ) -> Option<Problem> {
        let gpu = self.gpu()?;
        // A build for an older GPU's own features does not run on this one.
        let runs = |target| {
            Target {
                variant: Variant::Architecture,
                ..gpu
            }
            .provides(target)
        };
        let targets = || declared.iter().filter_map(|name| Target::parse(name));
        let oldest = targets().min().filter(|_| !targets().any(runs))?;
        let cause = requirements
            .target
            .as_ref()
            .filter(|need| Target::parse(&need.minimum).is_some_and(|target| !runs(target)));
        let message = match cause {
            Some(need) => format!(
                "needs {} for `{}`, but the policy promises {gpu}",
                need.minimum, need.feature
            ),
            None => format!("is built for {oldest} at the oldest, but the policy promises {gpu}"),
        };
        let site = cause.map_or(site, |need| &need.site).clone();
        Some(Problem {
            code: code::PROMISE,
            message,
            site,
        })
    }

    pub(super) fn objection_to_version(&self, declared: Version) -> Option<String> {
        let newest = self.version().filter(|&newest| declared > newest)?;
        let driver = oldest_driver(declared)
            .map(|driver| format!(", which needs driver {driver}"))
            .unwrap_or_default();
        Some(format!(
            "the module declares PTX {declared}{driver}, but the policy promises PTX {newest}"
        ))
    }

    /// Why an opcode, special register or directive may not be used.
    pub(super) fn objection_to(
        &self,
        spelling: &str,
        is_optional: impl Fn() -> bool,
    ) -> Option<String> {
        if let Some(denied) = self
            .deny_features
            .iter()
            .find(|denied| covers(denied, spelling))
        {
            return Some(format!(
                "`{spelling}` is forbidden by `{denied}` in the policy's deny-features"
            ));
        }
        let is_allowed = self
            .allow_features
            .as_ref()?
            .iter()
            .any(|allowed| covers(allowed, spelling));
        (!is_allowed && is_optional())
            .then(|| format!("`{spelling}` is not in the policy's allow-features"))
    }

    /// `None` if the policy does not say.
    pub(super) fn permits_extern(&self, name: &str) -> Option<bool> {
        Some(
            self.allow_externs
                .as_ref()?
                .iter()
                .any(|prefix| name.starts_with(prefix)),
        )
    }

    /// Whether a shader may declare this capability or extension.
    pub fn permits_spirv(&self, name: &str) -> bool {
        let lists = |list: &Vec<String>| list.iter().any(|entry| entry == name);
        !lists(&self.deny_spirv) && self.allow_spirv.as_ref().is_none_or(lists)
    }
}

/// A pattern is an instruction, or nothing for any, and modifiers that must all be there.
fn covers(pattern: &str, spelling: &str) -> bool {
    let (mut wanted, mut words) = (pattern.split('.'), spelling.split('.'));
    let (instruction, first_word) = (wanted.next(), words.next());
    (instruction == Some("") || instruction == first_word)
        && wanted.all(|modifier| words.clone().any(|word| word == modifier))
}

/// The sections of the table that a pattern with an instruction can match.
fn sections(pattern: &str) -> impl Iterator<Item = &'static Section> {
    let all = ISA
        .sections(pattern.split('.').next().unwrap_or(pattern))
        .iter();
    all.filter(move |section| pattern.split('.').all(|word| section.has_word(word)))
}

fn is_feature(pattern: &str) -> bool {
    let is_modifiers = pattern
        .strip_prefix('.')
        .is_some_and(|rest| rest.split('.').all(|word| ISA.has_modifier(word)));
    is_modifiers
        || ISA.special(pattern).is_some()
        || ISA.feature(pattern).is_some()
        || sections(pattern).next().is_some()
}

/// A version before which nothing that the pattern matches exists.
fn first_version(pattern: &str) -> Option<Version> {
    let rows = sections(pattern).flat_map(Section::rows);
    let needs = rows.filter_map(|row| Some(&row.outcome.as_ref()?.0));
    let needs = needs.chain(ISA.special(pattern).map(|special| &special.need));
    needs.filter_map(|need| need.first_version()).min()
}
