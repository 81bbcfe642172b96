//! Findings as code scanning and Code Quality take them: one place, one message, one fingerprint.

use foldhash::HashMap;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::escape::{clip, code, markdown_text};
use super::labels;
use super::rows::{self, Standing};
use crate::model::{Entry, Finding, Mode, Place, Report, Severity, Verdict};
use crate::pair::Name;

/// GitHub keeps this many results of a run, and GitLab refuses more.
pub const MOST_ALERTS: usize = 5_000;
/// GitLab's limit is 2,048 characters, and escaping adds some.
const LONGEST_MESSAGE: usize = 900;

pub struct Alert<'a> {
    pub entry: &'a Entry,
    pub finding: &'a Finding,
    pub name: Name,
    /// In a comparison only what blocks is an error, so that a forge's check agrees with ours.
    pub severity: Severity,
    pub place: Option<&'a Place>,
    pub path: &'a str,
    /// From 1.
    pub line: u32,
    /// `hash:occurrence`. It outlives rebuilds, moved lines and moved files.
    pub fingerprint: String,
}

/// The worst findings, worst first.
pub fn alerts(report: &Report) -> Vec<Alert<'_>> {
    let mut found: Vec<_> = report.findings().enumerate().collect();
    found.sort_by_cached_key(|(_, (_, finding))| rows::rank(finding));
    found.truncate(MOST_ALERTS);
    let alert = |(order, (entry, finding))| (order, Alert::new(report, entry, finding));
    let mut alerts: Vec<_> = found.into_par_iter().map(alert).collect();

    // Repeats are numbered in the report's order, which figures do not disturb.
    let mut in_order: Vec<_> = alerts.iter_mut().collect();
    in_order.sort_by_key(|(order, _)| *order);
    let mut seen = HashMap::<String, u32>::default();
    for (_, alert) in in_order {
        let occurrence = seen.entry(alert.fingerprint.clone()).or_default();
        *occurrence += 1;
        alert.fingerprint = format!("{}:{occurrence}", alert.fingerprint);
    }
    alerts.into_iter().map(|(_, alert)| alert).collect()
}

impl<'a> Alert<'a> {
    fn new(report: &'a Report, entry: &'a Entry, finding: &'a Finding) -> Self {
        let identity = &entry.identity;
        let name = labels::name_of(entry);
        let place = rows::place(entry, finding);
        let (path, line) = match (place, report.files.first()) {
            (Some(place), _) => (&*place.path, place.line),
            // Every alert needs a file, even one about the whole build.
            (None, Some(first)) if identity.file.is_empty() => (&*first.path, 1),
            (None, _) => (&*identity.file, identity.line),
        };
        let is_plain_lint = report.mode == Mode::Lint && report.verdict != Verdict::NoBaseline;
        let severity = match Standing::of(finding) {
            Standing::Denied | Standing::Regression => Severity::Error,
            Standing::Error if is_plain_lint => Severity::Error,
            Standing::Error | Standing::Warning => Severity::Warning,
            Standing::Accepted | Standing::Info => Severity::Info,
        };
        // A module's path can hold a version or a temporary folder; its problem does not.
        let subject = match entry.is_kernel() {
            true => name.stable(),
            false => &finding.message,
        };
        let hash = Sha256::digest([finding.rule.code, subject, &identity.arch].join("\0"));
        let fingerprint = hex::encode(&hash[..8]);
        Self {
            entry,
            finding,
            name,
            severity,
            place,
            path,
            line: line.max(1),
            fingerprint,
        }
    }

    /// Safe as Markdown too, since forges repeat it in review comments.
    pub fn message(&self) -> String {
        let subject = code(&clip(&labels::subject(self.entry, &self.name), 200));
        let arch = match &*self.entry.identity.arch {
            "" => String::new(),
            arch => format!(" ({})", markdown_text(&clip(arch, 20))),
        };
        let mut text = format!("{}.", self.finding.message);
        if rows::in_loop(self.finding) {
            text += " This line is in a loop.";
        }
        for sentence in rows::details(self.finding) {
            text = text + " " + &sentence;
        }
        format!(
            "{subject}{arch}: {}",
            markdown_text(&clip(&text, LONGEST_MESSAGE))
        )
    }
}
