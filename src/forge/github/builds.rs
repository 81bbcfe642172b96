//! Workflow runs and their artifacts, and which of them can be trusted as a baseline.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::GitHub;
use super::event::Repository;
use crate::forge::environment::{number, variable};
use crate::forge::http::{Artifact, Kind, Tolerate};
use crate::forge::{Build, BuildProgress};

const PERMISSION: &str = "actions: read";
/// GitHub lists no more than these for a query.
const RUNS_OF_COMMIT: usize = 1000;
const RUNS_ON_BRANCH: usize = 300;
const LATEST_RUNS: usize = 100;
const ARTIFACTS: usize = 1000;
/// Without an index of the artifacts, each of these runs costs a request.
const UNINDEXED_RUNS: usize = 100;

#[derive(Deserialize)]
pub struct Run {
    pub id: u64,
    pub event: String,
    pub head_sha: String,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repository>,
    pub created_at: Option<Timestamp>,
    pub repository: Option<Repository>,
    workflow_id: Option<u64>,
    /// The workflow's file, perhaps with `@` and a ref.
    path: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: u64,
    name: String,
    #[serde(default)]
    size_in_bytes: u64,
    #[serde(default)]
    expired: bool,
    digest: Option<String>,
    workflow_run: Option<Origin>,
}

#[derive(Deserialize)]
struct Origin {
    id: Option<u64>,
    head_sha: Option<String>,
}

impl Run {
    /// Either serves in the route that lists a workflow's runs.
    fn workflow(&self) -> Option<String> {
        let id = || self.workflow_id.map(|id| id.to_string());
        self.path.clone().or_else(id)
    }

    fn may_be_of(&self, workflow: &str) -> bool {
        match workflow.parse::<u64>() {
            Ok(id) => self.workflow_id.is_none_or(|own| own == id),
            Err(_) => (self.path.as_deref()).is_none_or(|path| file_name(path) == workflow),
        }
    }

    fn build(&self) -> Build {
        let progress = match (self.status.as_deref(), self.conclusion.as_deref()) {
            (_, Some("success")) => BuildProgress::Succeeded,
            (Some("completed") | None, _) => BuildProgress::Failed,
            _ => BuildProgress::Running,
        };
        Build {
            id: self.id,
            commit: self.head_sha.clone(),
            progress,
        }
    }
}

