//! Each rule, and odd PTX that is valid, through the real program and real ptxas.

use std::collections::BTreeSet;

use ptxlint::ptx::Module;
use ptxlint::rules::validation::RULES;

use crate::{Assembler, Project, findings, support};

const HEADER: &str = ".version 8.8 .target sm_80 .address_size 64";
const REGISTERS: &str =
    ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 d; .reg .f32 f; .reg .f64 g;";
/// ptxas accepts these, if need be as a part to be linked.
const ACCEPTED: [&str; 4] = ["valid", "PTX113", "PTX114", "PTX117"];

/// Makes a module of what `cases.txt` gives for one.
pub fn module(case: &str) -> String {
    let (before, inside) = case.split_once("##").unwrap();
    let header = if before.starts_with(".version") {
        ""
    } else {
        HEADER
    };
    let kernel = format!(".entry k(.param .b64 input) {{\n{REGISTERS}\n{inside}\nret;\n}}");
    format!("{header}\n{before}\n{kernel}\n").replace("\\n", "\n")
}

#[test]
fn each_case_gets_its_code_and_ptxas_agrees() {
    let text = std::fs::read_to_string(support::fixture("validation/cases.txt")).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let cases: Vec<_> = lines.filter_map(|line| line.split_once(' ')).collect();
    let mut complaints = Vec::new();
    for &(code, case) in &cases {
        let text = module(case);
        let report = Project::new().with("k.ptx", &text).report(&["k.ptx"]);
        let found = findings(&report, "PTX1");
        let codes: BTreeSet<_> = found.iter().map(|finding| &finding[..6]).collect();
        if codes != [code].into_iter().filter(|&code| code != "valid").collect() {
            complaints.push(format!("{code} {case}\n  we say {found:?}"));
        }
        let objection = Assembler::of(&Module::parse(text.clone()).unwrap()).objection(&text);
        if objection.is_none() != ACCEPTED.contains(&code) {
            complaints.push(format!("{code} {case}\n  ptxas says {objection:?}"));
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));

    let lacks_case = |code: &&str| cases.iter().all(|case| case.0 != *code);
    let untested: Vec<_> = RULES
        .iter()
        .map(|rule| rule.code)
        .filter(lacks_case)
        .collect();
    assert_eq!(
        untested,
        ["PTX118", "PTX119"],
        "the policy has its own tests"
    );
}

#[test]
fn every_error_is_reported_with_its_line() {
    let text = module("## add.s32 r, r, d;\n bra nowhere;\n elect.sync r|p, -1;");
    let project = Project::new().with("k.ptx", &text);
    assert_eq!(
        findings(&project.report(&["k.ptx"]), "PTX1"),
        [
            "PTX107 line 5: operand 3 of `add.s32` must be a .b32, .u32, .s32 or .f16x2 register, \
            or an integer, but `d` is a .b64 register",
            "PTX104 line 6: there is no label `nowhere` in scope",
            "PTX116 line 7: `elect` needs sm_90, but the module declares sm_80",
        ]
    );
}

#[test]
fn what_the_table_lacks_is_one_note_and_no_failure() {
    let text = module("## teleport.b32 r, r; teleport.b32 r, 1; ld.global.sideways.b32 r, [d];");
    let project = Project::new().with("a.ptx", &text).with("b.ptx", &text);
    let report = project.report(&["--deny", "warning", "."]);
    assert_eq!(report["verdict"], "passed");
    for name in ["`teleport.b32`", "`ld.global.sideways.b32`"] {
        assert_eq!(report["notes"].to_string().matches(name).count(), 1);
    }
}

#[test]
fn only_a_new_error_blocks_a_change() {
    let project = Project::new()
        .with("old/k.ptx", &module("## bra nowhere;"))
        .with("moved/k.ptx", &module("## mov.b32 r, 1;\n bra nowhere;"))
        .with("worse/k.ptx", &module("## mov.b32 r, d;\n bra nowhere;"));
    let status = |head| {
        project
            .run(&["--deny", "regression", "--baseline", "old", head])
            .status
    };
    assert_eq!(status("moved").code(), Some(0));
    assert_eq!(status("worse").code(), Some(1));
}
