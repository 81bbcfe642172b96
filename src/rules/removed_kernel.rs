//! PTX016: kernels are gone from the build.

use super::{Check, Gate, Improvement, Thresholds};
use crate::model::{Finding, Rule, Severity};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX016",
        name: "removed-kernel",
        summary: "Kernels are gone from the build.",
        help: "Check that the build and the artifact's paths still produce every kernel.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Never,
    kernel: |_| None,
    change: |_| None,
};

const EXPLANATION: &str = "\
A kernel that is missing cannot be checked. When most are missing, the build or the upload is
usually broken, and a pass would mean nothing.

```yaml
path: build/*.ptx        # misses the kernels that moved to subfolders
path: build/**/*.ptx
```

- **CUDA C++:** look for a lost explicit instantiation or a source dropped from the build.
- **Rust:** a generic kernel is emitted only where it is instantiated.
- **Triton:** only what the job really compiles is in its cache folder.

A change blocks when the number of kernels falls by over `fall` (50%). Any other removal is only
reported. Renamed and moved kernels are paired, so they are not removals. Accept it, with
`kernel` set to `*`, when the removal is the purpose.";

pub fn removed() -> Finding {
    Finding::new(&CHECK.rule, Severity::Info, "removed")
}

pub fn fewer_kernels(before: usize, after: usize, thresholds: &Thresholds) -> Option<Finding> {
    let lost = before.saturating_sub(after);
    (lost as f64 * 100.0 > before as f64 * thresholds.kernel_count_fall).then(|| {
        Finding::regression(
            &CHECK.rule,
            format!("the number of kernels fell from {before} to {after}"),
        )
    })
}
