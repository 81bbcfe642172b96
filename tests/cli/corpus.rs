//! Real modules from many compilers, against what ptxas printed for each whole module.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::run::{self, Project, text};
use crate::support;

/// Keeps the usual run to about a minute.
const QUICK_CPU_SECONDS: f64 = 1.0;

fn rows(name: &str) -> Vec<Value> {
    let lines = std::fs::read_to_string(support::corpus().join("ptx").join(name)).unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn truth_by_file() -> BTreeMap<String, Vec<Value>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for row in rows("truth.jsonl") {
        by_file
            .entry(text(&row["file"]).to_owned())
            .or_default()
            .push(row);
    }
    by_file
}

#[test]
#[ignore = "needs the corpus"]
fn every_kernel_is_found_and_every_module_is_valid() {
    for (file, truth) in truth_by_file() {
        let report = run::report(
            support::ptxlint()
                .arg("--no-ptxas")
                .arg(support::corpus().join("ptx").join(&file)),
        );
        let mut found: Vec<_> = report
            .kernels()
            .iter()
            .map(|kernel| text(&kernel["name"]))
            .collect();
        let mut expected: Vec<_> = truth.iter().map(|row| text(&row["name"])).collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{file}");
        let of_kernels = report.kernels().into_iter().flat_map(run::findings);
        for finding in of_kernels.chain(run::findings(&report.json["files"][0])) {
            assert!(
                text(&finding["code"]) < "PTX100" || finding["severity"] != "error",
                "{file}: {finding}"
            );
        }
    }
}

/// `PTXLINT_TEST_WHOLE_CORPUS=1` takes the slow modules too.
#[test]
#[ignore = "needs the corpus"]
fn sliced_cached_and_whole_module_figures_agree() {
    let is_whole = std::env::var_os("PTXLINT_TEST_WHOLE_CORPUS").is_some();
    let (truth, project, mut checked) = (truth_by_file(), Project::new(), 0);
    for module in rows("modules.jsonl") {
        if !is_whole && module["ptxas_cpu_seconds"].as_f64().unwrap() > QUICK_CPU_SECONDS {
            continue;
        }
        let file = text(&module["file"]);
        let path = support::corpus().join("ptx").join(file);
        let ptxas = support::ptxas(&text(&module["ptxas_version"])[..4]);
        let lint = || {
            run::report(
                project
                    .command("--ptxas")
                    .arg(&path)
                    .env("PTXLINT_PTXAS", &ptxas),
            )
        };
        let (sliced, cached) = (lint(), lint());
        let whole = run::report(
            project
                .command("--no-ptxas --ptxas-report")
                .arg(path.with_extension("ptxas.log"))
                .arg(&path),
        );
        assert_eq!(sliced.json, cached.json, "{file}");
        assert_eq!(sliced.kernels().len(), whole.kernels().len(), "{file}");
        for (sliced, whole) in sliced.kernels().into_iter().zip(whole.kernels()) {
            assert_eq!(sliced, whole, "{file}");
        }
        for row in truth.get(file).into_iter().flatten() {
            agree(sliced.kernel(text(&row["name"])), row);
            checked += 1;
        }
    }
    println!("{checked} kernels agree");
    assert!(checked > 100);
}

fn agree(kernel: &Value, row: &Value) {
    for (ours, theirs) in [
        ("regs_per_thread", "registers"),
        ("shared_bytes", "shared_bytes"),
        ("barriers", "barriers"),
    ] {
        assert_eq!(kernel[ours], row[theirs], "{row}");
    }
    if !row["cumulative_stack_bytes"].is_null() {
        assert_eq!(
            kernel["stack_bytes"], row["cumulative_stack_bytes"],
            "{row}"
        );
    }
    for key in ["spill_store_bytes", "spill_load_bytes"] {
        let bytes = |of: &Value| of[key].as_u64().unwrap();
        match row["callees"].as_array() {
            Some(callees) => assert_eq!(
                bytes(kernel),
                bytes(row) + callees.iter().map(bytes).sum::<u64>(),
                "{row}"
            ),
            None => assert!(bytes(kernel) >= bytes(row), "{row}"),
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_candle_releases_differ_in_19_kernels() {
    let report = run::gate(&support::corpus().join("ptx/pairs/candle"), &[]);
    assert_eq!((report.kernels().len(), report.measured()), (705, 19));
    assert_eq!(report.json["summary"]["added"], 7);
    let changed = |label: &str| {
        let metrics = report
            .kernels()
            .into_iter()
            .flat_map(|kernel| run::list(&kernel["metrics"]));
        metrics.filter(|metric| metric["label"] == label).count()
    };
    assert_eq!(
        ["registers/thread", "shared memory (B)", "spill (B)"].map(changed),
        [5, 2, 0]
    );
}
