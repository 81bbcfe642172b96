//! One call to the API, from its route to its parsed reply.

use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, Api, Failure, Kind};

/// Far above a page of a hundred runs, or a comparison with its patches.
const REPLY_BYTES: usize = 64 << 20;
const PAGES: usize = 500;

#[derive(Clone)]
pub struct Call<'a> {
    pub(super) api: &'a Api,
    pub(super) url: Url,
    method: Method,
    body: Option<Value>,
    remedy: Option<String>,
}

impl<'a> Call<'a> {
    pub(super) fn new(api: &'a Api, url: Url) -> Self {
        Self {
            api,
            url,
            method: Method::GET,
            body: None,
            remedy: None,
        }
    }

    pub fn query(mut self, key: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(key, value);
        self
    }

    pub fn with_body(mut self, method: Method, body: Value) -> Self {
        self.method = method;
        self.body = Some(body);
        self
    }

    /// What to tell the user if the token is refused.
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    pub async fn json<T: DeserializeOwned>(&self) -> Answer<T> {
        let attempt = async || self.parse(&self.attempt().await?.1);
        self.api.retry(attempt).await
    }

    pub async fn bytes(&self) -> Answer<Vec<u8>> {
        self.api.retry(async || self.once().await).await
    }

    /// For a request that must not be repeated blindly.
    pub async fn once(&self) -> Answer<Vec<u8>> {
        Ok(self.attempt().await?.1)
    }

    /// The items of every page, up to `limit`. A page is an array, or holds one under `key`.
    pub async fn list<T: DeserializeOwned>(&self, key: &str, limit: usize) -> Answer<Vec<T>> {
        let mut call = self.clone().query("per_page", "100");
        let mut items = Vec::new();
        for number in 1..=PAGES {
            let (headers, page, total) = self.api.retry(async || call.page(key).await).await?;
            let is_short = !page.is_empty() && total > items.len() + page.len();
            items.extend(page);
            if items.len() >= limit {
                items.truncate(limit);
                return Ok(items);
            }
            // Only the link's query is used: its host may be another name for the server.
            let gitlab_next = headers
                .get("x-next-page")
                .is_some_and(|next| !next.is_empty());
            if let Some(next) = next_link(&call.url, &headers) {
                call.url.set_query(next.query());
            } else if is_short || gitlab_next {
                let next = (number + 1).to_string();
                call = self.clone().query("per_page", "100").query("page", &next);
            } else {
                return Ok(items);
            }
        }
        let failure = Failure::new(Kind::Permanent, format!("more than {PAGES} pages"));
        Err(self.explain(failure))
    }

    async fn page<T: DeserializeOwned>(&self, key: &str) -> Answer<(HeaderMap, Vec<T>, usize)> {
        let (headers, body) = self.attempt().await?;
        let page: Value = self.parse(&body)?;
        let total = page["total_count"].as_u64().unwrap_or(0) as usize;
        // Gitea writes some empty lists as null.
        let items = Option::<Vec<T>>::deserialize(page.get(key).unwrap_or(&page));
        let items = items.map_err(|error| self.unexpected(&error))?;
        Ok((headers, items.unwrap_or_default(), total))
    }

    async fn attempt(&self) -> Answer<(HeaderMap, Vec<u8>)> {
        let exchange = async {
            let sent = self.api.send(&self.method, &self.url, self.body.as_ref());
            let mut response = sent.await?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                body.extend(chunk);
                if body.len() > REPLY_BYTES {
                    return Err(Failure::new(Kind::Permanent, "the reply is too large"));
                }
            }
            Ok((response.headers().clone(), body))
        };
        // A server that drips never trips the time-out on silence.
        let finished = tokio::time::timeout(self.api.timeout * 4, exchange).await;
        let answer = finished.unwrap_or_else(|_| Err(Failure::transport("timed out")));
        answer.map_err(|failure| self.explain(failure))
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Answer<T> {
        serde_json::from_slice(body).map_err(|error| self.unexpected(&error))
    }

    fn unexpected(&self, error: &serde_json::Error) -> Failure {
        self.explain(Failure::transport(format!("unexpected reply: {error}")))
    }

    pub(super) fn explain(&self, Failure { kind, text }: Failure) -> Failure {
        let mut text = format!("{} {}: {text}", self.method, self.url.path());
        if let (Kind::Refused, Some(remedy)) = (kind, &self.remedy) {
            text += &format!("; {remedy}");
        }
        Failure::new(kind, self.api.redact(&text))
    }
}

fn next_link(current: &Url, headers: &HeaderMap) -> Option<Url> {
    let values = headers.get_all("link").iter();
    let mut links = values
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split('<'));
    links.find_map(|link| {
        let (address, parameters) = link.split_once('>')?;
        parameters
            .contains("rel=\"next\"")
            .then(|| current.join(address).ok())?
    })
}
