//! A kernel's identity, figures and findings, which a lint and a comparison spell alike.

use serde::Serialize;

use crate::model::{
    self, BlockSize, DynamicShared, Entry, Place, PlaceKind, RegisterSource, Severity,
};
use crate::pair::display_name;
use crate::report::rows;

#[derive(Serialize)]
pub struct Identity<'a> {
    pub name: &'a str,
    display_name: String,
    arch: &'a str,
    line: u32,
    source: Option<Source<'a>>,
}

impl<'a> Identity<'a> {
    pub fn of(entry: &'a Entry) -> Self {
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
pub struct Figures {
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
    pub fn of(kernel: &model::Kernel) -> Self {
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
            fp64: code.as_ref().map(|code| code.fp64.count),
        }
    }
}

#[derive(Serialize)]
pub struct Finding<'a> {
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
    pub fn of(entry: &'a Entry, finding: &'a model::Finding) -> Self {
        let site = finding.site.as_ref();
        Self {
            code: finding.rule.code,
            rule: finding.rule.name,
            severity: finding.severity,
            line: site.map(|site| site.line).filter(|&line| line > 0),
            source: Source::of(rows::place(entry, finding)),
            in_loop: rows::in_loop(finding),
            message: &finding.message,
            details: &finding.details,
            help: finding.rule.help,
            regression: finding.regression,
            denied: finding.denied,
            accepted: finding.accepted.as_deref(),
        }
    }
}

pub fn findings(entry: &Entry) -> impl Iterator<Item = Finding<'_>> {
    entry
        .findings
        .iter()
        .map(|finding| Finding::of(entry, finding))
}
