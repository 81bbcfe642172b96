//! The validator's problems as findings, and what only a whole side shows about a kernel's builds.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use foldhash::HashMap;

use super::measure::Measured;
use super::side::{Facts, Side};
use crate::gpu::Target;
use crate::model::{Entry, Finding, Identity, Problem, Severity, Status};
use crate::rules;
use crate::validate::code;

pub fn module_entry(facts: &Facts, status: Status, findings: Vec<Finding>) -> Entry {
    let identity = Identity {
        arch: facts.arch.clone(),
        file: facts.file.clone(),
        ..Identity::default()
    };
    Entry {
        identity,
        status,
        findings,
        ..Entry::default()
    }
}

/// Why ptxas gave no figures for a module, by its file.
#[derive(Default)]
pub struct Refusals(BTreeMap<Arc<str>, String>);

impl Refusals {
    pub fn add(&mut self, file: &Arc<str>, reason: String) {
        self.0.entry(file.clone()).or_insert(reason);
    }

    pub fn first(&self) -> Option<String> {
        self.0
            .iter()
            .next()
            .map(|(file, reason)| format!("{file}: {reason}"))
    }

    /// A refusal fails the run, unless a validation error in that module blocks it anyway: a
    /// report then says more than ptxas did. Returns the first refusal, for a note.
    pub fn explained_by(mut self, entries: &[Entry]) -> Result<Option<String>> {
        let first = self.first();
        let explains = |finding: &Finding| {
            finding.denied
                && finding.severity == Severity::Error
                && finding.rule.code != code::SYNTAX
                && rules::validation::RULES.contains(&finding.rule)
        };
        for entry in entries
            .iter()
            .filter(|entry| entry.findings.iter().any(explains))
        {
            self.0.remove(&entry.identity.file);
        }
        self.first()
            .map_or(Ok(first), |unexplained| Err(anyhow!(unexplained)))
    }
}

/// The base's problems, each of which excuses one like it in the head.
pub struct Existing(HashMap<(&'static str, String), usize>);

impl Existing {
    pub fn new<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> Self {
        let mut counts = HashMap::default();
        problems
            .into_iter()
            .for_each(|problem| *counts.entry(likeness(problem)).or_default() += 1);
        Self(counts)
    }

    /// Findings for the problems that are new. A new error blocks.
    pub fn new_among(&mut self, problems: &[Problem]) -> Vec<Finding> {
        let new = problems
            .iter()
            .filter(|problem| match self.0.get_mut(&likeness(problem)) {
                Some(left @ 1..) => {
                    *left -= 1;
                    false
                }
                _ => true,
            });
        let findings = new.map(rules::validation::finding);
        findings
            .map(|finding| Finding {
                regression: finding.severity == Severity::Error,
                ..finding
            })
            .collect()
    }
}

/// Any edit renumbers registers and labels, so their numbers do not count.
fn likeness(problem: &Problem) -> (&'static str, String) {
    let words = problem
        .message
        .split(' ')
        .map(|word| match word.contains(['%', '$']) {
            true => word.replace(|c: char| c.is_ascii_digit(), ""),
            false => word.to_owned(),
        });
    (problem.code, words.collect())
}

/// The targets that each symbol is built for, on one side.
pub struct Builds(HashMap<Arc<str>, Vec<Arc<str>>>);

impl Builds {
    pub fn new<'a>(kernels: impl Iterator<Item = (&'a Arc<str>, &'a Arc<str>)>) -> Self {
        let mut builds: HashMap<_, Vec<_>> = HashMap::default();
        for (symbol, target) in kernels {
            let targets = builds.entry(symbol.clone()).or_default();
            if !targets.contains(target) {
                targets.push(target.clone());
            }
        }
        Self(builds)
    }

    pub fn oldest(&self, symbol: &str) -> Option<Target> {
        self.0
            .get(symbol)?
            .iter()
            .filter_map(|target| Target::parse(target))
            .min()
    }

    /// Adds to a kernel's oldest build the problem that no build runs on the promised GPU.
    pub fn check_policy(&self, measured: &mut Measured, side: &Side) {
        let (kernel, policy) = (&measured.kernel, &side.request.gate().policy);
        let symbol = &*kernel.identity.symbol;
        if policy.oldest_gpu.is_none() || self.oldest(symbol) != Target::parse(&kernel.target) {
            return;
        }
        let declared: Vec<&str> = self
            .0
            .get(symbol)
            .into_iter()
            .flatten()
            .map(|target| &**target)
            .collect();
        let (requirements, site) = kernel
            .code
            .as_ref()
            .map(|code| (code.requirements.clone(), code.site.clone()))
            .unwrap_or_default();
        measured
            .problems
            .extend(policy.gpu_problem(&declared, &requirements, &site));
    }
}
