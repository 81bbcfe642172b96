//! A comparison: survey, pair, measure what changed, and apply the rules to each pair.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::group::worst_against_worst;
use super::measure::Measured;
use super::plan::{BASE, HEAD, Plan, Results, is_unchanged};
use super::problems::{Builds, Existing, module_entry};
use super::side::Side;
use super::survey::{Catalogue, survey};
use super::toolchain::{Toolchain, changed_toolkit};
use super::{Found, notes};
use crate::gpu::Target;
use crate::model::{Entry, Status};
use crate::pair::{self, Group, Pairing};
use crate::rules::{self, Pair, Thresholds};

/// A kernel of the base, of the head, or of both, as indices into their catalogues.
#[derive(Clone, Copy)]
struct Match {
    base: Option<usize>,
    head: Option<usize>,
    group: Option<usize>,
}

pub fn compare(base: &Side, head: &Side, toolchain: &Toolchain) -> Result<Found> {
    let sides = survey(base, head)?;
    for side in &sides {
        notes::check_log(
            side.side,
            side.kernels.iter().map(|row| &row.listed.identity),
        )?;
    }
    let (pairing, builds) = rayon::join(
        || pair::pair(&sides[BASE].candidates(), &sides[HEAD].candidates()),
        || sides.each_ref().map(Catalogue::builds),
    );
    let raised = raised_targets(&sides, &builds, &pairing);

    let mut plan = Plan::new(&sides);
    let is_changed = |&&(old, new): &&(usize, usize)| {
        raised.contains_key(&new) || !is_unchanged(&sides, old, new)
    };
    let changed: Vec<_> = pairing.pairs.par_iter().filter(is_changed).collect();
    changed
        .into_iter()
        .for_each(|&(old, new)| plan.add(&[old], &[new]));
    pairing
        .groups
        .iter()
        .for_each(|group| plan.add(&group.base, &group.head));
    pairing.added.iter().for_each(|&new| plan.add(&[], &[new]));
    let mut results = plan.measure(toolchain)?;
    for side in [BASE, HEAD] {
        results.measured[side]
            .values_mut()
            .for_each(|measured| builds[side].check_policy(measured, sides[side].side));
    }

    let thresholds = &head.request.gate().levels.thresholds;
    let matches = matches(&pairing, &results, thresholds);
    let toolkits = matches.iter().filter_map(|found| {
        changed_toolkit(
            sides[BASE].facts(found.base?),
            sides[HEAD].facts(found.head?),
        )
    });
    let mut notes = notes::about_change(&toolkits.collect(), results.refusals[BASE].first());
    let modules = || sides[HEAD].modules.iter();
    let unknown: BTreeSet<_> = modules()
        .flat_map(|module| &module.unknown)
        .chain(&results.unknown)
        .cloned()
        .collect();
    notes.extend(notes::about_modules(
        modules().map(|module| &module.facts),
        &unknown,
    ));

    let mut take =
        |side: usize, kernel: Option<usize>| results.measured[side].remove(&kernel?).map(Box::new);
    let measured: Vec<_> = matches
        .into_iter()
        .map(|found| (found, take(BASE, found.base), take(HEAD, found.head)))
        .collect();
    let mut entries = whole_build_entries(&sides, thresholds);
    entries.par_extend(measured.into_par_iter().map(|(found, old, new)| {
        let mut entry = entry(&sides, found, old, new, thresholds);
        let raised = found
            .head
            .and_then(|new| raised.get(&new))
            .zip(entry.head.as_deref());
        entry
            .findings
            .extend(raised.map(|(&before, kernel)| rules::raised_target(before, kernel)));
        entry
    }));
    Ok(Found {
        entries,
        files: modules().map(|module| module.facts.summary()).collect(),
        notes,
        refusals: std::mem::take(&mut results.refusals[HEAD]),
    })
}

/// The head's oldest build of each kernel whose oldest target was raised, with the base's target.
/// Dropping one of several builds raises it too, though every pair is unchanged.
fn raised_targets(
    sides: &[Catalogue; 2],
    builds: &[Builds; 2],
    pairing: &Pairing,
) -> HashMap<usize, Target> {
    let grouped = pairing
        .groups
        .iter()
        .flat_map(|group| group.head.iter().map(|&new| (group.base[0], new)));
    let partners = pairing.pairs.iter().copied().chain(grouped);
    let symbols = partners.map(|(old, new)| (sides[HEAD].symbol(new), sides[BASE].symbol(old)));
    let former_symbol: HashMap<&str, &str> = symbols.filter(|(new, old)| new != old).collect();

    let mut reported = HashSet::default();
    let raised = (0..sides[HEAD].kernels.len()).filter_map(|new| {
        let symbol = sides[HEAD].symbol(new);
        let before = builds[BASE].oldest(former_symbol.get(symbol).unwrap_or(&symbol))?;
        let after = builds[HEAD]
            .oldest(symbol)
            .filter(|&after| after > before)?;
        let is_oldest_build = Target::parse(&sides[HEAD].facts(new).target) == Some(after);
        (is_oldest_build && reported.insert(symbol)).then_some((new, before))
    });
    raised.collect()
}

