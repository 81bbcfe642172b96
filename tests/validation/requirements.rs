//! The least that a kernel needs, and what a comparison says when that rises.

use ptxlint::ptx::Module;
use ptxlint::validate::{Policy, Validator, combine};

use crate::cases::module;
use crate::{Assembler, Project, findings, modules_in, support};

const LOAD: &str = "ldmatrix.sync.aligned.m8n8.x1.b16 {r}, [d];";

#[test]
fn a_raised_target_names_the_instruction_and_its_source_line() {
    let callee = format!(
        ".file 1 \"gemm.cu\"\n.func load() {{ .reg .b32 r; .reg .b64 d;\n.loc 1 41 5\n{LOAD} ret; }}"
    );
    let head = format!(".version 7.0 .target sm_75 .address_size 64\n{callee} ## call load;");
    let project = Project::new()
        .with("gemm.cu", &"\n".repeat(50))
        .with(
            "base/k.ptx",
            &module(".version 7.0 .target sm_70 .address_size 64 ##"),
        )
        .with("head/k.ptx", &module(&head));
    let output = project.run(&["--deny", "regression", "--baseline", "base", "head"]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text.contains("now needs sm_75, for `ldmatrix`"), "{text}");
    assert!(text.contains("gemm.cu:41"), "{text}");
}

#[test]
fn a_raised_version_names_the_oldest_driver_and_does_not_block() {
    let project = Project::new()
        .with(
            "base/k.ptx",
            &module(".version 7.0 .target sm_80 .address_size 64 ##"),
        )
        .with(
            "head/k.ptx",
            &module(".version 8.4 .target sm_80 .address_size 64 ##"),
        );
    let report = project.report(&["--deny", "regression", "--baseline", "base", "head"]);
    let found = findings(&report, "PTX015").concat();
    assert_eq!(report["verdict"], "passed");
    assert!(
        found.contains("from 7.0 to 8.4, which needs driver R550"),
        "{found}"
    );
}

/// ptxas accepts each kernel of the fixtures at the target that we find, and not at the one before.
#[test]
fn the_minimum_is_the_true_one() {
    const TARGETS: &str = "sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 sm_75 sm_80 sm_86 \
        sm_87 sm_89 sm_90 sm_90a sm_100 sm_100f sm_100a";
    let policy = Policy::default();
    for (_, whole) in modules_in(&support::fixture("validation")) {
        for kernel in whole.kernels() {
            let module = Module::parse(whole.slice(&[kernel])).unwrap();
            let validator = Validator::new(&module, &policy, false);
            let needs = |id| validator.function(&module.body(id).unwrap()).requirements;
            let parts: Vec<_> = module.definitions().map(needs).collect();
            let least = combine(parts.iter()).target.map(|need| need.minimum);
            let least = least.as_deref().unwrap_or("sm_50");
            let objection = |target| {
                let text = module.text().replacen(&module.header.target, target, 1);
                Assembler::of(&module).objection(&text)
            };
            assert_eq!(objection(least), None);
            if let Some(before) = TARGETS.split(' ').take_while(|&each| each != least).last() {
                assert!(objection(before).is_some(), "{least}: {}", module.text());
            }
        }
    }
}
