//! Every kernel, figure and finding. The keys of ptxlint 0.0.4 keep their names and nesting.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::rows::{self, Standing};
use super::{escape, figures, summary};
use crate::model::{
    self, BlockSize, DynamicShared, Entry, Mode, NoteKind, Place, PlaceKind, RegisterSource,
    Report, Severity, Status, Unit, Verdict,
};
use crate::pair::display_name;

pub fn render(report: &Report) -> String {
    let of_build = report
        .entries
        .iter()
        .filter(|entry| entry.identity.file.is_empty() && !entry.is_kernel());
    escape::json(&Document {
        verdict: report.verdict,
        headline: summary::headline(report),
        summary: Summary::of(report),
        notes: report
            .notes
            .iter()
            .map(|note| Note {
                kind: note.kind,
                text: &note.text,
            })
            .collect(),
        measured_with: &report.measured_with,
        findings: of_build.flat_map(findings).collect(),
        body: match report.mode {
            Mode::Lint => Body::Files(files(report)),
            Mode::Compare => Body::Diffs(diffs(report)),
        },
    })
}

#[derive(Serialize)]
struct Document<'a> {
    verdict: Verdict,
    headline: String,
    summary: Summary,
    notes: Vec<Note<'a>>,
    measured_with: &'a [String],
    /// About the whole build.
    findings: Vec<Finding<'a>>,
    #[serde(flatten)]
    body: Body<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Body<'a> {
    Files(Vec<File<'a>>),
    Diffs(Vec<Diff<'a>>),
}

#[derive(Serialize)]
struct Note<'a> {
    kind: NoteKind,
    text: &'a str,
}

#[derive(Serialize)]
struct Summary {
    error: usize,
    warning: usize,
    info: usize,
    #[serde(flatten)]
    changes: Option<Changes>,
}

#[derive(Serialize)]
struct Changes {
    regressed: usize,
    improved: usize,
    added: usize,
    removed: usize,
    unchanged: usize,
    blocking: bool,
}

impl Summary {
    fn of(report: &Report) -> Self {
        Self {
            error: summary::with_severity(report, Severity::Error),
            warning: summary::with_severity(report, Severity::Warning),
            info: summary::with_severity(report, Severity::Info),
            changes: (report.mode == Mode::Compare).then(|| Changes {
                regressed: report.count(Status::Regressed),
                improved: report.count(Status::Improved),
                added: report.count(Status::Added),
                removed: report.count(Status::Removed),
                unchanged: report.count(Status::Unchanged),
                blocking: report.entries.iter().any(is_blocking),
            }),
        }
    }
}

fn is_blocking(entry: &Entry) -> bool {
    entry
        .findings
        .iter()
        .any(|finding| Standing::of(finding).is_blocking())
}

#[derive(Default, Serialize)]
struct File<'a> {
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

fn files<'a>(report: &'a Report) -> Vec<File<'a>> {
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

#[derive(Default, Serialize)]
struct Diff<'a> {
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
fn diffs(report: &Report) -> Vec<Diff<'_>> {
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
            ("fp64 ops", code.map(fp64)),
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

fn fp64(code: &model::Code) -> u64 {
    code.fp64.count + code.slow_path_fp64.count
}

#[derive(Serialize)]
struct Identity<'a> {
    name: &'a str,
    display_name: String,
    arch: &'a str,
    line: u32,
    source: Option<Source<'a>>,
}

impl<'a> Identity<'a> {
    fn of(entry: &'a Entry) -> Self {
        Self {
            name: &entry.identity.symbol,
            display_name: display_name(&entry.identity.symbol),
            arch: &entry.identity.arch,
            line: entry.identity.line,
            source: Source::of(entry.place.as_ref()),
        }
    }
}

#[derive(Serialize)]
struct Source<'a> {
    path: &'a str,
    line: u32,
}

impl<'a> Source<'a> {
    fn of(place: Option<&'a Place>) -> Option<Self> {
        let place = place.filter(|place| place.kind != PlaceKind::Module)?;
        Some(Self {
            path: &place.path,
            line: place.line,
        })
    }
}

/// `None` is a figure that was not measured.
#[derive(Default, Serialize)]
struct Figures {
    arch_known: bool,
    regs_per_thread: Option<u32>,
    reg_source: Option<RegisterSource>,
    shared_bytes: Option<u64>,
    dynamic_shared_bytes: Option<u64>,
    local_bytes: Option<u64>,
    stack_bytes: Option<u64>,
    stack_unbounded: Option<bool>,
    spill_store_bytes: Option<u64>,
    spill_load_bytes: Option<u64>,
    barriers: Option<u32>,
    block_size: Option<u32>,
    block_size_assumed: Option<bool>,
    occupancy: Option<f64>,
    blocks_per_sm: Option<u32>,
    limiter: Option<&'static str>,
    instructions: Option<u64>,
    fp64: Option<u64>,
}

impl Figures {
    fn of(kernel: &model::Kernel) -> Self {
        let model::Kernel {
            figures,
            launch,
            occupancy,
            code,
            ..
        } = kernel;
        let dynamic_shared = Some(launch.dynamic_shared).filter(|&it| it != DynamicShared::Unknown);
        Self {
            arch_known: occupancy.is_some(),
            regs_per_thread: Some(figures.registers),
            reg_source: Some(figures.source),
            shared_bytes: Some(figures.shared_bytes),
            dynamic_shared_bytes: dynamic_shared.map(DynamicShared::bytes),
            local_bytes: kernel.local_bytes(),
            stack_bytes: figures.stack.map(|stack| stack.bytes),
            stack_unbounded: figures.stack.map(|stack| stack.unbounded),
            spill_store_bytes: figures.spills.map(|spills| spills.store_bytes),
            spill_load_bytes: figures.spills.map(|spills| spills.load_bytes),
            barriers: figures.barriers,
            block_size: Some(launch.block_size.threads()),
            block_size_assumed: Some(launch.block_size == BlockSize::Assumed),
            occupancy: occupancy.map(|it| (it.fraction() * 1e4).round() / 1e4),
            blocks_per_sm: occupancy.map(|it| it.blocks),
            limiter: occupancy.map(|it| it.limiter.name()),
            instructions: code.as_ref().map(|code| code.instructions),
            fp64: code.as_ref().map(fp64),
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    code: &'static str,
    rule: &'static str,
    severity: Severity,
    /// In the PTX.
    line: Option<u32>,
    source: Option<Source<'a>>,
    in_loop: bool,
    message: &'a str,
    details: &'a [String],
    help: &'static str,
    regression: bool,
    denied: bool,
    accepted: Option<&'a str>,
}

impl<'a> Finding<'a> {
    fn of(entry: &'a Entry, finding: &'a model::Finding) -> Self {
        let site = finding.site.as_ref();
        Self {
            code: finding.rule.code,
            rule: finding.rule.name,
            severity: finding.severity,
            line: site.map(|site| site.line).filter(|&line| line > 0),
            source: Source::of(rows::place(entry, finding)),
            in_loop: site.is_some_and(|site| site.in_loop),
            message: &finding.message,
            details: &finding.details,
            help: finding.rule.help,
            regression: finding.regression,
            denied: finding.denied,
            accepted: finding.accepted.as_deref(),
        }
    }
}

fn findings(entry: &Entry) -> impl Iterator<Item = Finding<'_>> {
    entry
        .findings
        .iter()
        .map(|finding| Finding::of(entry, finding))
}
