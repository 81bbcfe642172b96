//! The pull request comment: whether to act, on what, and where. The rest is folded.

mod accept;
mod explanation;
mod sections;
mod table;

use std::fmt::Write;

use self::sections::Sections;
use super::escape::{clip, code, markdown_text};
use super::labels::Labels;
use super::rows::{self, Row, Standing};
use super::summary::{self, counted, nonzero, numbered};
use super::{Context, figures};
use crate::model::{Entry, Mode, Note, Report, Status, Verdict};
use crate::pair::plain_name;

/// GitHub's 65,536, less room for the caller's marker.
const MOST_CHARS: usize = 65_000;
const OPEN_ROWS: usize = 10;
/// The most rows of a folded table; halved until the comment fits.
const FOLDED_ROWS: usize = 64;
const NAME_WIDTH: usize = 40;
const MESSAGES_IN_CELL: usize = 3;

pub fn render(report: &Report, context: &Context) -> String {
    let sections = Sections::of(report);
    let budget = context.max_chars.unwrap_or(MOST_CHARS);
    let mut limit = FOLDED_ROWS;
    loop {
        let comment = Comment::write(report, context, &sections, limit);
        // Bytes, since forges differ on what a character is.
        if comment.len() <= budget {
            return comment;
        }
        if limit == 0 {
            let heading = comment.lines().next().unwrap_or_default();
            return heading[..heading.floor_char_boundary(budget)].to_owned();
        }
        limit /= 2;
    }
}

struct Comment<'a> {
    out: String,
    report: &'a Report,
    context: &'a Context,
    labels: Labels<'a>,
    /// The most rows of a table, and the most items of any list.
    limit: usize,
    /// The entries whose figures are in a table.
    tabled: Vec<&'a Entry>,
}

impl<'a> Comment<'a> {
    fn write(
        report: &'a Report,
        context: &'a Context,
        sections: &'a Sections,
        limit: usize,
    ) -> String {
        let shown = sections
            .all()
            .into_iter()
            .flat_map(|rows| rows.iter().take(limit + OPEN_ROWS));
        let mut comment = Self {
            out: String::new(),
            report,
            context,
            labels: Labels::new(shown.map(|row| &row.worst().name), NAME_WIDTH),
            limit,
            tabled: Vec::new(),
        };
        let [opening, beside, hints] = summary::notes(report);
        comment.heading();
        comment.notes(&opening);
        comment.body(sections, &beside);
        comment.footer(&hints);
        comment.out
    }

    fn heading(&mut self) {
        let sign = match self.report.verdict {
            Verdict::Blocked => "❌",
            Verdict::NoBaseline => "ℹ️",
            _ if summary::passes_despite_errors(self.report) => "⚠️",
            Verdict::Accepted => "☑️",
            Verdict::Passed => "✅",
        };
        let id = self.context.id.as_deref().filter(|id| !id.is_empty());
        let id = id.map(|id| format!(" ({})", prose(id))).unwrap_or_default();
        let headline = summary::headline(self.report);
        _ = writeln!(self.out, "### {sign} ptxlint{id}: {headline}\n");
    }

    fn notes(&mut self, notes: &[&Note]) {
        let shown = notes.iter().take(self.limit.clamp(2, 6));
        let mut lines: Vec<_> = shown
            .map(|note| format!("> {}\n", prose(&note.text)))
            .collect();
        if let more @ 1.. = notes.len() - lines.len() {
            lines.push(format!(
                "> {} in the JSON report.\n",
                counted(more, "more note")
            ));
        }
        if !lines.is_empty() {
            _ = writeln!(self.out, "{}", lines.join(">\n"));
        }
    }

    fn body(&mut self, sections: &'a Sections, notes: &[&Note]) {
        let Sections {
            blocking,
            accepted,
            warnings,
            minor,
            ..
        } = sections;
        let (worse, warned, changed, note) = match self.report.mode {
            Mode::Compare => (
                "What got worse",
                "Warning",
                "What changed",
                "smaller change",
            ),
            Mode::Lint => ("Finding", "Finding", "Finding", "note"),
        };
        // Without a baseline nothing is this change's doing.
        let warnings_lead = blocking.is_empty() && self.report.verdict != Verdict::NoBaseline;
        let (heading, leading) = if warnings_lead {
            (warned, warnings)
        } else {
            (worse, blocking)
        };
        let (open, rest) = leading.split_at(leading.len().min(OPEN_ROWS).min(self.limit));
        self.table(heading, open);
        self.folded_table(&counted(rows::count(rest), "more kernel"), heading, rest);
        self.table("Accepted", accepted);
        self.notes(notes);
        self.explanation(open, blocking);

        if !warnings_lead {
            self.folded_table(&counted(findings(warnings), "warning"), warned, warnings);
        }
        self.folded_table(&counted(findings(minor), note), changed, minor);
        let improved = &sections.improved;
        self.folded_table(
            &numbered(rows::count(improved), "improved"),
            "What got better",
            improved,
        );
        self.membership(sections);
    }

    fn folded(&mut self, title: &str, content: impl FnOnce(&mut Self)) {
        _ = writeln!(self.out, "<details><summary>{title}</summary>\n");
        content(self);
        self.out += "</details>\n\n";
    }

    fn membership(&mut self, sections: &'a Sections) {
        let lists = [
            (&sections.added, "added"),
            (&sections.removed, "removed"),
            (&sections.renamed, "renamed"),
        ];
        let title = nonzero(
            lists.map(|(rows, word)| (rows::count(rows), word)),
            numbered,
        );
        if title.is_empty() {
            return;
        }
        self.folded(&title.join(", "), |comment| {
            for (rows, _) in lists {
                comment.table_of("Change", rows, |row| fate(row.worst().entry));
            }
        });
    }

    fn footer(&mut self, hints: &[&Note]) {
        let commits: Vec<_> = self.context.commits().map(code).collect();
        let mut parts = vec![commits.join(" → ")];
        parts.extend(
            self.report
                .measured_with
                .iter()
                .take(4)
                .map(|tool| prose(tool)),
        );
        parts.extend(nonzero(
            [(summary::with_change(self.report, "unchanged"), "unchanged")],
            numbered,
        ));
        parts.extend(figures::legend(self.tabled.iter().copied()));
        parts.extend(
            self.context
                .run_url
                .iter()
                .map(|url| format!("[full report]({url})")),
        );
        parts.retain(|part| !part.is_empty());
        let hints = hints
            .iter()
            .take(self.limit.min(4))
            .map(|note| prose(&note.text));
        let lines = hints
            .chain([parts.join(" · ")])
            .filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.collect();
        if !lines.is_empty() {
            _ = writeln!(self.out, "<sub>{}</sub>", lines.join("<br>"));
        }
    }
}

/// What became of a kernel that was added, removed or renamed.
fn fate(entry: &Entry) -> String {
    match &entry.baseline {
        Some(old) => format!(
            "was {}",
            code(&clip(&plain_name(&old.symbol), 2 * NAME_WIDTH))
        ),
        None if entry.status == Status::Removed => "removed".into(),
        None => {
            let remarks = entry
                .findings
                .iter()
                .filter(|it| Standing::of(it) == Standing::Info);
            let remarks = remarks
                .take(MESSAGES_IN_CELL)
                .map(|it| format!("; {}", prose(&it.message)));
            format!("added{}", remarks.collect::<String>())
        }
    }
}

fn prose(text: &str) -> String {
    markdown_text(&clip(text, 500))
}

fn findings(rows: &[Row]) -> usize {
    let items = rows.iter().flat_map(|row| &row.items);
    items.map(|item| item.findings.len()).sum()
}
