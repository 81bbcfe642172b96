//! GitLab's Code Quality report.

use serde::Serialize;

use super::alerts::{Alert, alerts};
use super::escape;
use crate::model::{Report, Severity};

#[derive(Serialize)]
struct Issue<'a> {
    description: String,
    check_name: &'static str,
    fingerprint: &'a str,
    severity: &'static str,
    location: Location<'a>,
}

#[derive(Serialize)]
struct Location<'a> {
    path: &'a str,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: u32,
}

pub fn render(report: &Report) -> String {
    let alerts = alerts(report);
    escape::json(&alerts.iter().map(issue).collect::<Vec<_>>())
}

fn issue<'a>(alert: &'a Alert) -> Issue<'a> {
    Issue {
        description: alert.message(),
        check_name: alert.finding.rule.code,
        fingerprint: &alert.fingerprint,
        severity: match alert.severity {
            Severity::Error if alert.finding.denied => "blocker",
            Severity::Error => "major",
            Severity::Warning => "minor",
            Severity::Info => "info",
        },
        location: Location {
            path: alert.path.trim_start_matches("./").trim_start_matches('/'),
            lines: Lines { begin: alert.line },
        },
    }
}
