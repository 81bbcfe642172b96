//! Commits: parents, ancestors and merge bases.

use std::collections::HashSet;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::GitHub;
use super::builds::Run;
use super::pulls::PullRequest;
use crate::forge::short;

const ANCESTORS: usize = 300;

#[derive(Deserialize)]
pub struct Commit {
    pub sha: String,
    #[serde(default)]
    pub parents: Vec<Commit>,
    committer: Option<Signature>,
}

#[derive(Deserialize)]
struct Signature {
    date: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Comparison {
    merge_base_commit: Option<Commit>,
    commits: Option<Vec<Commit>>,
}

impl GitHub<'_> {
    pub(super) async fn commit(&self, sha: &str) -> Result<Commit> {
        let call = self.call(&format!("git/commits/{sha}"), "contents: read");
        call.json()
            .await
            .with_context(|| format!("cannot read the commit {}", short(sha)))
    }

    pub(super) async fn ancestry(&self, sha: &str) -> Result<Vec<String>> {
        let call = self.call("commits", "contents: read").query("sha", sha);
        let commits: Vec<Commit> = call.list("", ANCESTORS).await?;
        Ok(commits.into_iter().map(|commit| commit.sha).collect())
    }

    pub(super) async fn merge_base(&self, base: &str, head: &str) -> Result<String> {
        let context = || format!("cannot find the merge base of {}", short(head));
        let call = self.call(&format!("compare/{base}...{head}"), "contents: read");
        let comparison: Comparison = call.json().await.with_context(context)?;
        if let Some(commit) = comparison.merge_base_commit {
            return Ok(commit.sha);
        }
        // Gitea lists only the head's own commits, newest first.
        let commits = comparison.commits.with_context(context)?;
        let own: HashSet<_> = commits.iter().map(|commit| &commit.sha).collect();
        let mut parents = commits.iter().flat_map(|commit| &commit.parents);
        match parents.find(|parent| !own.contains(&parent.sha)) {
            Some(parent) => Ok(parent.sha.clone()),
            None => commits
                .is_empty()
                .then(|| head.into())
                .with_context(context),
        }
    }

    /// The commit that another run built for a pull request, or else its head, and the base commit.
    ///
    /// A run does not record its test merge. The present one is it, unless it has been made anew
    /// since; then the run built on the last push to the base branch before it started.
    pub(super) async fn test_merge_of_run(
        &self,
        run: &Run,
        pull: &PullRequest,
    ) -> Result<(String, String)> {
        let mut built = run.head_sha.clone();
        let mut base = pull.base.sha.clone();
        if let Some(sha) = &pull.merge_commit_sha
            && let merge = self.commit(sha).await?
            && let [first, second] = merge.parents.as_slice()
            && second.sha == run.head_sha
        {
            (built, base) = (sha.clone(), first.sha.clone());
            let made = merge.committer.and_then(|committer| committer.date);
            if made
                .zip(run.created_at)
                .is_none_or(|(made, started)| made <= started)
            {
                return Ok((built, base));
            }
        }
        let pushed = self
            .last_push_before(&pull.base.branch, run.created_at)
            .await?;
        Ok((built, pushed.unwrap_or(base)))
    }
}
