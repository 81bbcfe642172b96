//! The rules' texts, for `--list-lints`, `explain` and the rules page.

use anyhow::{Result, anyhow};

use crate::config::unknown_rule;
use crate::model::Rule;
use crate::rules;

pub fn list() -> String {
    let width = rules::all().map(|rule| rule.name.len()).max().unwrap_or(0);
    rules::all()
        .map(|rule| format!("{}  {:width$}  {}\n", rule.code, rule.name, rule.summary))
        .collect()
}

pub fn explain(word: &str) -> Result<String> {
    rules::find(word.trim())
        .map(section)
        .ok_or_else(|| anyhow!(unknown_rule(word)))
}

/// `docs/rules.md`.
pub fn page() -> String {
    let row = |rule: &Rule| {
        let anchor = format!("{}-{}", rule.code.to_lowercase(), rule.name);
        format!(
            "| [{}](#{anchor}) | `{}` | {} |\n",
            rule.code, rule.name, rule.summary
        )
    };
    let rows: String = rules::all().map(row).collect();
    let sections: Vec<_> = rules::all().map(section).collect();
    format!(
        "# Rules\n\n\
         This page is the output of `ptxlint explain`. Levels, thresholds and acceptances are set in\n\
         [`ptxlint.toml`](configuration.md).\n\n\
         | Code | Name | Finding |\n|---|---|---|\n{rows}\n{}",
        sections.join("\n")
    )
}

fn section(rule: &Rule) -> String {
    format!(
        "## {} {}\n\n{} {}\n\n{}\n",
        rule.code,
        rule.name,
        rule.summary,
        rule.help,
        rule.explanation.trim_end()
    )
}
