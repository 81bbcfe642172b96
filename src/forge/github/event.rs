//! The event that started the job, and from it what to check against what.

use std::fs;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::builds::Run;
use super::pulls::{Label, PullRequest, User};
use super::{GitHub, checkout};
use crate::forge::environment::{number, required, variable};
use crate::forge::{Build, BuildProgress, Change, Forge, Labelling, Purpose, Review, Subject};

/// The events whose runs build code that someone with write access has put on a branch.
const TRUSTED_EVENTS: [&str; 4] = ["push", "merge_group", "schedule", "workflow_dispatch"];

pub struct Event {
    name: String,
    payload: Payload,
}

#[derive(Default, Deserialize)]
struct Payload {
    action: Option<String>,
    label: Option<Label>,
    sender: Option<User>,
    repository: Option<Repository>,
    pull_request: Option<PullRequest>,
    merge_group: Option<MergeGroup>,
    workflow_run: Option<Run>,
}

#[derive(Clone, Deserialize)]
pub struct Repository {
    id: Option<u64>,
    pub full_name: Option<String>,
    default_branch: Option<String>,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_ref: String,
    base_sha: String,
    base_ref: String,
}

impl Repository {
    /// Whether both are known, and are not the same.
    pub fn differ(one: &Option<Self>, other: &Option<Self>) -> bool {
        let id = |repository: &Option<Self>| repository.as_ref()?.id;
        id(one)
            .zip(id(other))
            .is_some_and(|(one, other)| one != other)
    }
}

impl Event {
    pub fn read() -> Result<Self> {
        let read = |path: String| {
            let bytes = fs::read(&path).with_context(|| format!("cannot read the event {path}"))?;
            serde_json::from_slice(&bytes)
                .with_context(|| format!("cannot understand the event {path}"))
        };
        Ok(Self {
            name: required("GITHUB_EVENT_NAME")?,
            payload: variable("GITHUB_EVENT_PATH")
                .map(read)
                .transpose()?
                .unwrap_or_default(),
        })
    }

    /// The run that built the PTX, if it is not this one.
    pub fn triggering_run(&self) -> Option<&Run> {
        self.payload
            .workflow_run
            .as_ref()
            .filter(|_| self.name == "workflow_run")
    }

    /// Whether GitHub withholds write permissions, whatever the workflow asks for.
    pub fn is_read_only(&self) -> bool {
        let is_dependabot =
            variable("GITHUB_ACTOR").is_some_and(|actor| actor == "dependabot[bot]");
        let pull = self.payload.pull_request.as_ref();
        pull.is_some_and(|pull| {
            is_dependabot || Repository::differ(&pull.head.repo, &pull.base.repo)
        })
    }

    /// The event's own proof, if it is the one that applied this label to this head. Times cannot
    /// show that for a label which came with the pull request.
    pub fn labelling(&self, name: &str, head: &str) -> Option<Labelling> {
        let payload = &self.payload;
        let is_proof = payload.action.as_deref() == Some("labeled")
            && payload.label.as_ref()?.name.eq_ignore_ascii_case(name)
            && payload.pull_request.as_ref()?.head.sha == head;
        is_proof.then(|| Labelling {
            by: payload.sender.as_ref().map(|user| user.login.clone()),
            is_after_push: true,
        })
    }

    /// A fork's runs live in this repository too, and its branch may be called `main`.
    pub fn trusts(&self, run: &Run) -> bool {
        let homes = [&run.repository, &self.payload.repository];
        TRUSTED_EVENTS.contains(&run.event.as_str())
            && !homes
                .iter()
                .any(|home| Repository::differ(home, &run.head_repository))
    }

    fn default_branch(&self) -> Option<&str> {
        self.payload.repository.as_ref()?.default_branch.as_deref()
    }
}

