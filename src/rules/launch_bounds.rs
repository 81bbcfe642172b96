//! PTX009: a kernel declares no launch bounds.

use super::{Check, Gate, Improvement, Pair};
use crate::gpu::Limiter;
use crate::model::{Finding, Kernel, Rule, Severity};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX009",
        name: "launch-bounds",
        summary: "A kernel declares no launch bounds.",
        help: "Declare the block size with `__launch_bounds__`.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Never,
    kernel,
    change,
};

const EXPLANATION: &str = "\
Launch bounds tell ptxas the block size, so that it can budget registers for it. Without them a
later edit may take more registers than the launch allows, and ptxlint must assume a block size.

```cuda
__global__ void scale(float* x);
__global__ void __launch_bounds__(256) scale(float* x);
```

- **CUDA C++:** add `__launch_bounds__(threads)`, or `(threads, blocks)` to ask for an occupancy.
- **Rust:** where the toolchain has no such attribute, give `block-size` in `ptxlint.toml`.
- **Triton:** always declares them, from `num_warps`.

Dropped bounds are reported and never block. A lint reports a kernel without them whose exact
occupancy is under 100%. Accept it for a kernel that is launched at many sizes.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let now = kernel.occupancy.filter(|now| now.warps < now.max_warps)?;
    let is_certain = kernel.figures.source.is_exact() || now.limiter != Limiter::Registers;
    (kernel.bounds.threads().is_none() && is_certain).then(|| {
        Finding::new(
            &CHECK.rule,
            Severity::Info,
            format!("no launch bounds, and occupancy is {}%", now.percent()),
        )
    })
}

fn change(pair: &Pair) -> Option<Finding> {
    let threads = pair
        .base
        .bounds
        .threads()
        .filter(|_| pair.head.bounds.threads().is_none())?;
    Some(Finding::new(
        &CHECK.rule,
        Severity::Warning,
        format!("its launch bounds of {threads} threads were dropped"),
    ))
}
