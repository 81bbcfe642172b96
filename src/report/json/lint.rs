//! A lint's `files`.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::kernel::{Figures, Finding, Identity, findings};
use crate::model::{Entry, Report};

#[derive(Default, Serialize)]
pub struct File<'a> {
    path: &'a str,
    target: Option<&'a str>,
    /// About the module itself.
    findings: Vec<Finding<'a>>,
    kernels: Vec<Linted<'a>>,
}

#[derive(Serialize)]
struct Linted<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    #[serde(flatten)]
    figures: Figures,
    findings: Vec<Finding<'a>>,
}

pub fn files<'a>(report: &'a Report) -> Vec<File<'a>> {
    let mut files = BTreeMap::<&str, File>::new();
    for file in &report.files {
        files.entry(&file.path).or_default().target = file.target.as_deref();
    }
    let linted = |entry: &'a Entry| Linted {
        identity: Identity::of(entry),
        figures: entry.head.as_deref().map(Figures::of).unwrap_or_default(),
        findings: findings(entry).collect(),
    };
    let entries = report
        .entries
        .par_iter()
        .filter(|entry| !entry.identity.file.is_empty());
    let entries: Vec<_> = entries.map(|entry| (entry, linted(entry))).collect();
    for (entry, linted) in entries {
        let file = files.entry(&entry.identity.file).or_default();
        if entry.is_kernel() {
            file.kernels.push(linted);
        } else {
            file.findings.extend(linted.findings);
        }
    }
    files
        .into_iter()
        .map(|(path, file)| File { path, ..file })
        .collect()
}
