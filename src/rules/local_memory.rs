//! PTX001: a kernel keeps data in local memory.

use super::{Check, Gate, Improvement, Pair, new_site};
use crate::model::{Finding, Kernel, Rule, Severity, Tally, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX001",
        name: "local-memory",
        summary: "A kernel keeps data in local memory.",
        help: "Index small arrays with compile-time constants, or move them to shared memory.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Of("local memory"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
Local memory is private to a thread but lives in device memory, so an access costs a trip to the
cache where a register costs nothing. An array goes there when it is indexed by a run-time value
or its address escapes.

```cuda
float w[8];  sum += w[tap];                                  // local memory
float w[8];  for (int i = 0; i < 8; ++i) sum += w[i];        // registers, once unrolled
```

- **CUDA C++:** `#pragma unroll` the loops that index the array, make its bounds template
  arguments, and inline functions that take its address. `printf` also passes its arguments there.
- **Rust:** use const generics and constant ranges, and `#[inline(always)]` on helpers.
- **Triton:** tensors stay in registers; look for a library function or `tl.device_print`.

A change blocks when local bytes appear, or grow by over `growth` (10%) and `growth-bytes` (16).
They are the stack frame with callees; where the kernel spills, no more than it declares. An array
that ptxas keeps in registers, and the table that `sinf` and its kin need for huge arguments, are
only reported. Without ptxas the declared bytes are judged, which ptxas might have promoted.

Accept it (`up-to`, in bytes) when the array is too large for registers or is rarely touched.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let (total, own) = (kernel.local_bytes()?, own_bytes(kernel)?);
    let (severity, bytes, message) = match (own, total) {
        (0, _) if is_unbounded(kernel) => (Severity::Warning, total, UNBOUNDED.to_owned()),
        (0, 0) => return None,
        (0, _) => (
            Severity::Info,
            total,
            format!("{total} B of local memory, for {SLOW_PATH}"),
        ),
        _ => (
            Severity::Error,
            own,
            format!("{} {own} B of {}", verb(kernel), noun(kernel)),
        ),
    };
    let finding = Finding::new(&CHECK.rule, severity, message).figure(None, bytes, Unit::Bytes);
    Some(
        finding
            .at(accesses(kernel).sites.first())
            .explained(lower_bound(kernel).filter(|_| own > 0)),
    )
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = (pair.base, pair.head);
    let (before, after) = (own_bytes(base)?, own_bytes(head)?);
    let report = |severity, message: String| Finding::new(&CHECK.rule, severity, message);
    let finding = if after > before && !only_stopped_spilling(pair) {
        let finding = match before {
            0 => Finding::regression(
                &CHECK.rule,
                format!("now {} {after} B of {}", verb(head), noun(head)),
            ),
            _ => {
                let message = format!("{} grew from {before} B to {after} B", noun(head));
                if pair.thresholds.local_memory.is_exceeded(before, after) {
                    Finding::regression(&CHECK.rule, message)
                } else {
                    report(Severity::Warning, message)
                }
            }
        };
        finding
            .figure(Some(before), after, Unit::Bytes)
            .explained(lower_bound(head))
    } else if is_unbounded(head) && !is_unbounded(base) {
        report(Severity::Warning, UNBOUNDED.to_owned())
    } else {
        let (old, new) = pair.code()?;
        if new.slow_path_local_bytes > old.slow_path_local_bytes {
            report(
                Severity::Info,
                format!(
                    "now declares {} B of local memory, for {SLOW_PATH}",
                    new.slow_path_local_bytes
                ),
            )
        } else if new.local_bytes > old.local_bytes && after <= before {
            let more = new.local_bytes - old.local_bytes;
            report(
                Severity::Info,
                format!("declares {more} B more of local memory, which ptxas keeps in registers"),
            )
        } else {
            return None;
        }
    };
    Some(finding.at(new_site(accesses(base), accesses(head))))
}

const SLOW_PATH: &str = "the maths library's slow path";
const UNBOUNDED: &str = "recursion or alloca leaves the size of its stack unknown";

/// Local bytes without the slow path's table, which ptxas keeps either whole or not at all.
fn own_bytes(kernel: &Kernel) -> Option<u64> {
    let total = kernel.local_bytes()?;
    let Some(code) = kernel
        .code
        .as_ref()
        .filter(|code| code.slow_path_local_bytes > 0)
    else {
        return Some(total);
    };
    let table = code.slow_path_local_bytes;
    let is_only_table =
        total < code.local_bytes && (table..=table.next_multiple_of(16)).contains(&total);
    Some(if is_only_table {
        0
    } else {
        total.min(code.local_bytes.saturating_sub(table))
    })
}

/// Local bytes are counted differently once nothing spills, which alone is no growth.
fn only_stopped_spilling(pair: &Pair) -> bool {
    let frame = |kernel: &Kernel| kernel.figures.stack.map(|stack| stack.bytes);
    frame(pair.head).is_some()
        && frame(pair.head) <= frame(pair.base)
        && pair
            .code()
            .is_some_and(|(base, head)| head.local_bytes <= base.local_bytes)
}

fn is_unbounded(kernel: &Kernel) -> bool {
    kernel.figures.stack.is_some_and(|stack| stack.unbounded)
        || kernel
            .code
            .as_ref()
            .is_some_and(|code| code.unbounded_stack)
}

fn lower_bound(kernel: &Kernel) -> Option<String> {
    is_unbounded(kernel).then(|| format!("That is a lower bound: {UNBOUNDED}."))
}

fn verb(kernel: &Kernel) -> &'static str {
    if kernel.figures.stack.is_some() {
        "uses"
    } else {
        "declares"
    }
}

/// Without PTX, arrays cannot be told from spill slots.
fn noun(kernel: &Kernel) -> &'static str {
    if kernel.code.is_some() {
        "local memory"
    } else {
        "stack"
    }
}

fn accesses(kernel: &Kernel) -> &Tally {
    static NONE: Tally = Tally {
        count: 0,
        sites: Vec::new(),
    };
    kernel
        .code
        .as_ref()
        .map_or(&NONE, |code| &code.local_accesses)
}
