//! What a module declares, and what it needs declared.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use foldhash::HashMap;
use rspirv::spirv::Capability;

use super::grammar::{self, CAPABILITY};
use crate::model::Version;

pub const NON_SEMANTIC_INFO: &str = "SPV_KHR_non_semantic_info";
pub const AMD_HALF_FLOAT: &str = "SPV_AMD_gpu_shader_half_float";
pub const AMD_INT16: &str = "SPV_AMD_gpu_shader_int16";
/// Extensions that only add a set of instructions, which has a grammar of its own.
const AMD_SETS: [&str; 2] = ["SPV_AMD_gcn_shader", "SPV_AMD_shader_trinary_minmax"];

/// Something that a device must support.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    Capability(u32),
    Extension(String),
    /// This version or a later one.
    Since(Version),
    /// This version or an earlier one.
    Until(Version),
}

/// Something in a module, and the features of which any one enables it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    /// Such as `a 64-bit float` or `OpGroupNonUniformElect`.
    pub subject: String,
    pub any_of: Vec<Feature>,
}

/// The head of a module.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub version: Version,
    /// The capabilities and extensions that it lists.
    pub listed: BTreeSet<Feature>,
    /// The capabilities that those imply.
    pub implied: BTreeSet<Feature>,
}

/// Every known extension, with the version that absorbed all of it.
static EXTENSIONS: LazyLock<HashMap<&str, Option<Version>>> = LazyLock::new(|| {
    let outside_grammar = AMD_SETS.into_iter().chain([AMD_HALF_FLOAT, AMD_INT16]);
    let mut extensions: HashMap<_, _> = outside_grammar.map(|name| (name, None)).collect();
    extensions.insert(NON_SEMANTIC_INFO, Some(Version::new(1, 6)));
    for item in grammar::items() {
        for name in &item.extensions {
            let since = extensions.entry(name).or_insert(item.since);
            *since = since.zip(item.since).map(|(a, b)| a.max(b));
        }
    }
    extensions
});

/// Whether a policy can mean something by this name: a capability, or anything like an extension.
pub fn is_feature_name(name: &str) -> bool {
    name.starts_with("SPV_")
        || grammar::items().any(|item| item.kind == CAPABILITY && item.names.contains(&name))
}

impl Feature {
    pub fn extension(name: &str) -> Self {
        Self::Extension(name.to_owned())
    }

    pub fn is_known(&self) -> bool {
        match self {
            Self::Capability(value) => grammar::find(CAPABILITY, *value).is_some(),
            Self::Extension(name) => EXTENSIONS.contains_key(&**name),
            Self::Since(_) | Self::Until(_) => true,
        }
    }

    /// All that a policy may call it.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Capability(value) => grammar::find(CAPABILITY, *value)
                .map(|item| item.names.clone())
                .unwrap_or_default(),
            Self::Extension(name) => vec![name],
            Self::Since(_) | Self::Until(_) => Vec::new(),
        }
    }

    /// The version from which an extension is core.
    pub fn absorbed_by(&self) -> Option<Version> {
        match self {
            Self::Extension(name) => *EXTENSIONS.get(&**name)?,
            _ => None,
        }
    }
}

impl From<Capability> for Feature {
    fn from(capability: Capability) -> Self {
        Self::Capability(capability as u32)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Capability(value) => match grammar::find(CAPABILITY, *value) {
                Some(item) => f.write_str(item.name()),
                None => write!(f, "capability {value}"),
            },
            Self::Extension(name) => f.write_str(name),
            Self::Since(version) => write!(f, "SPIR-V {version}"),
            Self::Until(version) => write!(f, "SPIR-V {version} or earlier"),
        }
    }
}

impl Declared {
    pub fn has(&self, feature: &Feature) -> bool {
        match feature {
            Feature::Since(version) => self.version >= *version,
            Feature::Until(version) => self.version <= *version,
            _ => self.listed.contains(feature) || self.implied.contains(feature),
        }
    }

    pub fn meets(&self, need: &Need) -> bool {
        need.any_of.iter().any(|feature| self.has(feature))
    }

    pub(super) fn add(&mut self, feature: Feature) {
        let mut pending = Vec::new();
        if let Feature::Capability(value) = feature {
            pending.push(value);
        }
        self.listed.insert(feature);
        while let Some(value) = pending.pop() {
            let implied = grammar::find(CAPABILITY, value)
                .into_iter()
                .flat_map(|item| &item.capabilities);
            pending
                .extend(implied.filter(|&&value| self.implied.insert(Feature::Capability(value))));
        }
    }
}
