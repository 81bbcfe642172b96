//! A comparison's `diffs`.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::kernel::{Figures, Finding, Identity, findings};
use crate::model::{self, Entry, Report, Status, Unit};
use crate::report::rows::Standing;
use crate::report::{figures, summary};

#[derive(Default, Serialize)]
pub struct Diff<'a> {
    baseline: Option<&'a str>,
    current: Option<&'a str>,
    findings: Vec<Finding<'a>>,
    kernels: Vec<Compared<'a>>,
}

#[derive(Serialize)]
struct Compared<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    baseline_name: Option<&'a str>,
    verdict: &'static str,
    blocking: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_size: Option<usize>,
    #[serde(flatten)]
    figures: Option<Box<Figures>>,
    metrics: Vec<Metric>,
    new_findings: Vec<Finding<'a>>,
    fixed_findings: Vec<&'static str>,
    improvements: Vec<Finding<'a>>,
}

/// One for each head file, with the base file that most of its kernels came from, and one for
/// each base file that has only removed kernels.
pub fn diffs(report: &Report) -> Vec<Diff<'_>> {
    let mut moves = BTreeMap::<(&str, &str), usize>::new();
    for entry in &report.entries {
        if let Some(baseline) = &entry.baseline {
            *moves
                .entry((&baseline.file, &entry.identity.file))
                .or_default() += 1;
        }
    }
    let mut moves = Vec::from_iter(moves);
    moves.sort_by_key(|&(_, count)| count);
    let base_of: HashMap<_, _> = moves
        .iter()
        .map(|&((base, head), _)| (head, base))
        .collect();
    let kept = moves
        .iter()
        .filter(|((base, head), _)| base_of[head] == *base);
    let head_of: HashMap<_, _> = kept.map(|&(files, _)| files).collect();

    let of_head = |file| (Some(file), base_of.get(file).copied());
    let mut diffs: BTreeMap<_, _> = report
        .files
        .iter()
        .map(|file| (of_head(&*file.path), Diff::default()))
        .collect();
    let entries = report
        .entries
        .par_iter()
        .filter(|entry| !entry.identity.file.is_empty());
    let entries: Vec<_> = entries.map(|entry| (entry, Compared::of(entry))).collect();
    for (entry, compared) in entries {
        let file = &*entry.identity.file;
        let key = match entry.status {
            Status::Removed => (head_of.get(file).copied(), Some(file)),
            _ => of_head(file),
        };
        let diff = diffs.entry(key).or_default();
        if entry.is_kernel() {
            diff.kernels.push(compared);
        } else {
            diff.findings.extend(compared.new_findings);
        }
    }
    let finish = |((current, baseline), mut diff)| {
        let Diff { kernels, .. } = &mut diff;
        kernels.sort_by_cached_key(|kernel| kernel.identity.name);
        Diff {
            baseline,
            current,
            ..diff
        }
    };
    let mut diffs: Vec<_> = diffs.into_iter().map(finish).collect();
    diffs.sort_by_key(|diff| diff.current.is_none());
    diffs
}

impl<'a> Compared<'a> {
    fn of(entry: &'a Entry) -> Self {
        let is_gone = |better: &&model::Finding| {
            better
                .change
                .is_none_or(|change| change.after == 0 || change.unit == Unit::Percent)
        };
        let baseline = match entry.status {
            Status::Removed => Some(&entry.identity),
            _ => entry.baseline.as_ref(),
        };
        let sides = entry.base.as_deref().zip(entry.head.as_deref());
        Self {
            identity: Identity::of(entry),
            baseline_name: baseline.map(|identity| &*identity.symbol),
            verdict: summary::status_name(entry.status),
            blocking: is_blocking(entry),
            group_size: entry.group,
            figures: entry
                .head
                .as_deref()
                .map(|kernel| Figures::of(kernel).into()),
            metrics: sides
                .map(|(base, head)| metrics(base, head))
                .unwrap_or_default(),
            new_findings: findings(entry).collect(),
            fixed_findings: entry
                .improvements
                .iter()
                .filter(is_gone)
                .map(|better| better.rule.code)
                .collect(),
            improvements: entry
                .improvements
                .iter()
                .map(|better| Finding::of(entry, better))
                .collect(),
        }
    }
}

#[derive(Serialize)]
struct Metric {
    label: &'static str,
    before: u64,
    after: u64,
    /// Only the direction: findings decide what blocks.
    regression: bool,
}

fn metrics(base: &model::Kernel, head: &model::Kernel) -> Vec<Metric> {
    const OCCUPANCY: &str = "occupancy (%)";
    let values = |kernel: &model::Kernel| {
        let code = kernel.code.as_ref();
        [
            ("local memory (B)", (figures::LOCAL.value)(kernel)),
            ("spill (B)", (figures::SPILLS.value)(kernel)),
            ("shared memory (B)", (figures::SHARED.value)(kernel)),
            ("registers/thread", (figures::REGISTERS.value)(kernel)),
            (OCCUPANCY, (figures::OCCUPANCY.value)(kernel)),
            ("instructions", code.map(|code| code.instructions)),
            ("fp64 ops", code.map(|code| code.fp64.count)),
        ]
    };
    let changed =
        values(base)
            .into_iter()
            .zip(values(head))
            .filter_map(|((label, before), (_, after))| {
                let (before, after) = before
                    .zip(after)
                    .filter(|(before, after)| before != after)?;
                let regression = (after > before) != (label == OCCUPANCY);
                Some(Metric {
                    label,
                    before,
                    after,
                    regression,
                })
            });
    changed.collect()
}

pub fn is_blocking(entry: &Entry) -> bool {
    entry
        .findings
        .iter()
        .any(|finding| Standing::of(finding).is_blocking())
}
