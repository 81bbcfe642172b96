//! The verdict in words, which every format takes from here.

use std::fmt::Write;

use super::escape::clip;
use crate::model::{Entry, Finding, Mode, Note, NoteKind, Report, Severity, Status, Verdict};
use crate::pair::{Name, stable_name};

/// One line of our own words: `5 of 698 kernels regressed`.
pub fn headline(report: &Report) -> String {
    let kernels = report.entries.iter().filter(|entry| is_in_head(entry));
    let kernels = counted(kernels.count(), "kernel");
    let mut line = match (report.verdict, report.mode) {
        (Verdict::NoBaseline, _) => format!("no baseline to compare {kernels} with"),
        (_, Mode::Lint) => of_lint(report, &kernels),
        (_, Mode::Compare) => of_comparison(report, &kernels),
    };
    if has_note(report, NoteKind::NewAcceptance) {
        line += " (this change adds acceptances)";
    }
    line
}

fn of_lint(report: &Report, kernels: &str) -> String {
    let found = [(Severity::Error, "error"), (Severity::Warning, "warning")];
    let found = found.map(|(severity, noun)| (with_severity(report, severity), noun));
    let mut line = match found {
        [(0, _), (0, _)] => format!("no errors or warnings in {kernels}"),
        _ => format!("{} in {kernels}", nonzero(found, counted).join(" and ")),
    };
    let denied = findings(report, |finding| finding.denied);
    let accepted = findings(report, |finding| finding.accepted.is_some());
    for part in nonzero([(denied, "denied"), (accepted, "accepted")], numbered) {
        _ = write!(line, ", {part}");
    }
    line
}

fn of_comparison(report: &Report, kernels: &str) -> String {
    let regressed = |is_chosen: fn(&Finding) -> bool| {
        let entries = report.entries.iter();
        let chosen = entries.filter(|entry| entry.findings.iter().any(is_chosen));
        let (of_kernels, others): (Vec<_>, Vec<_>) = chosen.partition(|entry| is_in_head(entry));
        match (of_kernels.len(), others.len()) {
            (0, 0) => None,
            (0, _) => Some("the build regressed".to_owned()),
            (count, 0) => Some(format!("{count} of {kernels} regressed")),
            (count, _) => Some(format!("the build and {count} of {kernels} regressed")),
        }
    };
    let denied = findings(report, |finding| finding.denied && !finding.regression);
    let denied = (denied > 0).then(|| format!("{} denied", counted(denied, "new finding")));
    let accepted = || regressed(|finding| finding.regression && finding.accepted.is_some());
    match (regressed(Finding::is_open_regression), denied) {
        (Some(open), Some(denied)) => format!("{open}, and {denied}"),
        (Some(open), None) if report.verdict == Verdict::Blocked => open,
        (Some(open), None) => format!("{open}, but regressions are not denied"),
        (None, Some(denied)) => format!("{denied} in {kernels}"),
        (None, None) => accepted().map_or_else(
            || without_regressions(report, kernels),
            |accepted| format!("{accepted}, all accepted"),
        ),
    }
}

fn without_regressions(report: &Report, kernels: &str) -> String {
    let warnings = findings(report, |finding| {
        finding.severity >= Severity::Warning && finding.accepted.is_none()
    });
    let accepted = findings(report, |finding| finding.accepted.is_some());
    let improved = report.count(Status::Improved);
    let mut parts = vec![format!("no regressions in {kernels}")];
    parts.extend(nonzero([(warnings, "warning")], counted));
    parts.extend(nonzero(
        [(accepted, "accepted"), (improved, "improved")],
        numbered,
    ));
    parts.join(", ")
}

/// Whether only the choice of what to deny keeps the run from failing.
pub fn passes_despite_errors(report: &Report) -> bool {
    let is_serious = |finding: &Finding| finding.regression || finding.severity == Severity::Error;
    let open = findings(report, |finding| {
        is_serious(finding) && finding.accepted.is_none()
    });
    report.verdict != Verdict::Blocked && open > 0
}

/// Whether a reviewer would want a comment at all.
pub fn has_news(report: &Report) -> bool {
    let is_news = |entry: &Entry| {
        !entry.findings.is_empty()
            || !entry.improvements.is_empty()
            || !matches!(entry.status, Status::Unchanged | Status::Linted)
    };
    report.verdict != Verdict::Passed
        || has_note(report, NoteKind::ToolchainChanged)
        || has_note(report, NoteKind::NewAcceptance)
        || report.entries.iter().any(is_news)
}

