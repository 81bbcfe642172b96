//! Both sides of each threshold and exemption, on kernels that nvcc compiled.

use crate::run::{self, Project, codes, edit, finding, fixture, scenario, text};
use crate::support;

/// A kernel of `tests/fixtures/gate`, the rules that block it, and some that only report it.
const CASES: [(&str, &[&str], &[&str]); 42] = [
    ("local_grows_16_bytes", &[], &["PTX001"]),
    ("local_grows_32_bytes", &["PTX001"], &[]),
    ("local_grows_10_percent", &[], &["PTX001"]),
    ("local_grows_12_percent", &["PTX001"], &[]),
    ("slow_path_appears", &[], &["PTX001", "PTX003"]),
    ("slow_path_beside_an_array", &[], &["PTX003"]),
    ("array_beside_the_slow_path", &["PTX001"], &[]),
    ("callee_gets_an_array_and_fp64", &["PTX001", "PTX003"], &[]),
    ("bounds_cause_spills", &["PTX002"], &[]),
    ("spills_grow_a_little", &[], &["PTX002"]),
    ("spills_grow_a_lot", &["PTX002"], &[]),
    ("fp64_appears", &["PTX003"], &[]),
    ("fp64_grows", &[], &["PTX003"]),
    ("fp64_is_only_moved", &[], &["PTX005"]),
    ("fp64_after_a_label_and_a_block", &["PTX003"], &[]),
    ("falls_6_percent", &[], &["PTX006"]),
    ("falls_10_percent", &["PTX006"], &["PTX007"]),
    ("shared_grows_4_bytes", &[], &["PTX007"]),
    ("block_shrinks", &["PTX006"], &[]),
    ("half_lost_ends_spills", &[], &["PTX006"]),
    ("more_lost_ends_spills", &["PTX006"], &[]),
    ("still_meets_its_minimum", &[], &["PTX006"]),
    ("minimum_is_new", &["PTX006"], &[]),
    ("minimum_is_one", &["PTX006"], &[]),
    ("unbounded_falls_at_every_size", &["PTX006"], &["PTX011"]),
    ("unbounded_falls_at_some_sizes", &[], &["PTX006"]),
    ("bounds_appear", &[], &[]),
    ("bounds_dropped", &[], &["PTX009"]),
    ("dynamic_shared_of_unknown_size", &[], &["PTX006"]),
    ("dynamic_shared_appears", &[], &[]),
    ("too_many_registers", &["PTX011"], &[]),
    ("vectors_lost", &["PTX008"], &[]),
    ("some_vectors_lost", &[], &["PTX008"]),
    ("vectors_become_long_scalars", &[], &["PTX008"]),
    ("vectors_become_async_copies", &[], &[]),
    ("accesses_become_generic", &[], &["PTX013"]),
    ("division_appears", &[], &["PTX004"]),
    ("call_appears", &[], &["PTX010"]),
    ("parameters_grow", &[], &["PTX011"]),
    ("code_grows", &[], &["PTX017"]),
    ("pipeline", &["PTX014"], &[]),
    ("older_family", &[], &["PTX012"]),
];

#[test]
fn each_case_blocks_or_is_only_reported() {
    let report = run::gate(&support::fixture("gate"), &[]);
    assert_eq!(report.kernels().len(), CASES.len());
    for (name, blocking, reported) in CASES {
        let kernel = report.kernel(name);
        assert_eq!(codes(kernel, true), blocking, "{name}");
        let others = codes(kernel, false);
        assert!(
            reported.iter().all(|code| others.contains(code)),
            "{name}: {others:?}"
        );
    }
}

#[test]
fn removing_a_spill_is_a_gain_though_registers_rise() {
    let project = Project::of(
        &fixture("gate/head/gate.ptx"),
        &fixture("gate/base/gate.ptx"),
    );
    let report = project.gate("");
    let kernel = report.kernel("bounds_cause_spills");
    assert_eq!(kernel["verdict"], "improved");
    assert_eq!(kernel["fixed_findings"][0], "PTX002");
}

#[test]
fn an_estimate_never_blocks() {
    let report = run::gate(&support::fixture("gate"), &["--no-ptxas"]);
    for name in [
        "unbounded_falls_at_every_size",
        "too_many_registers",
        "spills_grow_a_lot",
    ] {
        assert_eq!(codes(report.kernel(name), true), [""; 0], "{name}");
    }
    for name in ["falls_10_percent", "block_shrinks"] {
        assert_eq!(codes(report.kernel(name), true), ["PTX006"], "{name}");
    }
}

#[test]
fn too_much_static_shared_memory_cannot_run() {
    let base = scenario("shared-memory-growth", "head");
    let project = Project::of(&base, &edit(&base, "[40960]", "[65536]"));
    for figures in ["--ptxas", "--no-ptxas"] {
        let report = project.gate(figures);
        assert_eq!(codes(report.kernel("reverse_tiles"), true), ["PTX011"]);
        assert_eq!(project.run(&format!("head --deny error {figures}")).code, 1);
    }
}

#[test]
fn too_much_constant_data_blocks_though_no_kernel_changed() {
    let base = scenario(run::SPILL, "base");
    let project = Project::of(&base, &format!("{base}.const .b8 table[70000];\n"));
    assert_eq!(codes(project.gate("").kernel("saxpy"), true), ["PTX011"]);
}

#[test]
fn an_added_kernel_blocks_for_its_spills_and_not_for_its_choices() {
    let project = Project::of(
        &scenario("lost-tensor-cores", "base"),
        &scenario("lost-tensor-cores", "base"),
    );
    project.write(
        "head/new.ptx",
        scenario("accidental-double-literal", "head"),
    );
    project.write(
        "head/newer.ptx",
        scenario("dynamic-index-local-array", "head"),
    );
    assert_eq!(project.gate("").code, 0);
    project.write("head/newest.ptx", scenario(run::SPILL, "head"));
    assert_eq!(codes(project.gate("").kernel("lorenz96"), true), ["PTX002"]);
}

#[test]
fn a_raised_version_names_its_driver_and_does_not_block() {
    let head = scenario("accidental-double-literal", "base");
    let report = Project::of(&edit(&head, ".version 9.2", ".version 7.8"), &head).gate("");
    let message = text(&finding(report.kernel("gelu"), "PTX015")["message"]);
    assert!(
        message.contains("from 7.8 to 9.2, which needs driver"),
        "{message}"
    );
    assert_eq!(report.code, 0);
}

#[test]
fn a_raised_target_blocks_whatever_arch_says() {
    let report = Project::of_scenario("target-raised").gate("--arch sm_90");
    assert_eq!(codes(report.kernel("saxpy"), true), ["PTX015"]);
}

#[test]
fn dropping_the_oldest_build_raises_the_target() {
    let [old, new] = ["base", "head"].map(|side| scenario("target-raised", side));
    let project = Project::of(&new, &new);
    project.write("head/old.ptx", &old);
    assert_eq!(project.gate("").code, 0);
    let report = project.json("--deny regression --baseline head base");
    assert_eq!(report.json["summary"]["regressed"], 2);
    assert_eq!(report.code, 1);
}

#[test]
fn shared_memory_that_the_linker_will_place_counts() {
    let base = fixture("modes/relocatable.ptx");
    for (size, code) in [("[40960]", "PTX006"), ("[65536]", "PTX011")] {
        let report = Project::of(&base, &edit(&base, "[4096]", size)).gate("--ptxas");
        let kernel = report.kernel("tiled<1024>");
        assert_eq!(
            (codes(kernel, true), &kernel["shared_bytes"]),
            (vec![code], &0.into())
        );
    }
}
