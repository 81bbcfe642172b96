//! Libraries, wheels and shaders through the command line, as users pass them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::build::{Build, gzip, tar, zip};
use crate::support::{LINUX, bitsandbytes, fixture, ptxlint};

/// The exit code, and the kernels of the JSON report with their files.
fn run(arguments: &[&str], paths: &[&Path]) -> (i32, Vec<(String, Value)>) {
    let mut command = ptxlint();
    command.arg("--json").args(arguments).args(paths);
    let output = command.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let (files, path) = match report.get("diffs") {
        Some(diffs) => (diffs, "current"),
        None => (&report["files"], "path"),
    };
    let kernels = files.as_array().unwrap().iter().flat_map(|file| {
        let kernels = file["kernels"].as_array().unwrap().iter();
        let path = file[path].as_str().unwrap_or_default();
        kernels.map(|kernel| (path.to_owned(), kernel.clone()))
    });
    (output.status.code().unwrap(), kernels.collect())
}

fn compare(base: &Path, head: &Path) -> (i32, Vec<(String, Value)>) {
    run(&["--deny=regression", "--baseline"], &[base, head])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn regressions(kernels: &[(String, Value)]) -> BTreeSet<String> {
    let findings = kernels
        .iter()
        .flat_map(|(_, kernel)| kernel["new_findings"].as_array().unwrap());
    findings
        .filter(|finding| finding["regression"] == true)
        .map(|finding| format!("{} {}", text(&finding["code"]), text(&finding["message"])))
        .collect()
}

#[test]
fn every_container_of_a_build_gives_the_same_verdict() {
    let build = Build::new();
    for (side, version) in [("base", "1.9"), ("head", "2.0")] {
        let ptx = format!("scenarios/dynamic-index-local-array/{side}/fir.ptx");
        let ptx = fs::read_to_string(fixture(&ptx)).unwrap();
        build.module(side, &ptx.replace("sm_89", "sm_80"), "");
        build.object(side, ".nv_fatbin");
        build.run("cc", &format!("-shared {side}.o -o {side}.so"));
        build.run("ar", &format!("rc {side}.a {side}.o"));
        let library = build.read(&format!("{side}.so"));
        let members = [(&*format!("lib/libfir.so.{version}"), &library[..])];
        build.write(&format!("{side}.whl"), zip(&members));
        build.write(&format!("{side}.tar.gz"), gzip(&tar(&members)));
    }
    for kind in ["fatbin", "o", "so", "a", "whl", "tar.gz"] {
        let [base, head] = ["base", "head"].map(|side| build.path(&format!("{side}.{kind}")));
        let (code, kernels) = compare(&base, &head);
        assert_eq!((code, kernels.len()), (1, 1), "{kind}");
        assert!(
            regressions(&kernels).contains("PTX001 now uses 64 B of local memory"),
            "{kind}: {kernels:?}"
        );
        assert_eq!(compare(&head, &head).0, 0, "{kind}");
    }
}

#[test]
fn a_shader_that_needs_more_blocks() {
    let [base, head] =
        ["scale", "scale-changed"].map(|name| fixture(&format!("shaders/{name}.spv")));
    let (code, kernels) = compare(&base, &head);
    assert_eq!(code, 1);
    assert_eq!(
        Vec::from_iter(regressions(&kernels)),
        ["SPV005 now needs Float64, for a 64-bit float"]
    );
    assert_eq!(compare(&head, &base).0, 0);
    let source = &kernels[0].1["new_findings"][0]["source"];
    assert!(source.is_null(), "no script of this checkout defines it");
}

#[test]
#[ignore = "needs glslang"]
fn a_new_type_points_at_the_line_that_uses_it() {
    let build = Build::new();
    fs::copy(fixture("shaders/scale.comp"), build.path("scale.comp")).unwrap();
    build.run("glslang", "-V -g scale.comp -o base.spv");
    build.run("glslang", "-V -g -DCHANGED scale.comp -o head.spv");
    let (_, kernels) = compare(&build.path("base.spv"), &build.path("head.spv"));
    let finding = &kernels[0].1["new_findings"][0];
    assert_eq!(finding["code"], "SPV005");
    assert!(text(&finding["source"]["path"]).ends_with("scale.comp"));
    assert_eq!(finding["source"]["line"], 15);
}

#[test]
#[ignore = "needs pip to download the wheels"]
fn published_wheels_show_what_changed_between_them() {
    let wheels = |base, head| compare(&bitsandbytes(base, LINUX), &bitsandbytes(head, LINUX));
    let (code, kernels) = wheels("0.49.0", "0.49.1");
    assert_eq!((code, kernels.len()), (0, 13_430));

    let (_, kernels) = wheels("0.49.2", "0.50.0");
    let library = kernels
        .iter()
        .filter(|(file, _)| file.ends_with("cuda128.so"));
    let changes = library.filter_map(|(_, kernel)| {
        let mut metrics = kernel["metrics"].as_array().unwrap().iter();
        let registers = metrics.find(|metric| metric["label"] == "registers/thread")?;
        let (before, after) = (&registers["before"], &registers["after"]);
        let (name, arch) = (text(&kernel["display_name"]), text(&kernel["arch"]));
        (before != after).then(|| {
            format!(
                "{} {arch} {before} {after}",
                name.split('(').next().unwrap()
            )
        })
    });
    let changes = Vec::from_iter(changes);
    assert_eq!(changes.len(), 10, "{changes:#?}");
    for change in [
        "kOptimizer32bit1State<__nv_bfloat16, 5> sm_70 40 48",
        "kOptimizer32bit1State<__half, 5> sm_120 48 44",
    ] {
        assert!(
            changes.iter().any(|found| found.ends_with(change)),
            "{changes:#?}"
        );
    }
}
