//! PTX002: a kernel spills registers to local memory.

use super::{Check, Gate, Improvement, Pair, advice};
use crate::model::{Finding, Kernel, Rule, Severity, Spills, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX002",
        name: "spills",
        summary: "A kernel spills registers to local memory.",
        help: "Keep fewer values live at once, or loosen the launch bounds or register cap.",
        explanation: EXPLANATION,
    },
    gate: Gate::ChangesAndAddedKernels,
    improvement: Improvement::Of("spills"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
When more values are live than a thread has registers, ptxas stores some to local memory and loads
them back. In a hot loop that turns arithmetic into memory traffic.

```cuda
__launch_bounds__(256, 4) ... float state[72];   // 64 registers allowed: spills
__launch_bounds__(256, 2) ... float state[72];   // 128 allowed: none
```

- **CUDA C++:** shrink per-thread tiles, unroll less, recompute cheap values, or ask for fewer
  blocks in `__launch_bounds__`. Check `-maxrregcount`.
- **Rust:** shrink const-generic arrays, and split long expressions into phases.
- **Triton:** lower the block sizes or `num_stages`, or raise `num_warps`.

A change blocks when spills appear, when stores or loads grow by over `growth` (10%) and
`growth-bytes` (16), or when an added kernel spills. The bytes count spill instructions in the
kernel and its callees, not how often they run. Only ptxas, or a cubin from CUDA 12.6 or later,
can tell.

Accept it (`up-to`, in bytes, for the larger of stores and loads) when the spills lie outside the
hot loop, or when a measurement shows that the occupancy they buy is worth more.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let spills = kernel.figures.spills.filter(|spills| spills.any())?;
    let finding = Finding::new(
        &CHECK.rule,
        Severity::Error,
        format!("spills {}", traffic(spills)),
    );
    Some(explain(
        finding.figure(None, larger(spills), Unit::Bytes),
        None,
        kernel,
    ))
}

fn change(pair: &Pair) -> Option<Finding> {
    let after = pair.head.figures.spills.filter(|spills| spills.any())?;
    let Some(before) = pair.base.figures.spills else {
        let message = format!("spills {}; the base's spills are unknown", traffic(after));
        return Some(Finding::new(&CHECK.rule, Severity::Info, message));
    };
    let ways = [
        (before.store_bytes, after.store_bytes),
        (before.load_bytes, after.load_bytes),
    ];
    if ways.iter().all(|(before, after)| after <= before) {
        return None;
    }
    let [stores, loads] = ways.map(|(before, after)| format!("{before} → {after} B"));
    let grew = format!("spills more: stores {stores}, loads {loads}");
    let finding = if !before.any() {
        Finding::regression(&CHECK.rule, format!("now spills {}", traffic(after)))
    } else if ways
        .iter()
        .any(|&(before, after)| pair.thresholds.spills.is_exceeded(before, after))
    {
        Finding::regression(&CHECK.rule, grew)
    } else {
        Finding::new(&CHECK.rule, Severity::Warning, grew)
    };
    let finding = finding.figure(Some(larger(before)), larger(after), Unit::Bytes);
    Some(explain(finding, Some(pair.base), pair.head))
}

fn explain(finding: Finding, base: Option<&Kernel>, head: &Kernel) -> Finding {
    let registers = head.figures.registers;
    let cap = match (
        head.bounds.max_registers,
        head.bounds.threads(),
        head.bounds.min_blocks,
    ) {
        (Some(most), _, _) if most <= registers => {
            Some(format!("It is capped at {most} registers."))
        }
        (_, Some(threads), Some(blocks)) if registers < crate::gpu::MAX_REGISTERS => Some(format!(
            "Its launch bounds ({threads}, {blocks}) hold it to {registers} registers."
        )),
        _ => None,
    };
    finding
        .at(advice::peak_site(head))
        .explained(cap)
        .explained(advice::pressure(base, head))
}

fn traffic(spills: Spills) -> String {
    format!(
        "{} B of stores and {} B of loads",
        spills.store_bytes, spills.load_bytes
    )
}

fn larger(spills: Spills) -> u64 {
    spills.store_bytes.max(spills.load_bytes)
}
