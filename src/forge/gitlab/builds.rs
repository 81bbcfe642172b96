//! Pipelines, their jobs' artifacts, and which of them can be trusted as a baseline.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::GitLab;
use crate::forge::baseline::WALKED_COMMITS;
use crate::forge::environment::{required, variable};
use crate::forge::http::{Artifact, Kind};
use crate::forge::{Build, BuildProgress, short};

const ANCESTORS: usize = 300;
/// Each of these costs a request or two, if none has the artifact.
const PIPELINES: usize = 100;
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
    pub parent_ids: Vec<String>,
    last_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    sha: Option<String>,
    #[serde(rename = "ref", default)]
    git_ref: String,
    #[serde(default)]
    status: String,
    source: Option<String>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: Option<String>,
    #[serde(default)]
    allow_failure: bool,
    artifacts: Option<Vec<Upload>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Upload {
    file_type: Option<String>,
}

impl Commit {
    fn last_pipeline(self) -> Option<Pipeline> {
        let mut pipeline = self.last_pipeline?;
        pipeline.sha.get_or_insert(self.id);
        Some(pipeline)
    }
}

impl Job {
    fn status(&self) -> &str {
        self.status.as_deref().unwrap_or("success")
    }

    /// Whether the build is incomplete without it.
    fn leaves_a_gap(&self) -> bool {
        let has_failed = matches!(self.status(), "failed" | "canceled" | "skipped");
        UNFINISHED.contains(&self.status()) || has_failed && !self.allow_failure
    }

    /// The change that adopts ptxlint often adds `artifacts:` to an old job. An archive that has
    /// expired leaves its date behind, and one that was erased another.
    fn never_had_archive(&self) -> bool {
        let is_archive = |upload: &Upload| upload.file_type.as_deref() == Some("archive");
        (self.artifacts.as_ref()).is_some_and(|uploads| !uploads.iter().any(is_archive))
            && self.rest.get("artifacts_expire_at") == Some(&Value::Null)
            && self.rest.get("erased_at").is_none_or(Value::is_null)
    }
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

    fn build(self) -> Option<Build> {
        let progress = match self.status.as_str() {
            "success" => BuildProgress::Succeeded,
            status if UNFINISHED.contains(&status) => BuildProgress::Running,
            _ => BuildProgress::Failed,
        };
        Some(Build {
            id: self.id,
            commit: self.sha?,
            progress,
        })
    }
}

impl GitLab<'_> {
    pub(super) async fn ancestry(&self, commit: &str) -> Result<Vec<String>> {
        let call = self
            .call(&["repository", "commits"])
            .query("ref_name", commit);
        let commits: Vec<Commit> = call.list("", ANCESTORS).await?;
        Ok(commits.into_iter().map(|commit| commit.id).collect())
    }

    pub(super) async fn trusted_builds_of(&self, commit: &str) -> Result<Vec<Build>> {
        let mut pipelines = match self.job.token_is_limited {
            true => self
                .commit(commit)
                .await?
                .last_pipeline()
                .into_iter()
                .collect(),
            false => self.pipelines("sha", commit).await?,
        };
        pipelines
            .retain_mut(|pipeline| pipeline.sha.get_or_insert_with(|| commit.into()) == commit);
        Ok(trusted(pipelines))
    }

    pub(super) async fn trusted_builds_on(&self, branch: &str) -> Result<Vec<Build>> {
        let pipelines = match self.job.token_is_limited {
            true => self.last_pipelines(branch).await?,
            false => self.pipelines("ref", branch).await?,
        };
        Ok(trusted(pipelines))
    }

    /// Only the download shows whether a job's artifact has expired.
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
        jobs.sort_by_key(|job| job.id);
        let latest: BTreeMap<_, _> = jobs.iter().map(|job| (&job.name, job)).collect();
        if latest.values().any(|job| job.leaves_a_gap()) {
            return Ok(Vec::new());
        }
        let delivered = latest
            .into_values()
            .filter(|job| job.status() == "success" && !job.never_had_archive());
        let artifacts = delivered.map(|job| {
            let url = self.url(project, &["jobs", &job.id.to_string(), "artifacts"]);
            self.artifact(job.name.clone(), url)
        });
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

    pub(super) async fn commit(&self, name: &str) -> Result<Commit> {
        let commit = self.call(&["repository", "commits", name]).json().await;
        commit.with_context(|| format!("cannot read the commit {}", short(name)))
    }

    /// Along first parents, one at a time: the job's token may list neither commits nor pipelines.
    async fn last_pipelines(&self, branch: &str) -> Result<Vec<Pipeline>> {
        let mut commits = vec![self.commit(branch).await?];
        while commits.len() < WALKED_COMMITS
            && let Some(parent) = commits.last().and_then(|commit| commit.parent_ids.first())
        {
            commits.push(self.commit(parent).await?);
        }
        let pipelines = Vec::from_iter(commits.into_iter().filter_map(Commit::last_pipeline));
        // GitLab answers alike for none and for a hidden one, and our own commit surely has one.
        if pipelines.is_empty() {
            let route = ["repository", "commits", &required("CI_COMMIT_SHA")?];
            let own: Commit = self.call_in(&self.own_project, &route).json().await?;
            let remedy = self.remedy();
            ensure!(
                own.last_pipeline.is_some(),
                "cannot see the pipelines; {remedy}"
            );
        }
        Ok(pipelines)
    }
}

/// Newest first.
fn trusted(mut pipelines: Vec<Pipeline>) -> Vec<Build> {
    pipelines.sort_by_key(|pipeline| Reverse(pipeline.id));
    pipelines
        .into_iter()
        .filter(Pipeline::is_trusted)
        .filter_map(Pipeline::build)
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
