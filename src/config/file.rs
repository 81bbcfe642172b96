//! The shape of `ptxlint.toml`.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, anyhow};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::levels::{Levels, Setting};
use super::percent::Percent;
use super::suggest::{unknown_rule, with_suggestion};
use super::{KernelName, Pattern};
use crate::gpu::MAX_BLOCK_SIZE;
use crate::model::{Finding, Rule, Unit};
use crate::ptxas::Argument;
use crate::validate::Policy;
use crate::{input, rules};

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub ptxas_args: Vec<Argument>,
    pub levels: Levels,
    pub kernels: Vec<KernelEntry>,
    pub acceptances: Vec<Acceptance>,
    pub exclude: Exclude,
    pub policy: Policy,
}

/// The configuration of ptxlint. Every key is optional.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "ptxlint.toml")]
struct File {
    /// The build's ptxas flags that the PTX does not record, such as `-maxrregcount=128`.
    #[schemars(with = "Vec<String>")]
    ptxas_args: Vec<Spanned<Argument>>,
    /// Levels and thresholds, by a rule's name or code.
    #[schemars(with = "BTreeMap<String, Setting>")]
    rules: BTreeMap<Spanned<String>, Setting>,
    #[schemars(with = "Vec<KernelEntry>")]
    kernel: Vec<Spanned<KernelEntry>>,
    #[schemars(with = "Vec<AcceptEntry>")]
    accept: Vec<Spanned<AcceptEntry>>,
    exclude: Exclude,
    #[schemars(with = "Option<Policy>")]
    policy: Option<Spanned<Policy>>,
}

/// What PTX cannot say about a launch. For each key, the first entry that matches and has it wins.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct KernelEntry {
    /// A glob on the demangled name.
    #[serde(rename = "match")]
    pub pattern: Pattern,
    /// Threads in a block.
    block_size: Option<u32>,
    /// Bytes of dynamic shared memory in a block.
    dynamic_shared: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchSettings {
    pub block_size: Option<u32>,
    pub dynamic_shared: Option<u64>,
}

/// What is not checked at all.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exclude {
    /// Globs on a module's path.
    pub files: Vec<Pattern>,
    /// Globs on the demangled name.
    pub kernels: Vec<Pattern>,
}

/// A deliberate trade-off, which stays visible and does not block.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct AcceptEntry {
    /// A glob on the demangled name.
    kernel: Pattern,
    /// A rule's name or code.
    rule: String,
    /// The most that the head's figure may be, in the rule's unit.
    up_to: Option<u64>,
    /// For `occupancy`: the least that it may be.
    down_to: Option<Percent>,
    reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Acceptance {
    pub kernel: Pattern,
    pub rule: &'static Rule,
    bound: Option<u64>,
    pub reason: String,
}

/// What is wrong, and where in the text.
type Mistake = (Range<usize>, String);

impl Config {
    /// Reads a `ptxlint.toml`; `origin` names it in errors.
    pub fn parse(bytes: &[u8], origin: &str) -> Result<Self> {
        let text = input::decode(bytes.to_vec());
        let file = toml::from_str::<File>(text.trim_end_matches('\0'));
        let file = file.map_err(|error| {
            (
                error.span().unwrap_or_default(),
                with_suggestion(error.message()),
            )
        });
        file.and_then(File::check).map_err(|(span, message)| {
            let line = text
                .bytes()
                .take(span.start)
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            anyhow!("{origin}, line {line}: {message}")
        })
    }

    /// The JSON Schema of `ptxlint.toml`, for editors.
    pub fn schema() -> String {
        format!("{:#}\n", schemars::schema_for!(File).as_value())
    }

    pub fn launch(&self, name: &KernelName) -> LaunchSettings {
        let matching = self
            .kernels
            .iter()
            .filter(|entry| entry.pattern.matches_kernel(name));
        matching.fold(LaunchSettings::default(), |settings, entry| {
            LaunchSettings {
                block_size: settings.block_size.or(entry.block_size),
                dynamic_shared: settings.dynamic_shared.or(entry.dynamic_shared),
            }
        })
    }
}

