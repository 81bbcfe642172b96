//! PTX003: a kernel computes in double precision.

use super::{Check, Gate, Improvement, Pair, counted, new_site};
use crate::gpu::Architecture;
use crate::model::{Finding, Kernel, Rule, Severity, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX003",
        name: "fp64",
        summary: "A kernel computes in double precision.",
        help: "Give literals an `f` suffix and call the single-precision functions.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Of("FP64 operations"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
Most GPUs run FP64 at 1/32 or 1/64 of their FP32 rate, and data-centre parts at half. One literal
without its suffix widens the whole expression.

```cuda
y = x * 0.1;    // converts, multiplies in FP64, converts back
y = x * 0.1f;
```

- **CUDA C++:** write `0.1f`, `sqrtf` and `powf`; `M_PI` is a double.
- **Rust:** an unconstrained float literal is `f64`; annotate it, and look for `as f64`.
- **Triton:** look for a `float64` argument or `.to(tl.float64)`.

A change blocks when FP64 arithmetic appears in a kernel that had none. Moves, loads, stores and
converted constants are not arithmetic. Growth, and the slow path of `sinf` and its kin, are only
reported. In a lint it is an error on GPUs with slow FP64, and a warning on others.

Accept it (`up-to`, in instructions) when the precision is needed, as in a long sum.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let fp64 = kernel
        .code
        .as_ref()
        .map(|code| &code.fp64)
        .filter(|fp64| fp64.count > 0)?;
    let severity = if slowness(kernel).is_some() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let finding = Finding::new(&CHECK.rule, severity, counted(fp64.count, "FP64 operation"));
    Some(
        finding
            .figure(None, fp64.count, Unit::Count)
            .at(fp64.sites.first())
            .explained(slowness(kernel)),
    )
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = pair.code()?;
    let (before, after) = (base.fp64.count, head.fp64.count);
    if after <= before {
        let is_new = base.slow_path_fp64.count == 0 && head.slow_path_fp64.count > 0;
        let message =
            "now has FP64 on the maths library's slow path, which only huge arguments take";
        return is_new.then(|| {
            Finding::new(&CHECK.rule, Severity::Info, message).at(head.slow_path_fp64.sites.first())
        });
    }
    let finding = match before {
        0 => Finding::regression(
            &CHECK.rule,
            format!("now computes in FP64 ({})", counted(after, "operation")),
        ),
        _ => Finding::new(
            &CHECK.rule,
            Severity::Warning,
            format!("FP64 operations grew from {before} to {after}"),
        ),
    };
    let finding = finding.figure(Some(before), after, Unit::Count);
    Some(
        finding
            .at(new_site(&base.fp64, &head.fp64))
            .explained(slowness(pair.head)),
    )
}

fn slowness(kernel: &Kernel) -> Option<String> {
    let arch = &kernel.identity.arch;
    Architecture::find(arch)?
        .slow_fp64
        .then(|| format!("{arch} runs FP64 at 1/32 of the FP32 rate or less."))
}
