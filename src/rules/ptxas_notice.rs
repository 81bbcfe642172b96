//! PTX014: ptxas has something to say about a kernel.

use super::{Check, Gate, Improvement, Pair};
use crate::model::{Finding, Kernel, Notice, RegisterSource, Rule, Severity, Site, Unit};

pub static CHECK: Check = Check {
    rule: Rule {
        code: "PTX014",
        name: "ptxas-notice",
        summary: "ptxas has something to say about a kernel.",
        help: "Remove the cause that ptxas names.",
        explanation: EXPLANATION,
    },
    gate: Gate::Changes,
    improvement: Improvement::Says("ptxas no longer reports a performance loss"),
    kernel,
    change,
};

const EXPLANATION: &str = "\
ptxas reports some losses in one line of a long build log. The costliest is serialised `wgmma`:
each matrix instruction then waits for the one before it.

```cuda
wgmma(acc); acc[0] *= s; wgmma(acc); wait();    // touches an accumulator in flight: serialised
wgmma(acc); wgmma(acc); wait(); acc[0] *= s;
```

- **CUDA C++:** leave accumulators alone until the group is waited for, inline every call inside
  the pipeline, and leave it enough registers.
- **Rust:** keep the whole sequence in one `asm!` block.
- **Triton:** shrink the tile or raise `num_warps`, so that the accumulator fits.

A change blocks when ptxas newly reports a performance loss. Other new notices, such as an ignored
`.minnctapersm`, are only reported. Accept it when the kernel measures no slower.";

fn kernel(kernel: &Kernel) -> Option<Finding> {
    let notice = worst(kernel.figures.notices.iter())?;
    let severity = if notice.performance_loss {
        Severity::Warning
    } else {
        Severity::Info
    };
    Some(
        Finding::new(
            &CHECK.rule,
            severity,
            format!("ptxas says: {}", notice.text),
        )
        .at(site(kernel, notice)),
    )
}

fn change(pair: &Pair) -> Option<Finding> {
    // A cubin records no notices, so nothing is known to be new.
    let old = &Some(&pair.base.figures)
        .filter(|figures| figures.source == RegisterSource::Ptxas)?
        .notices;
    let notice = worst(
        pair.head
            .figures
            .notices
            .iter()
            .filter(|notice| !old.contains(notice)),
    )?;
    let message = format!("ptxas now says: {}", notice.text);
    let finding = if notice.performance_loss && !old.iter().any(|old| old.performance_loss) {
        Finding::regression(&CHECK.rule, message).figure(Some(0), 1, Unit::Count)
    } else {
        Finding::new(&CHECK.rule, Severity::Warning, message)
    };
    Some(finding.at(site(pair.head, notice)))
}

fn worst<'a>(notices: impl Iterator<Item = &'a Notice>) -> Option<&'a Notice> {
    notices.min_by_key(|notice| !notice.performance_loss)
}

fn site<'a>(kernel: &'a Kernel, notice: &Notice) -> Option<&'a Site> {
    kernel
        .code
        .as_ref()?
        .tensor
        .sites
        .first()
        .filter(|_| notice.text.contains("wgmma"))
}
