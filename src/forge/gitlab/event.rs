//! The kind of pipeline, and from it what to check against what.

use anyhow::{Context, Result};

use super::GitLab;
use super::builds::Commit;
use crate::forge::environment::{number, required, variable};
use crate::forge::{Build, BuildProgress, Change, Purpose, Review, Subject};

/// The commit that users know the build by: a merged result is not on their branch.
pub fn head() -> Result<String> {
    variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").map_or_else(|| required("CI_COMMIT_SHA"), Ok)
}

impl GitLab<'_> {
    pub(super) async fn subject_of_pipeline(&self) -> Result<Subject> {
        let commit = required("CI_COMMIT_SHA")?;
        let default = variable("CI_DEFAULT_BRANCH");
        // A child pipeline has these too, under another CI_PIPELINE_SOURCE.
        let purpose = if variable("CI_MERGE_REQUEST_IID").is_some() {
            // Only merged results and merge trains have the first: they are built on the target's tip.
            let base = variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA");
            let base = base.map_or_else(|| required("CI_MERGE_REQUEST_DIFF_BASE_SHA"), Ok)?;
            let target = required("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")?;
            let review = Review::Open(number("CI_MERGE_REQUEST_IID")?);
            Purpose::Change(Change::new(base, &target, default.as_deref(), Some(review)))
        } else {
            self.purpose_of_branch(&commit, default.as_deref()).await?
        };
        Ok(Subject {
            head: head()?,
            build: Build {
                id: number("CI_PIPELINE_ID")?,
                commit,
                progress: BuildProgress::Running,
            },
            purpose,
        })
    }

    /// Many projects run only branch pipelines, and those then gate their merge requests.
    async fn purpose_of_branch(&self, commit: &str, default: Option<&str>) -> Result<Purpose> {
        let is_protected = variable("CI_COMMIT_REF_PROTECTED").is_some_and(|flag| flag == "true");
        let Some((branch, default)) = variable("CI_COMMIT_BRANCH").zip(default) else {
            return Ok(Purpose::Snapshot);
        };
        if branch == default || is_protected {
            return Ok(Purpose::Landed);
        }
        let call = self
            .call(&["repository", "merge_base"])
            .query("refs[]", default)
            .query("refs[]", commit);
        let base = call.json::<Commit>().await;
        let base = base.context(
            "cannot find the branch's merge base, which a merge request pipeline would be told",
        )?;
        Ok(Purpose::Change(Change::new(base.id, default, None, None)))
    }
}
