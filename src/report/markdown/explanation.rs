//! The folded part that says why, and how to fix or accept.

use std::fmt::Write;

use super::{Comment, MESSAGES_IN_CELL, accept, prose};
use crate::model::Finding;
use crate::report::escape::{clip, code};
use crate::report::labels;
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
            let mut helped = Vec::new();
            for row in open {
                for finding in row.worst().findings.iter().take(MESSAGES_IN_CELL) {
                    let needs_help = !helped.contains(&finding.rule.code);
                    helped.push(finding.rule.code);
                    comment.reasons(row.worst(), finding, needs_help);
                }
            }
            comment.acceptances(blocking);
        });
    }

    fn reasons(&mut self, item: &Item, finding: &Finding, needs_help: bool) {
        let (entry, rule) = (item.entry, finding.rule);
        let mut points = Vec::new();
        if let Some(place) = &finding.place
            && let Some(text) = place.text.as_ref().filter(|text| !text.trim().is_empty())
        {
            let at = code(&rows::located(&clip(&place.path, 200), place.line));
            points.push(format!("At {at}: {}", code(&clip(text.trim(), 120))));
        }
        points.extend(
            finding
                .details
                .iter()
                .take(self.limit)
                .map(|detail| prose(detail)),
        );
        points.extend(summary::pairing(entry).map(|sentence| prose(&sentence)));
        if needs_help {
            let explain = code(&format!("ptxlint explain {}", rule.code));
            points.push(format!("**Fix:** {} More: {explain}", prose(rule.help)));
        }
        if !points.is_empty() {
            let name = code(&clip(&labels::subject(entry, &item.name), 200));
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
