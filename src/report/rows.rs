//! Ranks findings, and folds those that a reader would take for one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::escape::clip;
use super::labels::{name_of, subject};
use super::summary::counted;
use crate::gpu::Target;
use crate::model::{Entry, Finding, Place, PlaceKind, Report, Severity, Status, Unit};
use crate::pair::Name;

const MOST_ECHOES: usize = 3;

/// What a finding asks of the reader, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    Info,
    Warning,
    /// An error of a lint, or one that the gate lets through.
    Error,
    Accepted,
    /// Not accepted, and not denied either.
    Regression,
    Denied,
}

impl Standing {
    pub fn of(finding: &Finding) -> Self {
        match finding.severity {
            _ if finding.denied => Self::Denied,
            _ if finding.accepted.is_some() => Self::Accepted,
            _ if finding.regression => Self::Regression,
            Severity::Error => Self::Error,
            Severity::Warning => Self::Warning,
            Severity::Info => Self::Info,
        }
    }

    pub fn is_blocking(self) -> bool {
        self >= Self::Regression
    }
}

/// Sorts the worst first.
pub fn rank(finding: &Finding) -> Reverse<impl Ord + use<>> {
    // An error without a figure is one of kind, such as a kernel that cannot run.
    let of_kind = finding.change.is_none() && finding.severity == Severity::Error;
    let size = finding.change.map(|change| {
        let before = change.before.unwrap_or(0);
        let difference = u128::from(change.after.abs_diff(before));
        let whole = u128::from(change.after.max(before).max(1));
        (difference * 100 / whole, difference)
    });
    // Lost occupancy may cost nothing, where a spill or an instruction always costs.
    let is_certain = finding
        .change
        .is_none_or(|change| change.unit != Unit::Percent);
    let gravity = (Standing::of(finding), finding.severity, of_kind, is_certain);
    Reverse((gravity, in_loop(finding), size))
}

/// Every finding of a report, the worst first.
pub fn worst_first(report: &Report) -> Vec<(&Entry, &Finding)> {
    let mut found: Vec<_> = report.findings().collect();
    found.sort_by_cached_key(|(_, finding)| rank(finding));
    found
}

/// A remark on a figure that a graver finding, such as a fall in occupancy, already gives.
pub fn is_repeat(entry: &Entry, remark: &Finding) -> bool {
    let figures = remark
        .change
        .filter(|_| Standing::of(remark) == Standing::Info);
    let Some((before, after)) = figures.and_then(|it| Some((it.before?, it.after))) else {
        return false;
    };
    let (subject, _) = remark.message.split_once(&format!(" {before} → ")).unzip();
    subject.is_some_and(|subject| {
        let words = format!("{subject} {before} → {after}");
        let mut graver = entry
            .findings
            .iter()
            .filter(|it| Standing::of(it) > Standing::Info);
        graver.any(|finding| finding.message.contains(&words))
    })
}

pub fn in_loop(finding: &Finding) -> bool {
    finding.site.as_ref().is_some_and(|site| site.in_loop)
}

/// The sentences that follow the message.
pub fn details(finding: &Finding) -> impl Iterator<Item = String> {
    let reason = finding
        .accepted
        .iter()
        .map(|reason| format!("Accepted: {reason}"));
    finding.details.iter().cloned().chain(reason)
}

/// The finding's own line, or else the kernel's.
pub fn place<'a>(entry: &'a Entry, finding: &'a Finding) -> Option<&'a Place> {
    finding.place.as_ref().or(entry.place.as_ref())
}

/// `path:line`, or only the path in a binary.
pub fn located(path: &str, line: u32) -> String {
    match line {
        0 => path.to_owned(),
        _ => format!("{path}:{line}"),
    }
}

/// An entry, with those of its findings that are shown together.
pub struct Item<'a> {
    pub entry: &'a Entry,
    pub name: Name,
    /// Worst first.
    pub findings: Vec<&'a Finding>,
    /// Tells apart the items of one entry that have the same rules.
    occurrence: usize,
}

impl<'a> Item<'a> {
    pub fn place(&self) -> Option<&'a Place> {
        match self.findings.first() {
            Some(finding) => place(self.entry, finding),
            None => self.entry.place.as_ref(),
        }
    }

    fn rules(&self) -> BTreeSet<(&'static str, Standing, Option<&'a str>)> {
        let key = |finding: &&'a Finding| {
            let reason = finding.accepted.as_deref();
            (finding.rule.code, Standing::of(finding), reason)
        };
        self.findings.iter().map(key).collect()
    }
}

/// The instances and architectures of one template, or kernels with one cause.
pub struct Row<'a> {
    /// Worst first; never empty.
    pub items: Vec<Item<'a>>,
}

impl<'a> Row<'a> {
    fn joining(groups: impl IntoIterator<Item = Vec<Item<'a>>>) -> Self {
        Self {
            items: groups.into_iter().flatten().collect(),
        }
    }

    fn words(&self) -> Option<Vec<(&'a str, Standing, Option<&'a str>)>> {
        let findings = &self.worst().findings;
        let words = |it: &&'a Finding| (&*it.message, Standing::of(it), it.accepted.as_deref());
        (!findings.is_empty()).then(|| findings.iter().map(words).collect())
    }

