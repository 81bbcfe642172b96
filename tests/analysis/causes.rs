//! Each regression points at a line that a CUDA programmer would accept as its cause.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{output_of, support};

/// The sorted `file:line` of a rule's findings, when `folder` is the checkout.
fn places(folder: &Path, code: &str) -> Vec<String> {
    let mut command = support::ptxlint();
    command
        .args(["--json", "--baseline", "base", "head"])
        .current_dir(folder);
    let report: Value = serde_json::from_str(&output_of(&mut command)).unwrap();
    let list = |value: &Value, key: &str| value[key].as_array().unwrap().clone();
    let kernels = list(&report, "diffs")
        .into_iter()
        .flat_map(|diff| list(&diff, "kernels"));
    let findings = kernels.flat_map(|kernel| list(&kernel, "new_findings"));
    let sources = findings
        .filter(|finding| finding["code"] == code)
        .map(|f| f["source"].clone());
    let place = |source: Value| format!("{}:{}", source["path"].as_str().unwrap(), source["line"]);
    let mut places: Vec<String> = sources.map(place).collect();
    places.sort();
    places
}

#[test]
fn every_blocking_scenario_points_at_its_cause() {
    for (scenario, code, lines) in [
        // The literal without its suffix.
        ("accidental-double-literal", "PTX003", &["gelu.cu:5"][..]),
        // The run-time index, not the stores that fill the array.
        ("dynamic-index-local-array", "PTX001", &["fir.cu:8"]),
        // The scalar fallback, out of the header that it inlines.
        ("lost-tensor-cores", "PTX012", &["gemm.cu:22"]),
        // The update of the array that grew.
        ("registers-cross-occupancy-step", "PTX006", &["topk.cu:12"]),
        // PTX gives a variable no line, so this is the tile's first use.
        ("shared-memory-growth", "PTX006", &["reverse.cu:6"]),
        // Where both arrays are live.
        ("spills-under-launch-bounds", "PTX002", &["ode.cu:16"]),
        ("template-argument-change-spills", "PTX002", &["ode.cu:11"]),
        // The build's flags are the cause, so each kernel is named.
        ("target-raised", "PTX015", &["ops.cu:1", "ops.cu:6"]),
    ] {
        let expected = Vec::from_iter(lines.iter().map(|line| format!("head/src/{line}")));
        let folder = support::fixture("scenarios").join(scenario);
        assert_eq!(places(&folder, code), expected, "{scenario}");
    }
}

#[test]
fn a_spill_points_at_the_loop_and_not_at_addresses_that_ptxas_recomputes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/stencil");
    assert_eq!(places(&folder, "PTX002"), ["head/kernels.cu:15"]);
}

/// A checkout with the spilling scenario's source in `gpu/`, and its PTX after `edit`.
fn rebuilt(edit: impl Fn(&str) -> String) -> tempfile::TempDir {
    let scenario = support::fixture("scenarios/spills-under-launch-bounds");
    let checkout = tempfile::tempdir().unwrap();
    for folder in ["base", "head", "gpu"] {
        fs::create_dir(checkout.path().join(folder)).unwrap();
    }
    fs::copy(
        scenario.join("head/src/ode.cu"),
        checkout.path().join("gpu/ode.cu"),
    )
    .unwrap();
    for module in ["base/ode.ptx", "head/ode.ptx"] {
        let ptx = fs::read_to_string(scenario.join(module)).unwrap();
        fs::write(checkout.path().join(module), edit(&ptx)).unwrap();
    }
    checkout
}

#[test]
fn a_build_from_another_machine_points_into_the_checkout() {
    for path in ["/workspace/gpu/ode.cu", r"D:\\a\\repo\\gpu\\ode.cu"] {
        let checkout = rebuilt(|ptx| ptx.replace("src/ode.cu", path));
        assert_eq!(places(checkout.path(), "PTX002"), ["gpu/ode.cu:16"]);
    }
}

#[test]
fn a_build_without_line_information_points_at_the_definition() {
    let checkout = rebuilt(|ptx| ptx.replace(".loc\t", "//").replace(".file\t", "//"));
    assert_eq!(places(checkout.path(), "PTX002"), ["gpu/ode.cu:6"]);
}
