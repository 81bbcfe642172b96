//! PTX006: few warps of a kernel fit on an SM, or fewer than did.

use super::{Check, Gate, Improvement, Pair, advice, cannot_run};
use crate::gpu::{Limiter, Occupancy};
use crate::model::{BlockSize, DynamicShared, Finding, Kernel, Rule, Severity, Spills, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX006",
        name: "occupancy",
        summary: "Few warps of a kernel fit on an SM, or fewer than did.",
        help: "Use less of the limiting resource, or choose another block size.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Of("occupancy"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
An SM hides latency by switching among its resident warps. Registers, shared memory and the block
size each limit how many fit, in steps: one register can cost a quarter of them.

```cuda
__shared__ float tile[10240];   // 40 KiB: 2 blocks of 256 threads on sm_86, 33%
__shared__ float tile[2048];    //  8 KiB: 6 blocks, 100%
```

- **CUDA C++:** cut the resource that the finding names by the amount that it gives, or ask for
  the blocks with `__launch_bounds__(threads, blocks)`.
- **Rust:** shrink per-thread arrays and shared tiles; `-maxrregcount` caps a whole module.
- **Triton:** lower the block sizes or `num_stages`, or set `maxnreg`.

A change blocks when resident warps fall by `fall` (10%) or more. These are only reported:

- a fall of at most half that removed all spills;
- a fall that still meets a `.minnctapersm` of 2 or more which the base had too;
- where the block size is unknown, a fall that does not hold at 128, 256 and 512 threads;
- a fall in a kernel that uses dynamic shared memory of unknown size.

Without ptxas, only shared memory and launch bounds are judged. A lint reports under 25%.

Accept it (`down-to`, in percent) when a measurement shows that the kernel is no slower: many
tiled kernels are fastest at low occupancy.";

const LOW: f64 = 0.25;
const LIKELY_BLOCK_SIZES: [u32; 3] = [256, 128, 512];

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let threads = kernel.launch.block_size.threads();
    let now = judged(kernel, threads, kernel.figures.source.is_exact())?;
    (now.blocks > 0 && now.fraction() < LOW).then(|| {
        let message = format!(
            "occupancy is {}%{}, limited by {}",
            now.percent(),
            assumption(kernel, threads),
            limit(now)
        );
        Finding::new(&CHECK.rule, Severity::Warning, message)
            .figure(None, now.percent(), Unit::Percent)
            .at(advice::limiting_site(kernel, now.limiter))
            .explained(advice::way_to(kernel, now.blocks + 1))
    })
}

/// Both sides' occupancy at one launch.
#[derive(Clone, Copy)]
struct Step {
    /// The head's block size.
    threads: u32,
    before: Occupancy,
    after: Occupancy,
}

impl Step {
    fn falls_by(&self, percent: f64) -> bool {
        let lost = self.before.warps.saturating_sub(self.after.warps);
        // Against the SM's capacity, which differs if the architecture changed.
        lost > 0
            && self.after.fraction() < self.before.fraction()
            && f64::from(lost) * 100.0 >= f64::from(self.before.warps) * percent
    }
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = (pair.base, pair.head);
    let steps = steps(pair);
    let step = *steps.first().filter(|step| {
        step.falls_by(0.0) && step.after.blocks > 0 && cannot_run::obstacle(head).is_none()
    })?;
    let (before, after) = (step.before.percent(), step.after.percent());
    let message = format!(
        "occupancy {before}% → {after}%{}: {}",
        assumption(head, step.threads),
        cause(pair, step)
    );
    let finding = match exemption(pair, &steps, step) {
        Some(reason) => Finding::new(&CHECK.rule, Severity::Warning, message)
            .explained([format!("Not blocking: {reason}.")]),
        None => Finding::regression(&CHECK.rule, message),
    };
    let blocks_to_regain = step.before.warps.div_ceil(step.threads.div_ceil(32));
    let pressure =
        (step.after.limiter == Limiter::Registers).then(|| advice::pressure(Some(base), head));
    Some(
        finding
            .figure(Some(before), after, Unit::Percent)
            .at(advice::limiting_site(head, step.after.limiter))
            .explained(advice::way_to(head, blocks_to_regain))
            .explained(pressure.unwrap_or_default()),
    )
}

