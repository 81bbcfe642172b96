//! The pull request comment: whether to act, on what, and where. The rest is folded.

use std::fmt::Write;

use super::escape::{clip, code, markdown_text};
use super::figures::{self, OCCUPANCY, REGISTERS};
use super::labels::{self, Labels};
use super::rows::{self, Item, Row, Standing, rows};
use super::summary::{self, counted, nonzero, numbered};
use super::{Context, accept};
use crate::model::{Entry, Finding, Mode, Note, Report, Status, Verdict};
use crate::pair::plain_name;

/// GitHub's 65,536, less room for the caller's marker.
const MOST_CHARS: usize = 65_000;
const OPEN_ROWS: usize = 10;
/// The most rows of a folded table; halved until the comment fits.
const FOLDED_ROWS: usize = 64;
const NAME_WIDTH: usize = 44;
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

/// The report's entries, sorted into the comment's tables.
struct Sections<'a> {
    blocking: Vec<Row<'a>>,
    accepted: Vec<Row<'a>>,
    warnings: Vec<Row<'a>>,
    minor: Vec<Row<'a>>,
    improved: Vec<Row<'a>>,
    added: Vec<Row<'a>>,
    removed: Vec<Row<'a>>,
    renamed: Vec<Row<'a>>,
}

impl<'a> Sections<'a> {
    fn of(report: &'a Report) -> Self {
        let with = |findings: &dyn Fn(&'a Entry) -> Vec<&'a Finding>| {
            let shown = report.entries.iter().map(|entry| (entry, findings(entry)));
            rows(shown.filter(|(_, findings)| !findings.is_empty()).collect())
        };
        let standing = |least, most| {
            let is_shown = |finding: &&Finding| (least..=most).contains(&Standing::of(finding));
            with(&|entry| entry.findings.iter().filter(is_shown).collect())
        };
        let listed = |is_listed: fn(&Entry) -> bool| {
            let kernels = report
                .entries
                .iter()
                .filter(|entry| entry.is_kernel() && is_listed(entry));
            rows(kernels.map(|entry| (entry, Vec::new())).collect())
        };
        Self {
            blocking: standing(Standing::Regression, Standing::Denied),
            accepted: standing(Standing::Accepted, Standing::Accepted),
            warnings: standing(Standing::Warning, Standing::Error),
            minor: standing(Standing::Info, Standing::Info),
            improved: with(&|entry| entry.improvements.iter().collect()),
            added: listed(|entry| entry.status == Status::Added),
            removed: listed(|entry| entry.status == Status::Removed),
            renamed: listed(summary::is_renamed),
        }
    }

    fn all(&self) -> [&[Row<'a>]; 8] {
        [
            &self.blocking,
            &self.accepted,
            &self.warnings,
            &self.minor,
            &self.improved,
            &self.added,
            &self.removed,
            &self.renamed,
        ]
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
        let (worse, changed, note) = match self.report.mode {
            Mode::Compare => ("What got worse", "What changed", "smaller change"),
            Mode::Lint => ("Finding", "Finding", "note"),
        };
        // Without a baseline nothing is this change's doing.
        let warnings_lead = blocking.is_empty() && self.report.verdict != Verdict::NoBaseline;
        let leading = if warnings_lead { warnings } else { blocking };
        let (open, rest) = leading.split_at(leading.len().min(OPEN_ROWS).min(self.limit));
        self.table(worse, open);
        self.folded_table(&counted(kernels(rest), "more kernel"), worse, rest);
        self.table("Accepted", accepted);
        self.notes(notes);
        self.explanation(open, blocking);

        if !warnings_lead {
            let title = format!("Warnings that do not block: {}", findings(warnings));
            self.folded_table(&title, worse, warnings);
        }
        self.folded_table(&counted(findings(minor), note), changed, minor);
        let improved = &sections.improved;
        self.folded_table(
            &counted(findings(improved), "improvement"),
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

    fn folded_table(&mut self, title: &str, heading: &str, rows: &'a [Row]) {
        if !rows.is_empty() {
            self.folded(title, |comment| comment.table(heading, rows));
        }
    }

    fn table(&mut self, heading: &str, rows: &'a [Row]) {
        self.table_of(heading, rows, |item| what(&item.findings));
    }

    fn table_of(&mut self, heading: &str, rows: &'a [Row], describe: impl Fn(&Item) -> String) {
        let (shown, left_out) = rows.split_at(rows.len().min(self.limit));
        let headings = [
            "Kernel",
            "GPU",
            heading,
            REGISTERS.heading,
            OCCUPANCY.heading,
            "Where",
        ];
        let cells = |row: &Row| {
            let worst = row.worst();
            // A figure broken over two lines is hard to read.
            let figure = |column| figures::cell(worst.entry, column).replace(' ', "&nbsp;");
            let what = describe(worst);
            [
                self.kernel(row),
                gpus(row),
                what,
                figure(REGISTERS),
                figure(OCCUPANCY),
                self.place(worst),
            ]
        };
        let lines: Vec<_> = shown.iter().map(cells).collect();
        let is_used = |column: &usize| lines.iter().any(|cells| !cells[*column].is_empty());
        let columns: Vec<_> = (0..headings.len()).filter(is_used).collect();
        if !lines.is_empty() {
            let top = [
                headings.map(String::from),
                headings.map(|_| "---".to_owned()),
            ];
            for cells in top.iter().chain(&lines) {
                let used: Vec<_> = columns.iter().map(|&column| &*cells[column]).collect();
                _ = writeln!(self.out, "| {} |", used.join(" | "));
            }
            self.out.push('\n');
        }
        if !left_out.is_empty() {
            let count = counted(kernels(left_out), "more kernel");
            _ = writeln!(
                self.out,
                "Left out for space: {count}. The JSON and HTML reports list all.\n"
            );
        }
        self.tabled
            .extend(shown.iter().map(|row| row.worst().entry));
    }

    fn kernel(&self, row: &Row) -> String {
        let Item { entry, name, .. } = row.worst();
        let label = self.labels.of(entry, name);
        let label = clip(&label, 2 * NAME_WIDTH);
        let label = if entry.identity.file.is_empty() {
            label.into_owned()
        } else {
            code(&label)
        };
        match row.others() {
            Some(others) => format!("{label} {others}"),
            None => label,
        }
    }

    fn place(&self, item: &Item) -> String {
        let Some(place) = item.place() else {
            return String::new();
        };
        let file = labels::file_name(&place.path);
        let text = code(&rows::located(&clip(file, NAME_WIDTH), place.line));
        match self.context.link(place) {
            Some(url) => format!("[{text}]({url})"),
            None => text,
        }
    }

    fn explanation(&mut self, open: &[Row], blocking: &[Row]) {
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

    fn membership(&mut self, sections: &'a Sections) {
        let lists = [
            (&sections.added, "added"),
            (&sections.removed, "removed"),
            (&sections.renamed, "renamed"),
        ];
        let title = nonzero(lists.map(|(rows, word)| (kernels(rows), word)), numbered);
        if title.is_empty() {
            return;
        }
        self.folded(&title.join(", "), |comment| {
            for (rows, word) in lists {
                comment.table_of("Change", rows, |item| match &item.entry.baseline {
                    Some(old) => format!(
                        "was {}",
                        code(&clip(&plain_name(&old.symbol), 2 * NAME_WIDTH))
                    ),
                    None => word.to_owned(),
                });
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
            [(self.report.count(Status::Unchanged), "unchanged")],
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

fn prose(text: &str) -> String {
    markdown_text(&clip(text, 500))
}

fn kernels(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.items.len()).sum()
}

fn findings(rows: &[Row]) -> usize {
    let items = rows.iter().flat_map(|row| &row.items);
    items.map(|item| item.findings.len()).sum()
}

fn gpus(row: &Row) -> String {
    match row.architectures().as_slice() {
        all @ [first, _, _, .., last] => prose(&format!("{} from {first} to {last}", all.len())),
        few => prose(&few.join(", ")),
    }
}

fn what(findings: &[&Finding]) -> String {
    let line = |finding: &&Finding| {
        let message = prose(&rows::message(finding));
        match &finding.accepted {
            Some(reason) => format!("{message}<br>**Reason:** {}", prose(reason)),
            None if Standing::of(finding).is_blocking() => format!("**{message}**"),
            None => message,
        }
    };
    let mut lines: Vec<_> = findings.iter().take(MESSAGES_IN_CELL).map(line).collect();
    if let more @ 1.. = findings.len() - lines.len() {
        lines.push(format!("and {more} more"));
    }
    lines.join("<br>")
}
