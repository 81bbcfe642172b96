//! Diagnostics in the manner of rustc, a table of figures, and the verdict last.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::Context;
use super::escape::{clip, plain_text};
use super::figures::{self, COLUMNS};
use super::labels::Labels;
use super::rows::{self, Row, Standing, fold, rows};
use super::summary::{self, counted};
use crate::model::{
    Entry, Finding, Mode, Note, NoteKind, PlaceKind, Report, Severity, Status, Verdict,
};
use crate::pair::Name;

const NAME_WIDTH: usize = 60;
const TABLE_ROWS: usize = 25;
const LONGEST_LINE: usize = 400;

pub fn render(report: &Report, context: &Context) -> String {
    let mut page = Page {
        out: String::new(),
        context,
    };
    let [opening, beside, hints] = summary::notes(report);
    if page.notes(&opening) {
        page.out.push('\n');
    }
    page.diagnostics(report);
    page.table(report);
    page.improvements(report);
    page.notes(&hints);
    page.notes(&beside);
    page.verdict(report);
    page.out
}

struct Page<'a> {
    out: String,
    context: &'a Context,
}

impl Page<'_> {
    /// How many of a list to show.
    fn at_most(&self, count: usize) -> usize {
        if self.context.all { usize::MAX } else { count }
    }

    fn line(&mut self, color: AnsiColor, label: &str, text: &str) {
        let style = if self.context.color {
            color.on_default().bold()
        } else {
            Style::new()
        };
        _ = writeln!(self.out, "{style}{label}{style:#}: {}", plain_text(text));
    }

    fn notes(&mut self, notes: &[&Note]) -> bool {
        for note in notes {
            match note.kind {
                NoteKind::Hint => self.line(AnsiColor::Cyan, "hint", &note.text),
                _ => self.line(AnsiColor::Yellow, "note", &note.text),
            }
        }
        !notes.is_empty()
    }

    /// The worst few of each rule, and a count of the others.
    fn diagnostics(&mut self, report: &Report) {
        let each = report
            .findings()
            .map(|(entry, finding)| (entry, vec![finding]));
        let rows = rows(each.collect());
        let by_rule = fold(&rows, |row| {
            Some((finding(row).rule.code, Standing::of(finding(row))))
        });
        let is_short = rows.len() <= 10;
        let split = by_rule.iter().map(|rows| {
            let most = match Standing::of(finding(rows[0])) {
                _ if is_short => rows.len(),
                Standing::Info => 1,
                Standing::Warning | Standing::Error => 3,
                Standing::Accepted | Standing::Regression | Standing::Denied => 20,
            };
            rows.split_at(rows.len().min(self.at_most(most)))
        });
        let split: Vec<_> = split.collect();
        let shown = split.iter().flat_map(|(shown, _)| *shown);
        let labels = Labels::new(shown.map(|row| &row.worst().name), NAME_WIDTH);
        let renderer = if self.context.color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        for (shown, left_out) in split {
            let render = |(index, row): (usize, &&Row)| {
                let mut group = diagnostic(row, &labels);
                if index == 0 {
                    group = group.element(Level::HELP.message(finding(row).rule.help));
                }
                if index + 1 == shown.len() && !left_out.is_empty() {
                    let count = left_out.iter().map(|row| row.items.len()).sum();
                    let (more, code) = (counted(count, "more finding"), finding(row).rule.code);
                    group = group.element(
                        Level::NOTE.message(format!("{more} of {code}; `--all` shows them")),
                    );
                }
                renderer.render(&[group]) + "\n\n"
            };
            self.out
                .par_extend(shown.par_iter().enumerate().map(render));
        }
    }

    /// The kernels that changed or, in a lint, the heaviest.
    fn table(&mut self, report: &Report) {
        let is_listed = |entry: &&Entry| {
            let is_same = entry.status == Status::Unchanged && entry.head.is_none();
            entry.is_kernel() && (self.context.all || !is_same)
        };
        let mut entries: Vec<_> = report.entries.iter().filter(is_listed).collect();
        entries.sort_by_cached_key(|entry| {
            let standing = entry.findings.iter().map(Standing::of).max();
            let figures = entry.head.as_ref().map(|kernel| &kernel.figures);
            let weight =
                figures.map(|it| (it.spills.map(|spills| spills.store_bytes), it.registers));
            let is_changed = entry.status != Status::Unchanged;
            Reverse((
                standing.filter(|&it| it > Standing::Info),
                is_changed,
                weight,
            ))
        });
        let (shown, left_out) = entries.split_at(entries.len().min(self.at_most(TABLE_ROWS)));
        if shown.is_empty() {
            return;
        }

        let names: Vec<_> = shown
            .par_iter()
            .map(|entry| Name::of(&entry.identity.symbol))
            .collect();
        let labels = Labels::new(&names, NAME_WIDTH);
        let headings = ["Kernel", "GPU"]
            .into_iter()
            .chain(COLUMNS.map(|column| column.heading));
        let mut lines: Vec<Vec<_>> = vec![headings.chain(["Change"]).map(String::from).collect()];
        for (entry, name) in shown.iter().zip(&names) {
            let mut cells = vec![
                plain_text(&labels.of(entry, name)),
                plain_text(&entry.identity.arch),
            ];
            cells.extend(COLUMNS.map(|column| figures::cell(entry, column)));
            cells.push(summary::change(entry).to_owned());
            lines.push(cells);
        }
        self.aligned(&lines);
        if !left_out.is_empty() {
            _ = writeln!(
                self.out,
                "and {}; `--all` lists them",
                counted(left_out.len(), "more kernel")
            );
        }
        let legend = figures::legend(shown.iter().copied());
        if !legend.is_empty() {
            _ = writeln!(self.out, "({})", legend.join("; "));
        }
        self.out.push('\n');
    }

    /// Names to the left and figures to the right; a column with only its heading is dropped.
    fn aligned(&mut self, lines: &[Vec<String>]) {
        let width = |column: usize| {
            let widths = lines.iter().map(|cells| cells[column].chars().count());
            let is_used = widths.clone().skip(1).any(|width| width > 0);
            widths.max().filter(|_| is_used)
        };
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        for cells in lines {
            for (column, cell) in cells.iter().enumerate() {
                _ = match widths[column] {
                    Some(width) if (2..2 + COLUMNS.len()).contains(&column) => {
                        write!(self.out, "{cell:>width$}  ")
                    }
                    Some(width) => write!(self.out, "{cell:width$}  "),
                    None => Ok(()),
                };
            }
            self.out.truncate(self.out.trim_end_matches(' ').len());
            self.out.push('\n');
        }
    }

    fn improvements(&mut self, report: &Report) {
        let improved = report
            .entries
            .iter()
            .filter(|entry| !entry.improvements.is_empty());
        let rows = rows(
            improved
                .map(|entry| (entry, entry.improvements.iter().collect()))
                .collect(),
        );
        let (shown, left_out) = rows.split_at(rows.len().min(self.at_most(10)));
        let labels = Labels::new(shown.iter().map(|row| &row.worst().name), NAME_WIDTH);
        for row in shown {
            let messages: Vec<_> = row.worst().findings.iter().map(|it| &*it.message).collect();
            let text = format!("{}: {}", subject(row, &labels), messages.join("; "));
            self.line(AnsiColor::Green, "better", &text);
        }
        if !left_out.is_empty() {
            let more = counted(
                left_out.iter().map(|row| row.items.len()).sum(),
                "more kernel",
            );
            self.line(
                AnsiColor::Green,
                "better",
                &format!("{more}; `--all` lists them"),
            );
        }
        if !rows.is_empty() {
            self.out.push('\n');
        }
    }

    fn verdict(&mut self, report: &Report) {
        let mut facts = match report.mode {
            Mode::Compare => vec![summary::tally(report).join(", ")],
            Mode::Lint => Vec::new(),
        };
        facts.extend(report.measured_with.iter().cloned());
        facts.retain(|fact| !fact.is_empty());
        if !facts.is_empty() {
            self.line(AnsiColor::Cyan, "checked", &facts.join("; "));
        }
        let color = match report.verdict {
            Verdict::Blocked => AnsiColor::Red,
            Verdict::Passed if !summary::passes_despite_errors(report) => AnsiColor::Green,
            _ => AnsiColor::Yellow,
        };
        self.line(color, report.verdict.name(), &summary::headline(report));
    }
}

