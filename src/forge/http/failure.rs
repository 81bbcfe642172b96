//! Why a call failed, and whether to try again.

use std::fmt::Display;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};
use serde_json::Value;

pub type Answer<T> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct Failure {
    pub kind: Kind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No such thing or route, or no longer.
    Missing,
    /// The token may not.
    Refused,
    /// Worth another attempt, after at least this long.
    Transient(Duration),
    Permanent,
}

const AT_ONCE: Kind = Kind::Transient(Duration::ZERO);
/// What GitHub asks for when it names a limit and no time.
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);
const MESSAGE_BYTES: usize = 2000;

impl Failure {
    pub fn new(kind: Kind, text: impl Display) -> Self {
        let text = text.to_string();
        Self { kind, text }
    }

    /// No reply, or a broken one.
    pub(super) fn transport(cause: impl Display) -> Self {
        Self::new(AT_ONCE, cause)
    }

    /// Whatever the storage host says, only the API knows that an artifact is gone. Another
    /// attempt gets a freshly signed address.
    pub(super) fn from_storage(status: StatusCode) -> Self {
        Self::new(AT_ONCE, format!("the storage host answered {status}"))
    }

    pub(super) async fn from_api(mut response: Response) -> Self {
        let mut body = Vec::new();
        while body.len() < MESSAGE_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        let message = message(&body);
        let status = response.status();
        let kind = kind(status, response.headers(), &message, Timestamp::now());
        let mut text = status.to_string();
        if !message.is_empty() {
            text += &format!(" ({message})");
        }
        if let Kind::Transient(pause) = kind
            && !pause.is_zero()
        {
            text += &format!("; the server asks to wait {} s", pause.as_secs());
        }
        Self { kind, text }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::transport(anyhow::Error::new(error.without_url()).root_cause())
    }
}

/// For routes that a forge may lack, and for things that need not exist.
pub trait Tolerate<T> {
    /// Gives `None` for a failure of these kinds.
    fn tolerate(self, kinds: &[Kind]) -> Result<Option<T>, anyhow::Error>;
}

impl<T, E: Into<anyhow::Error>> Tolerate<T> for Result<T, E> {
    fn tolerate(self, kinds: &[Kind]) -> Result<Option<T>, anyhow::Error> {
        self.map(Some)
            .map_err(E::into)
            .or_else(|error| match error.downcast_ref::<Failure>() {
                Some(failure) if kinds.contains(&failure.kind) => Ok(None),
                _ => Err(error),
            })
    }
}

/// The API's own words; an HTML error page has none worth showing.
fn message(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let keys = ["message", "error_description", "error"];
    match keys.iter().find_map(|key| body.get(key)) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    }
}

fn kind(status: StatusCode, headers: &HeaderMap, message: &str, now: Timestamp) -> Kind {
    let asked = asked_pause(headers, now);
    let names_limit = message.to_lowercase().contains("rate limit");
    match status.as_u16() {
        403 | 429 if asked.is_some() || names_limit => {
            Kind::Transient(asked.unwrap_or(RATE_LIMIT_PAUSE))
        }
        401 | 403 => Kind::Refused,
        404 | 410 => Kind::Missing,
        408 | 429 | 500.. => Kind::Transient(asked.unwrap_or_default()),
        _ => Kind::Permanent,
    }
}

fn asked_pause(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    // One second more, as servers round down.
    let until = |time: i64| time.saturating_sub(now.as_second()).saturating_add(1);
    let retry_after = header("retry-after").and_then(|value| {
        let date = || jiff::fmt::rfc2822::parse(value).ok();
        let seconds = value.parse().ok();
        seconds.or_else(|| Some(until(date()?.timestamp().as_second())))
    });
    let reset = ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
        header(&format!("{prefix}-remaining")).filter(|left| *left == "0")?;
        header(&format!("{prefix}-reset"))?.parse().ok().map(until)
    });
    let seconds = retry_after.or(reset)?;
    Some(Duration::from_secs(seconds.try_into().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(status: u16, headers: &[(&'static str, &str)], message: &str) -> Kind {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        kind(status.try_into().unwrap(), &headers.collect(), message, now)
    }

    fn after(seconds: u64) -> Kind {
        Kind::Transient(Duration::from_secs(seconds))
    }

    #[test]
    fn a_rate_limit_is_waited_out_as_the_server_asks() {
        let reset = ("x-ratelimit-reset", "1893456030");
        let spent = ("x-ratelimit-remaining", "0");
        assert_eq!(judge(403, &[spent, reset], ""), after(31));
        assert_eq!(
            judge(429, &[("retry-after", "7"), spent, reset], ""),
            after(7)
        );
        assert_eq!(
            judge(503, &[("retry-after", "Tue, 01 Jan 2030 00:00:09 GMT")], ""),
            after(10)
        );
        assert_eq!(
            judge(403, &[], "You have exceeded a secondary rate limit"),
            after(60)
        );
        assert_eq!(
            judge(403, &[spent, ("x-ratelimit-reset", "5")], ""),
            after(0)
        );
    }

    #[test]
    fn a_refusal_is_no_rate_limit() {
        let headers = [
            ("x-ratelimit-remaining", "999"),
            ("x-ratelimit-reset", "1893456030"),
        ];
        assert_eq!(
            judge(403, &headers, "Resource not accessible"),
            Kind::Refused
        );
        assert_eq!(judge(422, &[], ""), Kind::Permanent);
    }
}
