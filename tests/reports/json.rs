//! The keys that users of ptxlint 0.0.4 read, and ours.

use ptxlint::model::{Entry, Figures, Finding, Status};
use ptxlint::report::Format;
use serde_json::{Value, json};

use crate::sample::*;

#[track_caller]
fn assert_has(actual: &Value, expected: &Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(key), Some(value), "{key}");
    }
}

#[test]
fn a_lint_lists_files_kernels_and_findings() {
    let json = parsed(
        Format::Json,
        &lint(vec![changed(&instance("k", 4), division())]),
    );
    assert_eq!(
        json["summary"],
        json!({"error": 0, "warning": 1, "info": 0})
    );
    assert_has(
        &json["files"][0],
        &json!({"path": "head/k.ptx", "target": "sm_80"}),
    );
    let kernel = &json["files"][0]["kernels"][0];
    let expected = json!({
        "name": "_Z1kILi4EEvPf", "display_name": "k<4>(float*)", "line": 9, "arch": "sm_80",
        "arch_known": true, "regs_per_thread": 72, "reg_source": "ptxas", "shared_bytes": 0,
        "local_bytes": 0, "block_size": 256, "occupancy": 0.375, "blocks_per_sm": 3,
        "limiter": "registers", "instructions": 100, "fp64": 0, "stack_bytes": 0,
        "spill_store_bytes": 0, "spill_load_bytes": 0, "source": {"path": "src/k.cu", "line": 3},
    });
    assert_has(kernel, &expected);
    let expected = json!({
        "code": "PTX004", "severity": "warning", "line": null, "message": "now divides",
        "help": "Do less.",
    });
    assert_has(&kernel["findings"][0], &expected);
}

#[test]
fn what_was_not_measured_is_null() {
    let mut entry = changed("k", division());
    entry.place = None;
    let kernel = entry.head.as_mut().unwrap();
    (kernel.figures, kernel.occupancy) = (Figures::default(), None);
    let expected = json!({
        "reg_source": "virtual", "stack_bytes": null, "spill_store_bytes": null,
        "spill_load_bytes": null, "arch_known": false, "occupancy": null, "source": null,
    });
    assert_has(
        &parsed(Format::Json, &lint(vec![entry]))["files"][0]["kernels"][0],
        &expected,
    );
}

#[test]
fn a_comparison_lists_every_kernel_by_name() {
    let removed = |symbol, file: &str| {
        let mut entry = Entry {
            status: Status::Removed,
            baseline: None,
            ..unchanged(symbol)
        };
        entry.identity.file = file.into();
        entry
    };
    let let_through = Finding {
        denied: false,
        ..spill(8)
    };
    let entries = vec![
        removed("d", "base/gone.ptx"),
        removed("c", "base/k.ptx"),
        unchanged("b"),
        changed("a", let_through),
    ];
    let json = parsed(Format::Json, &comparison(entries));
    assert_has(
        &json["summary"],
        &json!({"regressed": 1, "improved": 0, "removed": 2, "blocking": true}),
    );
    let [kept, gone] = &json["diffs"].as_array().unwrap()[..] else {
        panic!("{json}")
    };
    assert_has(
        kept,
        &json!({"baseline": "base/k.ptx", "current": "head/k.ptx"}),
    );
    assert_has(gone, &json!({"baseline": "base/gone.ptx", "current": null}));

    let expected = json!({
        "name": "a", "baseline_name": "a", "arch": "sm_80", "verdict": "regressed",
        "blocking": true, "fixed_findings": [], "regs_per_thread": 72,
        "metrics": [
            {"label": "registers/thread", "before": 64, "after": 72, "regression": true},
            {"label": "occupancy (%)", "before": 50, "after": 38, "regression": true},
        ],
    });
    let kernels = &kept["kernels"];
    assert_has(&kernels[0], &expected);
    assert_has(
        &kernels[0]["new_findings"][0],
        &json!({"code": "PTX002", "severity": "error"}),
    );
    assert_has(
        &kernels[1],
        &json!({"verdict": "unchanged", "blocking": false, "metrics": []}),
    );
    assert_eq!(kernels[1].get("regs_per_thread"), None);
    assert_has(&kernels[2], &json!({"name": "c", "verdict": "removed"}));
}

#[test]
fn blocking_covers_the_build_but_not_what_is_accepted() {
    let mut entries = vec![changed("a", accepted(spill(8), "faster"))];
    assert_eq!(
        parsed(Format::Json, &comparison(entries.clone()))["summary"]["blocking"],
        false
    );
    entries.push(broken_build());
    let json = parsed(Format::Json, &comparison(entries));
    assert_eq!(json["summary"]["blocking"], true);
    assert_eq!(json["findings"][0]["code"], "PTX016");
}