impl GitHub<'_> {
    pub(super) async fn subject_of_event(&self) -> Result<Subject> {
        let Event { name, payload } = &self.event;
        let lacks = |key| format!("the `{name}` event has no `{key}`");
        if name == "workflow_run" {
            let run = payload.workflow_run.as_ref();
            return self
                .subject_of_run(run.with_context(|| lacks("workflow_run"))?)
                .await;
        }
        // With local files no run is asked for, so a trial by hand needs no id.
        let run = match self.settings.request.head.is_empty() {
            true => number("GITHUB_RUN_ID")?,
            false => 0,
        };
        let commit = required("GITHUB_SHA")?;
        let purpose = match name.as_str() {
            "pull_request_target" => bail!(
                "on `pull_request_target` a job builds the base branch, or a stranger's code with write \
                 access; build on `pull_request`, and run ptxlint there or on `workflow_run`"
            ),
            name if name.starts_with("pull_request") => {
                let pull = payload.pull_request.as_ref();
                let pull = pull.with_context(|| lacks("pull_request"))?;
                return self.subject_of_pull(pull, run, commit).await;
            }
            "merge_group" => {
                let group = payload.merge_group.as_ref();
                let group = group.with_context(|| lacks("merge_group"))?;
                let target = group.base_ref.trim_start_matches("refs/heads/");
                let review = queued(&group.head_ref).map(|(_, number)| Review::Queued(number));
                self.change(group.base_sha.clone(), target, review)
            }
            "push" => {
                let pushed = variable("GITHUB_REF").unwrap_or_default();
                let is_protected =
                    variable("GITHUB_REF_PROTECTED").is_some_and(|flag| flag == "true");
                match pushed.strip_prefix("refs/heads/") {
                    Some(_) if is_protected => Purpose::Landed,
                    branch => self.purpose_of_push(branch, &commit).await?,
                }
            }
            _ => Purpose::Snapshot,
        };
        Ok(subject(run, commit.clone(), commit, purpose))
    }

    async fn subject_of_pull(
        &self,
        pull: &PullRequest,
        run: u64,
        merge: String,
    ) -> Result<Subject> {
        let head = &pull.head.sha;
        let built = checkout::head(&self.job.workspace).filter(|commit| commit == head);
        let built = built.unwrap_or(merge);
        let base = if self.settings.request.baseline.is_some() {
            // A workflow that builds its own baseline has only this commit to go by.
            pull.base.sha.clone()
        } else if built != *head
            && let [first, _] = self.commit(&built).await?.parents.as_slice()
        {
            // `base.sha` can lag behind the commit that the test merge was made on.
            first.sha.clone()
        } else if let Some(base) = pull.merge_base.clone().filter(|base| !base.is_empty()) {
            base
        } else {
            self.merge_base(&pull.base.sha, head).await?
        };
        let purpose = self.change(base, &pull.base.branch, Some(Review::Open(pull.number)));
        Ok(subject(run, built, head.clone(), purpose))
    }

    /// Nothing that the other run uploaded is believed: a fork may have written its workflow.
    async fn subject_of_run(&self, run: &Run) -> Result<Subject> {
        let head = run.head_sha.clone();
        let branch = run.head_branch.as_deref();
        let mut built = head.clone();
        let purpose = match (run.event.as_str(), branch.and_then(queued)) {
            ("pull_request", _) => {
                let pull = self.pull_of_run(run).await?;
                let base;
                (built, base) = self.test_merge_of_run(run, &pull).await?;
                self.change(base, &pull.base.branch, Some(Review::Open(pull.number)))
            }
            ("merge_group", Some((target, number))) => {
                let base = self.first_parent(&head).await?;
                let base = base.context("the merge queue's commit has no parent")?;
                self.change(base, target, Some(Review::Queued(number)))
            }
            ("push", _) if self.event.trusts(run) => self.purpose_of_push(branch, &head).await?,
            ("schedule" | "workflow_dispatch", _) if self.event.trusts(run) => Purpose::Snapshot,
            (event, _) => bail!("cannot tell which commit a run on `{event}` has built"),
        };
        Ok(subject(run.id, built, head, purpose))
    }

    /// A branch is compared with where it left the default branch. Against the commit before the
    /// push, a second push would clear any regression.
    async fn purpose_of_push(&self, branch: Option<&str>, commit: &str) -> Result<Purpose> {
        Ok(match branch.zip(self.event.default_branch()) {
            Some((branch, default)) if branch == default => Purpose::Landed,
            Some((_, default)) => {
                self.change(self.merge_base(default, commit).await?, default, None)
            }
            None => Purpose::Snapshot,
        })
    }

    fn change(&self, base: String, target: &str, review: Option<Review>) -> Purpose {
        Purpose::Change(Change::new(
            base,
            target,
            self.event.default_branch(),
            review,
        ))
    }
}

fn subject(run: u64, built: String, head: String, purpose: Purpose) -> Subject {
    let build = Build {
        id: run,
        commit: built,
        progress: BuildProgress::Running,
    };
    Subject {
        build,
        head,
        purpose,
    }
}

/// The target branch and the pull request in `gh-readonly-queue/main/pr-12-<commit>`.
fn queued(branch: &str) -> Option<(&str, u64)> {
    let (_, rest) = branch.split_once("gh-readonly-queue/")?;
    let (target, entry) = rest.rsplit_once("/pr-")?;
    Some((target, entry.split('-').next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_queue_branch_names_its_target_and_its_pull_request() {
        let branch = "refs/heads/gh-readonly-queue/release/pr-1/pr-12-0a1b";
        assert_eq!(super::queued(branch), Some(("release/pr-1", 12)));
        assert_eq!(super::queued("main"), None);
    }
}
