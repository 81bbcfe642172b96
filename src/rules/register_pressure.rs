//! PTX005: a kernel uses many registers, or more than it did.

use super::{Check, Gate, Improvement, Pair, advice};
use crate::gpu::{Architecture, MAX_REGISTERS};
use crate::model::{Finding, Kernel, Rule, Severity, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX005",
        name: "register-pressure",
        summary: "A kernel uses many registers, or more than it did.",
        help: "Keep fewer values live at once if the next occupancy step matters.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Of("registers"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
The threads on an SM share 65,536 registers, handed out in steps. Between two steps a register is
free; past one, fewer blocks fit, which is `occupancy`'s concern.

```cuda
float a[32], b[32]; load(a); load(b); use(a); use(b);   // 64 values live
float a[32]; load(a); use(a); load(a); use(a);          // 32
```

- **CUDA C++:** load values just before their use, unroll less, or set `__launch_bounds__`.
- **Rust:** shorten the lives of arrays, and keep indices in `u32`.
- **Triton:** lower the block sizes or raise `num_warps`.

A rise is reported with the distance to the next step, and never blocks. A lint reports over 64
registers. Estimated counts are too rough for either, so they give no finding.

Accept it (`up-to`, in registers) for kernels that trade occupancy for reuse, as matrix products do.";

/// The most with which a block of 1,024 threads can launch.
const MANY: u32 = 64;

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let registers = kernel.figures.registers;
    (kernel.figures.source.is_exact() && registers > MANY).then(|| {
        let next_step = kernel
            .occupancy
            .map(|now| advice::way_to(kernel, now.blocks + 1));
        Finding::new(
            &CHECK.rule,
            Severity::Warning,
            format!("uses {registers} registers"),
        )
        .figure(None, registers.into(), Unit::Registers)
        .at(advice::peak_site(kernel))
        .explained(next_step.unwrap_or_default())
    })
}

fn change(pair: &Pair) -> Option<Finding> {
    let (before, after) = (pair.base.figures.registers, pair.head.figures.registers);
    (pair.is_exact() && after > before).then(|| {
        let headroom = headroom(pair.head).unwrap_or_default();
        Finding::new(
            &CHECK.rule,
            Severity::Info,
            format!("registers {before} → {after}{headroom}"),
        )
        .figure(Some(before.into()), after.into(), Unit::Registers)
        .at(advice::peak_site(pair.head))
    })
}

/// How many more registers a kernel can take before it loses a block.
fn headroom(kernel: &Kernel) -> Option<String> {
    let blocks = kernel.occupancy?.blocks;
    let most = Architecture::find(&kernel.identity.arch)?
        .most_registers(blocks, kernel.launch.block_size.threads())
        .filter(|&most| blocks > 0 && most < MAX_REGISTERS)?;
    Some(match most.saturating_sub(kernel.figures.registers) {
        0 => "; one more would lower occupancy".to_owned(),
        free => format!("; room for {free} more before occupancy falls"),
    })
}
