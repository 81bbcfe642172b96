//! PTX012: a kernel stopped using tensor cores.

use super::{Check, Gate, Improvement, Pair};
use crate::model::{Finding, Rule, Severity, TensorFamily, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX012",
        name: "tensor-cores",
        summary: "A kernel stopped using tensor cores.",
        help: "Check the architecture guards, types and shapes that select the tensor core path.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Says("now uses tensor cores"),
    kernel: |_| None,
    change,
};

const EXPLANATION: &str = "\
Tensor cores multiply matrices many times faster than ordinary arithmetic. Kernels usually keep a
fallback that gives the same results, so no test notices when a build takes it.

```cuda
#if __CUDA_ARCH__ >= 900    // the sm_80 build now takes the scalar loop
#if __CUDA_ARCH__ >= 800
```

- **CUDA C++:** check `__CUDA_ARCH__` guards, CUTLASS's operator class, and that `sm_90a` did not
  become `sm_90`.
- **Rust:** check the `cfg` around the inline assembly, and `target-cpu`.
- **Triton:** `tl.dot` needs tiles of 16 or more, and `input_precision` other than `ieee` for FP32.

A change blocks when a kernel that used `mma`, `wmma`, `wgmma` or `tcgen05.mma` uses none. A move
to an older family is only reported. Accept it when full FP32 precision is the purpose.";

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = pair.code()?;
    let before = base.tensor_family?;
    match head.tensor_family {
        None => {
            let message = format!(
                "no longer uses tensor cores (it had {} `{}`)",
                base.tensor.count,
                name(before)
            );
            let finding = Finding::regression(&CHECK.rule, message).figure(
                Some(base.tensor.count),
                0,
                Unit::Count,
            );
            // What replaced them is where the most values are live.
            Some(finding.at(head.pressure.peak_site.as_ref()))
        }
        Some(after) if after < before => {
            let message = format!("uses `{}` in place of `{}`", name(after), name(before));
            Some(
                Finding::new(&CHECK.rule, Severity::Warning, message).at(head.tensor.sites.first()),
            )
        }
        Some(_) => None,
    }
}

fn name(family: TensorFamily) -> &'static str {
    match family {
        TensorFamily::Mma => "mma",
        TensorFamily::Wgmma => "wgmma",
        TensorFamily::Tcgen05 => "tcgen05",
    }
}
