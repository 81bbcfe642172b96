//! Turns listed kernels into measured ones: their PTX analysed, their figures from the best source.

use anyhow::Result;
use rayon::prelude::*;

use super::inspect::Inspector;
use super::problems::Refusals;
use super::side::{Listed, MAX_CONSTANT_BYTES, Opened};
use super::toolchain::{Demand, Toolchain};
use crate::analysis;
use crate::model::{
    BlockSize, Bounds, DynamicShared, Figures, Kernel, Launch, Problem, RegisterSource,
};
use crate::ptxas::{Argument, Assembler, Key};

pub struct Measured {
    pub kernel: Kernel,
    pub problems: Vec<Problem>,
    pub listing: Option<String>,
    /// What the figures would be without ptxas; `None` without PTX.
    estimate: Option<Figures>,
    /// Where the assembler will have its figures.
    key: Option<Key>,
    constant_bytes: u64,
    is_unlinked: bool,
}

/// Measures kernels of one module that share a demand. Call [`Measured::complete`] on each once
/// all modules are done, since another module's thread may be assembling an equal kernel.
pub fn measure(
    opened: &Opened,
    inspector: Option<&Inspector>,
    kernels: &[&Listed],
    demand: &Demand,
    (toolchain, assembler): (&Toolchain, &Assembler),
) -> Result<Vec<Measured>> {
    let inspected = kernels
        .par_iter()
        .map(|listed| inspect(opened, inspector, listed, demand));
    let mut measured: Vec<Measured> = inspected.collect::<Result<_>>()?;

    let estimated = measured
        .iter_mut()
        .zip(kernels)
        .filter(|(measured, _)| !measured.kernel.figures.source.is_exact());
    let estimated: Vec<_> = estimated.collect();
    if let (Some(module), false) = (&opened.module, estimated.is_empty())
        && let Some(setup) = toolchain.choose(demand, &opened.facts)?
    {
        let keyed = estimated.into_par_iter().filter_map(|(measured, listed)| {
            let key = *measured
                .key
                .insert(setup.key(&opened.digest(listed.position)));
            Some((opened.in_ptx(listed.position)?.1, key))
        });
        assembler.assemble(module, &setup, &keyed.collect::<Vec<_>>());
    }
    Ok(measured)
}

fn inspect(
    opened: &Opened,
    inspector: Option<&Inspector>,
    listed: &Listed,
    demand: &Demand,
) -> Result<Measured> {
    let (facts, compiled) = (&opened.facts, opened.compiled(listed.position));
    let mut kernel = Kernel {
        identity: listed.identity.clone(),
        target: facts.target.clone(),
        ..Kernel::default()
    };
    let (mut problems, mut listing, mut estimate, mut logged) = (Vec::new(), None, None, None);
    if let Some(compiled) = compiled {
        (kernel.bounds, kernel.parameter_bytes) = (compiled.bounds, compiled.parameter_bytes);
    }
    if let (Some((module, id)), Some(inspector)) = (opened.in_ptx(listed.position), inspector) {
        let signature = module.signature(id);
        (kernel.bounds, kernel.parameter_bytes) = (signature.bounds(), signature.parameter_bytes());
        kernel.ptx_version = Some(module.header.version);
        let code;
        (code, problems) = inspector.kernel(id)?;
        let cap = facts
            .flags
            .iter()
            .find_map(Argument::register_cap)
            .filter(|_| kernel.bounds.threads().is_none());
        let bounds = Bounds {
            max_registers: kernel.bounds.max_registers.or(cap),
            ..kernel.bounds
        };
        let registers = analysis::estimate(&code, &bounds, &facts.arch);
        estimate = Some(Figures {
            registers,
            shared_bytes: code.shared_bytes,
            ..Figures::default()
        });
        kernel.code = Some(code);

        let request = opened.side.request;
        listing = (request.listings && request.baseline.is_some()).then(|| module.listing(id));
        let separately = facts.relocatable || module.header.is_debug();
        logged = opened
            .side
            .log
            .as_ref()
            .and_then(|log| log.figures_for(&facts.arch, module, id, separately));
    }
    let exact = compiled.map(|compiled| compiled.figures.clone()).or(logged);
    kernel.figures = exact.or_else(|| estimate.clone()).unwrap_or_default();

    let settings = opened.side.launch(&listed.identity.symbol, facts);
    let uses_dynamic_shared = match &kernel.code {
        Some(code) => code.uses_dynamic_shared,
        None => compiled.is_some_and(|compiled| compiled.uses_dynamic_shared),
    };
    kernel.launch = Launch {
        block_size: settings
            .block_size
            .or(kernel.bounds.threads())
            .map_or(BlockSize::Assumed, BlockSize::Known),
        dynamic_shared: match settings.dynamic_shared {
            Some(bytes) => DynamicShared::Known(bytes),
            None if uses_dynamic_shared => DynamicShared::Unknown,
            None => DynamicShared::Unused,
        },
    };
    Ok(Measured {
        kernel,
        problems,
        listing,
        estimate,
        key: None,
        constant_bytes: facts.constant_bytes,
        is_unlinked: demand.relocatable,
    })
}

