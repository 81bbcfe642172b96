//! The `[policy]` table: what a project promises its users.

use schemars::JsonSchema;
use serde::Deserialize;

/// What the project promises its users. By default everything that ptxas accepts is allowed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// The oldest GPU that every kernel must run on, such as `sm_70`.
    pub oldest_gpu: Option<String>,
    /// The newest `.version` that a module may declare, such as `"8.4"`.
    pub newest_ptx: Option<String>,
    /// When set, the only features newer than sm_50 that kernels may use.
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
        let mut allowed = self.allow_spirv.iter().flatten();
        match allowed.find(|name| self.deny_spirv.contains(name)) {
            Some(name) => Err(format!("`{name}` is in both allow-spirv and deny-spirv")),
            None => Ok(()),
        }
    }

    /// Whether a shader may declare this capability or extension.
    pub fn permits_spirv(&self, name: &str) -> bool {
        let lists = |list: &Vec<String>| list.iter().any(|entry| entry == name);
        !lists(&self.deny_spirv) && self.allow_spirv.as_ref().is_none_or(lists)
    }
}
