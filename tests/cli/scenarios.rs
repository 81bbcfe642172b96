//! The sixteen pull requests of `tests/fixtures/scenarios`, and the examples.

use std::path::Path;

use serde_json::Value;

use crate::run::{self, codes, finding, list, text};
use crate::support;

fn scenarios() -> Vec<(std::path::PathBuf, Value)> {
    let folders = support::fixture("scenarios").read_dir().unwrap();
    let with_labels = folders.map(|folder| {
        let folder = folder.unwrap().path();
        let labels = std::fs::read(folder.join("expected.json")).unwrap();
        (folder, serde_json::from_slice(&labels).unwrap())
    });
    let all: Vec<_> = with_labels.collect();
    assert_eq!(all.len(), 16);
    all
}

fn sorted<'a>(names: impl Iterator<Item = &'a Value>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.map(text).collect();
    names.sort_unstable();
    names
}

#[test]
fn each_gets_its_verdict_for_its_kernels() {
    for (folder, expected) in scenarios() {
        let report = run::gate(&folder, &[]);
        assert_eq!(report.code == 1, expected["should_block"], "{folder:?}");
        assert_eq!(report.json["summary"]["blocking"], expected["should_block"]);
        let blocking = report
            .kernels()
            .into_iter()
            .filter(|kernel| kernel["blocking"] == true);
        assert_eq!(
            sorted(blocking.map(|kernel| &kernel["name"])),
            sorted(list(&expected["regressed_kernels"]).iter()),
            "{folder:?}"
        );
    }
}

#[test]
fn every_figure_is_that_of_ptxas() {
    for (folder, expected) in scenarios() {
        for side in ["base", "head"] {
            let report = run::report(support::ptxlint().arg(folder.join(side)));
            assert_eq!(report.kernels().len(), list(&expected[side]).len());
            for truth in list(&expected[side]) {
                let kernel = report.kernel(text(&truth["name"]));
                for (ours, theirs) in [
                    ("regs_per_thread", "registers"),
                    ("shared_bytes", "shared_bytes"),
                    ("stack_bytes", "stack_bytes"),
                    ("spill_store_bytes", "spill_store_bytes"),
                    ("spill_load_bytes", "spill_load_bytes"),
                    ("blocks_per_sm", "calculated_blocks_per_sm"),
                ] {
                    assert_eq!(kernel[ours], truth[theirs], "{ours} in {folder:?}");
                }
            }
        }
    }
}

#[test]
fn without_ptxas_only_what_the_ptx_shows_blocks() {
    let expected = [
        "accidental-double-literal",
        "dynamic-index-local-array",
        "local-array-promoted-by-ptxas",
        "lost-tensor-cores",
        "shared-memory-growth",
        "target-raised",
    ];
    for (folder, _) in scenarios() {
        let report = run::gate(&folder, &["--no-ptxas"]);
        let blocks = expected.iter().any(|name| folder.ends_with(name));
        assert_eq!(report.code, i32::from(blocks), "{folder:?}");
        if report.measured() > 0 {
            report.notes("Spills (PTX002) were not checked");
        }
    }
}

fn example(name: &str) -> run::Report {
    run::gate(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("examples")
            .join(name),
        &[],
    )
}

#[test]
fn the_stencil_example_spills_and_loses_occupancy() {
    let report = example("stencil");
    let mut blocking: Vec<_> = report
        .kernels()
        .iter()
        .flat_map(|it| codes(it, true))
        .collect();
    blocking.sort_unstable();
    assert_eq!((report.code, blocking), (1, vec!["PTX002", "PTX006"]));
}

#[test]
fn the_triton_example_is_judged_by_its_metadata() {
    let report = example("triton");
    let kernels = report.kernels();
    let blocking: Vec<_> = kernels
        .iter()
        .filter(|kernel| kernel["blocking"] == true)
        .collect();
    assert_eq!((report.code, kernels.len(), blocking.len()), (1, 3, 1));
    assert_eq!(blocking[0]["block_size"], 128);
    assert!(text(&finding(blocking[0], "PTX006")["message"]).contains("shared memory"));
}
