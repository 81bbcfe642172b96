//! What goes to GitHub besides the comment: the SARIF upload and the commit status.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::Method;
use serde_json::json;

use super::GitHub;
use crate::forge::environment::variable;
use crate::forge::http::Kind;
use crate::forge::{Outcome, Review, Subject};
use crate::model::Verdict;
use crate::report;

const SARIF_BYTES: usize = 10_000_000;
const DESCRIPTION_CHARS: usize = 140;
/// How GitHub words that the repository has no code scanning.
const SCANNING_OFF: [&str; 2] = ["must be enabled", "is not enabled"];

impl GitHub<'_> {
    pub(super) async fn upload_sarif(&self, outcome: &Outcome<'_>) -> Result<()> {
        const FAILED: &str = "could not upload the SARIF file";
        let (commit, git_ref) = self.scanned(outcome.subject).context(FAILED)?;
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        std::io::copy(&mut File::open(&outcome.files.sarif)?, &mut gzip)?;
        let gzip = gzip.finish()?;
        ensure!(
            gzip.len() <= SARIF_BYTES,
            "{FAILED}: code scanning takes 10 MB at most"
        );
        let body = json!({
            "commit_sha": commit,
            "ref": git_ref,
            "sarif": BASE64_STANDARD.encode(gzip),
            "tool_name": "ptxlint",
        });
        let call = self.call("code-scanning/sarifs", "security-events: write");
        // A repeated upload only replaces the first.
        let Err(failure) = call.with_body(Method::POST, body).bytes().await else {
            return Ok(());
        };
        let words = failure.text.to_lowercase();
        let is_off =
            failure.kind == Kind::Missing || SCANNING_OFF.iter().any(|off| words.contains(off));
        ensure!(is_off, "{FAILED}: {failure}");
        self.job.log.notice(
            "This repository has no code scanning, so the SARIF file was not uploaded. `sarif: false` stops the attempt.",
        );
        Ok(())
    }

    /// The commit and the ref that code scanning files the results under.
    fn scanned<'s>(&self, subject: &'s Subject) -> Option<(&'s str, String)> {
        let run = self.event.triggering_run();
        let built = &subject.build.commit;
        Some(match (subject.review(), run) {
            (Some(Review::Open(number)), None) if *built != subject.head => {
                (built, format!("refs/pull/{number}/merge"))
            }
            (Some(Review::Open(number)), _) => (&subject.head, format!("refs/pull/{number}/head")),
            (_, Some(run)) => (built, format!("refs/heads/{}", run.head_branch.as_ref()?)),
            (_, None) => (built, variable("GITHUB_REF")?),
        })
    }

    /// A `workflow_run` job belongs to the default branch, so only a status on the head can gate.
    pub(super) async fn set_status(&self, outcome: Option<&Outcome<'_>>) -> Result<()> {
        let Some(run) = self.event.triggering_run() else {
            return Ok(());
        };
        let (state, description) = match outcome.map(|outcome| outcome.report) {
            Some(report) if report.verdict == Verdict::Blocked => {
                ("failure", report::headline(report))
            }
            Some(report) => ("success", report::headline(report)),
            None => ("error", "ptxlint could not check this commit".into()),
        };
        // GitHub refuses characters of four bytes here.
        let description = description
            .chars()
            .filter(|c| c.len_utf8() < 4)
            .take(DESCRIPTION_CHARS);
        let comment_url = outcome.and_then(|outcome| outcome.comment_url.as_ref());
        let body = json!({
            "state": state,
            "context": self.settings.id.as_ref().map_or("ptxlint".into(), |id| format!("ptxlint/{id}")),
            "description": description.collect::<String>(),
            "target_url": comment_url.or(self.job.run_url.as_ref()),
        });
        let call = self.call(&format!("statuses/{}", run.head_sha), "statuses: write");
        let set = call.with_body(Method::POST, body).bytes().await;
        set.map(drop).context("could not set the commit status")
    }
}