/// What a comparison found, kernel by kernel: `3 improved`, `688 unchanged`.
pub fn tally(report: &Report) -> Vec<String> {
    let words = [
        "regressed",
        "improved",
        "edited",
        "added",
        "removed",
        "unchanged",
    ];
    nonzero(
        words.map(|word| (with_change(report, word), word)),
        numbered,
    )
}

/// How many kernels [`change`] describes with this word.
pub fn with_change(report: &Report, word: &str) -> usize {
    report
        .entries
        .iter()
        .filter(|entry| change(entry) == word)
        .count()
}

/// The notes that come before the findings, those that stand beside the verdict, and the rest.
pub fn notes(report: &Report) -> [Vec<&Note>; 3] {
    let mut sorted = [const { Vec::new() }; 3];
    for note in &report.notes {
        let place = match note.kind {
            NoteKind::ToolchainChanged | NoteKind::Baseline | NoteKind::NewAcceptance => 0,
            NoteKind::NotChecked | NoteKind::Configuration => 1,
            NoteKind::Hint => 2,
        };
        sorted[place].push(note);
    }
    sorted
}

pub fn status_name(status: Status) -> &'static str {
    match status {
        Status::Linted => "linted",
        Status::Unchanged => "unchanged",
        Status::Improved => "improved",
        Status::Regressed => "regressed",
        Status::Added => "added",
        Status::Removed => "removed",
    }
}

/// What happened to a kernel, for a table.
pub fn change(entry: &Entry) -> &'static str {
    match entry.status {
        _ if !entry.is_kernel() => "",
        Status::Linted => "",
        // It was measured, so it is not the same, but it is neither worse nor better.
        Status::Unchanged if entry.head.is_some() => "edited",
        // The headline counts only these as regressed.
        Status::Regressed if !entry.findings.iter().any(|it| it.regression || it.denied) => {
            "edited"
        }
        status => status_name(status),
    }
}

/// Whether a reader would see two names; a changed build hash is no rename.
pub fn is_renamed(entry: &Entry) -> bool {
    entry.baseline.as_ref().is_some_and(|baseline| {
        let (old, new) = (&baseline.symbol, &entry.identity.symbol);
        old != new && stable_name(old) != stable_name(new)
    })
}

/// How a kernel found its base, where a reader would not expect it.
pub fn pairing(entry: &Entry) -> Option<String> {
    let baseline = entry.baseline.as_ref()?;
    if let Some(size) = entry.group {
        let how = "so they were compared worst against worst";
        return Some(format!(
            "It is one of {size} kernels that nothing tells apart, {how}."
        ));
    }
    let (old, new) = (Name::of(&baseline.symbol), Name::of(&entry.identity.symbol));
    let name = clip(
        if old.plain() == new.plain() {
            old.stable()
        } else {
            old.plain()
        },
        200,
    );
    match (
        old.stable() == new.stable(),
        baseline.arch == entry.identity.arch,
    ) {
        (true, true) => None,
        (false, true) => Some(format!("Compared with `{name}`.")),
        (true, false) => Some(format!("Compared with its build for {}.", baseline.arch)),
        (false, false) => Some(format!("Compared with `{name}` for {}.", baseline.arch)),
    }
}

pub fn with_severity(report: &Report, severity: Severity) -> usize {
    findings(report, |finding| finding.severity == severity)
}

/// `1 kernel`, `2 kernels`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `2 improved`.
pub fn numbered(count: usize, adjective: &str) -> String {
    format!("{count} {adjective}")
}

pub fn nonzero<'a>(
    counts: impl IntoIterator<Item = (usize, &'a str)>,
    phrase: fn(usize, &str) -> String,
) -> Vec<String> {
    let some = counts.into_iter().filter(|&(count, _)| count > 0);
    some.map(|(count, word)| phrase(count, word)).collect()
}

fn findings(report: &Report, is_counted: impl Fn(&Finding) -> bool) -> usize {
    let all = report.findings();
    all.filter(|(_, finding)| is_counted(finding)).count()
}

fn has_note(report: &Report, kind: NoteKind) -> bool {
    report.notes.iter().any(|note| note.kind == kind)
}

fn is_in_head(entry: &Entry) -> bool {
    entry.is_kernel() && entry.status != Status::Removed
}
