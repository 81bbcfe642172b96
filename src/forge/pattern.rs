//! The names of the artifacts to check.

use std::fmt;

use anyhow::{Context, Result};
use globset::{Glob, GlobSet};

/// Names or globs.
pub struct Pattern {
    names: Vec<String>,
    globs: GlobSet,
}

impl Pattern {
    pub fn new(names: Vec<String>) -> Result<Self> {
        let glob = |name: &String| Glob::new(name).context("`artifact` is no name or glob");
        let globs = names.iter().map(glob).collect::<Result<Vec<_>>>()?;
        let globs = GlobSet::new(globs)?;
        Ok(Self { names, globs })
    }

    /// A GitLab job may be named `ptx: [sm_80]`, so a name always matches itself.
    pub(super) fn matches(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name) || self.globs.is_match(name)
    }

    /// The only name that matches, if there is just one.
    pub(super) fn literal(&self) -> Option<&str> {
        match self.names.as_slice() {
            [name] if globset::escape(name) == *name => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.names.join("` or `"))
    }
}
