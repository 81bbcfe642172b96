//! Sorts a report's entries into the comment's tables.

use crate::model::{Entry, Finding, Report, Status};
use crate::report::rows::{self, Row, Standing, rows};
use crate::report::summary;

pub struct Sections<'a> {
    pub blocking: Vec<Row<'a>>,
    pub accepted: Vec<Row<'a>>,
    pub warnings: Vec<Row<'a>>,
    pub minor: Vec<Row<'a>>,
    pub improved: Vec<Row<'a>>,
    pub added: Vec<Row<'a>>,
    pub removed: Vec<Row<'a>>,
    pub renamed: Vec<Row<'a>>,
}

impl<'a> Sections<'a> {
    pub fn of(report: &'a Report) -> Self {
        let standing = |least, most| {
            let findings = |entry: &'a Entry| {
                let is_shown = |finding: &&Finding| {
                    (least..=most).contains(&Standing::of(finding))
                        && !is_said_elsewhere(entry, finding)
                };
                Vec::from_iter(entry.findings.iter().filter(is_shown))
            };
            let shown = report.entries.iter().map(|entry| (entry, findings(entry)));
            rows(shown.filter(|(_, findings)| !findings.is_empty()).collect())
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
            improved: rows::improved(report),
            added: listed(|entry| entry.status == Status::Added),
            removed: listed(|entry| entry.status == Status::Removed),
            renamed: listed(summary::is_renamed),
        }
    }

    pub fn all(&self) -> [&[Row<'a>]; 8] {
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

/// The lists of added and removed kernels hold the remarks on them.
fn is_said_elsewhere(entry: &Entry, finding: &Finding) -> bool {
    let is_listed = entry.is_kernel() && matches!(entry.status, Status::Added | Status::Removed);
    is_listed && Standing::of(finding) == Standing::Info || rows::is_repeat(entry, finding)
}
