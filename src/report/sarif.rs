//! SARIF 2.1.0, within what GitHub's code scanning and GitLab accept.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::json;
use serde_sarif::sarif::{
    self, ArtifactLocation, Invocation, Location, LogicalLocation, Message,
    MultiformatMessageString, Notification, PhysicalLocation, PropertyBag, Region,
    ReportingDescriptor, ResultLevel, Run, RunAutomationDetails, Sarif, Suppression, ToolComponent,
};

use super::alerts::{Alert, MOST_ALERTS, alerts};
use super::escape::{self, clip, markdown_text, uri_path};
use super::{Context, summary};
use crate::model::{NoteKind, Report, Rule, Severity};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// What absolute paths are relative to: code scanning takes only relative ones.
const FILESYSTEM: &str = "FILESYSTEM";

pub fn render(report: &Report, context: &Context) -> String {
    let alerts = alerts(report);
    let rules: BTreeMap<_, _> = alerts
        .iter()
        .map(|alert| (alert.finding.rule.code, alert.finding.rule))
        .collect();
    let driver = ToolComponent::builder()
        .name("ptxlint")
        .version(env!("CARGO_PKG_VERSION"))
        .semantic_version(env!("CARGO_PKG_VERSION"))
        .rules(rules.into_values().map(descriptor).collect::<Vec<_>>())
        .build();
    // GitHub's category is what precedes the last slash.
    let id = context.id.as_deref().filter(|id| !id.is_empty());
    let category = format!("ptxlint/{}/", id.unwrap_or("default"));
    let outcome = BTreeMap::from([
        ("verdict".to_owned(), json!(report.verdict)),
        ("headline".to_owned(), json!(summary::headline(report))),
    ]);
    let mut run = Run::builder()
        .tool(driver)
        .automation_details(RunAutomationDetails::builder().id(category).build())
        .invocations([invocation(report)])
        .column_kind("unicodeCodePoints")
        .results(alerts.par_iter().map(result).collect::<Vec<_>>())
        .properties(
            PropertyBag::builder()
                .additional_properties(outcome)
                .build(),
        )
        .build();
    if alerts.iter().any(|alert| is_absolute(alert.path)) {
        let root = ArtifactLocation::builder().uri("file:///").build();
        run.original_uri_base_ids = Some([(FILESYSTEM.to_owned(), root)].into());
    }
    escape::json(
        &Sarif::builder()
            .schema(SCHEMA)
            .version("2.1.0")
            .runs([run])
            .build(),
    )
}

fn descriptor(rule: &Rule) -> ReportingDescriptor {
    let text = |text: &str| MultiformatMessageString::builder().text(text).build();
    let help = MultiformatMessageString::builder()
        .text(rule.explanation)
        .markdown(rule.explanation);
    ReportingDescriptor::builder()
        .id(rule.code)
        .name(rule.name)
        .short_description(text(rule.summary))
        .full_description(text(&format!("{} {}", rule.summary, rule.help)))
        .help(help.build())
        .build()
}

/// Carries the notes, so that what was not checked is named here too.
fn invocation(report: &Report) -> Invocation {
    let notification = |level: &str, text: &str| {
        let text = markdown_text(&clip(text, 900));
        Notification::builder()
            .level(level)
            .message(message(&text))
            .build()
    };
    let notes = report.notes.iter().take(100).map(|note| {
        let level = if note.kind == NoteKind::Hint {
            "note"
        } else {
            "warning"
        };
        notification(level, &note.text)
    });
    let mut notifications: Vec<_> = notes.collect();
    let total = report.findings().count();
    if total > MOST_ALERTS {
        let text = format!("Only the worst {MOST_ALERTS} of {total} findings are listed.");
        notifications.push(notification("warning", &text));
    }
    Invocation::builder()
        .execution_successful(true)
        .tool_execution_notifications(notifications)
        .build()
}

/// SARIF reads `{0}` as a placeholder and `[text](target)` as a link.
fn message(text: &str) -> Message {
    let text = text
        .replace('{', "{{")
        .replace('}', "}}")
        .replace("](", "] (");
    Message::builder().text(clip(&text, 2_000)).build()
}

fn result(alert: &Alert) -> sarif::Result {
    let fingerprint = (
        "primaryLocationLineHash".to_owned(),
        alert.fingerprint.clone(),
    );
    let mut result = sarif::Result::builder()
        .rule_id(alert.finding.rule.code)
        .level(match alert.severity {
            Severity::Error => ResultLevel::Error,
            Severity::Warning => ResultLevel::Warning,
            Severity::Info => ResultLevel::Note,
        })
        .message(message(&alert.message()))
        .locations([location(alert)])
        .partial_fingerprints([fingerprint])
        .build();
    // The standard wants the list on all results of a run or on none.
    let suppression = alert.finding.accepted.iter().map(|reason| {
        let reason = markdown_text(&clip(reason, 500));
        Suppression::builder()
            .kind("external")
            .status("accepted")
            .justification(reason)
            .build()
    });
    result.suppressions = Some(suppression.collect());
    result
}

fn location(alert: &Alert) -> Location {
    let path = alert.path.trim_start_matches("./").trim_start_matches('/');
    let mut file = ArtifactLocation::builder().uri(uri_path(path)).build();
    file.uri_base_id = is_absolute(alert.path).then(|| FILESYSTEM.to_owned());

    let start = alert
        .place
        .map_or(1, |place| i64::from(place.column.max(1)));
    let text = alert.place.and_then(|place| place.text.as_deref());
    let length = text.map_or(0, |text| text.trim_end().chars().count() as i64);
    let region = Region::builder()
        .start_line(alert.line)
        .start_column(start)
        .end_line(alert.line)
        .end_column(length.max(start) + 1)
        .build();
    let physical = PhysicalLocation::builder()
        .artifact_location(file)
        .region(region)
        .build();
    let mut location = Location::builder().physical_location(physical).build();
    if alert.entry.is_kernel() {
        let kernel = LogicalLocation::builder()
            .kind("function")
            .fully_qualified_name(clip(alert.name.plain(), 500))
            .decorated_name(clip(&alert.entry.identity.symbol, 500));
        location.logical_locations = Some(vec![kernel.build()]);
    }
    location
}

/// On the machine that built it, which may have been Windows.
fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.get(1..3) == Some(":/")
}
