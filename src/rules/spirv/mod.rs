//! The rules for SPIR-V modules: each entry point is a kernel, with no registers or occupancy.

mod catalogue;
mod change;
mod check;
mod pairing;

use foldhash::HashSet;

pub use catalogue::RULES;

use crate::input::Shader;
use crate::model::{Entry, Identity, Severity, Status};
use crate::validate::Policy;

/// What stands for the architecture in a shader's identity.
pub const ARCH: &str = "spirv";

/// One entry for each entry point, and for each module that has findings of its own.
pub fn entries(base: Option<&[Shader]>, head: &[Shader], policy: &Policy) -> Vec<Entry> {
    let mut entries: Vec<_> = match base {
        None => head
            .iter()
            .flat_map(|shader| lint(shader, policy))
            .collect(),
        Some(base) => {
            let partners = pairing::modules(base, head);
            let kept = head
                .iter()
                .zip(&partners)
                .flat_map(|(shader, partner)| match partner {
                    Some(index) => compare(&base[*index], shader, policy),
                    None => lint(shader, policy).into_iter().map(added).collect(),
                });
            let gone = unpaired(base, &partners)
                .flat_map(|shader| lint(shader, policy))
                .map(removed);
            kept.chain(gone).collect()
        }
    };
    entries.retain(|entry| {
        entry.is_kernel() || !entry.findings.is_empty() || !entry.improvements.is_empty()
    });
    for entry in &mut entries {
        entry
            .findings
            .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        if entry.status == Status::Unchanged
            && entry.findings.iter().any(|finding| finding.regression)
        {
            entry.status = Status::Regressed;
        } else if entry.status == Status::Unchanged
            && entry.findings.is_empty()
            && !entry.improvements.is_empty()
        {
            entry.status = Status::Improved;
        }
    }
    entries
}

/// The entry points in their order, and then the module.
fn lint(shader: &Shader, policy: &Policy) -> Vec<Entry> {
    let module = &shader.module;
    let entry = |symbol: &str, findings| Entry {
        identity: Identity {
            symbol: symbol.into(),
            arch: ARCH.into(),
            file: shader.path.as_str().into(),
            line: 0,
        },
        findings,
        ..Entry::default()
    };
    let points = module.entry_points.iter();
    let mut entries: Vec<_> = points
        .map(|point| entry(&point.name, check::unmet(&point.needs, &module.declared)))
        .collect();
    entries.push(entry("", Vec::new()));
    entries[owner(shader)]
        .findings
        .extend(check::module(module, policy));
    entries
}

/// The entry that takes a module's own findings: its only entry point, or else the module's.
fn owner(shader: &Shader) -> usize {
    match shader.module.entry_points.len() {
        1 => 0,
        count => count,
    }
}

fn compare(base: &Shader, head: &Shader, policy: &Policy) -> Vec<Entry> {
    let (before, mut entries) = (lint(base, policy), lint(head, policy));
    let known: HashSet<_> = before
        .iter()
        .flat_map(|entry| &entry.findings)
        .map(|finding| &finding.message)
        .collect();
    let (old, new) = (&base.module, &head.module);
    let mut partners = pairing::entry_points(&old.entry_points, &new.entry_points);
    partners.push(Some(old.entry_points.len()));
    for (index, (entry, partner)) in entries.iter_mut().zip(&partners).enumerate() {
        entry
            .findings
            .retain(|finding| !known.contains(&finding.message));
        *entry = added(std::mem::take(entry));
        if let Some(partner) = *partner {
            (entry.baseline, entry.status) =
                (Some(before[partner].identity.clone()), Status::Unchanged);
            if let Some(point) = new.entry_points.get(index) {
                change::figures(&old.entry_points[partner], point, entry);
            }
        }
    }
    for feature in change::further_features(&old.declared, &new.declared) {
        let users = new.entry_points.iter().enumerate();
        let mut findings: Vec<_> = users
            .filter_map(|(index, point)| {
                Some((
                    index,
                    change::new_need(&feature, &old.declared, &point.needs)?,
                ))
            })
            .collect();
        if findings.is_empty() {
            let finding = change::new_need(&feature, &old.declared, &new.needs);
            findings.push((
                owner(head),
                finding.unwrap_or_else(|| change::new_declaration(&feature, &old.declared)),
            ));
        }
        for (index, finding) in findings {
            entries[index].findings.push(finding);
        }
    }
    let dropped = change::further_features(&new.declared, &old.declared);
    entries[owner(head)]
        .improvements
        .extend(dropped.iter().map(change::dropped_declaration));
    entries.extend(unpaired(&before, &partners).cloned().map(removed));
    entries
}

/// All its findings are new, and a new error blocks.
fn added(mut entry: Entry) -> Entry {
    for finding in &mut entry.findings {
        finding.regression = finding.severity == Severity::Error;
    }
    Entry {
        status: Status::Added,
        ..entry
    }
}

fn removed(entry: Entry) -> Entry {
    Entry {
        identity: entry.identity,
        status: Status::Removed,
        ..Entry::default()
    }
}

fn unpaired<'a, T>(
    base: &'a [T],
    partners: &[Option<usize>],
) -> impl Iterator<Item = &'a T> + use<'a, T> {
    let paired: HashSet<_> = partners.iter().flatten().copied().collect();
    base.iter()
        .enumerate()
        .filter(move |(index, _)| !paired.contains(index))
        .map(|(_, item)| item)
}
