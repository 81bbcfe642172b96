//! Levels, acceptances and `--deny` turn findings into the one outcome.

use std::cmp::Reverse;

use crate::config::{Acceptance, Config, Deny, KernelName, Level};
use crate::model::{Entry, Finding, Note, NoteKind, Severity, Status, Verdict};
use crate::rules::{CHECKS, Gate};

pub struct Judge<'a> {
    /// The base's configuration, so that a change cannot loosen its own gate.
    pub gate: &'a Config,
    /// The head's, which may bring new ones.
    pub acceptances: &'a [Acceptance],
    /// The reason for which every regression is accepted.
    pub accept_all: Option<&'a str>,
    pub deny: &'a Deny,
}

impl Judge<'_> {
    /// Settles every finding and status, and says what users should know about acceptances.
    pub fn judge(&self, entries: &mut [Entry], notes: &mut Vec<Note>) -> Verdict {
        let mut verdict = Verdict::Passed;
        let mut applied = vec![false; self.acceptances.len()];
        for entry in entries.iter_mut() {
            let is_on = |finding: &Finding| self.gate.levels.of(finding.rule) != Some(Level::Off);
            entry.findings.retain(is_on);
            entry.improvements.retain(is_on);
            let symbol = entry.identity.qualified_symbol();
            let name = KernelName::new(&symbol);
            for finding in &mut entry.findings {
                self.apply_level(finding, entry.status);
                let acceptance = self.accept(finding, &name);
                if self.deny.covers(finding) {
                    finding.denied = finding.accepted.is_none();
                    acceptance
                        .into_iter()
                        .for_each(|index| applied[index] = true);
                    if verdict != Verdict::Blocked {
                        verdict = if finding.denied {
                            Verdict::Blocked
                        } else {
                            Verdict::Accepted
                        };
                    }
                }
            }
            entry.findings.sort_by_key(|finding| {
                let in_loop = finding.site.as_ref().is_some_and(|site| site.in_loop);
                Reverse((
                    finding.denied,
                    finding.is_open_regression(),
                    finding.severity,
                    in_loop,
                ))
            });
            entry.status = status(entry);
        }
        let applied = self
            .acceptances
            .iter()
            .zip(applied)
            .filter(|(_, applied)| *applied);
        let new = applied.filter(|(acceptance, _)| !self.gate.acceptances.contains(acceptance));
        notes.extend(new.map(|(new, _)| {
            let (rule, kernel) = (new.rule.name, new.kernel.as_str());
            Note::new(
                NoteKind::NewAcceptance,
                format!("This change itself accepts `{rule}` for `{kernel}`."),
            )
        }));
        notes.extend(self.unmatched(entries));
        verdict
    }

    fn apply_level(&self, finding: &mut Finding, status: Status) {
        let has_no_gate = || {
            CHECKS
                .iter()
                .any(|check| check.rule.code == finding.rule.code && check.gate == Gate::Nothing)
        };
        match self.gate.levels.of(finding.rule) {
            Some(Level::Warn) => {
                finding.regression = false;
                finding.severity = finding.severity.min(Severity::Warning);
            }
            Some(Level::Block) if has_no_gate() => {
                finding.regression = !matches!(status, Status::Linted | Status::Added);
                finding.severity = Severity::Error;
            }
            _ => {}
        }
    }

    /// Returns the index of the acceptance that covers the finding.
    fn accept(&self, finding: &mut Finding, name: &KernelName) -> Option<usize> {
        let about = self
            .acceptances
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.is_about(name, finding));
        let about: Vec<_> = about
            .map(|(index, entry)| (index, entry.exceeded_by(finding)))
            .collect();
        if let Some(&(index, _)) = about.iter().find(|(_, exceeded)| exceeded.is_none()) {
            finding.accepted = Some(self.acceptances[index].reason.clone());
            return Some(index);
        }
        if let Some((_, Some(bound))) = about.first() {
            finding.details.insert(
                0,
                format!("That is past the bound of {bound} that ptxlint.toml accepts."),
            );
        }
        if finding.regression || self.deny.covers(finding) {
            finding.accepted = self.accept_all.map(str::to_owned);
        }
        None
    }

    fn unmatched(&self, entries: &[Entry]) -> Vec<Note> {
        let mut unmatched: Vec<_> = self.acceptances.iter().collect();
        for entry in entries
            .iter()
            .filter(|entry| entry.status != Status::Removed)
        {
            let symbol = entry.identity.qualified_symbol();
            let name = KernelName::new(&symbol);
            unmatched.retain(|acceptance| !acceptance.kernel.matches_kernel(&name));
        }
        let note = |unused: &Acceptance| {
            let (rule, kernel) = (unused.rule.name, unused.kernel.as_str());
            Note::new(
                NoteKind::Configuration,
                format!("The acceptance of `{rule}` for `{kernel}` matches no kernel."),
            )
        };
        unmatched.into_iter().map(note).collect()
    }
}

/// A regression outweighs everything. Short of one, a real gain outweighs what it cost, as when
/// more registers end a spill. Two more registers alone are neither.
fn status(entry: &Entry) -> Status {
    if matches!(
        entry.status,
        Status::Linted | Status::Added | Status::Removed
    ) {
        return entry.status;
    }
    let gravest = |findings: &[Finding]| findings.iter().map(|finding| finding.severity).max();
    let (worst, best) = (gravest(&entry.findings), gravest(&entry.improvements));
    if entry.findings.iter().any(|finding| finding.denied) {
        Status::Regressed
    } else if best > worst {
        Status::Improved
    } else if worst > Some(Severity::Info) {
        Status::Regressed
    } else {
        Status::Unchanged
    }
}
