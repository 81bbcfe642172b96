//! Pipelines, their jobs' artifacts, and which of them can be trusted as a baseline.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use reqwest::Url;
use serde::Deserialize;

use super::GitLab;
use crate::forge::environment::variable;
use crate::forge::http::{Artifact, Kind};
use crate::forge::{Build, BuildProgress, short};

const ANCESTORS: usize = 300;
/// Each of these costs a request or two, if none has the artifact.
const PIPELINES: usize = 100;
/// With the job's token each commit costs a request.
const WALKED_COMMITS: usize = 20;
const UNFINISHED: [&str; 6] = [
    "created",
    "waiting_for_resource",
    "waiting_for_callback",
    "preparing",
    "pending",
    "running",
];

#[derive(Deserialize)]
pub struct Commit {
    pub id: String,
    #[serde(default)]
    parent_ids: Vec<String>,
    last_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    sha: String,
    #[serde(rename = "ref", default)]
    git_ref: String,
    status: String,
    source: Option<String>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
}

impl Pipeline {
    /// A car of a merge train is built on the one ahead, which only the train has built.
    fn is_trusted(&self) -> bool {
        if self.git_ref.starts_with("refs/merge-requests/") {
            let is_in_train =
                variable("CI_MERGE_REQUEST_EVENT_TYPE").is_some_and(|kind| kind == "merge_train");
            return is_in_train && self.git_ref.ends_with("/train");
        }
        !matches!(
            self.source.as_deref(),
            Some("merge_request_event" | "external_pull_request_event")
        )
    }

    fn build(&self) -> Build {
        let progress = match self.status.as_str() {
            "success" => BuildProgress::Succeeded,
            status if UNFINISHED.contains(&status) => BuildProgress::Running,
            _ => BuildProgress::Failed,
        };
        Build {
            id: self.id,
            commit: self.sha.clone(),
            progress,
        }
    }
}

