//! The variables that a CI job is given. Runners pass an unset one as an empty string.

use std::path::PathBuf;

use anyhow::{Context, Result};

pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| format!("{name} is not set"))
}

pub fn number(name: &str) -> Result<u64> {
    let value = required(name)?;
    value
        .parse()
        .with_context(|| format!("{name} is `{value}`, not a number"))
}

/// The folder that the variable names, or else the working directory.
pub fn folder(name: &str) -> PathBuf {
    variable(name).unwrap_or_else(|| ".".into()).into()
}
