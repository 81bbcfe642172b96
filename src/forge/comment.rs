//! Our one comment on a pull request.

use anyhow::{Context, Result};

use super::http::{Answer, Failure, Kind};
use super::{Author, Comment, Forge, Settings};

/// Room for the marker within a forge's limit.
pub const MARKER_CHARS: usize = 200;

/// Updates our comment, or creates it if there is news. Returns its address.
pub async fn post(
    forge: &impl Forge,
    settings: &Settings,
    number: u64,
    text: &str,
    is_news: bool,
) -> Result<Option<String>> {
    let marker = format!("<!-- {} -->", settings.name());
    let body = format!("{marker}\n{text}");
    // A write whose reply was lost may have happened, so every attempt looks first.
    let attempt = async || -> Answer<_> {
        let ours = find(forge, number, &marker).await;
        let ours = ours.map_err(|error| Failure::new(Kind::Permanent, format!("{error:#}")))?;
        match ours {
            Some(ours) => Ok(forge
                .write_comment(number, Some(ours.id), &body)
                .await?
                .or(ours.url)),
            None if is_news => forge.write_comment(number, None, &body).await,
            None => Ok(None),
        }
    };
    let posted = forge.job().api.retry(attempt).await;
    posted.context("could not comment on the pull request")
}

/// Anyone can paste the marker, so the author has to be us too.
async fn find(forge: &impl Forge, number: u64, marker: &str) -> Result<Option<Comment>> {
    let mut marked = forge.comments(number).await?;
    marked.retain(|comment| comment.body.starts_with(marker));
    let mut author = Author::Runner;
    if !marked.is_empty()
        && marked.iter().all(|comment| comment.author != author)
        && let Some(account) = forge.account().await?
    {
        author = Author::Account(account);
    }
    let ours = marked
        .into_iter()
        .filter(|comment| comment.author == author);
    Ok(ours.min_by_key(|comment| comment.id))
}
