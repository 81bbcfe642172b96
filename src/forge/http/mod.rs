//! Calls to a forge: time-outs, retries, redirects, pages, and where the token may go.
//!
//! The libraries' own retries and redirects are off. They would repeat a POST, sleep without
//! bound, and carry GitLab's token headers to other hosts.

mod call;
mod download;
mod failure;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::header::{ACCEPT, HeaderName, HeaderValue, LOCATION};
use octocrab::Octocrab;
use reqwest::{Method, Response, Url};
use serde_json::Value;

pub use call::Call;
pub use download::Artifact;
pub use failure::{Answer, Failure, Kind, Tolerate};

use super::environment::variable;

const USER_AGENT: &str = concat!("ptxlint/", env!("CARGO_PKG_VERSION"));
/// GitHub itself gives up on a request after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);
const ATTEMPTS: u32 = 4;
/// The longest that a rate limit is waited out.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const REDIRECTS: usize = 5;

pub struct Api {
    root: Url,
    /// Sends no credentials unless `credentials` adds them.
    client: reqwest::Client,
    credentials: Credentials,
    token: Option<String>,
    /// How long a server may stay silent.
    timeout: Duration,
}

enum Credentials {
    GitHub(Box<Octocrab>),
    Header(HeaderName, HeaderValue),
}

impl Api {
    pub fn github(root: &str, token: Option<&str>) -> Result<Self> {
        Self::new(root, token, |client| {
            let mut builder = Octocrab::builder()
                .base_uri(root)?
                .add_header(ACCEPT, "application/vnd.github+json".into());
            if let Some(token) = token {
                builder = builder.personal_token(token);
            }
            let octocrab = builder.build_with_reqwest(client.clone())?;
            Ok(Credentials::GitHub(Box::new(octocrab)))
        })
    }

    pub fn gitlab(root: &str, header: &'static str, token: &str) -> Result<Self> {
        Self::new(root, Some(token), |_| {
            let mut value = HeaderValue::from_str(token)?;
            value.set_sensitive(true);
            Ok(Credentials::Header(HeaderName::from_static(header), value))
        })
    }

    fn new(
        root: &str,
        token: Option<&str>,
        credentials: impl FnOnce(&reqwest::Client) -> Result<Credentials>,
    ) -> Result<Self> {
        let is_word = |token: &str| token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            token.is_none_or(is_word),
            "the token holds a space or a character outside ASCII"
        );
        let url = Url::parse(root).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let root = url.with_context(|| format!("the API's address `{root}` is no HTTP URL"))?;
        let timeout = timeout()?;
        // It fails only if the program that uses this library has already chosen a provider.
        #[allow(deprecated, reason = "its successor, aws-lc, takes minutes to compile")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(timeout)
            .read_timeout(timeout)
            .build()
            .context("cannot set up HTTPS")?;
        Ok(Self {
            root,
            credentials: credentials(&client)?,
            client,
            token: token.map(String::from),
            timeout,
        })
    }

    /// The address of a route below the API's root. Parts are escaped, so each stays one segment.
    pub fn url<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(parts);
        }
        url
    }

    pub fn call(&self, url: Url) -> Call<'_> {
        Call::new(self, url)
    }

    /// Repeats an attempt while its failure may pass, as often and as soon as the server allows.
    pub async fn retry<T>(&self, mut attempt: impl AsyncFnMut() -> Answer<T>) -> Answer<T> {
        let mut backoff = self.timeout / 30;
        for _ in 1..ATTEMPTS {
            let pause = match attempt().await {
                Err(Failure {
                    kind: Kind::Transient(pause),
                    ..
                }) if pause <= LONGEST_PAUSE => pause,
                settled => return settled,
            };
            tokio::time::sleep(pause.max(backoff)).await;
            backoff *= 2;
        }
        attempt().await
    }

    /// Servers and parsers quote what they were sent.
    pub fn redact(&self, text: &str) -> String {
        match &self.token {
            Some(token) => text.replace(token, "***"),
            None => text.into(),
        }
    }

    /// One request with its redirects. Once they have left the API's origin, the token stays behind.
    async fn send(&self, method: &Method, url: &Url, body: Option<&Value>) -> Answer<Response> {
        let mut url = url.clone();
        let mut at_home = true;
        for _ in 0..=REDIRECTS {
            at_home &= url.origin() == self.root.origin();
            let response = self.hop(method, &url, body, at_home).await;
            let response = response.map_err(|error| Failure::transport(error.root_cause()))?;
            if response.status().is_success() {
                return Ok(response);
            }
            // The other redirects would turn a write into a read, which would seem to succeed.
            let follows = match response.status().as_u16() {
                307 | 308 => true,
                301..=303 => method == Method::GET,
                _ => false,
            };
            let location = response.headers().get(LOCATION).filter(|_| follows);
            match location.and_then(|value| url.join(value.to_str().ok()?).ok()) {
                Some(next) => url = next,
                None if at_home => return Err(Failure::from_api(response).await),
                None => return Err(Failure::from_storage(response.status())),
            }
        }
        Err(Failure::new(Kind::Permanent, "too many redirects"))
    }

    async fn hop(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
        at_home: bool,
    ) -> Result<Response> {
        let mut request = self.client.request(method.clone(), url.clone());
        match &self.credentials {
            Credentials::GitHub(octocrab) if at_home => {
                let request = http::Request::builder().method(method).uri(url.as_str());
                let response = octocrab.execute(octocrab.build_request(request, body)?);
                return Ok(response.await?.map(reqwest::Body::wrap).into());
            }
            Credentials::Header(name, value) if at_home => request = request.header(name, value),
            _ => {}
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        // The address of a download is signed, so it stays out of messages.
        Ok(request.send().await.map_err(reqwest::Error::without_url)?)
    }
}

fn timeout() -> Result<Duration> {
    let Some(text) = variable("PTXLINT_HTTP_TIMEOUT") else {
        return Ok(TIMEOUT);
    };
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.01..=3600.0).contains(seconds));
    let seconds = seconds.with_context(|| {
        format!("PTXLINT_HTTP_TIMEOUT is `{text}`, not a number of seconds up to 3600")
    })?;
    Ok(Duration::from_secs_f64(seconds))
}