impl Exclude {
    pub fn has_file(&self, path: &str) -> bool {
        self.files.iter().any(|pattern| pattern.matches_path(path))
    }

    pub fn has_kernel(&self, symbol: &str) -> bool {
        let name = KernelName::new(symbol);
        self.kernels
            .iter()
            .any(|pattern| pattern.matches_kernel(&name))
    }
}

impl Acceptance {
    pub fn is_about(&self, name: &KernelName, finding: &Finding) -> bool {
        self.rule.code == finding.rule.code && self.kernel.matches_kernel(name)
    }

    /// The bound that the finding's figure is past, if it is.
    pub fn exceeded_by(&self, finding: &Finding) -> Option<u64> {
        let (bound, change) = self.bound.zip(finding.change)?;
        let is_past = if change.unit == Unit::Percent {
            change.after < bound
        } else {
            change.after > bound
        };
        is_past.then_some(bound)
    }
}

impl File {
    fn check(self) -> Result<Config, Mistake> {
        let mut levels = Levels::default();
        for (rule, setting) in self.rules {
            levels
                .set(rule.get_ref(), setting)
                .map_err(|message| (rule.span(), message))?;
        }
        let mut flags = BTreeMap::new();
        let ptxas_args = each(self.ptxas_args, |flag| {
            match flags.insert(flag.name().to_owned(), flag.clone()) {
                Some(other) if other != flag => Err(format!(
                    "`{}` contradicts `{}`; remove one",
                    flag.as_str(),
                    other.as_str()
                )),
                _ => Ok(flag),
            }
        })?;
        let policy = each(self.policy, |policy| policy.check().map(|()| policy))?.pop();
        Ok(Config {
            ptxas_args,
            levels,
            kernels: each(self.kernel, KernelEntry::check)?,
            acceptances: each(self.accept, AcceptEntry::check)?,
            exclude: self.exclude,
            policy: policy.unwrap_or_default(),
        })
    }
}

fn each<T, U>(
    entries: impl IntoIterator<Item = Spanned<T>>,
    mut check: impl FnMut(T) -> Result<U, String>,
) -> Result<Vec<U>, Mistake> {
    let checked = entries.into_iter().map(|entry| {
        let span = entry.span();
        check(entry.into_inner()).map_err(|message| (span, message))
    });
    checked.collect()
}

impl KernelEntry {
    fn check(self) -> Result<Self, String> {
        match (self.block_size, self.dynamic_shared) {
            (None, None) => {
                Err("this `[[kernel]]` says nothing; add `block-size` or `dynamic-shared`".into())
            }
            (Some(threads), _) if !(1..=MAX_BLOCK_SIZE).contains(&threads) => Err(format!(
                "`block-size` is {threads}; a block has 1 to {MAX_BLOCK_SIZE} threads"
            )),
            _ => Ok(self),
        }
    }
}

impl AcceptEntry {
    fn check(self) -> Result<Acceptance, String> {
        let rule = rules::find(&self.rule).ok_or_else(|| unknown_rule(&self.rule))?;
        if self.reason.trim().is_empty() {
            return Err("an acceptance needs a `reason`, for its reviewers".into());
        }
        let bound = match (rule.name, self.up_to, self.down_to) {
            ("occupancy", None, Some(Percent(least))) if least <= 100.0 => {
                Some(least.round() as u64)
            }
            ("occupancy", _, _) => {
                return Err(
                    "`occupancy` is accepted with `down-to`, a percentage, and no `up-to`".into(),
                );
            }
            (name, _, Some(_)) => {
                return Err(format!(
                    "only `occupancy` takes `down-to`; `{name}` takes `up-to`"
                ));
            }
            // Without a bound, one acceptance would hide every later growth.
            (name @ ("spills" | "local-memory"), None, _) => {
                return Err(format!("accepting `{name}` needs `up-to`, in bytes"));
            }
            (_, most, _) => most,
        };
        Ok(Acceptance {
            kernel: self.kernel,
            rule,
            bound,
            reason: self.reason.trim().to_owned(),
        })
    }
}
