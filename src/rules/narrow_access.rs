//! PTX008: a kernel moves global memory in narrow pieces.

use super::{Check, Gate, Improvement, Pair, new_site};
use crate::model::{Finding, Kernel, Rule, Severity, Unit, Width};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX008",
        name: "narrow-access",
        summary: "A kernel moves global memory in narrow pieces.",
        help: "Load and store through an aligned vector type such as `float4`.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Says("more of its global accesses are vectorised"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
A thread can move 16 bytes with one instruction. Four scalar accesses take four, and keep fewer
bytes in flight. A lost alignment guarantee undoes vectorisation without a word.

```cuda
for (int k = 0; k < 4; ++k) out[4 * i + k] = in[4 * i + k];           // 4-byte accesses
((float4*)out)[i] = ((const float4*)in)[i];                           // one of 16 bytes
```

- **CUDA C++:** use `float4`, `alignas(16)` or `__builtin_assume_aligned`.
- **Rust:** copy a `#[repr(C, align(16))]` struct.
- **Triton:** keep the last dimension contiguous, and state `tl.multiple_of` and `tl.max_contiguous`.

A change blocks when global loads, or stores, that moved 8 bytes or more as vectors now all move
less. Asynchronous copies and generic accesses count. Fewer wide ones are only reported. A lint
reports a kernel with at least four accesses, 90% of them narrow.

Accept it (`up-to`, in narrow accesses) when the data is no longer aligned or contiguous.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let code = kernel.code.as_ref()?;
    let narrow = code.loads.narrow.count + code.stores.narrow.count;
    let all = narrow
        + [&code.loads, &code.stores]
            .map(|width| width.wide.count + width.long)
            .iter()
            .sum::<u64>();
    (all >= 4 && narrow * 10 >= all * 9).then(|| {
        Finding::new(
            &CHECK.rule,
            Severity::Info,
            format!("{narrow} of {all} global accesses move 4 bytes or fewer"),
        )
        .figure(None, narrow, Unit::Count)
        .at(code
            .loads
            .narrow
            .sites
            .first()
            .or(code.stores.narrow.sites.first()))
    })
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = pair.code()?;
    let ways = [
        ("loads", &base.loads, &head.loads),
        ("stores", &base.stores, &head.stores),
    ];
    let (lost, thinned): (Vec<_>, Vec<_>) = ways
        .into_iter()
        .filter(|(_, base, head)| is_lost(base, head) || is_thinned(base, head))
        .partition(|(_, base, head)| is_lost(base, head));
    let &(name, old, new) = lost.first().or(thinned.first())?;
    let finding = if lost.is_empty() {
        let message = format!(
            "vector {name} fell from {} to {}",
            old.wide.count, new.wide.count
        );
        Finding::new(&CHECK.rule, Severity::Warning, message)
    } else {
        let names = lost
            .iter()
            .map(|(name, _, _)| *name)
            .collect::<Vec<_>>()
            .join(" and ");
        Finding::regression(
            &CHECK.rule,
            format!("global {names} are no longer vectorised"),
        )
    };
    let [before, after] =
        [base, head].map(|code| code.loads.narrow.count + code.stores.narrow.count);
    Some(
        finding
            .figure(Some(before), after, Unit::Count)
            .at(new_site(&old.narrow, &new.narrow)),
    )
}

/// A vector that became an 8-byte scalar moves no less.
fn is_lost(base: &Width, head: &Width) -> bool {
    base.wide.count > 0 && head.wide.count == 0 && head.narrow.count > 0 && head.long <= base.long
}

/// Fewer wide accesses alone may only mean less unrolling.
fn is_thinned(base: &Width, head: &Width) -> bool {
    head.wide.count < base.wide.count
        && head.narrow.count + head.long > base.narrow.count + base.long
}
