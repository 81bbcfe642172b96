//! A lint: one pass in which each module is read, measured and dropped.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::inspect::Inspector;
use super::measure::{Measured, largest_first, measure};
use super::side::{Opened, Side};
use super::toolchain::{Demand, Toolchain};
use super::{Found, notes, problems};
use crate::model::{Entry, Status};
use crate::rules;

pub fn lint(head: &Side, toolchain: &Toolchain) -> Result<Found> {
    let units = &head.inputs.units;
    let assembler = toolchain.assembler(units.iter().map(|unit| unit.size).sum());
    let modules = largest_first(
        units,
        |unit| unit.size,
        |unit| {
            let opened = Opened::new(head, unit)?;
            let (listed, inspector) = (opened.list(), Inspector::new(&opened));
            let problems = inspector
                .as_ref()
                .map(Inspector::module_problems)
                .transpose()?;
            let kernels: Vec<_> = listed.iter().collect();
            let demand = Demand::of(&opened.facts, []);
            let measured = measure(
                &opened,
                inspector.as_ref(),
                &kernels,
                &demand,
                (toolchain, &assembler),
            )?;
            let repeat_keys: Vec<_> = listed
                .par_iter()
                .map(|kernel| opened.repeat_key(kernel))
                .collect();
            let unknown = inspector.map(Inspector::into_unknown);
            Ok((
                opened.facts,
                repeat_keys.into_iter().zip(measured),
                problems,
                unknown,
            ))
        },
    )?;

    let (mut entries, mut kernels, mut all_facts) = (Vec::new(), Vec::new(), Vec::new());
    let (mut seen, mut unknown) = (HashSet::default(), BTreeSet::new());
    for (facts, measured, module_problems, unknown_here) in modules {
        let firsts = measured.filter(|(key, _)| key.is_none_or(|key| seen.insert(key)));
        kernels.extend(firsts.map(|(_, measured)| measured));
        let findings = module_problems
            .iter()
            .flatten()
            .map(rules::validation::finding)
            .collect();
        entries.push(problems::module_entry(&facts, Status::Linted, findings));
        unknown.extend(unknown_here.into_iter().flatten());
        all_facts.push(facts);
    }
    head.check_size(kernels.len(), all_facts.iter())?;
    let mut refusals = problems::Refusals::default();
    for measured in &mut kernels {
        measured.complete(&assembler, &mut refusals);
    }
    notes::check_log(
        head,
        kernels.iter().map(|measured| &measured.kernel.identity),
    )?;

    let builds = problems::Builds::new(
        kernels
            .iter()
            .map(|measured| (&measured.kernel.identity.symbol, &measured.kernel.target)),
    );
    entries.par_extend(kernels.into_par_iter().map(|mut measured| {
        builds.check_policy(&mut measured, head);
        entry(measured)
    }));
    Ok(Found {
        entries,
        files: all_facts.iter().map(|facts| facts.summary()).collect(),
        notes: notes::about_modules(all_facts.iter(), &unknown),
        refusals,
    })
}

fn entry(measured: Measured) -> Entry {
    let mut findings = rules::lint(&measured.kernel);
    findings.extend(measured.problems.iter().map(rules::validation::finding));
    Entry {
        identity: measured.kernel.identity.clone(),
        head: Some(Box::new(measured.kernel)),
        findings,
        ..Entry::default()
    }
}