    /// ``Also in `b`, `c` and 4 more.``, for a row that holds several names.
    pub fn also(&self, most: usize) -> Option<String> {
        let names = self
            .items
            .iter()
            .map(|item| subject(item.entry, &item.name));
        let mut seen = HashSet::default();
        let mut others = names.filter(|name| seen.insert(name.clone())).skip(1);
        let named = others
            .by_ref()
            .take(most)
            .map(|name| format!("`{}`", clip(&name, 80)));
        let named = named.collect::<Vec<_>>().join(", ");
        match others.count() {
            _ if named.is_empty() => None,
            0 => Some(format!("Also in {named}.")),
            more => Some(format!("Also in {named} and {more} more.")),
        }
    }

    /// Whether it holds several kernels, rather than the instances of one template.
    pub fn is_mixed(&self) -> bool {
        let template = self.worst().name.template();
        self.items
            .iter()
            .any(|item| item.name.template() != template)
    }

    pub fn worst(&self) -> &Item<'a> {
        &self.items[0]
    }

    /// Oldest first.
    pub fn architectures(&self) -> Vec<&'a str> {
        let all = self.items.iter().map(|item| &*item.entry.identity.arch);
        let distinct: HashSet<_> = all.filter(|arch| !arch.is_empty()).collect();
        let mut sorted = Vec::from_iter(distinct);
        sorted.sort_by_key(|&arch| (Target::parse(arch).map(|target| target.number), arch));
        sorted
    }

    /// `and 3 more instances`. The same kernel for another architecture is not one more.
    pub fn others(&self) -> Option<String> {
        let worst = self.worst();
        let mut builds = HashMap::<_, usize>::default();
        for item in &self.items {
            *builds
                .entry((item.name.stable(), &item.entry.identity.arch))
                .or_default() += 1;
        }
        let mut instances = HashMap::<_, usize>::default();
        for ((name, _), count) in builds {
            let most = instances.entry(name).or_default();
            *most = count.max(*most);
        }
        let others = instances.values().sum::<usize>() - 1;
        let noun = if !worst.entry.is_kernel() {
            "more file"
        } else if self.is_mixed() {
            "more kernel"
        } else {
            "more instance"
        };
        (others > 0).then(|| format!("and {}", counted(others, noun)))
    }
}

/// Rows, worst first, from entries that each bring the findings to show together, if any.
pub fn rows<'a>(shown: Vec<(&'a Entry, Vec<&'a Finding>)>) -> Vec<Row<'a>> {
    let item = |(entry, mut findings): (&'a Entry, Vec<&'a Finding>)| {
        findings.sort_by_key(|finding| rank(finding));
        let name = name_of(entry);
        Item {
            entry,
            name,
            findings,
            occurrence: 0,
        }
    };
    let mut items: Vec<_> = shown.into_par_iter().map(item).collect();
    for of_entry in items.chunk_by_mut(|a, b| std::ptr::eq(a.entry, b.entry)) {
        let mut seen = HashMap::<_, usize>::default();
        for item in of_entry {
            let count = seen
                .entry(item.findings.first().map(|finding| finding.rule.code))
                .or_default();
            item.occurrence = std::mem::replace(count, *count + 1);
        }
    }
    items.sort_by_cached_key(|item| item.findings.first().map(|finding| rank(finding)));

    let by_template = fold(items, |item| {
        let about = match item.findings.first() {
            Some(finding) if !item.entry.is_kernel() => finding.message.clone(),
            _ => item.name.template().into_owned(),
        };
        Some((about, item.rules(), item.occurrence))
    });
    let by_line = fold(by_template, |items| {
        let worst = &items[0];
        let place = worst.findings.first()?.place.as_ref()?;
        let line = (&place.path, place.line, worst.rules(), worst.occurrence);
        (place.kind == PlaceKind::Source).then_some(line)
    });
    let rows: Vec<_> = by_line.into_iter().map(Row::joining).collect();
    with_echoes_folded(rows)
}

/// Folds rows that say the very same, as for the kernels of one macro or one changed flag. A few
/// keep their rows, since each has a place of its own.
fn with_echoes_folded(rows: Vec<Row>) -> Vec<Row> {
    let mut counts = HashMap::<_, usize>::default();
    for words in rows.iter().filter_map(Row::words) {
        *counts.entry(words).or_default() += 1;
    }
    let echoes = fold(rows, |row| {
        row.words().filter(|words| counts[words] > MOST_ECHOES)
    });
    let join = |rows: Vec<_>| Row::joining(rows.into_iter().map(|row: Row<'_>| row.items));
    echoes.into_iter().map(join).collect()
}

/// The kernels that got better on the whole, with how.
pub fn improved(report: &Report) -> Vec<Row<'_>> {
    let entries = report
        .entries
        .iter()
        .filter(|entry| entry.status == Status::Improved);
    rows(
        entries
            .map(|entry| (entry, entry.improvements.iter().collect()))
            .collect(),
    )
}

/// How many entries the rows stand for.
pub fn count<'r, 'a: 'r>(rows: impl IntoIterator<Item = &'r Row<'a>>) -> usize {
    rows.into_iter().map(|row| row.items.len()).sum()
}

/// Groups values by key, in order of first appearance. A value without a key stays alone.
pub fn fold<T, K: Eq + Hash>(
    values: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> Option<K>,
) -> Vec<Vec<T>> {
    let mut positions = HashMap::default();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for value in values {
        let next = groups.len();
        let position = key(&value).map_or(next, |key| *positions.entry(key).or_insert(next));
        match groups.get_mut(position) {
            Some(group) => group.push(value),
            None => groups.push(vec![value]),
        }
    }
    groups
}
