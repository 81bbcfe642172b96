//! Pull requests, with their labels and comments.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use super::builds::Run;
use super::event::Repository;
use crate::forge::environment::variable;
use crate::forge::http::{Answer, Kind, Tolerate};
use crate::forge::{Author, Comment, Labelling, Pull, short};

const READ: &str = "pull-requests: read";
const WRITE: &str = "pull-requests: write";
/// The account of the job's token on Gitea and Forgejo.
const GITEA_RUNNER: i64 = -2;

#[derive(Deserialize)]
pub struct PullRequest {
    #[serde(default)]
    pub number: u64,
    pub head: End,
    #[serde(default)]
    pub base: End,
    pub merge_commit_sha: Option<String>,
    /// Gitea's; its job token may not ask for a comparison.
    pub merge_base: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct End {
    pub sha: String,
    #[serde(rename = "ref", default)]
    pub branch: String,
    pub repo: Option<Repository>,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Deserialize)]
pub struct User {
    id: Option<i64>,
    pub login: String,
}

#[derive(Deserialize)]
struct IssueComment {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    html_url: Option<String>,
}

/// An issue's event on GitHub, or an entry of its timeline on Gitea.
#[derive(Deserialize)]
struct Happening {
    event: Option<String>,
    #[serde(rename = "type")]
    gitea_type: Option<String>,
    created_at: Option<Timestamp>,
    label: Option<Label>,
    actor: Option<User>,
    user: Option<User>,
}

impl From<PullRequest> for Pull {
    fn from(pull: PullRequest) -> Self {
        Self {
            number: pull.number,
            head: pull.head.sha,
            branch: pull.head.branch,
        }
    }
}

impl Happening {
    fn is(&self, kinds: [&str; 2]) -> bool {
        let kind = self.event.as_deref().or(self.gitea_type.as_deref());
        kind.is_some_and(|kind| kinds.contains(&kind))
    }
}

impl GitHub<'_> {
    pub(super) async fn pull_request(&self, number: u64) -> Answer<PullRequest> {
        self.call(&format!("pulls/{number}"), READ).json().await
    }

    /// For a fork, the run itself names no pull request.
    pub(super) async fn pull_of_run(&self, run: &Run) -> Result<PullRequest> {
        let source = run
            .head_repository
            .as_ref()
            .and_then(|source| source.full_name.as_deref());
        let owner = source
            .unwrap_or(&self.repository)
            .split('/')
            .next()
            .unwrap_or_default();
        let branch = run
            .head_branch
            .as_deref()
            .context("the run names no branch")?;
        let call = self.call("pulls", READ).query("state", "open");
        let pulls = call
            .query("head", &format!("{owner}:{branch}"))
            .list::<PullRequest>("", usize::MAX)
            .await;
        let mut pulls = pulls.context("cannot find the run's pull request")?;
        pulls.retain(|pull| {
            // One that has moved on is found too, so that its slow run ends quietly.
            let is_of_run = pull.head.sha == run.head_sha || pull.head.branch == branch;
            is_of_run && !Repository::differ(&pull.head.repo, &run.head_repository)
        });
        let head = short(&run.head_sha);
        match pulls.len() {
            1 => Ok(pulls.remove(0)),
            0 => bail!("no open pull request comes from the branch of {head}"),
            _ => bail!(
                "several open pull requests come from the branch of {head}; close all but one"
            ),
        }
    }

    pub(super) async fn issue_labels(&self, number: u64) -> Result<Vec<String>> {
        let call = self.call(&format!("issues/{number}/labels"), READ);
        let labels: Vec<Label> = call.list("", usize::MAX).await?;
        Ok(labels.into_iter().map(|label| label.name).collect())
    }

    pub(super) async fn last_labelling(
        &self,
        pull: &Pull,
        name: &str,
    ) -> Result<Option<Labelling>> {
        if let Some(labelling) = self.event.labelling(name, &pull.head) {
            return Ok(Some(labelling));
        }
        let list = async |route: &str| -> Answer<Vec<Happening>> {
            self.call(&format!("issues/{}/{route}", pull.number), READ)
                .list("", usize::MAX)
                .await
        };
        let happenings = match list("events").await.tolerate(&[Kind::Missing])? {
            Some(events) => events,
            None => list("timeline").await?,
        };
        let is_ours = |label: &Label| label.name.eq_ignore_ascii_case(name);
        let applied = happenings
            .iter()
            .filter(|it| it.is(["labeled", "label"]) && it.label.as_ref().is_some_and(is_ours));
        let Some(applied) = applied.max_by_key(|it| it.created_at) else {
            return Ok(None);
        };
        // Gitea's timeline has every push and its runs have no times; GitHub's has only forced ones.
        let pushes = happenings
            .iter()
            .filter(|it| it.is(["head_ref_force_pushed", "pull_push"]));
        let recorded = pushes.filter_map(|it| it.created_at).max();
        let pushed_at = match applied.gitea_type {
            Some(_) => recorded,
            None => self
                .first_run_for(&pull.head, &pull.branch)
                .await?
                .map(|run| recorded.map_or(run, |at| at.max(run))),
        };
        let by = applied
            .actor
            .as_ref()
            .or(applied.user.as_ref())
            .map(|user| user.login.clone());
        let times = applied.created_at.zip(pushed_at);
        Ok(times.map(|(applied, pushed)| Labelling {
            by,
            is_after_push: applied > pushed,
        }))
    }

    pub(super) async fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let call = self.call(&format!("issues/{number}/comments"), WRITE);
        let comments: Vec<IssueComment> = call.list("", usize::MAX).await?;
        let comments = comments.into_iter().map(|comment| Comment {
            id: comment.id,
            author: match comment.user {
                Some(user)
                    if user.login == "github-actions[bot]" || user.id == Some(GITEA_RUNNER) =>
                {
                    Author::Runner
                }
                Some(user) => Author::Account(user.login),
                None => Author::Unknown,
            },
            body: comment.body.unwrap_or_default(),
            url: comment.html_url,
        });
        Ok(comments.collect())
    }

    pub(super) async fn write_issue_comment(
        &self,
        number: u64,
        id: Option<u64>,
        body: &str,
    ) -> Answer<Option<String>> {
        let (method, route) = match id {
            Some(id) => (Method::PATCH, format!("issues/comments/{id}")),
            None => (Method::POST, format!("issues/{number}/comments")),
        };
        let call = self
            .call(&route, WRITE)
            .with_body(method, json!({ "body": body }));
        // Gitea may answer an edit with no content.
        let written = serde_json::from_slice::<IssueComment>(&call.once().await?).ok();
        Ok(written.and_then(|comment| comment.html_url))
    }

    /// An app's token may not ask for `/user`, and Gitea has no GraphQL.
    pub(super) async fn login(&self) -> Result<Option<String>> {
        const CANNOT: [Kind; 2] = [Kind::Refused, Kind::Missing];
        let api = &self.job.api;
        if let Some(user) = api
            .call(api.url(["user"]))
            .json::<User>()
            .await
            .tolerate(&CANNOT)?
        {
            return Ok(Some(user.login));
        }
        let url = variable("GITHUB_GRAPHQL_URL").and_then(|url| Url::parse(&url).ok());
        let call = api.call(url.unwrap_or_else(|| api.url(["graphql"])));
        let call = call.with_body(
            Method::POST,
            json!({ "query": "query { viewer { login } }" }),
        );
        let reply = call.json::<Value>().await.tolerate(&CANNOT)?;
        Ok(reply.and_then(|reply| Some(reply["data"]["viewer"]["login"].as_str()?.into())))
    }
}