impl Measured {
    /// Takes its figures from the assembler. False if ptxas refused its module.
    pub fn complete(&mut self, assembler: &Assembler, refusals: &mut Refusals) -> bool {
        let kernel = &mut self.kernel;
        let outcome = self.key.map(|key| assembler.outcome(&key));
        let is_refused = matches!(outcome, Some(Err(_)));
        match outcome {
            Some(Ok(figures)) if figures.source.is_exact() => kernel.figures = figures,
            Some(Ok(too_large)) => kernel.figures.refusal = too_large.refusal,
            Some(Err(reason)) => refusals.add(&kernel.identity.file, reason),
            None => {}
        }
        // A slice would hide this error of the whole module.
        if self.constant_bytes > MAX_CONSTANT_BYTES {
            let bytes = self.constant_bytes;
            kernel.figures.refusal = Some(format!(
                "its module has {bytes} B of constant data, over the limit of {MAX_CONSTANT_BYTES} B"
            ));
        }
        self.update_occupancy();
        !is_refused
    }

    /// Puts two kernels on an equal footing: what only one side knows must not read as a change.
    pub fn align(base: &mut Self, head: &mut Self) {
        let (old_launch, new_launch) = (base.kernel.launch, head.kernel.launch);
        let is_mixed =
            base.kernel.figures.source.is_exact() != head.kernel.figures.source.is_exact();
        let uses_dynamic = |measured: &Self| {
            measured
                .kernel
                .code
                .as_ref()
                .map(|code| code.uses_dynamic_shared)
        };
        let is_same_use = uses_dynamic(base) == uses_dynamic(head);
        for (own, other) in [(base, new_launch), (head, old_launch)] {
            let launch = &mut own.kernel.launch;
            if launch.block_size == BlockSize::Assumed {
                launch.block_size = other.block_size;
            }
            if let DynamicShared::Known(_) = other.dynamic_shared
                && (launch.dynamic_shared == DynamicShared::Unknown
                    || (launch.dynamic_shared == DynamicShared::Unused && is_same_use))
            {
                launch.dynamic_shared = other.dynamic_shared;
            }
            if let Some(estimate) = own.estimate.clone().filter(|_| is_mixed) {
                own.kernel.figures = Figures {
                    refusal: own.kernel.figures.refusal.take(),
                    ..estimate
                };
            }
            own.update_occupancy();
        }
    }

    fn update_occupancy(&mut self) {
        let kernel = &mut self.kernel;
        let lacks_arrays = self.is_unlinked && kernel.figures.source == RegisterSource::Ptxas;
        let declared = kernel
            .code
            .as_ref()
            .filter(|_| lacks_arrays)
            .map_or(0, |code| code.shared_bytes);
        kernel.unlinked_shared_bytes = declared.saturating_sub(kernel.figures.shared_bytes);
        kernel.occupancy =
            kernel.occupancy_with(kernel.launch.block_size.threads(), kernel.figures.registers);
    }
}

/// Maps over modules on all cores, the largest first, so that few are in memory at once and none
/// is left for one core at the end. The results, and the error if any, are in the given order.
pub fn largest_first<T: Sync, U: Send>(
    items: &[T],
    size: impl Fn(&T) -> u64,
    work: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_cached_key(|&index| std::cmp::Reverse(size(&items[index])));
    let mut results: Vec<_> = order
        .into_iter()
        .par_bridge()
        .map(|index| (index, work(&items[index])))
        .collect();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
