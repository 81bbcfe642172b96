//! Trees, files and groups on the two sides of a comparison.

use crate::run::{Project, SPILL, codes, edit, list, scenario};

const FP64: &str = "accidental-double-literal";
const TOP_K: &str = "registers-cross-occupancy-step";

#[test]
fn two_files_compare_whatever_their_names() {
    let project = Project::new();
    project
        .write("a.ptx", scenario(SPILL, "base"))
        .write("b.ptx", scenario(SPILL, "head"));
    let report = project.json("--baseline a.ptx b.ptx");
    assert_eq!(
        (report.code, &report.json["summary"]["blocking"]),
        (0, &true.into())
    );
    let diff = &report.json["diffs"][0];
    assert_eq!([&diff["baseline"], &diff["current"]], ["a.ptx", "b.ptx"]);
    let metrics = list(&report.kernel("lorenz96")["metrics"]);
    let spill =
        serde_json::json!({"label": "spill (B)", "before": 0, "after": 228, "regression": true});
    assert!(metrics.contains(&spill), "{metrics:?}");
}

#[test]
fn an_unchanged_kernel_is_listed_without_figures() {
    let report = Project::of_scenario(SPILL).gate("");
    assert_eq!(report.kernel("saxpy")["verdict"], "unchanged");
    assert_eq!(report.measured(), 1);
}

#[test]
fn equal_file_names_in_different_folders_stay_apart() {
    let project = Project::new();
    for side in ["base", "head"] {
        project.write(&format!("{side}/k.ptx"), scenario(SPILL, "head"));
        project.write(&format!("{side}/x/k.ptx"), scenario(SPILL, "base"));
        project.write(&format!("{side}/y/k.ptx"), scenario(FP64, "head"));
    }
    let report = project.gate("");
    assert_eq!((report.code, report.verdicts()), (0, vec!["unchanged"; 5]));
}

#[test]
fn a_moved_kernel_is_still_compared() {
    let project = Project::of(&scenario(FP64, "base"), &scenario(TOP_K, "base"));
    project.write("base/other.ptx", scenario(TOP_K, "base"));
    project.write("head/deep/moved.ptx", scenario(FP64, "head"));
    let report = project.gate("");
    assert_eq!(report.verdicts(), ["regressed", "unchanged"]);
    assert_eq!(codes(report.kernel("gelu"), true), ["PTX003"]);
}

#[test]
fn a_pure_rename_changes_nothing() {
    let base = scenario(SPILL, "head");
    let report = Project::of(&base, &base.replace("8lorenz96", "7weather")).gate("");
    assert_eq!((report.code, report.measured()), (0, 0));
    assert_eq!(report.kernel("weather")["baseline_name"], "_Z8lorenz96Pfif");
}

#[test]
fn a_deleted_file_is_reported_and_blocks_only_when_most_kernels_go() {
    let project = Project::of(&scenario(FP64, "base"), &scenario(FP64, "base"));
    project.write("base/gone.ptx", scenario(TOP_K, "base"));
    let report = project.gate("");
    assert_eq!(
        (report.code, report.verdicts()),
        (0, vec!["removed", "unchanged"])
    );

    project.write("base/gone-too.ptx", scenario(SPILL, "base"));
    let report = project.gate("");
    assert_eq!(
        (report.code, &report.json["findings"][0]["code"]),
        (1, &"PTX016".into())
    );
}

#[test]
fn each_architecture_is_compared_with_itself() {
    let project = Project::new();
    let built_for = |side, arch| edit(&scenario(FP64, side), "sm_89", arch);
    for (arch, head) in [("sm_75", "base"), ("sm_90", "base"), ("sm_120", "head")] {
        project.write(&format!("base/{arch}.ptx"), built_for("base", arch));
        project.write(&format!("head/k.{arch}.ptx"), built_for(head, arch));
    }
    let report = project.gate("");
    let blocking = report
        .kernels()
        .into_iter()
        .filter(|kernel| kernel["blocking"] == true);
    assert_eq!(
        blocking.map(|kernel| &kernel["arch"]).collect::<Vec<_>>(),
        ["sm_120"]
    );
}

#[test]
fn a_shared_array_is_charged_only_to_kernels_that_use_it() {
    let base = scenario(FP64, "base");
    for array in [
        ".shared .align 4 .b8 unused[40000];",
        ".extern .shared .align 16 .b8 any[];",
    ] {
        let project = Project::of(&base, &format!("{base}{array}\n"));
        for figures in ["--ptxas", "--no-ptxas"] {
            assert_eq!(project.gate(figures).verdicts(), ["unchanged"]);
            assert_eq!(
                project.json(&format!("head {figures}")).kernel("gelu")["shared_bytes"],
                0
            );
        }
    }
}

/// Equal names in hashed folders, as Triton writes them.
fn group(base: &[String], head: &[String]) -> Project {
    let project = Project::new();
    for (side, members) in [("base", base), ("head", head)] {
        for (index, member) in members.iter().enumerate() {
            // A different constant on each side, so that no digest pairs them.
            let salt = if side == "base" { 5 } else { 7 } + 10 * index;
            let salted = edit(member, "ret;", &format!("nanosleep.u32 {salt}; ret;"));
            project.write(&format!("{side}/{side}{index}/k.ptx"), salted);
        }
    }
    project
}

#[test]
fn equal_candidates_are_compared_worst_against_worst() {
    let [light, heavy] = ["base", "head"].map(|side| scenario(TOP_K, side));
    let same = group(
        &[light.clone(), heavy.clone()],
        &[heavy.clone(), light.clone()],
    )
    .gate("");
    assert_eq!(
        (same.code, &same.kernels()[0]["group_size"]),
        (0, &2.into())
    );
    let worse = group(&[light, heavy.clone()], &[heavy.clone(), heavy]).gate("");
    assert_eq!(
        (worse.code, worse.verdicts()),
        (1, vec!["regressed", "unchanged"])
    );
}

#[test]
fn a_changed_toolkit_opens_the_report_and_nothing_counts_as_unchanged() {
    let head = scenario(SPILL, "base");
    let report = Project::of(&edit(&head, "13.2, V13.2.51", "13.1, V13.1.80"), &head).gate("");
    assert_eq!(report.json["notes"][0]["kind"], "toolchain-changed");
    assert_eq!((report.code, report.measured()), (0, 2));
}

#[test]
fn a_base_that_ptxas_refuses_lets_the_fix_merge() {
    let head = scenario(FP64, "base");
    let report = Project::of(&edit(&head, "ret;", "bra NOWHERE;"), &head).gate("");
    assert_eq!((report.code, report.verdicts()), (0, vec!["added"]));
    report.notes("count as added");
}

#[test]
fn deny_fails_on_what_is_new_and_not_on_what_was_there() {
    let project = Project::of_scenario("dynamic-index-local-array");
    for deny in ["error", "PTX001", "all"] {
        assert_eq!(
            project
                .run(&format!("--baseline base head --deny {deny}"))
                .code,
            1
        );
    }
    assert_eq!(project.run("--baseline base head --deny PTX002").code, 0);
    let existing = Project::of_scenario("edit-beside-existing-spills");
    assert_eq!(
        existing
            .run("--baseline base head --deny error,PTX002")
            .code,
        0
    );
    assert_eq!(existing.run("head --deny PTX002").code, 1);
}
