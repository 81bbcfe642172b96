//! Diagnostics in the manner of rustc, a table of figures, and the verdict last.

mod diagnostics;

use std::cmp::Reverse;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::Context;
use super::escape::plain_text;
use super::figures::{self, COLUMNS};
use super::labels::{Labels, name_of};
use super::rows::{self, Row, Standing};
use super::summary::{self, counted};
use crate::model::{Entry, Mode, Note, NoteKind, Report, Status, Verdict};

const NAME_WIDTH: usize = 60;
const TABLE_ROWS: usize = 20;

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

        let names: Vec<_> = shown.par_iter().map(|entry| name_of(entry)).collect();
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
        let rows = rows::improved(report);
        let (shown, left_out) = rows.split_at(rows.len().min(self.at_most(10)));
        let labels = Labels::new(shown.iter().map(|row| &row.worst().name), NAME_WIDTH);
        for row in shown {
            let messages: Vec<_> = row.worst().findings.iter().map(|it| &*it.message).collect();
            let text = format!("{}: {}", subject(row, &labels), messages.join("; "));
            self.line(AnsiColor::Green, "better", &text);
        }
        if !left_out.is_empty() {
            let more = counted(rows::count(left_out), "more kernel");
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
