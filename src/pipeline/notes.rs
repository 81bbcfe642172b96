//! What belongs beside the verdict: above all, whatever was not checked.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};

use super::Exactness;
use super::side::{Facts, Side};
use crate::gpu::Architecture;
use crate::model::{
    DynamicShared, Entry, Identity, Kernel, Note, NoteKind, RegisterSource, Release, Severity,
};
use crate::rules::counted;

/// Refuses a log that has none of a side's kernels, which is the wrong log.
pub fn check_log<'a>(side: &Side, kernels: impl Iterator<Item = &'a Identity>) -> Result<()> {
    let mut kernels = kernels.peekable();
    let (Some(log), Some(_)) = (&side.log, kernels.peek()) else {
        return Ok(());
    };
    let mut others = BTreeSet::new();
    for kernel in kernels {
        for entry in log.entries(&kernel.symbol) {
            if *entry.arch == *kernel.arch {
                return Ok(());
            }
            others.insert(&*entry.arch);
        }
    }
    if others.is_empty() {
        bail!(
            "the ptxas report has none of these kernels; it must hold the output of `ptxas -v` or `nvcc -Xptxas -v` for them"
        );
    }
    bail!(
        "the ptxas report has these kernels only for {}; choose one with --arch",
        list(others)
    )
}

pub fn about_change(
    toolkits: &BTreeSet<(Release, Release)>,
    base_refusal: Option<String>,
) -> Vec<Note> {
    let changed = toolkits.iter().map(|(old, new)| {
        let text = format!(
            "The toolchain changed from CUDA {old} to {new}, so differences may be the compiler's."
        );
        Note::new(NoteKind::ToolchainChanged, text)
    });
    let refused = base_refusal.map(|first| {
        Note::new(
            NoteKind::NotChecked,
            format!("Kernels of the base that do not assemble count as added ({first})."),
        )
    });
    changed.chain(refused).collect()
}

pub fn about_modules<'a>(
    modules: impl Iterator<Item = &'a Facts>,
    unknown: &BTreeSet<String>,
) -> Vec<Note> {
    let substituted = modules.filter_map(|facts| {
        let need = facts.need.as_ref().filter(|need| {
            *need.arch != *facts.arch && Architecture::find(&facts.arch).is_some()
        })?;
        let text = format!(
            "PTX for {} cannot run on {}; its registers and spills are those for {0}.",
            need.target, facts.arch
        );
        Some(Note::new(NoteKind::NotChecked, text))
    });
    let unknown = (!unknown.is_empty()).then(|| {
        let names = list(unknown.iter().map(|name| format!("`{name}`")));
        Note::new(
            NoteKind::Hint,
            format!("Not validated, being unknown to this version of ptxlint: {names}."),
        )
    });
    substituted.chain(unknown).collect()
}

pub fn about(entries: &[Entry], head: &Side, refusal: Option<&str>) -> Vec<Note> {
    let measured = || entries.iter().filter_map(|entry| entry.head.as_deref());
    let mut notes = Vec::new();
    let mut not_checked = |is_affected: fn(&Kernel) -> bool, text: &dyn Fn(String) -> String| {
        let count = measured().filter(|kernel| is_affected(kernel)).count() as u64;
        if count > 0 {
            notes.push(Note::new(
                NoteKind::NotChecked,
                text(counted(count, "kernel")),
            ));
        }
    };
    let why_estimated = match (head.request.exactness, &head.log) {
        (_, Some(_)) => "the ptxas report has no clear figures for them",
        (Exactness::Estimate, _) => "ptxas was switched off",
        _ => "no suitable ptxas was found; `--ptxas` installs one",
    };
    let why_estimated = refusal.unwrap_or(why_estimated);
    not_checked(
        |kernel| {
            kernel.figures.source == RegisterSource::Virtual && kernel.figures.refusal.is_none()
        },
        &|kernels| {
            format!(
                "Spills (PTX002) were not checked in {kernels}, and registers are estimates: {why_estimated}."
            )
        },
    );
    not_checked(
        |kernel| kernel.figures.source == RegisterSource::Cubin && kernel.figures.spills.is_none(),
        &|kernels| {
            format!(
                "Spills (PTX002) were not checked in {kernels} whose cubin does not record them; the stack frame was."
            )
        },
    );
    not_checked(|kernel| kernel.code.is_none(), &|kernels| {
        format!(
            "PTX003, PTX004, PTX008, PTX010 and PTX012 to PTX014 could not run on {kernels} built without PTX."
        )
    });
    not_checked(
        |kernel| kernel.launch.dynamic_shared == DynamicShared::Unknown,
        &|kernels| {
            format!(
                "Occupancy is an upper bound in {kernels} with dynamic shared memory of unknown size; `dynamic-shared` in ptxlint.toml gives it."
            )
        },
    );

    let unknown: BTreeSet<_> = measured()
        .filter(|kernel| kernel.occupancy.is_none())
        .map(|kernel| &kernel.identity.arch)
        .collect();
    let unknown = unknown.into_iter().map(|arch| {
        format!("The architecture {arch} is unknown, so its occupancy and limits were not checked.")
    });
    let excluded = head.excluded.load(Relaxed);
    let excluded = (excluded > 0)
        .then(|| format!("ptxlint.toml leaves out {excluded} of the files and kernels."));
    let texts = unknown
        .chain(excluded)
        .chain(head.inputs.notes.iter().cloned());
    notes.extend(texts.map(|text| Note::new(NoteKind::NotChecked, text)));

    let lacks_lines = |entry: &Entry| {
        let code = entry.head.as_ref().and_then(|kernel| kernel.code.as_ref());
        code.is_some_and(|code| code.site.frames.is_empty())
            && entry
                .findings
                .iter()
                .any(|finding| finding.severity > Severity::Info)
    };
    if entries.iter().any(lacks_lines) {
        let text = "For exact source lines, build with `-lineinfo` (nvcc), `-gline-tables-only` (clang) or `-C debuginfo=1` (rustc).";
        notes.push(Note::new(NoteKind::Hint, text));
    }
    notes
}

fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 10;
    let mut names = names.into_iter();
    let shown: Vec<_> = names
        .by_ref()
        .take(SHOWN)
        .map(|name| name.to_string())
        .collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
