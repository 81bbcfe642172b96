//! One run of ptxas on some kernels of a module, and what its refusals mean.

use anyhow::{Result, anyhow, bail};

use super::log::Message;
use super::{Ledger, Setup};
use crate::model::Figures;
use crate::ptx::{ItemId, Module};

/// Linux limits one argument to 128 KiB, and Windows all of them to 32 KiB.
const LONGEST_ENTRY_LIST: usize = 30_000;

/// How ptxas is told which kernels to assemble.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A module of only those kernels.
    Slice,
    /// The whole module, with `--entry`. It parses everything, at several times a slice's cost.
    Entries,
    Whole,
}

/// The figures of `kernels`, in their order.
pub fn assemble(
    module: &Module,
    setup: &Setup,
    kernels: &[ItemId],
    form: Form,
) -> Result<Vec<Figures>> {
    let arguments = setup.arguments();
    let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let names = kernels
        .iter()
        .map(|&id| module.name(id))
        .collect::<Vec<_>>()
        .join(",");
    if form == Form::Entries && names.len() <= LONGEST_ENTRY_LIST {
        arguments.extend(["--entry", &names]);
    }
    let slice = (form == Form::Slice).then(|| module.slice(kernels));
    let finished = setup
        .ptxas
        .run(&arguments, slice.as_deref().unwrap_or(module.text()))?;
    let ledger = Ledger::new(&finished.output);
    let errors: Vec<&Message> = ledger
        .log
        .messages
        .iter()
        .filter(|message| message.is_error)
        .collect();

    if !finished.status.success() && errors.is_empty() {
        let last_words = finished.output.lines().last().unwrap_or("no output");
        bail!(
            "{} crashed ({}): {last_words}",
            setup.ptxas,
            finished.status
        );
    }
    if errors.iter().any(|error| !error.is_about_resources()) {
        // A slice's line numbers are not the user's.
        return match form {
            Form::Slice => assemble(module, setup, kernels, Form::Entries),
            _ => Err(refusal(setup, &errors)),
        };
    }

    let separately = setup.separates_functions(module);
    let figures = |&id: &ItemId| ledger.figures_for(&setup.arch, module, id, separately);
    match (
        kernels.iter().map(figures).collect(),
        kernels,
        errors.first(),
    ) {
        (Some(figures), _, _) => Ok(figures),
        (None, _, None) => bail!(
            "{} printed no figures for a kernel that it was given",
            setup.ptxas
        ),
        (None, &[kernel], Some(error)) => {
            let refusal = Some(error.anonymous(module.name(kernel)));
            Ok(vec![Figures {
                refusal,
                ..Figures::default()
            }])
        }
        // One kernel's error stopped the run; halving finds it and spares the others.
        (None, _, Some(_)) => {
            let form = if can_slice(module, setup, kernels) {
                Form::Slice
            } else {
                Form::Entries
            };
            let (first, second) = kernels.split_at(kernels.len() / 2);
            Ok([
                assemble(module, setup, first, form)?,
                assemble(module, setup, second, form)?,
            ]
            .concat())
        }
    }
}

/// Whether a slice is known to give the whole module's figures. It does not where functions are
/// assembled separately, or where other kernels decide which functions a pointer may reach, and
/// it would hide a syntax error outside the kernels.
pub fn can_slice(module: &Module, setup: &Setup, kernels: &[ItemId]) -> bool {
    module.faults.is_empty()
        && !setup.separates_functions(module)
        && kernels
            .iter()
            .all(|&kernel| !module.reach(kernel).uses_pointers)
}

fn refusal(setup: &Setup, errors: &[&Message]) -> anyhow::Error {
    const SHOWN: usize = 5;
    let describe = |error: &&Message| match error.line {
        Some(line) => format!("line {line}: {}", error.text),
        None => error.text.clone(),
    };
    let mut parts: Vec<_> = errors.iter().take(SHOWN).map(describe).collect();
    if errors.len() > SHOWN {
        parts.push(format!("and {} more", errors.len() - SHOWN));
    }
    anyhow!("{} refuses it: {}", setup.ptxas, parts.join("; "))
}
