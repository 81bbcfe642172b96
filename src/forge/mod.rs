//! The bot: fetch, compare, publish, gate.
//!
//! Its steps are written once, in `bot` and the modules that it calls. GitHub, which also stands
//! for Gitea, and GitLab supply only what differs, through `Forge`.

mod baseline;
mod bot;
mod comment;
mod configuration;
mod environment;
mod files;
mod github;
mod gitlab;
mod http;
mod label;
mod log;
mod pattern;
mod settings;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

pub use pattern::Pattern;
pub use settings::{MissingBaseline, Settings};

use crate::model::{Report, Verdict};
use crate::progress::Progress;
use environment::variable;
use http::{Answer, Artifact};
use log::Log;

/// Checks the change that this CI job runs for, and publishes the result on its forge.
pub fn run(settings: &Settings, progress: Arc<dyn Progress + Send>) -> Result<Verdict> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        if variable("GITHUB_EVENT_NAME").is_some() {
            bot::run(&github::GitHub::new(settings)?, settings, progress).await
        } else if variable("CI_API_V4_URL").is_some() {
            bot::run(&gitlab::GitLab::new(settings)?, settings, progress).await
        } else {
            bail!(
                "`ptxlint ci` runs in a job of GitHub, Gitea or GitLab, and neither \
                 GITHUB_EVENT_NAME nor CI_API_V4_URL is set; elsewhere, use \
                 `ptxlint --baseline BASE --deny regression HEAD`"
            )
        }
    })
}

/// What the bot asks of a forge. An error never stands for "there is none".
trait Forge {
    fn job(&self) -> &Job;

    /// What this job was started for.
    async fn subject(&self) -> Result<Subject>;

    /// A file of the repository, if the commit has it.
    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>>;

    /// The commit and the nearest of its ancestors, newest first, if the token can list them.
    async fn history(&self, commit: &str) -> Result<Option<Vec<String>>>;

    async fn first_parent(&self, commit: &str) -> Result<Option<String>>;

    /// The builds of a commit that can be a baseline, newest first. No pull request started them.
    async fn builds_of(&self, commit: &str) -> Result<Vec<Build>>;

    /// The same, for the latest commits of a branch.
    async fn builds_on(&self, branch: &str) -> Result<Vec<Build>>;

    /// The artifacts of a build that the settings name, one for each name.
    async fn artifacts(&self, build: &Build) -> Result<Vec<Artifact>>;

    /// A pull request as it is now.
    async fn pull(&self, number: u64) -> Result<Pull>;

    /// A pull request's labels as they are now.
    async fn labels(&self, number: u64) -> Result<Vec<String>>;

    /// How a label was last applied, if the forge tells.
    async fn labelling(&self, pull: &Pull, label: &str) -> Result<Option<Labelling>>;

    async fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// The account that the token writes as, if the forge tells.
    async fn account(&self) -> Result<Option<String>>;

    /// Tries once to replace a comment's text, or to create a comment. Returns its address.
    async fn write_comment(
        &self,
        number: u64,
        id: Option<u64>,
        body: &str,
    ) -> Answer<Option<String>>;

    /// Hands the result to the forge's own displays.
    async fn publish(&self, outcome: &Outcome<'_>) -> Result<()>;

    /// Tells the forge's own displays that there is no result, in Markdown.
    async fn publish_failure(&self, summary: &str) -> Result<()>;
}

/// What is known of the job without asking the forge.
struct Job {
    api: http::Api,
    log: Log,
    workspace: PathBuf,
    /// Whether the workspace holds the commit that was built, if it holds any.
    workspace_is_head: bool,
    /// GitLab's job token, which reads little and writes nothing.
    token_is_limited: bool,
    /// Followed by a commit and a path, the page of a file.
    files_url: Option<String>,
    run_url: Option<String>,
    /// How many characters a comment may have.
    comment_limit: usize,
    /// How users make a commit's artifact, as the end of "To get one, ...".
    baseline_remedy: &'static str,
}

/// The build to be checked.
struct Subject {
    build: Build,
    /// The commit that users know it by: for a test merge, the pull request's head.
    head: String,
    purpose: Purpose,
}

enum Purpose {
    /// It may still be turned down.
    Change(Change),
    /// A push to the default branch or a protected one: too late to gate.
    Landed,
    /// A manual or scheduled run, a tag and the like, which have no base commit.
    Snapshot,
}

struct Change {
    /// The commit that the head was really built on.
    base: String,
    /// The branch that it is meant for, and the default branch if that is another.
    branches: Vec<String>,
    review: Option<Review>,
}

#[derive(Clone, Copy)]
enum Review {
    Open(u64),
    /// In a merge queue: the pull request's label counts, and its comment is left alone.
    Queued(u64),
}

/// A workflow run or a pipeline.
#[derive(Clone)]
struct Build {
    id: u64,
    commit: String,
    progress: BuildProgress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BuildProgress {
    Running,
    Succeeded,
    Failed,
}

struct Pull {
    number: u64,
    head: String,
    branch: String,
}

struct Labelling {
    by: Option<String>,
    /// Whether the pull request already had its present head.
    is_after_push: bool,
}

struct Comment {
    id: u64,
    author: Author,
    body: String,
    url: Option<String>,
}

#[derive(PartialEq, Eq)]
enum Author {
    /// The account that a job's own token writes as, which no person can log in to.
    Runner,
    Account(String),
    Unknown,
}

/// All that a finished check has to show.
struct Outcome<'a> {
    subject: &'a Subject,
    report: &'a Report,
    context: &'a crate::report::Context,
    files: &'a files::Files,
    comment_url: Option<String>,
    /// The pull request has a newer head, whose own run reports on it.
    superseded: bool,
}

impl Subject {
    fn change(&self) -> Option<&Change> {
        match &self.purpose {
            Purpose::Change(change) => Some(change),
            Purpose::Landed | Purpose::Snapshot => None,
        }
    }

    fn review(&self) -> Option<Review> {
        self.change()?.review
    }
}

impl Change {
    fn new(base: String, target: &str, default: Option<&str>, review: Option<Review>) -> Self {
        let other = default.filter(|default| *default != target);
        let branches = [target].into_iter().chain(other).map(String::from);
        Self {
            base,
            branches: branches.collect(),
            review,
        }
    }
}

/// The first characters of a commit's name, as forges show it.
fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
