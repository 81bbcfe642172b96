//! What the runner shows without any permission: annotations, the job summary and the outputs.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context as _, Result};

use crate::forge::Outcome;
use crate::forge::environment::variable;
use crate::forge::log::{Level, Log};
use crate::model::{Finding, Mode, Report, Severity};
use crate::pair;
use crate::report::{self, Context, Format};

/// GitHub rejects a summary above 1 MiB, and a character may take four bytes.
const SUMMARY_CHARS: usize = 250_000;
/// GitHub shows ten of each level for a step; our own messages need some of them.
const ANNOTATIONS: [(Level, usize); 3] =
    [(Level::Error, 10), (Level::Warning, 8), (Level::Notice, 8)];

pub fn show(log: Log, outcome: &Outcome<'_>) -> Result<()> {
    let Outcome { report, files, .. } = outcome;
    if report.mode == Mode::Compare {
        annotate(log, report);
    }
    let context = Context {
        max_chars: Some(SUMMARY_CHARS),
        ..outcome.context.clone()
    };
    log.or_warn(summarise(&report::render(
        Format::Markdown,
        report,
        &context,
    )));
    let outputs = [
        ("verdict", report.verdict.name().into()),
        ("regressions", report.regressions().to_string()),
        ("sarif-file", files.sarif.display().to_string()),
        ("json-file", files.json.display().to_string()),
        ("html-file", files.html.display().to_string()),
        (
            "comment-url",
            outcome.comment_url.clone().unwrap_or_default(),
        ),
    ];
    let lines =
        outputs.map(|(name, value)| format!("{name}={}\n", value.replace(['\r', '\n'], "")));
    append("GITHUB_OUTPUT", &lines.concat())
}

pub fn summarise(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", &format!("{markdown}\n"))
}

fn annotate(log: Log, report: &Report) {
    let findings = report::worst_first(report);
    for (level, limit) in ANNOTATIONS {
        let findings = findings
            .iter()
            .filter(|(_, finding)| level_of(finding) == Some(level));
        for (entry, finding) in findings.take(limit) {
            let identity = &entry.identity;
            let mut message = match entry.is_kernel() {
                true => format!(
                    "{} ({}): {}",
                    pair::plain_name(&identity.symbol),
                    identity.arch,
                    finding.message
                ),
                false => finding.message.clone(),
            };
            let accepted = finding
                .accepted
                .iter()
                .map(|reason| format!("Accepted: {reason}"));
            for line in finding.details.iter().cloned().chain(accepted) {
                message += &format!("\n{line}");
            }
            let title = format!("ptxlint {} {}", finding.rule.code, finding.rule.name);
            let place = finding.place.as_ref().filter(|place| place.in_repository);
            log.annotate(level, &title, place, &message);
        }
    }
}

/// Only what fails the run is an error.
fn level_of(finding: &Finding) -> Option<Level> {
    match finding {
        Finding { denied: true, .. } => Some(Level::Error),
        Finding {
            accepted: Some(_), ..
        } => Some(Level::Notice),
        _ => (finding.severity > Severity::Info).then_some(Level::Warning),
    }
}

/// Adds to the file that a variable names, if the runner has set it.
fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {path}, the runner's {name}"))
}
