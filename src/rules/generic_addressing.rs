//! PTX013: global or shared accesses became generic.

use super::{Check, Gate, Improvement, Pair, new_site};
use crate::model::{Finding, Rule, Severity, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX013",
        name: "generic-addressing",
        summary: "Global or shared accesses became generic.",
        help: "Keep each pointer to one kind of memory, so that the compiler can tell which.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Of("generic accesses"),
    kernel: |_| None,
    change,
};

const EXPLANATION: &str = "\
When the compiler cannot tell which memory a pointer is in, it emits a generic access. The hardware
then decides at run time, and the read-only cache and 32-bit shared addresses are out of reach.

```cuda
const float* p = cached ? tile : in;  x = p[i];      // generic
x = cached ? tile[i] : in[i];                        // shared or global
```

- **CUDA C++:** do not mix spaces in one pointer or load pointers from memory; inline the helper,
  or state `__builtin_assume(__isGlobal(p))`.
- **Rust:** pass raw pointers as kernel arguments, not inside structs, and inline helpers.
- **Triton:** always names the space.

It is reported and never blocks. Accept it (`up-to`, in accesses) where one pointer must serve both.";

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = pair.code()?;
    let (before, after) = (base.generic_accesses.count, head.generic_accesses.count);
    (after > before && head.named_accesses < base.named_accesses).then(|| {
        Finding::new(
            &CHECK.rule,
            Severity::Warning,
            format!(
                "generic accesses grew from {before} to {after}, in place of global or shared ones"
            ),
        )
        .figure(Some(before), after, Unit::Count)
        .at(new_site(&base.generic_accesses, &head.generic_accesses))
    })
}
