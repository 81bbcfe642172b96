//! The folded part that says why, and how to fix or accept.

use std::fmt::Write;

use foldhash::HashSet;

use super::{Comment, MESSAGES_IN_CELL, NAME_WIDTH, accept, prose};
use crate::model::{Finding, Place, Severity};
use crate::report::escape::{clip, code};
use crate::report::rows::{self, Item, Row};
use crate::report::summary::{self, counted};

impl Comment<'_> {
    pub(super) fn explanation(&mut self, open: &[Row], blocking: &[Row]) {
        if open.is_empty() {
            return;
        }
        let or_accept = if blocking.is_empty() {
            ""
        } else {
            " or accept"
        };
        self.folded(&format!("Why, and how to fix{or_accept}"), |comment| {
            let mut said = HashSet::default();
            for row in open {
                for finding in row.worst().findings.iter().take(MESSAGES_IN_CELL) {
                    comment.reasons(row, finding, &mut said);
                }
            }
            comment.acceptances(blocking);
        });
    }

    /// `said` keeps a kernel's findings from repeating one another, and a rule's help to once.
    fn reasons(&mut self, row: &Row, finding: &Finding, said: &mut HashSet<(String, String)>) {
        let (Item { entry, name, .. }, rule) = (row.worst(), finding.rule);
        let name = code(&clip(&self.labels.of(entry, name), 2 * NAME_WIDTH));
        let mut points = Vec::from_iter(finding.place.as_ref().and_then(quotation));
        let better = entry
            .improvements
            .iter()
            .filter(|better| better.severity > Severity::Info);
        let sentences = (finding.details.iter().cloned())
            .chain(better.map(|better| format!("In return: {}.", better.message)))
            .chain(summary::pairing(entry))
            .chain(row.also(4));
        points.extend(sentences.take(self.limit).map(|sentence| prose(&sentence)));
        points.retain(|point| said.insert((name.clone(), point.clone())));
        if said.insert((rule.code.to_owned(), String::new())) {
            let explain = code(&format!("ptxlint explain {}", rule.code));
            points.push(format!("**Fix:** {} More: {explain}", prose(rule.help)));
        }
        if !points.is_empty() {
            _ = writeln!(self.out, "**{name}: {}** ({})\n", rule.name, rule.code);
            _ = writeln!(self.out, "- {}\n", points.join("\n- "));
        }
    }

    fn acceptances(&mut self, blocking: &[Row]) {
        let mut entries = accept::entries(blocking);
        let shown: Vec<_> = entries.by_ref().take(self.limit).collect();
        if shown.is_empty() {
            return;
        }
        self.out += "**If this is intended,** add this to `ptxlint.toml` with your reason";
        if self.context.head_commit.is_some() {
            self.out += ", or apply the label `ptxlint:accept`";
        }
        _ = writeln!(self.out, ":\n\n```toml\n{}```\n", shown.join("\n"));
        if let more @ 1.. = entries.count() {
            let count = counted(more, "more acceptance");
            _ = writeln!(
                self.out,
                "Left out for space: {count}. A `*` in `kernel` matches many.\n"
            );
        }
    }
}

fn quotation(place: &Place) -> Option<String> {
    let text = place
        .text
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())?;
    let at = code(&rows::located(&clip(&place.path, 200), place.line));
    Some(format!("At {at}: {}", code(&clip(text, 120))))
}
