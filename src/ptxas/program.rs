//! One ptxas on this machine.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::process::{Finished, Sandbox};
use super::select::Need;
use crate::model::Release;

pub struct Ptxas {
    pub release: Release,
    /// Tells builds apart in cache keys, wherever they are installed.
    pub(super) identity: String,
    path: PathBuf,
    sandbox: Arc<Sandbox>,
}

impl Ptxas {
    pub fn open(path: &Path, sandbox: &Arc<Sandbox>) -> Result<Self> {
        let size = path
            .metadata()
            .with_context(|| format!("cannot find {}", path.display()))?
            .len();
        let runnable = sandbox.admit(&std::path::absolute(path)?)?;
        let banner = sandbox.run(&runnable, &["--version"], None)?.output;
        let release = Release::from_banner(&banner);
        Ok(Self {
            release: release.with_context(|| {
                format!(
                    "{} does not answer `--version` as ptxas does",
                    path.display()
                )
            })?,
            identity: format!("{banner}{size}"),
            path: runnable,
            sandbox: sandbox.clone(),
        })
    }

    /// Whether it knows this PTX version and architecture. Asking it beats keeping a table.
    pub fn accepts(&self, need: &Need) -> bool {
        let header = format!(".version {}\n.target {}\n", need.version, need.target);
        let finished = self.run(&["-arch", &need.arch], &header);
        finished.is_ok_and(|finished| finished.status.success())
    }

    pub(super) fn run(&self, arguments: &[&str], text: &str) -> Result<Finished> {
        self.sandbox.run(&self.path, arguments, Some(text))
    }
}

impl fmt::Display for Ptxas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ptxas {}", self.release)
    }
}
