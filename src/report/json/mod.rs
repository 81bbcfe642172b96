//! Every kernel, figure and finding. The keys of ptxlint 0.0.4 keep their names and nesting.

mod compare;
mod kernel;
mod lint;

use serde::Serialize;

use self::compare::{Diff, diffs, is_blocking};
use self::kernel::{Finding, findings};
use self::lint::{File, files};
use super::{escape, summary};
use crate::model::{Mode, NoteKind, Report, Severity, Status, Verdict};

pub fn render(report: &Report) -> String {
    let of_build = report
        .entries
        .iter()
        .filter(|entry| entry.identity.file.is_empty() && !entry.is_kernel());
    escape::json(&Document {
        verdict: report.verdict,
        headline: summary::headline(report),
        summary: Summary::of(report),
        notes: report
            .notes
            .iter()
            .map(|note| Note {
                kind: note.kind,
                text: &note.text,
            })
            .collect(),
        measured_with: &report.measured_with,
        findings: of_build.flat_map(findings).collect(),
        body: match report.mode {
            Mode::Lint => Body::Files(files(report)),
            Mode::Compare => Body::Diffs(diffs(report)),
        },
    })
}

#[derive(Serialize)]
struct Document<'a> {
    verdict: Verdict,
    headline: String,
    summary: Summary,
    notes: Vec<Note<'a>>,
    measured_with: &'a [String],
    /// About the whole build.
    findings: Vec<Finding<'a>>,
    #[serde(flatten)]
    body: Body<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Body<'a> {
    Files(Vec<File<'a>>),
    Diffs(Vec<Diff<'a>>),
}

#[derive(Serialize)]
struct Note<'a> {
    kind: NoteKind,
    text: &'a str,
}

#[derive(Serialize)]
struct Summary {
    error: usize,
    warning: usize,
    info: usize,
    #[serde(flatten)]
    changes: Option<Changes>,
}

#[derive(Serialize)]
struct Changes {
    regressed: usize,
    improved: usize,
    added: usize,
    removed: usize,
    unchanged: usize,
    blocking: bool,
}

impl Summary {
    fn of(report: &Report) -> Self {
        Self {
            error: summary::with_severity(report, Severity::Error),
            warning: summary::with_severity(report, Severity::Warning),
            info: summary::with_severity(report, Severity::Info),
            changes: (report.mode == Mode::Compare).then(|| Changes {
                regressed: report.count(Status::Regressed),
                improved: report.count(Status::Improved),
                added: report.count(Status::Added),
                removed: report.count(Status::Removed),
                unchanged: report.count(Status::Unchanged),
                blocking: report.entries.iter().any(is_blocking),
            }),
        }
    }
}