fn finding<'a>(row: &Row<'a>) -> &'a Finding {
    row.worst().findings[0]
}

/// `` `k<1>` and 3 more instances (sm_80, sm_90) ``.
fn subject(row: &Row, labels: &Labels) -> String {
    let worst = row.worst();
    let label = labels.of(worst.entry, &worst.name);
    let mut text = if worst.entry.identity.file.is_empty() {
        label.into_owned()
    } else {
        format!("`{label}`")
    };
    if let Some(others) = row.others() {
        _ = write!(text, " {others}");
    }
    if let architectures @ [_, ..] = row.architectures().as_slice() {
        _ = write!(text, " ({})", architectures.join(", "));
    }
    text
}

fn diagnostic(row: &Row, labels: &Labels) -> Group<'static> {
    let (entry, finding) = (row.worst().entry, finding(row));
    let level = match finding.severity {
        _ if finding.denied => Level::ERROR,
        _ if finding.accepted.is_some() => Level::NOTE.with_name("accepted"),
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = format!("{}: {}", subject(row, labels), rows::message(finding));
    let title = level
        .primary_title(plain_text(&title))
        .id(finding.rule.code);
    let notes = rows::details(finding).chain(summary::pairing(entry));
    quoted(Group::with_title(title), entry, finding)
        .elements(notes.map(|note| Level::NOTE.message(plain_text(&note))))
}

