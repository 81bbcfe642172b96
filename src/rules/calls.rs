//! PTX010: a kernel calls a function that was not inlined.

use super::{Check, Gate, Improvement, Pair, counted, new_site};
use crate::model::{Finding, Kernel, Rule, Severity, Unit};
use crate::pair::plain_name;

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX010",
        name: "calls",
        summary: "A kernel calls a function that was not inlined.",
        help: "Inline the function, or keep the call off the hot path.",
        explanation: EXPLANATION,
    },
    gate: Gate::Nothing,
    improvement: Improvement::Of("calls"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
A real call passes arguments by a fixed convention, may save registers to the stack, and hides the
callee from the optimiser.

```cuda
__device__ __noinline__ float weight(float x);
__device__ __forceinline__ float weight(float x);
```

- **CUDA C++:** use `__forceinline__`, define the function in a header, or link with `-dlto`.
  Replace function pointers and virtual calls with templates. Remove a forgotten `printf`.
- **Rust:** use `#[inline(always)]` and LTO. Bounds checks call the panic handler.
- **Triton:** drop `noinline=True`, `tl.device_print` and `tl.device_assert`.

A new call is reported and never blocks. Accept it (`up-to`, in calls) for a large function on a
rare path, where inlining would only grow the code.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let code = kernel.code.as_ref().filter(|code| code.calls.count > 0)?;
    let names = list(code.callees.iter().map(|symbol| plain_name(symbol)));
    let finding = Finding::new(
        &CHECK.rule,
        Severity::Info,
        format!("{} to {names}", counted(code.calls.count, "call")),
    );
    Some(
        finding
            .figure(None, code.calls.count, Unit::Count)
            .at(code.calls.sites.first()),
    )
}

fn change(pair: &Pair) -> Option<Finding> {
    let (base, head) = pair.code()?;
    // Counting, rather than matching names, keeps a renamed callee quiet.
    let is_first = base.calls.count == 0 && head.calls.count > 0;
    if !is_first && head.callees.len() <= base.callees.len() {
        return None;
    }
    let old: foldhash::HashSet<_> = base
        .callees
        .iter()
        .map(|symbol| plain_name(symbol))
        .collect();
    let names = list(
        head.callees
            .iter()
            .map(|symbol| plain_name(symbol))
            .filter(|name| !old.contains(name)),
    );
    let finding = Finding::new(&CHECK.rule, Severity::Warning, format!("now calls {names}"));
    Some(
        finding
            .figure(Some(base.calls.count), head.calls.count, Unit::Count)
            .at(new_site(&base.calls, &head.calls)),
    )
}

fn list(mut names: impl Iterator<Item = String>) -> String {
    let shown: Vec<_> = names
        .by_ref()
        .take(3)
        .map(|name| format!("`{name}`"))
        .collect();
    match (shown.is_empty(), names.count()) {
        (true, _) => "another function".into(),
        (false, 0) => shown.join(", "),
        (false, more) => format!("{} and {more} more", shown.join(", ")),
    }
}
