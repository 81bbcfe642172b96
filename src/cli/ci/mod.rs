//! `ptxlint ci`: its flags, which are also the action's inputs.
//!
//! A runner passes every input as text, and an unset one as empty text, so values are read here
//! rather than by clap.

mod typed;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::Deny;
use crate::forge::{self, MissingBaseline, Pattern, Settings};
use crate::model::Verdict;
use crate::pipeline::Request;
use typed::{choice, list, number, paths, switch, text};

const BASELINE_WAIT_SECONDS: u64 = 60;

/// Not `Debug`, as it holds the token.
#[derive(clap::Args)]
pub struct Arguments {
    /// The forge's access token [default: PTXLINT_TOKEN, else the job's own]
    #[arg(long, env = "INPUT_TOKEN", hide_env = true)]
    token: Option<String>,

    /// The artifact's name, or a glob; on GitLab, the name of the job that makes it [default: ptx]
    #[arg(long, env = "INPUT_ARTIFACT", hide_env = true, value_name = "NAME")]
    artifact: Vec<String>,

    /// Local files, folders or globs in place of this build's artifact
    #[arg(long, env = "INPUT_PATH", hide_env = true)]
    path: Vec<String>,

    /// A local file or folder in place of the base commit's artifact
    #[arg(
        long,
        env = "INPUT_BASELINE-PATH",
        hide_env = true,
        value_name = "PATH"
    )]
    baseline_path: Option<String>,

    /// What fails the job: regression, a level, rule codes, or none [default: regression]
    #[arg(long, env = "INPUT_DENY", hide_env = true, value_name = "WHAT")]
    deny: Vec<String>,

    /// Whether to comment on the pull request [default: true]
    #[arg(long, env = "INPUT_COMMENT", hide_env = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    comment: Option<String>,

    /// Whether to upload the SARIF file to GitHub's code scanning [default: true]
    #[arg(long, env = "INPUT_SARIF", hide_env = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    sarif: Option<String>,

    /// Where to write SARIF; the JSON and HTML reports go beside it [default: ptxlint.sarif]
    #[arg(long, env = "INPUT_SARIF-FILE", hide_env = true, value_name = "FILE")]
    sarif_file: Option<String>,

    /// Keeps the comments, files and results of matrix jobs apart
    #[arg(long, env = "INPUT_ID", hide_env = true)]
    id: Option<String>,

    /// The configuration's path in the repository [default: ptxlint.toml]
    #[arg(long, env = "INPUT_CONFIG", hide_env = true, value_name = "FILE")]
    config: Option<String>,

    /// pass or fail, when there is no baseline [default: pass only if there never was one]
    #[arg(
        long,
        env = "INPUT_MISSING-BASELINE",
        hide_env = true,
        value_name = "WHAT"
    )]
    missing_baseline: Option<String>,

    /// How long to wait for a base build that is still running [default: 60]
    #[arg(
        long,
        env = "INPUT_BASELINE-WAIT",
        hide_env = true,
        value_name = "SECONDS"
    )]
    baseline_wait: Option<String>,

    /// The workflow file that builds the base branch [default: the one that built the head]
    #[arg(
        long,
        env = "INPUT_BASELINE-WORKFLOW",
        hide_env = true,
        value_name = "FILE"
    )]
    baseline_workflow: Option<String>,

    /// The architecture to judge for, such as sm_90 [default: each module's target]
    #[arg(long, env = "INPUT_ARCH", hide_env = true)]
    arch: Option<String>,

    /// Threads in a block, for occupancy [default: each kernel's launch bounds]
    #[arg(
        long,
        env = "INPUT_BLOCK-SIZE",
        hide_env = true,
        value_name = "THREADS"
    )]
    block_size: Option<String>,
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    forge::run(&arguments.settings()?, super::progress::for_stderr().into())
}

impl Arguments {
    fn settings(self) -> Result<Settings> {
        let request = Request {
            head: paths(&self.path).context("cannot use `path`")?,
            baseline: text(self.baseline_path).map(PathBuf::from),
            deny: Deny::parse(&list_or("regression", &self.deny))?,
            arch: text(self.arch).map(|arch| arch.to_lowercase()),
            block_size: number("block-size", self.block_size)?,
            ..Request::default()
        };
        let wait = number("baseline-wait", self.baseline_wait)?;
        Ok(Settings {
            token: text(self.token).or_else(|| text(std::env::var("PTXLINT_TOKEN").ok())),
            artifact: Pattern::new(list_or("ptx", &self.artifact))?,
            comment: switch("comment", self.comment)?.unwrap_or(true),
            upload_sarif: switch("sarif", self.sarif)?.unwrap_or(true),
            sarif_file: text(self.sarif_file).map(PathBuf::from),
            id: text(self.id),
            config: text(self.config).map(PathBuf::from),
            missing_baseline: choice::<MissingBaseline>("missing-baseline", self.missing_baseline)?,
            baseline_wait: Duration::from_secs(wait.unwrap_or(BASELINE_WAIT_SECONDS)),
            baseline_workflow: text(self.baseline_workflow),
            request,
        })
    }
}

/// An input that is unset, or that a mistyped expression left empty, has its default.
fn list_or(default: &str, values: &[String]) -> Vec<String> {
    let items = Some(list(values)).filter(|items| !items.is_empty());
    items.unwrap_or_else(|| vec![default.into()])
}