fn matches(pairing: &Pairing, results: &Results, thresholds: &Thresholds) -> Vec<Match> {
    let new = |base, head| Match {
        base,
        head,
        group: None,
    };
    let pairs = pairing
        .pairs
        .iter()
        .map(|&(base, head)| new(Some(base), Some(head)));
    let added = pairing.added.iter().map(|&head| new(None, Some(head)));
    let removed = pairing.removed.iter().map(|&base| new(Some(base), None));
    let grouped = pairing
        .groups
        .iter()
        .flat_map(|group| match_group(group, results, thresholds));
    pairs.chain(added).chain(removed).chain(grouped).collect()
}

fn match_group(group: &Group, results: &Results, thresholds: &Thresholds) -> Vec<Match> {
    let members = |side: usize, all: &[usize]| -> (Vec<usize>, Vec<_>) {
        all.iter()
            .filter_map(|&index| Some((index, &results.measured[side].get(&index)?.kernel)))
            .unzip()
    };
    let ((old, base), (new, head)) = (members(BASE, &group.base), members(HEAD, &group.head));
    let partners: HashMap<_, _> = worst_against_worst(&base, &head, thresholds)
        .into_iter()
        .map(|(from, to)| (new[to], old[from]))
        .collect();
    let paired: HashSet<_> = partners.values().copied().collect();
    let size = Some(group.base.len().max(group.head.len()));
    let heads = group.head.iter().map(|&head| Match {
        base: partners.get(&head).copied(),
        head: Some(head),
        group: size,
    });
    let gone = group.base.iter().filter(|base| !paired.contains(base));
    heads
        .chain(gone.map(|&base| Match {
            base: Some(base),
            head: None,
            group: size,
        }))
        .collect()
}

fn entry(
    sides: &[Catalogue; 2],
    found: Match,
    old: Option<Box<Measured>>,
    new: Option<Box<Measured>>,
    thresholds: &Thresholds,
) -> Entry {
    let identity = |side: usize, kernel: Option<usize>| {
        Some(sides[side].kernels[kernel?].listed.identity.clone())
    };
    let baseline = identity(BASE, found.base);
    let Some(identity) = identity(HEAD, found.head) else {
        let (identity, findings) = (baseline.unwrap_or_default(), vec![rules::removed()]);
        return Entry {
            identity,
            status: Status::Removed,
            findings,
            ..Entry::default()
        };
    };
    let mut entry = Entry {
        identity,
        baseline,
        status: Status::Unchanged,
        group: found.group,
        ..Entry::default()
    };
    let Some(mut new) = new else { return entry };
    let mut existing = Existing::new(old.iter().flat_map(|old| &old.problems));
    match old {
        Some(mut old) => {
            Measured::align(&mut old, &mut new);
            let pair = Pair {
                base: &old.kernel,
                head: &new.kernel,
                thresholds,
            };
            (entry.findings, entry.improvements) = (rules::worse(&pair), rules::better(&pair));
            entry.listings = old
                .listing
                .take()
                .zip(new.listing.take())
                .map(|(old, new)| Box::new([old, new]));
            entry.base = Some(Box::new(old.kernel));
        }
        // Also where ptxas refused the base, so that the fix can merge.
        None => {
            (entry.status, entry.baseline, entry.findings) =
                (Status::Added, None, rules::added(&new.kernel))
        }
    }
    entry.findings.extend(existing.new_among(&new.problems));
    entry.head = Some(Box::new(new.kernel));
    entry
}

/// The findings about the number of kernels, and those about modules.
fn whole_build_entries([base, head]: &[Catalogue; 2], thresholds: &Thresholds) -> Vec<Entry> {
    let count = |side: &Catalogue| {
        let shaders = side
            .side
            .inputs
            .shaders
            .iter()
            .map(|shader| shader.module.entry_points.len());
        side.kernels.len() + shaders.sum::<usize>()
    };
    let (before, after) = (count(base), count(head));
    let findings = [rules::fewer_kernels, rules::more_kernels]
        .iter()
        .filter_map(|rule| rule(before, after, thresholds))
        .collect();
    let mut existing = Existing::new(base.modules.iter().flat_map(|module| &module.problems));
    let modules = head.modules.iter().map(|module| {
        module_entry(
            &module.facts,
            Status::Unchanged,
            existing.new_among(&module.problems),
        )
    });
    modules
        .chain([Entry {
            status: Status::Unchanged,
            findings,
            ..Entry::default()
        }])
        .collect()
}
