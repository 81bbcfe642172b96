//! What a rule reports.

use super::{Place, Site};

/// What users read about a rule. One text feeds `explain`, `--list-lints`, SARIF and the manual.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Such as `PTX002`.
    pub code: &'static str,
    /// Such as `spills`.
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// One sentence on what to do.
    pub help: &'static str,
    /// Markdown without headings: the cost, a before and after, the fixes, when to accept.
    pub explanation: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

/// All text in a finding is plain and may hold a stranger's words: reports escape it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// One line, without the kernel's name: `now spills 364 B of stores and 372 B of loads`.
    pub message: String,
    /// The figure that the rule judged, which an acceptance bounds.
    pub change: Option<Change>,
    /// Further sentences: why it happened, and the way back.
    pub details: Vec<String>,
    pub site: Option<Site>,
    /// Filled in from `site` and the checkout once the rules have run.
    pub place: Option<Place>,
    /// Whether `--deny regression` fails on it, unless it is accepted.
    pub regression: bool,
    /// The reason for which it is accepted.
    pub accepted: Option<String>,
    /// Whether it fails this run.
    pub denied: bool,
}

/// A figure on both sides; `before` is `None` in a lint and for an added kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub before: Option<u64>,
    pub after: u64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    /// Occupancy. Higher is better, so an acceptance takes `down-to`.
    Percent,
    Registers,
    Count,
}

impl Finding {
    pub fn new(rule: &'static Rule, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity,
            message: message.into(),
            change: None,
            details: Vec::new(),
            site: None,
            place: None,
            regression: false,
            accepted: None,
            denied: false,
        }
    }

    /// A change that the default gate blocks.
    pub fn regression(rule: &'static Rule, message: impl Into<String>) -> Self {
        Self {
            regression: true,
            ..Self::new(rule, Severity::Error, message)
        }
    }

    #[must_use]
    pub fn figure(mut self, before: Option<u64>, after: u64, unit: Unit) -> Self {
        self.change = Some(Change {
            before,
            after,
            unit,
        });
        self
    }

    #[must_use]
    pub fn at(mut self, site: Option<&Site>) -> Self {
        self.site = site.cloned();
        self
    }

    #[must_use]
    pub fn explained(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }

    /// A regression that nobody has accepted.
    pub fn is_open_regression(&self) -> bool {
        self.regression && self.accepted.is_none()
    }
}