impl GitHub<'_> {
    pub(super) async fn trusted_builds_of(&self, commit: &str) -> Result<Vec<Build>> {
        let runs = self
            .baseline_runs("head_sha", commit, RUNS_OF_COMMIT)
            .await?;
        Ok(runs
            .iter()
            .filter(|run| run.head_sha == commit)
            .map(Run::build)
            .collect())
    }

    pub(super) async fn trusted_builds_on(&self, branch: &str) -> Result<Vec<Build>> {
        let mut runs = self.baseline_runs("branch", branch, RUNS_ON_BRANCH).await?;
        if !runs.is_empty() {
            match self.runs_with_artifact().await? {
                Some(index) => runs.retain(|run| index.contains(&run.id)),
                None => runs.truncate(UNINDEXED_RUNS),
            }
        }
        Ok(runs.iter().map(Run::build).collect())
    }

    pub(super) async fn artifacts_of_run(&self, run: u64) -> Result<Vec<Artifact>> {
        let mut listed = self
            .listed(&format!("actions/runs/{run}/artifacts"), usize::MAX)
            .await?;
        // Attempts of a run share one list, and the last upload of a name counts.
        listed.sort_by_key(|artifact| artifact.id);
        let named = listed
            .into_iter()
            .filter(|artifact| self.settings.artifact.matches(&artifact.name));
        let latest: BTreeMap<_, _> = named
            .map(|artifact| (artifact.name.clone(), artifact))
            .collect();
        let artifacts = latest.into_values().map(|artifact| Artifact {
            url: self.url(&format!("actions/artifacts/{}/zip", artifact.id)),
            name: artifact.name,
            expired: artifact.expired,
            size: artifact.size_in_bytes,
            digest: artifact.digest,
            remedy: self.remedy(PERMISSION),
        });
        Ok(artifacts.collect())
    }

    /// The tip of a branch at some time, as far as the runs of any workflow tell.
    pub(super) async fn last_push_before(
        &self,
        branch: &str,
        time: Option<Timestamp>,
    ) -> Result<Option<String>> {
        let runs = self.latest_runs("push", branch).await?;
        let mut pushes = runs.into_iter().filter(|run| self.event.trusts(run));
        let last = pushes.find(|run| {
            run.created_at
                .zip(time)
                .is_some_and(|(pushed, time)| pushed <= time)
        });
        Ok(last.map(|run| run.head_sha))
    }

    /// When a branch's present head was pushed: the start of the first run for it since the branch
    /// last had another head. A commit's own date is whatever its author chose.
    pub(super) async fn first_run_for(
        &self,
        head: &str,
        branch: &str,
    ) -> Result<Option<Timestamp>> {
        let runs = self.latest_runs("pull_request", branch).await?;
        // Forks share branch names.
        let source = runs
            .iter()
            .find(|run| run.head_sha == head)
            .and_then(|run| run.head_repository.clone());
        let own = runs
            .iter()
            .filter(|run| !Repository::differ(&run.head_repository, &source));
        let first = own
            .take_while(|run| run.head_sha == head)
            .filter_map(|run| run.created_at)
            .min();
        match first {
            Some(first) => Ok(Some(first)),
            None => Ok(self.building_run().await?.created_at),
        }
    }

    /// Those of every workflow, where the forge lists them together.
    async fn latest_runs(&self, event: &str, branch: &str) -> Result<Vec<Run>> {
        let query = [("event", event), ("branch", branch)];
        let all = self.runs("actions/runs", &query, LATEST_RUNS).await;
        let mut runs = match all.tolerate(&[Kind::Missing])? {
            Some(runs) => runs,
            None => {
                let route = runs_route(self.baseline_workflow().await?);
                self.runs(&route, &query, LATEST_RUNS).await?
            }
        };
        runs.retain(|run| run.event == event);
        Ok(runs)
    }

    /// The trusted runs of the workflow that builds baselines.
    async fn baseline_runs(&self, key: &str, value: &str, limit: usize) -> Result<Vec<Run>> {
        let workflow = self.baseline_workflow().await?;
        let query = [(key, value)];
        let mut runs = None;
        if self.lists_runs_by_workflow.get() {
            runs = self
                .runs(&runs_route(workflow), &query, limit)
                .await
                .tolerate(&[Kind::Missing])?;
            self.lists_runs_by_workflow.set(runs.is_some());
        }
        let mut runs = match runs {
            Some(runs) => runs,
            None => match self
                .runs("actions/runs", &query, limit)
                .await
                .tolerate(&[Kind::Refused])?
            {
                Some(runs) => runs,
                None => self.runs_by_artifact(key, value).await?,
            },
        };
        runs.retain(|run| self.event.trusts(run) && run.may_be_of(workflow));
        Ok(runs)
    }

    /// Gitea's job token may list artifacts and read a run, but not list runs.
    async fn runs_by_artifact(&self, key: &str, value: &str) -> Result<Vec<Run>> {
        let listed = self.listed("actions/artifacts", usize::MAX).await?;
        let origins = listed
            .into_iter()
            .filter_map(|artifact| artifact.workflow_run);
        let origins =
            origins.filter(|origin| key != "head_sha" || origin.head_sha.as_deref() == Some(value));
        let ids: BTreeSet<_> = origins.filter_map(|origin| origin.id).collect();
        let mut runs = Vec::new();
        for id in ids.into_iter().rev().take(RUNS_ON_BRANCH) {
            runs.push(self.run(id).await?);
        }
        runs.retain(|run| key != "branch" || run.head_branch.as_deref() == Some(value));
        Ok(runs)
    }

    /// Newest first.
    async fn runs(&self, route: &str, query: &[(&str, &str)], limit: usize) -> Result<Vec<Run>> {
        let call = query
            .iter()
            .fold(self.call(route, PERMISSION), |call, (key, value)| {
                call.query(key, value)
            });
        let runs = call.list::<Run>("workflow_runs", limit).await;
        let mut runs = runs.context("cannot list the workflow runs")?;
        runs.sort_by_key(|run| Reverse((run.created_at, run.id)));
        Ok(runs)
    }

    async fn baseline_workflow(&self) -> Result<&str> {
        if let Some(known) = self.workflow.get() {
            return Ok(known);
        }
        let own = match self.event.triggering_run() {
            Some(run) => run.workflow(),
            None => variable("GITHUB_WORKFLOW_REF"),
        };
        let path = match self.settings.baseline_workflow.clone().or(own) {
            Some(path) => path,
            None => self
                .building_run()
                .await?
                .workflow()
                .context("the run does not name its workflow; set `baseline-workflow`")?,
        };
        Ok(self.workflow.get_or_init(|| file_name(&path).into()))
    }

    async fn building_run(&self) -> Result<Run> {
        match self.event.triggering_run() {
            Some(run) => self.run(run.id).await,
            None => self.run(number("GITHUB_RUN_ID")?).await,
        }
    }

    async fn run(&self, id: u64) -> Result<Run> {
        let call = self.call(&format!("actions/runs/{id}"), PERMISSION);
        call.json()
            .await
            .with_context(|| format!("cannot read the run {id}"))
    }

    /// Every run that has or had the artifact, unless there are too many to list.
    async fn runs_with_artifact(&self) -> Result<Option<HashSet<u64>>> {
        let listed = self
            .listed("actions/artifacts", ARTIFACTS)
            .await
            .tolerate(&[Kind::Missing])?;
        Ok(listed
            .filter(|listed| listed.len() < ARTIFACTS)
            .and_then(|listed| {
                let named = listed
                    .into_iter()
                    .filter(|artifact| self.settings.artifact.matches(&artifact.name));
                named.map(|artifact| artifact.workflow_run?.id).collect()
            }))
    }

    async fn listed(&self, route: &str, limit: usize) -> Result<Vec<Listed>> {
        let mut call = self.call(route, PERMISSION);
        if let Some(name) = self.settings.artifact.literal() {
            call = call.query("name", name);
        }
        Ok(call.list("artifacts", limit).await?)
    }
}

fn runs_route(workflow: &str) -> String {
    format!("actions/workflows/{workflow}/runs")
}

/// `ci.yml`, from `owner/name/.github/workflows/ci.yml@refs/heads/main` or any shorter form.
fn file_name(path: &str) -> &str {
    let file = path.split('@').next().unwrap_or(path);
    file.rsplit('/').next().unwrap_or(file)
}