impl GitLab<'_> {
    pub(super) async fn ancestry(&self, commit: &str) -> Result<Vec<String>> {
        let commits = match self.job.token_is_limited {
            true => self.walk(commit).await?,
            false => {
                self.call(&["repository", "commits"])
                    .query("ref_name", commit)
                    .list("", ANCESTORS)
                    .await?
            }
        };
        Ok(commits.into_iter().map(|commit| commit.id).collect())
    }

    pub(super) async fn trusted_builds_of(&self, commit: &str) -> Result<Vec<Build>> {
        let mut pipelines = match self.job.token_is_limited {
            true => self
                .commit(commit)
                .await?
                .last_pipeline
                .into_iter()
                .collect(),
            false => self.pipelines("sha", commit).await?,
        };
        pipelines.retain(|pipeline| pipeline.sha == commit);
        Ok(trusted(pipelines))
    }

    pub(super) async fn trusted_builds_on(&self, branch: &str) -> Result<Vec<Build>> {
        let pipelines = match self.job.token_is_limited {
            true => self
                .walk(branch)
                .await?
                .into_iter()
                .filter_map(|commit| commit.last_pipeline)
                .collect(),
            false => self.pipelines("ref", branch).await?,
        };
        Ok(trusted(pipelines))
    }

    /// A job that succeeded counts as having its artifact; the download shows if that has expired.
    pub(super) async fn artifacts_of_pipeline(&self, build: &Build) -> Result<Vec<Artifact>> {
        let id = build.id.to_string();
        let is_own = variable("CI_PIPELINE_ID").is_some_and(|own| own == id);
        let project = if is_own {
            &self.own_project
        } else {
            &self.target_project
        };
        let mut jobs: Vec<Job> = match self
            .call_in(project, &["pipelines", &id, "jobs"])
            .list("", usize::MAX)
            .await
        {
            Err(failure)
                if self.job.token_is_limited
                    && matches!(failure.kind, Kind::Refused | Kind::Missing) =>
            {
                let latest = self.latest_of_target(build).await?;
                return latest.map(|artifact| vec![artifact]).ok_or(failure.into());
            }
            jobs => jobs?,
        };
        let pattern = &self.settings.artifact;
        let own_job = variable("CI_JOB_ID");
        jobs.retain(|job| {
            let is_named = pattern.matches(&job.name) || pattern.matches(group(&job.name));
            is_named && own_job != Some(job.id.to_string())
        });
        if jobs
            .iter()
            .any(|job| UNFINISHED.contains(&job.status.as_str()))
        {
            return Ok(Vec::new());
        }
        jobs.sort_by_key(|job| job.id);
        let succeeded = jobs.into_iter().filter(|job| job.status == "success");
        let latest: BTreeMap<_, _> = succeeded
            .map(|job| (job.name, job.id.to_string()))
            .collect();
        let artifacts = latest
            .into_iter()
            .map(|(name, id)| self.artifact(name, self.url(project, &["jobs", &id, "artifacts"])));
        Ok(artifacts.collect())
    }

    /// The route by branch takes no commit, so it serves only while the build is the branch's latest.
    async fn latest_of_target(&self, build: &Build) -> Result<Option<Artifact>> {
        let branch = variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
            .filter(|_| build.progress == BuildProgress::Succeeded);
        let Some((branch, name)) = branch.zip(self.settings.artifact.literal()) else {
            return Ok(None);
        };
        let mut url = self.url(
            &self.target_project,
            &["jobs", "artifacts", &branch, "download"],
        );
        url.query_pairs_mut().append_pair("job", name);
        let is_latest = self.commit(&branch).await?.id == build.commit;
        Ok(is_latest.then(|| self.artifact(name.into(), url)))
    }

    fn artifact(&self, name: String, url: Url) -> Artifact {
        Artifact {
            name,
            url,
            expired: false,
            size: 0,
            digest: None,
            remedy: self.remedy().into(),
        }
    }

    /// Child pipelines are listed only when asked for; a child's baseline is a child too.
    async fn pipelines(&self, key: &str, value: &str) -> Result<Vec<Pipeline>> {
        let mut call = self.call(&["pipelines"]).query(key, value);
        if let Some(source) =
            variable("CI_PIPELINE_SOURCE").filter(|source| source == "parent_pipeline")
        {
            call = call.query("source", &source);
        }
        call.list("", PIPELINES)
            .await
            .context("cannot list the pipelines")
    }

    async fn commit(&self, name: &str) -> Result<Commit> {
        let commit = self.call(&["repository", "commits", name]).json().await;
        commit.with_context(|| format!("cannot read the commit {}", short(name)))
    }

    /// First parents, one at a time: the job's token may list neither commits nor pipelines.
    async fn walk(&self, from: &str) -> Result<Vec<Commit>> {
        let mut commits = vec![self.commit(from).await?];
        while commits.len() < WALKED_COMMITS
            && let Some(parent) = commits.last().and_then(|commit| commit.parent_ids.first())
        {
            commits.push(self.commit(parent).await?);
        }
        Ok(commits)
    }
}

/// Newest first.
fn trusted(mut pipelines: Vec<Pipeline>) -> Vec<Build> {
    pipelines.sort_by_key(|pipeline| Reverse(pipeline.id));
    pipelines
        .iter()
        .filter(|pipeline| pipeline.is_trusted())
        .map(Pipeline::build)
        .collect()
}

/// `ptx`, for the parallel jobs `ptx: [sm_80]` and `ptx 1/3`.
fn group(name: &str) -> &str {
    let is_share = |word: &str| {
        word.split_once('/')
            .is_some_and(|(a, b)| a.parse::<u32>().and(b.parse::<u32>()).is_ok())
    };
    let matrix = name.split_once(": [");
    let parallel = name.rsplit_once(' ').filter(|(_, last)| is_share(last));
    matrix.or(parallel).map_or(name, |(group, _)| group)
}

#[cfg(test)]
mod tests {
    #[test]
    fn parallel_jobs_share_their_definitions_name() {
        let names = [
            "ptx",
            "ptx: [sm_80, 12.4]",
            "ptx 2/3",
            "ptx a/b",
            "ptx:lint",
        ];
        assert_eq!(
            names.map(super::group),
            ["ptx", "ptx", "ptx", "ptx a/b", "ptx:lint"]
        );
    }
}
