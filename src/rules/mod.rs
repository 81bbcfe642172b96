//! The rules: what is wrong with a kernel, and what a change made worse.
//!
//! Each rule is one file. It judges by the default gate; levels and acceptances come later.

mod advice;
mod calls;
mod cannot_run;
mod code_growth;
mod fp64;
mod generic_addressing;
mod integer_division;
mod launch_bounds;
mod local_memory;
mod narrow_access;
mod occupancy;
mod ptxas_notice;
mod register_pressure;
mod removed_kernel;
mod requirements;
mod shared_memory;
mod spills;
pub mod spirv;
mod tensor_cores;
mod thresholds;
pub mod validation;

pub use code_growth::more_kernels;
pub use removed_kernel::{fewer_kernels, removed};
pub use requirements::raised_target;
pub use thresholds::{Growth, Thresholds};

use crate::model::{Code, Finding, Kernel, Rule, Severity, Site, Tally, Unit};

/// A rule with its checks.
pub struct Check {
    pub rule: Rule,
    pub gate: Gate,
    improvement: Improvement,
    kernel: fn(&Kernel) -> Option<Finding>,
    change: fn(&Pair) -> Option<Finding>,
}

/// How to word the undoing of a rule's finding.
#[derive(Clone, Copy)]
enum Improvement {
    /// By the name of its figure, with both values.
    Of(&'static str),
    Says(&'static str),
    Never,
}

/// What a rule blocks by default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Nothing,
    Changes,
    ChangesAndAddedKernels,
}

/// One kernel before and after a change.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub base: &'a Kernel,
    pub head: &'a Kernel,
    pub thresholds: &'a Thresholds,
}

pub static CHECKS: [&Check; 17] = [
    &local_memory::CHECK,
    &spills::CHECK,
    &fp64::CHECK,
    &integer_division::CHECK,
    &register_pressure::CHECK,
    &occupancy::CHECK,
    &shared_memory::CHECK,
    &narrow_access::CHECK,
    &launch_bounds::CHECK,
    &calls::CHECK,
    &cannot_run::CHECK,
    &tensor_cores::CHECK,
    &generic_addressing::CHECK,
    &ptxas_notice::CHECK,
    &requirements::CHECK,
    &removed_kernel::CHECK,
    &code_growth::CHECK,
];

/// Every rule, in the order of its code.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    let others = validation::RULES.iter().chain(spirv::RULES).copied();
    CHECKS.iter().map(|check| &check.rule).chain(others)
}

/// The rule of this code or name, in any case.
pub fn find(word: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.code.eq_ignore_ascii_case(word) || rule.name.eq_ignore_ascii_case(word))
}

pub fn lint(kernel: &Kernel) -> Vec<Finding> {
    CHECKS
        .iter()
        .filter_map(|check| (check.kernel)(kernel))
        .collect()
}

/// What is worth saying about a kernel that the base lacks. Its author chose its precision, its
/// divisions and its registers, so those are for information.
pub fn added(kernel: &Kernel) -> Vec<Finding> {
    let chosen = [
        &fp64::CHECK,
        &integer_division::CHECK,
        &register_pressure::CHECK,
    ];
    let findings = CHECKS.iter().filter_map(|check| {
        let finding = (check.kernel)(kernel).filter(|found| found.severity > Severity::Info)?;
        let regression = check.gate == Gate::ChangesAndAddedKernels;
        let severity = match regression {
            true => finding.severity,
            false if chosen.iter().any(|own| own.rule == check.rule) => Severity::Info,
            false => Severity::Warning,
        };
        Some(Finding {
            regression,
            severity,
            ..finding
        })
    });
    findings.collect()
}

/// What is new or worse.
pub fn worse(pair: &Pair) -> Vec<Finding> {
    CHECKS
        .iter()
        .filter_map(|check| (check.change)(pair))
        .collect()
}

/// What got better, which is what would be worse if the change were undone. An improvement has
/// the severity that undoing it would have.
pub fn better(pair: &Pair) -> Vec<Finding> {
    let undone = Pair {
        base: pair.head,
        head: pair.base,
        ..*pair
    };
    let improvements = CHECKS.iter().filter_map(|check| {
        let finding = (check.change)(&undone)?;
        let change = finding.change?;
        let (before, after) = (change.after, change.before?);
        let unit = match change.unit {
            Unit::Bytes => " B",
            Unit::Percent => "%",
            Unit::Registers | Unit::Count => "",
        };
        let message = match check.improvement {
            Improvement::Of(what) => format!("{what} {before}{unit} → {after}{unit}"),
            Improvement::Says(gain) => gain.to_owned(),
            Improvement::Never => return None,
        };
        Some(Finding::new(&check.rule, finding.severity, message).figure(
            Some(before),
            after,
            change.unit,
        ))
    });
    improvements.collect()
}

impl<'a> Pair<'a> {
    /// Both sides' PTX facts, if both have PTX.
    fn code(&self) -> Option<(&'a Code, &'a Code)> {
        self.base.code.as_ref().zip(self.head.code.as_ref())
    }

    fn is_exact(&self) -> bool {
        self.base.figures.source.is_exact() && self.head.figures.source.is_exact()
    }
}

/// The head's site that the base has no match for, else its first. An edit elsewhere moves lines
/// and renumbers registers, but leaves opcodes and columns.
fn new_site<'a>(base: &Tally, head: &'a Tally) -> Option<&'a Site> {
    fn shape(site: &Site) -> (Option<&str>, Vec<u32>) {
        let opcode = site
            .statement
            .split(' ')
            .find(|word| !word.starts_with('@'));
        (
            opcode,
            site.frames.iter().map(|frame| frame.column).collect(),
        )
    }
    let mut old: Vec<_> = base.sites.iter().map(shape).collect();
    let new = head.sites.iter().find(|site| {
        let matching = old.iter().position(|other| *other == shape(site));
        matching.map(|index| old.swap_remove(index)).is_none()
    });
    new.or(head.sites.first())
}

/// `1 call`, `2 calls`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
