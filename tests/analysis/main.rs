//! Occupancy, the facts read from PTX, the register estimate and source places.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod occupancy;
mod sources;

use std::process::Command;

/// The standard output of a command that must succeed.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}
