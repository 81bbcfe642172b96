//! PTX017: a kernel's code, or the number of kernels, grew markedly.

use super::{Check, Gate, Growth, Improvement, Pair, Thresholds};
use crate::model::{Finding, Kernel, Rule, Severity, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX017",
        name: "code-growth",
        summary: "A kernel's code, or the number of kernels, grew markedly.",
        help: "Unroll and inline less, or instantiate fewer variants.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Of("code size"),
    kernel: |_| None,
    change,
};

const EXPLANATION: &str = "\
Large kernels miss the instruction cache, and many kernels slow the build, the download and the
first launch.

```cuda
#pragma unroll        // 256 copies of the body
#pragma unroll 4
```

- **CUDA C++:** bound the unrolling, mark cold helpers `__noinline__`, and turn template arguments
  that do not affect speed into run-time ones.
- **Rust:** use `#[inline(never)]` on cold paths, and fewer const-generic instances.
- **Triton:** prefer `range` to `tl.static_range`, and use `do_not_specialize`.

Growth of over `growth` (50%) is reported, if it is also over 200 instructions or 10 kernels. It
never blocks. Accept it (`up-to`, in instructions or kernels) when the unrolling pays.";

/// Of machine code, from sm_70 on.
const INSTRUCTION_BYTES: u64 = 16;

fn change(pair: &Pair) -> Option<Finding> {
    let machine = |kernel: &Kernel| Some(kernel.figures.code_bytes? / INSTRUCTION_BYTES);
    let in_ptx = pair
        .code()
        .map(|(base, head)| (base.instructions, head.instructions));
    let (before, after) = machine(pair.base).zip(machine(pair.head)).or(in_ptx)?;
    grew("instructions", pair.thresholds.code, before, after)
}

pub fn more_kernels(before: usize, after: usize, thresholds: &Thresholds) -> Option<Finding> {
    grew(
        "the number of kernels",
        Growth {
            amount: 10,
            ..thresholds.code
        },
        before as u64,
        after as u64,
    )
}

fn grew(what: &str, growth: Growth, before: u64, after: u64) -> Option<Finding> {
    growth.is_exceeded(before, after).then(|| {
        Finding::new(
            &CHECK.rule,
            Severity::Info,
            format!("{what} grew from {before} to {after}"),
        )
        .figure(Some(before), after, Unit::Count)
    })
}
