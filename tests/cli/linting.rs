//! One build alone.

use std::fs::File;

use crate::run::{self, Project, SPILL, codes, edit, finding, fixture, scenario, text};

fn project(text: &str) -> Project {
    let project = Project::new();
    project.write("k.ptx", text);
    project
}

#[test]
fn a_spill_is_an_error_that_fails_only_when_denied() {
    let project = project(&scenario(SPILL, "head"));
    let report = project.json("k.ptx");
    assert_eq!(
        finding(report.kernel("lorenz96"), "PTX002")["severity"],
        "error"
    );
    assert_eq!(report.code, 0);
    for deny in [
        "error",
        "ERROR",
        "warning",
        "all",
        "ptx002",
        "spills",
        "PTX001,PTX002",
    ] {
        assert_eq!(
            project.run(&format!("k.ptx --deny {deny}")).code,
            1,
            "{deny}"
        );
    }
    assert_eq!(project.run("k.ptx --deny PTX003").code, 0);
}

#[test]
fn the_json_has_every_key_of_the_older_tool() {
    let report = project(&scenario(SPILL, "head")).json("k.ptx");
    let has = |value: &serde_json::Value, keys: &str| {
        keys.split(' ')
            .for_each(|key| assert!(value.get(key).is_some(), "{key}"));
    };
    let kernel = report.kernel("lorenz96");
    has(&report.json["files"][0], "path target kernels");
    has(&report.json["summary"], "error warning info");
    has(
        kernel,
        "name line arch arch_known regs_per_thread reg_source shared_bytes local_bytes",
    );
    has(
        kernel,
        "block_size occupancy blocks_per_sm limiter instructions fp64 findings",
    );
    has(&kernel["findings"][0], "code severity line message help");
}

#[test]
fn a_kernel_has_its_own_line_and_the_block_size_of_its_bounds() {
    let module = scenario(SPILL, "head");
    let report = project(&module).json("k.ptx");
    let line = module
        .lines()
        .position(|line| line.contains(".entry _Z8lorenz96"))
        .unwrap();
    let kernel = report.kernel("lorenz96");
    assert_eq!([&kernel["line"], &kernel["block_size"]], [line + 1, 256]);
}

#[test]
fn without_ptxas_nothing_is_made_up() {
    let report = project(&scenario(SPILL, "head")).json("k.ptx --no-ptxas");
    let kernel = report.kernel("lorenz96");
    assert_eq!(kernel["reg_source"], "virtual");
    assert!(kernel["spill_store_bytes"].is_null() && kernel["stack_bytes"].is_null());
    assert!(
        kernel["regs_per_thread"].as_u64() <= Some(64),
        "its launch bounds allow 64"
    );
    assert!(!codes(kernel, false).contains(&"PTX005"));
    report.notes("Spills (PTX002) were not checked");
}

#[test]
fn standard_input_with_a_mark_and_a_nul_gets_exact_figures() {
    let project = project(&format!("\u{feff}{}\0", scenario(SPILL, "head")));
    let input = File::open(project.path("k.ptx")).unwrap();
    let report = run::report(project.command("--ptxas -").stdin(input));
    assert_eq!(report.kernel("lorenz96")["spill_store_bytes"], 228);
}

#[test]
fn a_statement_after_a_location_counts() {
    let report =
        project(&scenario("accidental-double-literal", "head")).json("k.ptx --deny PTX003");
    assert_eq!(
        (report.code, &report.kernel("gelu")["fp64"]),
        (1, &6.into())
    );
}

#[test]
fn fp64_is_an_error_only_where_it_is_slow() {
    let project = project(&scenario("accidental-double-literal", "head"));
    for (arch, severity) in [
        ("sm_61", "error"),
        ("sm_120", "error"),
        ("sm_100", "warning"),
    ] {
        let report = project.json(&format!("k.ptx --no-ptxas --arch {arch}"));
        assert_eq!(
            finding(report.kernel("gelu"), "PTX003")["severity"],
            severity
        );
    }
}

#[test]
fn an_unknown_architecture_is_named_and_not_taken_for_another() {
    let report = project(&scenario(SPILL, "head")).json("k.ptx --arch sm_990");
    let kernel = report.kernel("saxpy");
    assert!(
        kernel["arch"] == "sm_990"
            && kernel["arch_known"] == false
            && kernel["occupancy"].is_null()
    );
    report.notes("sm_990 is unknown");
}

#[test]
fn a_kernel_that_cannot_launch_is_an_error() {
    let module = fixture("gate/head/gate.ptx");
    let report = project(&module).json("k.ptx --block-size 1024");
    let kernel = report.kernel("too_many_registers");
    assert_eq!(kernel["blocks_per_sm"], 0);
    assert_eq!(finding(kernel, "PTX011")["severity"], "error");

    let division = finding(report.kernel("division_appears"), "PTX004");
    let line = module
        .lines()
        .nth(division["line"].as_u64().unwrap() as usize - 1)
        .unwrap();
    assert!(line.contains("div.s32"), "{line}");
}

#[test]
fn an_unknown_instruction_or_directive_is_noted_and_fails_nothing() {
    let module = edit(
        &scenario(SPILL, "base"),
        "ret;",
        "teleport.sync.b32 %r1, {%r2}; ret;",
    );
    let report = project(&format!("{module}.novelty 3;\n")).json("k.ptx --no-ptxas --deny error");
    assert_eq!((report.code, report.kernels().len()), (0, 2));
    report.notes("teleport");
    report.notes(".novelty");
}

#[test]
fn debug_and_relocatable_builds_get_the_whole_modules_figures() {
    for (name, registers) in [("debug", 24), ("relocatable", 24)] {
        let report = project(&fixture(&format!("modes/{name}.ptx"))).json("k.ptx --ptxas");
        let kernel = report.kernel("caller");
        assert_eq!(
            (text(&kernel["arch"]), text(&kernel["reg_source"])),
            ("sm_80", "ptxas")
        );
        assert_eq!(kernel["regs_per_thread"], registers, "{name}");
        assert!(
            kernel["stack_bytes"].as_u64() >= Some(256),
            "{name}: {kernel:#}"
        );
    }
}

#[test]
fn numbas_exported_shared_arrays_do_not_make_a_module_relocatable() {
    let declarations = ".common .global .u64 environment;\n.visible .shared .align 4 .b8 tile[2048];\n.visible .entry";
    let module = edit(
        &scenario("accidental-double-literal", "base"),
        ".visible .entry",
        declarations,
    );
    let report = project(&edit(&module, "ret;", "st.shared.u32 [tile], %r1; ret;")).json("k.ptx");
    assert_eq!(report.kernel("gelu")["shared_bytes"], 2048);
}
