//! GitHub, GitHub Enterprise Server, and Gitea as far as its API is the same.

mod builds;
mod checkout;
mod event;
mod history;
mod publish;
mod pulls;
mod runner;

use std::cell::{Cell, OnceCell};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use serde::Deserialize;

use super::environment::{folder, required, variable};
use super::http::{Answer, Api, Artifact, Call, Kind, Tolerate};
use super::log::Log;
use super::{Build, Comment, Forge, Job, Labelling, Outcome, Pull, Settings, Subject};
use event::Event;

pub struct GitHub<'a> {
    job: Job,
    settings: &'a Settings,
    /// `owner/name`.
    repository: String,
    event: Event,
    /// The file name or the id of the workflow that builds baselines, once asked for.
    workflow: OnceCell<String>,
    /// Gitea lists runs only for the whole repository.
    lists_runs_by_workflow: Cell<bool>,
}

impl<'a> GitHub<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self> {
        let repository = required("GITHUB_REPOSITORY")?;
        let token = settings.token.clone().or_else(|| variable("GITHUB_TOKEN"));
        let home = variable("GITHUB_SERVER_URL")
            .map(|server| format!("{}/{repository}", server.trim_end_matches('/')));
        let event = Event::read()?;
        let job = Job {
            api: Api::github(&required("GITHUB_API_URL")?, token.as_deref())?,
            log: Log::WorkflowCommands,
            workspace: folder("GITHUB_WORKSPACE"),
            workspace_is_head: event.triggering_run().is_none(),
            token_is_limited: false,
            files_url: home.as_ref().map(|home| format!("{home}/blob")),
            run_url: home
                .zip(variable("GITHUB_RUN_ID"))
                .map(|(home, run)| format!("{home}/actions/runs/{run}")),
            comment_limit: 65_536,
            baseline_remedy: "let this workflow run on a push to the base branch, \
                              or name the one that does in `baseline-workflow`",
        };
        Ok(Self {
            job,
            settings,
            repository,
            event,
            workflow: OnceCell::new(),
            lists_runs_by_workflow: Cell::new(true),
        })
    }

    /// The address of a route of this repository.
    fn url(&self, route: &str) -> Url {
        let parts = ["repos", &self.repository, route];
        self.job
            .api
            .url(parts.iter().flat_map(|part| part.split('/')))
    }

    /// A call to a route of this repository that needs a permission, such as `actions: read`.
    fn call(&self, route: &str, permission: &str) -> Call<'_> {
        self.job
            .api
            .call(self.url(route))
            .remedy(self.remedy(permission))
    }

    fn remedy(&self, permission: &str) -> String {
        match permission.ends_with("write") && self.event.is_read_only() {
            true => "runs for forks and Dependabot get a read-only token, so the report is in the job summary; \
                     a second workflow on `workflow_run` can comment"
                .into(),
            false => format!("add `{permission}` to the workflow's `permissions`, and check the `token` input"),
        }
    }
}

impl Forge for GitHub<'_> {
    fn job(&self) -> &Job {
        &self.job
    }

    async fn subject(&self) -> Result<Subject> {
        self.subject_of_event().await
    }

    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        #[derive(Deserialize)]
        struct File {
            content: String,
            encoding: Option<String>,
        }
        let call = self.call(&format!("contents/{path}"), "contents: read");
        let file: File = match call.query("ref", commit).json().await {
            Err(failure)
                if failure.kind == Kind::Missing && !failure.text.contains("No commit found") =>
            {
                return Ok(None);
            }
            other => other?,
        };
        ensure!(
            file.encoding.is_none_or(|encoding| encoding == "base64"),
            "it is larger than 1 MB"
        );
        let bytes = BASE64_STANDARD.decode(file.content.replace('\n', ""));
        bytes.map(Some).context("the API sent invalid base64")
    }

    async fn history(&self, commit: &str) -> Result<Option<Vec<String>>> {
        self.ancestry(commit).await.tolerate(&[Kind::Missing])
    }

    async fn first_parent(&self, commit: &str) -> Result<Option<String>> {
        let parents = self.commit(commit).await?.parents;
        Ok(parents.into_iter().next().map(|parent| parent.sha))
    }

    async fn builds_of(&self, commit: &str) -> Result<Vec<Build>> {
        self.trusted_builds_of(commit).await
    }

    async fn builds_on(&self, branch: &str) -> Result<Vec<Build>> {
        self.trusted_builds_on(branch).await
    }

    async fn artifacts(&self, build: &Build) -> Result<Vec<Artifact>> {
        self.artifacts_of_run(build.id).await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        Ok(self.pull_request(number).await?.into())
    }

    async fn labels(&self, number: u64) -> Result<Vec<String>> {
        self.issue_labels(number).await
    }

    async fn labelling(&self, pull: &Pull, label: &str) -> Result<Option<Labelling>> {
        self.last_labelling(pull, label).await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.issue_comments(number).await
    }

    async fn account(&self) -> Result<Option<String>> {
        self.login().await
    }

    async fn write_comment(
        &self,
        number: u64,
        id: Option<u64>,
        body: &str,
    ) -> Answer<Option<String>> {
        self.write_issue_comment(number, id, body).await
    }

    async fn publish(&self, outcome: &Outcome<'_>) -> Result<()> {
        runner::show(self.job.log, outcome)?;
        if self.settings.upload_sarif && !outcome.superseded {
            self.job.log.or_warn(self.upload_sarif(outcome).await);
        }
        self.job.log.or_warn(self.set_status(Some(outcome)).await);
        Ok(())
    }

    async fn publish_failure(&self, summary: &str) -> Result<()> {
        self.job.log.or_warn(self.set_status(None).await);
        runner::summarise(summary)
    }
}