/// Adds the source line when it is at hand, and the PTX otherwise.
fn quoted(mut group: Group<'static>, entry: &Entry, finding: &Finding) -> Group<'static> {
    let place = rows::place(entry, finding);
    let mut has_cause = false;
    if let Some(place) = place {
        let statement = finding
            .site
            .as_ref()
            .filter(|_| place.kind == PlaceKind::Module);
        let text = statement
            .map(|site| &site.statement)
            .or(place.text.as_ref());
        has_cause = text.is_some() && place.kind != PlaceKind::Definition;
        group = match text.filter(|text| !text.trim().is_empty()) {
            Some(text) => group.element(snippet(&place.path, place.line, place.column, text)),
            None if place.line == 0 => group.element(Origin::path(plain_text(&place.path))),
            None => group.element(Origin::path(plain_text(&place.path)).line(place.line as usize)),
        };
    }
    match &finding.site {
        Some(site) if !has_cause && !site.statement.is_empty() => {
            group.element(snippet(&entry.identity.file, site.line, 0, &site.statement))
        }
        _ => group,
    }
}

fn snippet(
    path: &str,
    line: u32,
    column: u32,
    text: &str,
) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
    let text = plain_text(&clip(text, LONGEST_LINE));
    let span = AnnotationKind::Primary.span(underlined(&text, column));
    Snippet::source(text)
        .path(plain_text(path))
        .line_start(line as usize)
        .annotation(span)
}

/// From the compiler's column, if that is within the line's text, to its end.
fn underlined(text: &str, column: u32) -> Range<usize> {
    let (indent, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    let start = text.floor_char_boundary((column as usize).saturating_sub(1));
    if (indent..end).contains(&start) {
        start..end
    } else {
        indent.min(end)..end
    }
}
