//! Findings in the manner of rustc: the worst few of each rule, and a count of the others.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::HashSet;
use rayon::prelude::*;

use super::{NAME_WIDTH, Page, subject};
use crate::model::{Entry, Finding, Mode, PlaceKind, Report, Severity};
use crate::report::escape::{clip, plain_text};
use crate::report::labels::Labels;
use crate::report::rows::{self, Row, Standing, fold, rows};
use crate::report::summary::{self, counted};

const LONGEST_LINE: usize = 400;
/// Up to this many rows, none is left out.
const FEW_ROWS: usize = 10;

impl Page<'_> {
    pub(super) fn diagnostics(&mut self, report: &Report) {
        let each = report
            .findings()
            .filter(|(entry, finding)| self.context.all || !rows::is_repeat(entry, finding))
            .map(|(entry, finding)| (entry, vec![finding]));
        let rows = rows(each.collect());
        let by_rule = fold(&rows, |row| Some((finding(row).rule.code, standing(row))));
        let split = by_rule.iter().map(|of_rule| {
            let most = match standing(of_rule[0]) {
                _ if rows.len() <= FEW_ROWS => FEW_ROWS,
                Standing::Info if report.mode == Mode::Lint => 1,
                Standing::Info | Standing::Warning | Standing::Error => 3,
                Standing::Accepted | Standing::Regression | Standing::Denied => 20,
            };
            of_rule.split_at(of_rule.len().min(self.at_most(most)))
        });
        let split: Vec<_> = split.collect();
        let shown = split.iter().flat_map(|(shown, _)| *shown);
        let labels = Labels::new(shown.map(|row| &row.worst().name), NAME_WIDTH);

        let mut said = HashSet::default();
        let mut groups = Vec::new();
        for (shown, left_out) in split {
            for (index, row) in shown.iter().enumerate() {
                let mut group = title(row, &labels);
                // A small change needs no hunt for its cause.
                if self.context.all || report.mode == Mode::Lint || standing(row) > Standing::Info {
                    let (entry, finding) = (row.worst().entry, finding(row));
                    let notes = (rows::details(finding).chain(summary::pairing(entry)))
                        .chain(row.also(self.at_most(4)))
                        .filter(|note| said.insert((std::ptr::from_ref(entry), note.clone())));
                    let needs_help = index == 0 && standing(row) > Standing::Info;
                    group = quoted(group, entry, finding)
                        .elements(notes.map(|note| Level::NOTE.message(plain_text(&note))))
                        .elements(needs_help.then(|| Level::HELP.message(finding.rule.help)));
                }
                if index + 1 == shown.len() && !left_out.is_empty() {
                    let more = counted(rows::count(left_out.iter().copied()), "more finding");
                    let text = format!("{more} of {}; `--all` shows them", finding(row).rule.code);
                    group = group.element(Level::NOTE.message(text));
                }
                groups.push(group);
            }
        }
        let renderer = if self.context.color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let rendered = groups
            .into_par_iter()
            .map(|group| with_arrows(&renderer.render(&[group])) + "\n\n");
        self.out.par_extend(rendered);
    }
}

/// A second file is marked `:::`, which starts as a runner's commands do.
fn with_arrows(rendered: &str) -> String {
    let line = |line: &str| match line.trim_start().starts_with("::: ") {
        true => line.replacen(":::", "-->", 1),
        false => line.to_owned(),
    };
    rendered.split_inclusive('\n').map(line).collect()
}

fn finding<'a>(row: &Row<'a>) -> &'a Finding {
    row.worst().findings[0]
}

fn standing(row: &Row) -> Standing {
    Standing::of(finding(row))
}

fn title(row: &Row, labels: &Labels) -> Group<'static> {
    let finding = finding(row);
    let level = match finding.severity {
        _ if finding.denied => Level::ERROR,
        _ if finding.accepted.is_some() => Level::NOTE.with_name("accepted"),
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = format!("{}: {}", subject(row, labels), finding.message);
    Group::with_title(
        level
            .primary_title(plain_text(&title))
            .id(finding.rule.code),
    )
}

/// Adds the source line when it is at hand, and the PTX otherwise.
fn quoted(mut group: Group<'static>, entry: &Entry, finding: &Finding) -> Group<'static> {
    let place = rows::place(entry, finding);
    let label = rows::in_loop(finding).then_some("in a loop");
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
            Some(text) => group.element(snippet(
                &place.path,
                place.line,
                place.column,
                text,
                label.filter(|_| has_cause),
            )),
            None if place.line == 0 => group.element(Origin::path(plain_text(&place.path))),
            None => group.element(Origin::path(plain_text(&place.path)).line(place.line as usize)),
        };
    }
    match &finding.site {
        Some(site) if !has_cause && !site.statement.is_empty() => group.element(snippet(
            &entry.identity.file,
            site.line,
            0,
            &site.statement,
            label,
        )),
        _ => group,
    }
}

fn snippet(
    path: &str,
    line: u32,
    column: u32,
    text: &str,
    label: Option<&'static str>,
) -> Snippet<'static, Annotation<'static>> {
    let text = plain_text(&clip(text, LONGEST_LINE));
    let span = AnnotationKind::Primary
        .span(underlined(&text, column))
        .label(label);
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
