//! GitLab, with an access token or with the job's token alone.

mod builds;
mod event;
mod requests;

use std::path::Path;

use anyhow::{Context, Result};
use reqwest::Url;

use super::environment::{folder, required, variable};
use super::http::{Answer, Api, Artifact, Call, Failure, Kind, Tolerate};
use super::log::Log;
use super::{
    Build, Comment, Forge, Job, Labelling, Outcome, Pull, Review, Settings, Subject, files,
};
use crate::report::{self, Format};

/// The name that GitLab's own templates give the report.
const CODE_QUALITY_FILE: &str = "gl-code-quality-report.json";

pub struct GitLab<'a> {
    job: Job,
    settings: &'a Settings,
    /// The project that a merge request is meant for; a fork's pipeline runs in another.
    target_project: String,
    own_project: String,
}

impl<'a> GitLab<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self> {
        let root = required("CI_API_V4_URL")?;
        let api = match &settings.token {
            Some(token) => Api::gitlab(&root, "private-token", token)?,
            None => {
                let token = variable("CI_JOB_TOKEN")
                    .context("neither PTXLINT_TOKEN nor CI_JOB_TOKEN is set")?;
                Api::gitlab(&root, "job-token", &token)?
            }
        };
        let own_project = required("CI_PROJECT_ID")?;
        let job = Job {
            api,
            log: Log::Plain,
            workspace: folder("CI_PROJECT_DIR"),
            workspace_is_head: true,
            token_is_limited: settings.token.is_none(),
            files_url: variable("CI_PROJECT_URL").map(|home| format!("{home}/-/blob")),
            run_url: variable("CI_JOB_URL"),
            // A note may be far longer, but nobody would read it.
            comment_limit: 65_536,
            baseline_remedy: match settings.token {
                Some(_) => "let a pipeline of the target branch run that job",
                None => {
                    "let a pipeline of the target branch run that job, and set PTXLINT_TOKEN \
                         if GitLab hides its artifacts from CI_JOB_TOKEN"
                }
            },
        };
        Ok(Self {
            job,
            settings,
            target_project: variable("CI_MERGE_REQUEST_PROJECT_ID")
                .unwrap_or_else(|| own_project.clone()),
            own_project,
        })
    }

    fn url(&self, project: &str, route: &[&str]) -> Url {
        self.job.api.url(
            ["projects", project]
                .into_iter()
                .chain(route.iter().copied()),
        )
    }

    /// A call to a route of the target project.
    fn call(&self, route: &[&str]) -> Call<'_> {
        self.call_in(&self.target_project, route)
    }

    fn call_in(&self, project: &str, route: &[&str]) -> Call<'_> {
        self.job
            .api
            .call(self.url(project, route))
            .remedy(self.remedy())
    }

    fn remedy(&self) -> &'static str {
        match self.job.token_is_limited {
            true => {
                "CI_JOB_TOKEN may not do this: set PTXLINT_TOKEN to an access token with the `api` scope, \
                     or give local files with `--path` and `--baseline-path`"
            }
            false => "PTXLINT_TOKEN needs the `api` scope and the Reporter role",
        }
    }
}

impl Forge for GitLab<'_> {
    fn job(&self) -> &Job {
        &self.job
    }

    async fn subject(&self) -> Result<Subject> {
        self.subject_of_pipeline().await
    }

    async fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let call = self
            .call(&["repository", "files", path, "raw"])
            .query("ref", commit);
        match call.bytes().await {
            // GitLab hides a project from a token that may not read it.
            Err(Failure {
                kind: Kind::Missing,
                text,
            }) if text.contains("Project Not Found") => {
                Err(Failure::new(Kind::Refused, format!("{text}; {}", self.remedy())).into())
            }
            Err(Failure {
                kind: Kind::Missing,
                text,
            }) if !text.contains("Commit Not Found") => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    async fn history(&self, commit: &str) -> Result<Option<Vec<String>>> {
        match self.job.token_is_limited {
            true => Ok(None),
            false => self.ancestry(commit).await.tolerate(&[Kind::Missing]),
        }
    }

    async fn first_parent(&self, commit: &str) -> Result<Option<String>> {
        Ok(self.commit(commit).await?.parent_ids.into_iter().next())
    }

    async fn builds_of(&self, commit: &str) -> Result<Vec<Build>> {
        self.trusted_builds_of(commit).await
    }

    async fn builds_on(&self, branch: &str) -> Result<Vec<Build>> {
        self.trusted_builds_on(branch).await
    }

    async fn artifacts(&self, build: &Build) -> Result<Vec<Artifact>> {
        self.artifacts_of_pipeline(build).await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        let request = self.merge_request(number).await?;
        Ok(Pull {
            number,
            head: request.sha.map_or_else(event::head, Ok)?,
            branch: request.source_branch,
        })
    }

    async fn labels(&self, number: u64) -> Result<Vec<String>> {
        Ok(self.merge_request(number).await?.labels)
    }

    async fn labelling(&self, pull: &Pull, label: &str) -> Result<Option<Labelling>> {
        self.last_labelling(pull, label).await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.notes(number).await
    }

    async fn account(&self) -> Result<Option<String>> {
        self.user().await.map(Some)
    }

    async fn write_comment(
        &self,
        number: u64,
        id: Option<u64>,
        body: &str,
    ) -> Answer<Option<String>> {
        self.write_note(number, id, body).await
    }

    async fn publish(&self, outcome: &Outcome<'_>) -> Result<()> {
        let is_open = matches!(outcome.subject.review(), Some(Review::Open(_)));
        if self.job.token_is_limited && self.settings.comment && is_open {
            self.job.log.notice(
                "CI_JOB_TOKEN cannot write notes. With an access token in PTXLINT_TOKEN, ptxlint also \
                 reports in the merge request, reads the accept label and looks further back for a baseline.",
            );
        }
        let text = report::render(Format::CodeQuality, outcome.report, outcome.context);
        files::write(Path::new(CODE_QUALITY_FILE), &text)
    }

    /// The failed job says it all.
    async fn publish_failure(&self, _summary: &str) -> Result<()> {
        Ok(())
    }
}
