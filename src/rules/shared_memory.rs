//! PTX007: shared memory limits a kernel, or grew.

use super::{Check, Gate, Improvement, Pair, advice, cannot_run};
use crate::gpu::Limiter;
use crate::model::{Finding, Kernel, Rule, Severity, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX007",
        name: "shared-memory",
        summary: "Shared memory limits a kernel, or grew.",
        help: "Shrink the tile, or reuse one buffer for phases that do not overlap.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Of("shared memory"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
The blocks on an SM divide its shared memory, and what they leave serves as L1 cache.

```cuda
__shared__ float in[4096], out[4096];                       // 32 KiB
__shared__ union { float in[4096], out[4096]; } tile;       // 16 KiB, if the phases are apart
```

- **CUDA C++:** overlay buffers, use narrower types, or exchange values with warp shuffles.
- **Rust:** shrink the shared arrays' const sizes.
- **Triton:** lower `num_stages` or the block sizes.

Growth is reported. It blocks only through its consequences, `occupancy` and `cannot-run`. A kernel
is charged for the arrays that it reaches, and for dynamic shared memory whose size the
configuration or Triton's metadata gives. A lint reports where it holds occupancy under 50%.

Accept it (`up-to`, in bytes) when the larger tile saves more traffic than it costs.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let bytes = kernel.shared_bytes();
    let finding = match cannot_run::too_much_shared(kernel) {
        Some(reason) => Finding::new(&CHECK.rule, Severity::Error, reason),
        None => {
            let now = kernel
                .occupancy
                .filter(|now| now.limiter == Limiter::SharedMemory && now.fraction() < 0.5)?;
            let message = format!(
                "{bytes} B of shared memory hold occupancy to {}%",
                now.percent()
            );
            Finding::new(&CHECK.rule, Severity::Info, message)
                .explained(advice::way_to(kernel, now.blocks + 1))
        }
    };
    Some(
        finding
            .figure(None, bytes, Unit::Bytes)
            .at(advice::limiting_site(kernel, Limiter::SharedMemory)),
    )
}

fn change(pair: &Pair) -> Option<Finding> {
    let (before, after) = (pair.base.shared_bytes(), pair.head.shared_bytes());
    (after > before).then(|| {
        Finding::new(
            &CHECK.rule,
            Severity::Info,
            format!("shared memory {before} → {after} B"),
        )
        .figure(Some(before), after, Unit::Bytes)
        .at(advice::limiting_site(pair.head, Limiter::SharedMemory))
    })
}
