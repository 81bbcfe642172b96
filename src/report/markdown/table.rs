//! The comment's tables: a row for each template, and only the columns that say something.

use std::fmt::Write;

use super::{Comment, MESSAGES_IN_CELL, NAME_WIDTH, prose};
use crate::model::{Finding, Status};
use crate::report::escape::{clip, code, markdown_text};
use crate::report::figures::{self, Column, OCCUPANCY, REGISTERS};
use crate::report::labels;
use crate::report::rows::{self, Item, Row, Standing};
use crate::report::summary::counted;

const MOST_NAMED: usize = 10;

impl<'a> Comment<'a> {
    pub(super) fn folded_table(&mut self, title: &str, heading: &str, rows: &'a [Row]) {
        if !rows.is_empty() {
            // No explanation follows, which would name the other kernels of a row.
            let describe = |row: &Row| {
                let also = row.also(MOST_NAMED).filter(|_| row.is_mixed());
                let also = also.map(|also| format!("<br><sub>{}</sub>", markdown_text(&also)));
                what(row) + &also.unwrap_or_default()
            };
            self.folded(title, |comment| comment.table_of(heading, rows, describe));
        }
    }

    pub(super) fn table(&mut self, heading: &str, rows: &'a [Row]) {
        self.table_of(heading, rows, what);
    }

    pub(super) fn table_of(
        &mut self,
        heading: &str,
        rows: &'a [Row],
        describe: impl Fn(&Row) -> String,
    ) {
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
            let figure = |column| figure(row, column);
            [
                self.kernel(row),
                gpus(row),
                describe(row),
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
            let count = counted(rows::count(left_out), "more kernel");
            _ = writeln!(
                self.out,
                "Left out for space: {count}. The JSON and HTML reports list all.\n"
            );
        }
        self.tabled
            .extend(shown.iter().map(|row| row.worst().entry));
    }

    fn kernel(&self, row: &Row) -> String {
        let Item {
            entry,
            name,
            findings,
            ..
        } = row.worst();
        let label = self.labels.of(entry, name);
        let label = clip(&label, 2 * NAME_WIDTH);
        let label = if entry.identity.file.is_empty() {
            label.into_owned()
        } else {
            code(&label)
        };
        // Else a new kernel's findings would read as a change for the worse.
        let is_new = entry.status == Status::Added && !findings.is_empty();
        let words = [
            Some(label),
            is_new.then(|| "(new)".to_owned()),
            row.others(),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn place(&self, item: &Item) -> String {
        let Some(place) = item.place() else {
            return String::new();
        };
        let file = labels::file_name(&place.path);
        let text = code(&rows::located(&clip(file, NAME_WIDTH), place.line));
        let in_loop = item
            .findings
            .first()
            .is_some_and(|finding| rows::in_loop(finding));
        let suffix = if in_loop { " in&nbsp;a&nbsp;loop" } else { "" };
        match self.context.link(place) {
            Some(url) => format!("[{text}]({url}){suffix}"),
            None => text + suffix,
        }
    }
}

fn gpus(row: &Row) -> String {
    match row.architectures().as_slice() {
        all @ [first, _, _, .., last] => prose(&format!("{} from {first} to {last}", all.len())),
        few => prose(&few.join(", ")),
    }
}

/// The worst kernel's, unless it would seem to hold for unrelated kernels that differ.
fn figure(row: &Row, column: Column) -> String {
    let cell = figures::cell(row.worst().entry, column);
    let differs = |item: &Item| figures::cell(item.entry, column) != cell;
    match row.is_mixed() && row.items.iter().any(differs) {
        true if !cell.is_empty() => "various".into(),
        // A figure broken over two lines is hard to read.
        _ => cell.replace(' ', "&nbsp;"),
    }
}

/// If it blocks, what precedes the cause is bold.
fn sentence(finding: &Finding) -> String {
    let message = prose(&finding.message);
    if !Standing::of(finding).is_blocking() {
        return message;
    }
    let is_outside_code = |&at: &usize| message[..at].matches('`').count().is_multiple_of(2);
    let mut pauses = message.match_indices([':', ';']).map(|(at, _)| at);
    let (gist, rest) = message.split_at(pauses.find(is_outside_code).unwrap_or(message.len()));
    format!("**{}**{rest}", gist.trim_end())
}

fn what(row: &Row) -> String {
    let findings = &row.worst().findings;
    let line = |finding: &&Finding| {
        let message = sentence(finding);
        match &finding.accepted {
            Some(reason) => format!("{message}<br>**Reason:** {}", prose(reason)),
            None => message,
        }
    };
    let mut lines: Vec<_> = findings.iter().take(MESSAGES_IN_CELL).map(line).collect();
    if let more @ 1.. = findings.len() - lines.len() {
        lines.push(format!("and {more} more"));
    }
    lines.join("<br>")
}
