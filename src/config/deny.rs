//! What fails a run.

use anyhow::{Result, bail};

use super::suggest::did_you_mean;
use crate::model::{Finding, Severity};
use crate::rules;

const WORDS: [&str; 6] = ["regression", "error", "warning", "info", "all", "none"];

/// The default denies nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deny {
    pub regression: bool,
    /// Findings of this severity or worse.
    severity: Option<Severity>,
    codes: Vec<&'static str>,
}

impl Deny {
    /// Reads values of `--deny`, each of which may be a list by commas, spaces or lines.
    pub fn parse(values: &[String]) -> Result<Self> {
        let mut deny = Self::default();
        let words = values
            .iter()
            .flat_map(|value| value.split([',', ' ', '\t', '\r', '\n']));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        if words.is_empty() && !values.is_empty() {
            bail!("`--deny` is empty; say `none` to deny nothing");
        }
        for word in words {
            let mut down_to = |severity| {
                deny.severity = Some(deny.severity.map_or(severity, |old| old.min(severity)))
            };
            match (&*word.to_lowercase(), rules::find(word)) {
                ("regression", _) => deny.regression = true,
                ("error", _) => down_to(Severity::Error),
                ("warning", _) => down_to(Severity::Warning),
                ("info" | "all", _) => down_to(Severity::Info),
                ("none", _) => {}
                (_, Some(rule)) => deny.codes.push(rule.code),
                (_, None) => {
                    let suggestion = did_you_mean(
                        word,
                        WORDS.into_iter().chain(rules::all().map(|rule| rule.name)),
                    );
                    bail!(
                        "cannot deny `{word}`: expected {}, or a rule's code or name{suggestion}",
                        WORDS.join(", ")
                    );
                }
            }
        }
        Ok(deny)
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        (self.regression && finding.regression)
            || self.severity.is_some_and(|least| finding.severity >= least)
            || self.codes.contains(&finding.rule.code)
    }
}
