//! PTX011: a kernel cannot be assembled or launched.

use super::{Check, Gate, Improvement, Pair, advice};
use crate::gpu::{Architecture, Limiter, Target, Variant};
use crate::model::{BlockSize, Finding, Kernel, Rule, Severity, Site, Version};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX011",
        name: "cannot-run",
        summary: "A kernel cannot be assembled or launched.",
        help: "Bring the resource that the finding names back under its limit.",
        explanation: EXPLANATION,
    },
    gate: Gate::ChangesAndAddedKernels,
    improvement: Improvement::Never,
    kernel,
    change,
};

const EXPLANATION: &str = "\
A kernel over a hard limit fails when it is assembled, which for shipped PTX is on the user's
machine, or at launch with *too many resources requested*.

```cuda
__global__ void step(State s);                            // 80 registers: no launch at 1,024
__global__ void __launch_bounds__(1024) step(State s);    // held to 64
```

| Resource | Limit |
|---|---|
| Registers | 65,536 for a block |
| Static shared memory | 48 KiB |
| All shared memory | by architecture |
| Parameters | 4 KiB; 32,764 B from PTX 8.1 on sm_70 and later |
| `__constant__` data | 64 KiB for a module |

- **CUDA C++:** declare launch bounds, make large shared arrays dynamic, and pass large structs
  by pointer.
- **Rust:** pass slices, not arrays by value; cap registers with `-maxrregcount`.
- **Triton:** lower the block sizes or `num_stages`.

A change blocks when a kernel, old or added, newly cannot run at its known block size. A smaller
largest block, and parameters that grow past 4 KiB, are only reported.

Accept it for a build that is never launched, such as a candidate that an autotuner discards.";

const STATIC_SHARED_BYTES: u64 = 48 << 10;
const PORTABLE_PARAMETER_BYTES: u64 = 4096;
const PARAMETER_BYTES: u64 = 32_764;

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let (reason, site) = obstacle(kernel)?;
    Some(
        Finding::new(
            &CHECK.rule,
            Severity::Error,
            format!("cannot run: {reason}"),
        )
        .at(site)
        .explained(advice::way_to(kernel, 1)),
    )
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = (pair.base, pair.head);
    if obstacle(base).is_some() {
        return None;
    }
    if let Some((reason, site)) = obstacle(head) {
        let finding = Finding::regression(&CHECK.rule, format!("can no longer run: {reason}"));
        return Some(finding.at(site).explained(advice::way_to(head, 1)));
    }
    let (before, after) = (base.parameter_bytes, head.parameter_bytes);
    if before <= PORTABLE_PARAMETER_BYTES && after > PORTABLE_PARAMETER_BYTES {
        let message = format!(
            "parameters grew from {before} B to {after} B, which needs sm_70 and driver R530"
        );
        return Some(Finding::new(&CHECK.rule, Severity::Warning, message));
    }
    // Launch bounds that fit the launch say that nothing larger is wanted.
    let known = matches!(head.launch.block_size, BlockSize::Known(_));
    let (before, after) = (largest_block(base)?, largest_block(head)?);
    (after < before && (!known || after < head.launch.block_size.threads())).then(|| {
        let message =
            format!("the largest block that can launch shrank from {before} to {after} threads");
        Finding::new(&CHECK.rule, Severity::Warning, message).at(advice::peak_site(head))
    })
}

pub(super) fn obstacle(kernel: &Kernel) -> Option<(String, Option<&Site>)> {
    let at = |limiter| move |reason| (reason, advice::limiting_site(kernel, limiter));
    too_much_shared(kernel)
        .map(at(Limiter::SharedMemory))
        .or_else(|| too_many_registers(kernel).map(at(Limiter::Registers)))
        .or_else(|| {
            Some((
                too_many_parameters(kernel).or_else(|| kernel.figures.refusal.clone())?,
                None,
            ))
        })
}

pub(super) fn too_much_shared(kernel: &Kernel) -> Option<String> {
    // Architecture-specific targets may declare more.
    let is_plain =
        Target::parse(&kernel.identity.arch).is_some_and(|target| target.variant == Variant::Plain);
    let is_doubted = !kernel.figures.source.is_exact()
        || kernel.figures.refusal.is_some()
        || kernel.unlinked_shared_bytes > 0;
    let fixed = kernel.static_shared_bytes();
    if is_plain && is_doubted && fixed > STATIC_SHARED_BYTES {
        return Some(format!(
            "{fixed} B of static shared memory is over the limit of {STATIC_SHARED_BYTES} B"
        ));
    }
    let (all, most) = (
        kernel.shared_bytes(),
        Architecture::find(&kernel.identity.arch)?.max_shared_per_block,
    );
    (all > most).then(|| {
        format!(
            "{all} B of shared memory is over the {most} B that a block can have on {}",
            kernel.identity.arch
        )
    })
}

fn too_many_registers(kernel: &Kernel) -> Option<String> {
    let BlockSize::Known(threads) = kernel.launch.block_size else {
        return None;
    };
    let (registers, most) = (kernel.figures.registers, largest_by_registers(kernel)?);
    (threads > most)
        .then(|| format!("{registers} registers allow {most} threads in a block, not {threads}"))
}

fn too_many_parameters(kernel: &Kernel) -> Option<String> {
    // ptxas has judged what it assembled.
    if kernel.figures.source.is_exact() {
        return None;
    }
    let is_modern = kernel.ptx_version >= Some(Version::new(8, 1))
        && Target::parse(&kernel.target)?.number >= 70;
    // ptxas allows 256 B more than the documented 4 KiB.
    let most = if is_modern {
        PARAMETER_BYTES
    } else {
        PORTABLE_PARAMETER_BYTES + 256
    };
    let bytes = kernel.parameter_bytes;
    (bytes > most).then(|| format!("{bytes} B of parameters is over the limit of {most} B"))
}

fn largest_by_registers(kernel: &Kernel) -> Option<u32> {
    let arch =
        Architecture::find(&kernel.identity.arch).filter(|_| kernel.figures.source.is_exact())?;
    Some(arch.largest_block(kernel.figures.registers))
}

fn largest_block(kernel: &Kernel) -> Option<u32> {
    Some(largest_by_registers(kernel)?.min(kernel.bounds.threads().unwrap_or(u32::MAX)))
}
