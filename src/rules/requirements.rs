//! PTX015: a kernel needs a newer GPU or driver than it did.

use super::{Check, Gate, Improvement, Pair};
use crate::gpu::Target;
use crate::model::{Finding, Kernel, Rule, Severity};
use crate::validate::oldest_driver;

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX015",
        name: "requirements",
        summary: "A kernel needs a newer GPU or driver than it did.",
        help: "Keep building for the oldest GPU, with a guarded fallback for newer instructions.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Never,
    kernel: |_| None,
    change,
};

const EXPLANATION: &str = "\
PTX loads only on GPUs at or above its `.target`, with a driver that knows its `.version`. Raising
either drops users whom the project's own machines do not represent.

```sh
nvcc -ptx -arch=sm_90 gemm.cu    # no longer loads on Turing or Ampere
nvcc -ptx -arch=sm_75 gemm.cu
```

- **CUDA C++:** keep the old `-gencode`, and guard new instructions with `__CUDA_ARCH__`.
- **Rust:** check `-C target-cpu` and the `+ptx` target feature.
- **Triton:** compiles for the GPU that it is given; check the targets of the ahead-of-time build.

A change blocks when the oldest target among a kernel's builds is raised, whatever `--arch` says;
the finding names the instruction that needs it, if one does. A raised `.version` is only reported,
with the oldest driver that reads it. Accept it when dropping those GPUs is the decision.";

/// For the head's oldest build of a kernel, whose oldest build in the base was for `before`.
pub fn raised_target(before: Target, head: &Kernel) -> Finding {
    let finding = |message| Finding::regression(&CHECK.rule, message);
    let raised = format!("oldest target raised from {before} to {}", head.target);
    let Some(code) = &head.code else {
        return finding(raised);
    };
    let is_beyond =
        |minimum: &str| Target::parse(minimum).is_some_and(|needed| !before.provides(needed));
    match code
        .requirements
        .target
        .as_ref()
        .filter(|need| is_beyond(&need.minimum))
    {
        Some(need) => finding(format!(
            "{raised}: now needs {}, for `{}`",
            need.minimum, need.feature
        ))
        .at(Some(&need.site)),
        None => finding(raised).explained([format!(
            "None of its instructions needs more than {before}: check the build's flags."
        )]),
    }
}

fn change(pair: &Pair) -> Option<Finding> {
    let (before, after) = (pair.base.ptx_version?, pair.head.ptx_version?);
    (after > before).then(|| {
        let driver = oldest_driver(after).map_or(String::new(), |driver| {
            format!(", which needs driver {driver} or later")
        });
        let need = pair
            .head
            .code
            .as_ref()
            .and_then(|code| code.requirements.version.as_ref());
        let need = need.filter(|need| need.minimum > before);
        Finding::new(
            &CHECK.rule,
            Severity::Warning,
            format!("PTX version raised from {before} to {after}{driver}"),
        )
        .at(need.map(|need| &need.site))
        .explained(need.map(|need| format!("`{}` needs PTX {}.", need.feature, need.minimum)))
    })
}
