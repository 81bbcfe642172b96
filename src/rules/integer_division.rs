//! PTX004: a kernel divides integers by a run-time value.

use super::{Check, Gate, Improvement, Pair, counted, new_site};
use crate::model::{Finding, Kernel, Rule, Severity, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX004",
        name: "integer-division",
        summary: "A kernel divides integers by a run-time value.",
        help: "Divide by a constant, or precompute a multiplier on the host.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Of("integer divisions"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
GPUs have no integer divider. A 32-bit `/` or `%` by a variable becomes some twenty instructions,
and a 64-bit one a call to a longer routine.

```cuda
row = i / width;            // width is an argument
row = i / WIDTH;            // a constant: one multiplication and a shift
```

- **CUDA C++:** make the divisor a template argument, pass a precomputed multiplier, keep indices
  in 32 bits, or launch a two-dimensional grid.
- **Rust:** use a const generic, and `u32` rather than `usize`.
- **Triton:** declare the divisor `tl.constexpr`.

New division is reported and never blocks. Accept it (`up-to`, in instructions) where it runs once
for each thread or the kernel waits on memory anyway.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let divisions = &kernel.code.as_ref()?.integer_division;
    (divisions.count > 0).then(|| {
        Finding::new(
            &CHECK.rule,
            Severity::Warning,
            counted(divisions.count, "integer division"),
        )
        .figure(None, divisions.count, Unit::Count)
        .at(divisions.sites.first())
    })
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = pair.code()?;
    let (base, head) = (&base.integer_division, &head.integer_division);
    let (severity, message) = match (base.count, head.count) {
        (before, after) if after <= before => return None,
        (0, after) => (
            Severity::Warning,
            format!("now has {}", counted(after, "integer division")),
        ),
        (before, after) => (
            Severity::Info,
            format!("integer divisions grew from {before} to {after}"),
        ),
    };
    let finding = Finding::new(&CHECK.rule, severity, message);
    Some(
        finding
            .figure(Some(base.count), head.count, Unit::Count)
            .at(new_site(base, head)),
    )
}
