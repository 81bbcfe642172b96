//! Merge requests, with their labels and notes.

use anyhow::Result;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::GitLab;
use crate::forge::environment::variable;
use crate::forge::http::{Answer, Call, Kind, Tolerate};
use crate::forge::{Author, Comment, Labelling, Pull};

#[derive(Deserialize)]
pub struct MergeRequest {
    /// Null until GitLab has prepared a new merge request's diff.
    pub sha: Option<String>,
    #[serde(default)]
    pub source_branch: String,
    #[serde(default)]
    pub labels: Vec<String>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
}

#[derive(Deserialize)]
struct Actor {
    username: Option<String>,
}

#[derive(Deserialize)]
struct LabelEvent {
    action: String,
    created_at: Timestamp,
    label: Option<Label>,
    user: Option<Actor>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// GitLab records one for every push to a merge request.
#[derive(Deserialize)]
struct Version {
    head_commit_sha: String,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: Option<String>,
    author: Option<User>,
    #[serde(default)]
    system: bool,
}

impl GitLab<'_> {
    pub(super) async fn merge_request(&self, number: u64) -> Answer<MergeRequest> {
        self.call_for(number, &[]).json().await
    }

    pub(super) async fn last_labelling(
        &self,
        pull: &Pull,
        name: &str,
    ) -> Result<Option<Labelling>> {
        let events: Vec<LabelEvent> = self
            .call_for(pull.number, &["resource_label_events"])
            .list("", usize::MAX)
            .await?;
        let is_ours = |label: &Label| label.name.eq_ignore_ascii_case(name);
        let applied = events
            .into_iter()
            .filter(|event| event.action == "add" && event.label.as_ref().is_some_and(is_ours));
        let applied = applied.max_by_key(|event| event.created_at);
        Ok(applied
            .zip(self.pushed_at(pull).await?)
            .map(|(event, pushed_at)| Labelling {
                by: event.user.and_then(|user| user.username),
                is_after_push: event.created_at > pushed_at,
            }))
    }

    /// At the latest, when this pipeline was created.
    async fn pushed_at(&self, pull: &Pull) -> Result<Option<Timestamp>> {
        let versions = self
            .call_for(pull.number, &["versions"])
            .list::<Version>("", 100)
            .await;
        let mut versions = versions.tolerate(&[Kind::Missing])?.unwrap_or_default();
        versions.sort_by_key(|version| version.created_at);
        let present = versions
            .iter()
            .rev()
            .take_while(|version| version.head_commit_sha == pull.head);
        let pushed = present.map(|version| version.created_at).last();
        Ok(pushed.or_else(|| variable("CI_PIPELINE_CREATED_AT")?.parse().ok()))
    }

    pub(super) async fn notes(&self, number: u64) -> Result<Vec<Comment>> {
        let notes: Vec<Note> = self
            .call_for(number, &["notes"])
            .list("", usize::MAX)
            .await?;
        let comments = notes
            .into_iter()
            .filter(|note| !note.system)
            .map(|note| Comment {
                id: note.id,
                author: note
                    .author
                    .map_or(Author::Unknown, |user| Author::Account(user.id.to_string())),
                body: note.body.unwrap_or_default(),
                url: note_url(number, note.id),
            });
        Ok(comments.collect())
    }

    pub(super) async fn user(&self) -> Result<String> {
        let api = &self.job.api;
        let user: User = api
            .call(api.url(["user"]))
            .remedy(self.remedy())
            .json()
            .await?;
        Ok(user.id.to_string())
    }

    pub(super) async fn write_note(
        &self,
        number: u64,
        id: Option<u64>,
        text: &str,
    ) -> Answer<Option<String>> {
        let body = json!({ "body": without_quick_actions(text) });
        let call = match id {
            Some(id) => self
                .call_for(number, &["notes", &id.to_string()])
                .with_body(Method::PUT, body),
            None => self
                .call_for(number, &["notes"])
                .with_body(Method::POST, body),
        };
        let written = serde_json::from_slice::<Note>(&call.once().await?).ok();
        Ok(written.and_then(|note| note_url(number, note.id)))
    }

    fn call_for(&self, number: u64, route: &[&str]) -> Call<'_> {
        self.call(&[&["merge_requests", &number.to_string()], route].concat())
    }
}

fn note_url(number: u64, id: u64) -> Option<String> {
    let home = variable("CI_MERGE_REQUEST_PROJECT_URL")?;
    Some(format!("{home}/-/merge_requests/{number}#note_{id}"))
}

/// GitLab drops carriage returns, and then runs a line such as `/merge` with the token's rights.
fn without_quick_actions(text: &str) -> String {
    text.replace('\r', "").replace("\n/", "\n /")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_line_of_a_note_is_a_quick_action() {
        let note = super::without_quick_actions("a\n/merge\n\r/close\r\n/approve a/b");
        assert_eq!(note, "a\n /merge\n /close\n /approve a/b");
    }
}
