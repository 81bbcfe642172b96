//! One page that needs no network. Everything from the report reaches it as JSON, and the page's
//! script shows that only as text.

mod charts;
mod diff;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde::Serialize;
use sha2::{Digest, Sha256};

use self::charts::{Charts, Curves};
use super::escape::{is_invisible_control, plain_text, with_unicode_escapes};
use super::figures::{self, COLUMNS};
use super::rows::{self, Standing};
use super::{Context, labels, summary};
use crate::model::{self, Entry, Kernel, Place, Report, Verdict};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const BODY: &str = include_str!("body.html");

pub fn render(report: &Report, context: &Context) -> String {
    let json =
        serde_json::to_string(&Page::of(report, context)).expect("reports have only string keys");
    let json = with_unicode_escapes(&json, |c| matches!(c, '<' | '#') || is_invisible_control(c));
    // Browsers hash a script with its line ends normalised; a checkout may have changed them.
    let script = SCRIPT.replace("\r\n", "\n");
    let hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    let headline = summary::headline(report);
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ptxlint: {headline}</title>
<style>{STYLE}</style>
</head>
<body>
<h1 id="headline">ptxlint: {headline}</h1>
{BODY}<script id="report" type="application/json">{json}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    )
}

#[derive(Serialize)]
struct Page<'a> {
    verdict: Verdict,
    facts: Vec<String>,
    notes: Vec<String>,
    legend: Vec<String>,
    columns: [&'static str; COLUMNS.len()],
    /// Worst first.
    rows: Vec<Row<'a>>,
    curves: Curves,
}

impl<'a> Page<'a> {
    fn of(report: &'a Report, context: &Context) -> Self {
        let mut entries: Vec<_> = report.entries.iter().collect();
        entries.sort_by_cached_key(|entry| {
            let worst = entry.findings.iter().map(rows::rank).min();
            (
                worst.is_none(),
                worst,
                entry.head.is_none(),
                entry.status == model::Status::Unchanged,
            )
        });
        let mut curves = Curves::default();
        let charts: Vec<_> = entries
            .iter()
            .map(|entry| Charts::of(entry, &mut curves))
            .collect();
        let parts = entries.par_iter().zip(charts).zip(diff::of_all(&entries));
        let rows = parts.map(|((entry, charts), diff)| Row::of(entry, context, charts, diff));

        let mut facts: Vec<_> = context.id.iter().cloned().collect();
        facts.push(context.commits().collect::<Vec<_>>().join(" → "));
        facts.extend(report.measured_with.iter().cloned());
        facts.extend(summary::tally(report));
        facts.retain(|fact| !fact.is_empty());
        Self {
            verdict: report.verdict,
            facts,
            notes: report
                .notes
                .iter()
                .map(|note| plain_text(&note.text))
                .collect(),
            legend: figures::legend(report.entries.iter()),
            columns: COLUMNS.map(|column| column.heading),
            rows: rows.collect(),
            curves,
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    name: String,
    symbol: &'a str,
    arch: &'a str,
    file: &'a str,
    status: &'static str,
    place: Option<Link>,
    /// Under `columns`; empty if nothing was measured.
    cells: Vec<String>,
    /// What the cells sort by.
    values: Vec<Option<u64>>,
    findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairing: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    charts: Option<Charts<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl<'a> Row<'a> {
    fn of(
        entry: &'a Entry,
        context: &Context,
        charts: Option<Charts<'a>>,
        diff: Option<String>,
    ) -> Self {
        let name = labels::name_of(entry);
        let worse = entry
            .findings
            .iter()
            .map(|finding| (finding, standing_name(finding)));
        let better = entry.improvements.iter().map(|finding| (finding, "better"));
        let finding = |(finding, standing)| Finding::of(finding, standing, context);
        let head = entry.head.as_deref();
        Self {
            name: plain_text(&labels::subject(entry, &name)),
            symbol: &entry.identity.symbol,
            arch: &entry.identity.arch,
            file: &entry.identity.file,
            status: summary::change(entry),
            place: entry.place.as_ref().map(|place| Link::to(place, context)),
            cells: head
                .map(|_| COLUMNS.map(|column| figures::cell(entry, column)).into())
                .unwrap_or_default(),
            values: head.map(values).unwrap_or_default(),
            findings: worse.chain(better).map(finding).collect(),
            pairing: summary::pairing(entry),
            charts,
            diff,
        }
    }
}

fn values(kernel: &Kernel) -> Vec<Option<u64>> {
    COLUMNS
        .iter()
        .map(|column| (column.value)(kernel))
        .collect()
}

fn standing_name(finding: &model::Finding) -> &'static str {
    match Standing::of(finding) {
        Standing::Denied => "denied",
        Standing::Regression => "regression",
        Standing::Accepted => "accepted",
        Standing::Error => "error",
        Standing::Warning => "warning",
        Standing::Info => "info",
    }
}

#[derive(Serialize)]
struct Finding {
    code: &'static str,
    rule: &'static str,
    standing: &'static str,
    message: String,
    details: Vec<String>,
    place: Option<Link>,
    in_loop: bool,
    quote: Option<String>,
}

impl Finding {
    fn of(finding: &model::Finding, standing: &'static str, context: &Context) -> Self {
        let place = finding.place.as_ref();
        let statement = finding.site.as_ref().map(|site| &site.statement);
        let quote = place.and_then(|place| place.text.as_ref()).or(statement);
        let mut details: Vec<_> = rows::details(finding)
            .map(|detail| plain_text(&detail))
            .collect();
        if standing != "better" && Standing::of(finding) > Standing::Info {
            details.push(finding.rule.help.to_owned());
        }
        Self {
            code: finding.rule.code,
            rule: finding.rule.name,
            standing,
            message: plain_text(&finding.message),
            details,
            place: place.map(|place| Link::to(place, context)),
            in_loop: rows::in_loop(finding),
            quote: quote.map(|text| plain_text(text.trim())),
        }
    }
}

#[derive(Serialize)]
struct Link {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
}

impl Link {
    fn to(place: &Place, context: &Context) -> Self {
        Self {
            text: plain_text(&rows::located(&place.path, place.line)),
            url: context.link(place),
        }
    }
}
