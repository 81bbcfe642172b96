//! Occupancy, the facts read from PTX, the register estimate and source places.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod causes;
mod compiled;
mod estimate;
mod facts;
mod occupancy;
mod scale;
mod sources;

use std::collections::HashMap;
use std::process::Command;

use ptxlint::analysis::{self, Detail, Summary};
use ptxlint::model::{Bounds, Code};
use ptxlint::ptx::Module;

struct Analysed {
    name: String,
    target: String,
    bounds: Bounds,
    code: Code,
}

/// The kernels of a module.
fn analyse(text: &str) -> Vec<Analysed> {
    let module = Module::parse(text.to_owned()).unwrap();
    let summarise = |id| {
        (
            id,
            Summary::of(&module, &module.body(id).unwrap(), Detail::Comparison),
        )
    };
    let summaries: HashMap<_, _> = module.definitions().map(summarise).collect();
    let kernels = module.kernels().map(|id| Analysed {
        name: module.name(id).to_owned(),
        target: module.header.target.clone(),
        bounds: module.signature(id).bounds(),
        code: analysis::code(&module, id, &|id| summaries.get(&id)),
    });
    kernels.collect()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..proptest::test_runner::Config::with_cases(cases)
    }
}

/// The standard output of a command that must succeed.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}
