//! Decides which kernels a comparison must measure, and measures them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;

use super::inspect::Inspector;
use super::measure::{Measured, largest_first, measure};
use super::problems::Refusals;
use super::side::{Facts, MAX_CONSTANT_BYTES, Opened};
use super::survey::Catalogue;
use super::toolchain::{Demand, Toolchain, changed_toolkit};

pub const BASE: usize = 0;
pub const HEAD: usize = 1;

/// The kernels to measure, by side and module, and then by what they ask of ptxas.
pub struct Plan<'a> {
    sides: &'a [Catalogue<'a>; 2],
    work: BTreeMap<(usize, usize), BTreeMap<Demand, Vec<usize>>>,
}

#[derive(Default)]
pub struct Results {
    /// For each side, by the kernel's index. The base lacks those that ptxas refused.
    pub measured: [HashMap<usize, Measured>; 2],
    pub refusals: [Refusals; 2],
    /// What the validator does not know in the head.
    pub unknown: BTreeSet<String>,
}

/// Whether two kernels are the same code, built and launched in the same way.
pub fn is_unchanged([base, head]: &[Catalogue; 2], old: usize, new: usize) -> bool {
    let (before, after) = (base.facts(old), head.facts(new));
    let is_too_large = |facts: &Facts| facts.constant_bytes > MAX_CONSTANT_BYTES;
    base.kernels[old].digest == head.kernels[new].digest
        // Two logs may come from builds with different flags.
        && head.side.log.is_none()
        && changed_toolkit(before, after).is_none()
        && before.flags == after.flags
        && is_too_large(before) == is_too_large(after)
        && base.side.launch(base.symbol(old), before) == head.side.launch(head.symbol(new), after)
}

impl<'a> Plan<'a> {
    pub fn new(sides: &'a [Catalogue; 2]) -> Self {
        Self {
            sides,
            work: BTreeMap::new(),
        }
    }

    /// Plans kernels that will be compared with one another.
    pub fn add(&mut self, base: &[usize], head: &[usize]) {
        let members = || {
            [(BASE, base), (HEAD, head)]
                .into_iter()
                .flat_map(|(side, all)| all.iter().map(move |&one| (side, one)))
        };
        // A group can be large, but few of its modules differ in what they need.
        let mut partners: Vec<&Facts> = Vec::new();
        for facts in members().map(|(side, kernel)| self.sides[side].facts(kernel)) {
            let is_alike = |other: &&Facts| {
                (&other.need, other.toolkit, other.relocatable)
                    == (&facts.need, facts.toolkit, facts.relocatable)
            };
            if !partners.iter().any(is_alike) {
                partners.push(facts);
            }
        }
        for (side, kernel) in members() {
            let demand = Demand::of(self.sides[side].facts(kernel), partners.iter().copied());
            let module = self
                .work
                .entry((side, self.sides[side].kernels[kernel].module))
                .or_default();
            module.entry(demand).or_default().push(kernel);
        }
    }

    pub fn measure(self, toolchain: &Toolchain) -> Result<Results> {
        let sides = self.sides;
        let work: Vec<_> = self.work.into_iter().collect();
        let bytes = |((side, _), kernels): &((usize, usize), BTreeMap<Demand, Vec<usize>>)| {
            kernels
                .values()
                .flatten()
                .map(|&kernel| sides[*side].kernels[kernel].listed.bytes)
                .sum::<u64>()
        };
        let assembler = toolchain.assembler(work.iter().map(bytes).sum());
        let done = largest_first(&work, bytes, |((side, module), by_demand)| {
            let catalogue = &sides[*side];
            let opened = Opened::new(catalogue.side, &catalogue.side.inputs.units[*module])?;
            let inspector = Inspector::new(&opened);
            let mut all = Vec::new();
            for (demand, kernels) in by_demand {
                let listed: Vec<_> = kernels
                    .iter()
                    .map(|&kernel| &catalogue.kernels[kernel].listed)
                    .collect();
                let measured = measure(
                    &opened,
                    inspector.as_ref(),
                    &listed,
                    demand,
                    (toolchain, &assembler),
                )?;
                all.extend(kernels.iter().copied().zip(measured));
            }
            Ok((*side, all, inspector.map(Inspector::into_unknown)))
        })?;

        let mut results = Results::default();
        for (side, all, unknown) in done {
            results
                .unknown
                .extend(unknown.into_iter().flatten().filter(|_| side == HEAD));
            for (kernel, mut measured) in all {
                if measured.complete(&assembler, &mut results.refusals[side]) || side == HEAD {
                    results.measured[side].insert(kernel, measured);
                }
            }
        }
        Ok(results)
    }
}