/// The known launch, or the likely ones, the assumed one first. One at which the base cannot
/// launch is not in use.
fn steps(pair: &Pair) -> Vec<Step> {
    let launches = match (pair.base.launch.block_size, pair.head.launch.block_size) {
        (BlockSize::Assumed, BlockSize::Assumed) => LIKELY_BLOCK_SIZES
            .map(|threads| (threads, threads))
            .to_vec(),
        (base, head) => vec![(base.threads(), head.threads())],
    };
    let step = |(base_threads, threads)| {
        let before =
            judged(pair.base, base_threads, pair.is_exact()).filter(|before| before.blocks > 0)?;
        Some(Step {
            threads,
            before,
            after: judged(pair.head, threads, pair.is_exact())?,
        })
    };
    launches.into_iter().filter_map(step).collect()
}

/// An estimate of registers never decides anything, so without exact ones they set no limit.
fn judged(kernel: &Kernel, threads: u32, exact: bool) -> Option<Occupancy> {
    kernel.occupancy_with(threads, if exact { kernel.figures.registers } else { 1 })
}

fn exemption(pair: &Pair, steps: &[Step], step: Step) -> Option<String> {
    let (base, head, fall) = (pair.base, pair.head, pair.thresholds.occupancy_fall);
    let spills = |kernel: &Kernel| kernel.figures.spills.map(Spills::any);
    let asked = base.bounds.min_blocks.zip(head.bounds.min_blocks);
    let is_unknown = |kernel: &Kernel| kernel.launch.dynamic_shared == DynamicShared::Unknown;
    if !step.falls_by(fall) {
        Some(format!("the fall is under {fall}%"))
    } else if is_unknown(base) || is_unknown(head) {
        Some("these are upper bounds, as the size of its dynamic shared memory is unknown; give `dynamic-shared` in ptxlint.toml".into())
    } else if let Some(other) = steps.iter().find(|other| !other.falls_by(fall)) {
        Some(format!(
            "the fall does not hold at {} threads; give `block-size` in ptxlint.toml",
            other.threads
        ))
    } else if (spills(base), spills(head)) == (Some(true), Some(false))
        && step.after.warps * 2 >= step.before.warps
    {
        Some("the change removed all spills".into())
    } else {
        let (_, blocks) =
            asked.filter(|&(old, new)| old >= 2 && new >= old && step.after.blocks >= new)?;
        Some(format!(
            "the {blocks} blocks that its launch bounds ask for still fit"
        ))
    }
}

fn cause(pair: &Pair, step: Step) -> String {
    let (base, head) = (pair.base, pair.head);
    let old_threads = base.launch.block_size.threads();
    match step.after.limiter {
        Limiter::Registers if head.figures.registers > base.figures.registers => {
            format!(
                "registers {} → {}",
                base.figures.registers, head.figures.registers
            )
        }
        Limiter::SharedMemory if head.shared_bytes() > base.shared_bytes() => {
            format!(
                "shared memory {} → {} B",
                base.shared_bytes(),
                head.shared_bytes()
            )
        }
        _ if old_threads != head.launch.block_size.threads() => {
            format!("block size {old_threads} → {}", step.threads)
        }
        _ => format!("limited by {}", limit(step.after)),
    }
}

fn limit(occupancy: Occupancy) -> &'static str {
    match occupancy.limiter {
        Limiter::Blocks => "the number of blocks on an SM",
        Limiter::Warps => "the block size",
        other => other.name(),
    }
}

fn assumption(kernel: &Kernel, threads: u32) -> String {
    match kernel.launch.block_size {
        BlockSize::Known(_) => String::new(),
        BlockSize::Assumed => format!(" at an assumed {threads} threads"),
    }
}
