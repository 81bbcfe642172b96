//! What a caller asks for.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::config::{Config, Deny};
use crate::gpu::{MAX_BLOCK_SIZE, Target};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Files, folders, archives, binaries, or `-` for standard input.
    pub head: Vec<PathBuf>,
    /// With one the head is compared; without, it is linted.
    pub baseline: Option<PathBuf>,
    pub config: Config,
    /// The base commit's, if it may differ. It then sets the levels, thresholds, exclusions and
    /// policy for both sides.
    pub baseline_config: Option<Config>,
    pub deny: Deny,
    /// Judges PTX for this architecture instead of its `.target`.
    pub arch: Option<String>,
    pub block_size: Option<u32>,
    pub exactness: Exactness,
    /// Never installs ptxas.
    pub offline: bool,
    /// Neither reads nor writes remembered figures.
    pub no_cache: bool,
    /// The text of a log of `ptxas -v`, whose figures are used instead of running it.
    pub ptxas_log: Option<String>,
    pub baseline_ptxas_log: Option<String>,
    /// Accepts every regression, for this reason.
    pub accept_all: Option<String>,
    /// Where the sources are; empty for the working folder.
    pub checkout: PathBuf,
    /// Keeps the normalised PTX of changed kernels, for the HTML report.
    pub listings: bool,
    /// Shows modules by their path below the given roots, as suits downloaded ones.
    pub relative_paths: bool,
}

/// Whether figures must come from ptxas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exactness {
    /// From a ptxas that is at hand, else estimated.
    #[default]
    IfFound,
    /// Installs ptxas if need be, and fails without it.
    Required,
    Estimate,
}

impl Request {
    /// The configuration that decides what is checked and what blocks.
    pub(super) fn gate(&self) -> &Config {
        self.baseline_config.as_ref().unwrap_or(&self.config)
    }

    pub(super) fn target(&self) -> Option<Target> {
        Target::parse(self.arch.as_deref()?)
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            !self.head.is_empty(),
            "there is nothing to check: give a file or a folder"
        );
        if let Some(arch) = &self.arch {
            ensure!(
                self.target().is_some(),
                "`{arch}` is not an architecture, such as sm_80 or sm_90a"
            );
        }
        if let Some(threads) = self.block_size {
            ensure!(
                (1..=MAX_BLOCK_SIZE).contains(&threads),
                "a block has 1 to {MAX_BLOCK_SIZE} threads, not {threads}"
            );
        }
        ensure!(
            self.baseline.is_none()
                || self.ptxas_log.is_some() == self.baseline_ptxas_log.is_some(),
            "a comparison needs a log for each side: give both --ptxas-report and --baseline-ptxas-report"
        );
        Ok(())
    }
}
