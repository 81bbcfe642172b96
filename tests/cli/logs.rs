//! Figures from a saved build log, and from each release of ptxas.

use std::process::Command;

use crate::run::{self, Project, SPILL, codes, edit, fixture, scenario, scenario_log};
use crate::support;

fn spills_by(log: impl AsRef<[u8]>) -> serde_json::Value {
    let project = Project::of_scenario(SPILL);
    let report = project
        .write("build.log", log)
        .json("head --no-ptxas --ptxas-report build.log");
    report.kernel("lorenz96")["spill_store_bytes"].clone()
}

#[test]
fn a_whole_build_log_is_read() {
    let log = scenario_log(SPILL, "head");
    let other_arch = scenario_log(SPILL, "base").replace("' for 'sm_", "' for 'sm_1");
    let stamp = |line| {
        format!(
            "2027-01-02T10:00:00.1234567Z {line}\r\n2027-01-02T10:00:01Z [ 50%] Building CXX object a.o\r\n"
        )
    };
    let stamped: String = log.lines().map(stamp).collect();
    let wide = format!("\u{feff}{stamped}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for log in [
        format!("{other_arch}{log}{other_arch}\0").into_bytes(),
        stamped.into_bytes(),
        wide,
    ] {
        assert_eq!(spills_by(log), 228);
    }
}

#[test]
fn two_entries_that_disagree_give_no_figure() {
    assert!(spills_by(scenario_log(SPILL, "head") + &scenario_log(SPILL, "base")).is_null());
}

#[test]
fn a_comparison_needs_a_log_for_each_side() {
    let project = Project::of_scenario(SPILL);
    project
        .write("old.log", scenario_log(SPILL, "base"))
        .write("new.log", scenario_log(SPILL, "head"));
    project
        .run("--baseline base head --ptxas-report new.log")
        .refused(&["--baseline-ptxas-report"]);
    let report = project.gate("--no-ptxas --ptxas-report new.log --baseline-ptxas-report old.log");
    assert_eq!(codes(report.kernel("lorenz96"), true), ["PTX002"]);
}

#[test]
fn the_wrong_log_is_refused() {
    let project = Project::of_scenario(SPILL);
    for log in [String::new(), scenario_log("lost-tensor-cores", "base")] {
        project
            .write("build.log", log)
            .run("head --ptxas-report build.log")
            .refused(&["none of these kernels"]);
    }
}

#[test]
fn each_release_gives_the_same_figures_run_by_us_and_through_its_log() {
    let project = Project::new();
    project.write(
        "k.ptx",
        edit(&scenario(SPILL, "head"), ".version 9.2", ".version 7.8").replace("sm_86", "sm_80"),
    );
    project.write(
        "callee.ptx",
        edit(
            &fixture("modes/callee_spills.ptx"),
            ".version 9.2",
            ".version 7.8",
        ),
    );
    for release in ["11.8", "12.4", "12.9", "13.2", "13.5"] {
        for (file, name) in [("k.ptx", "lorenz96"), ("callee.ptx", "caller")] {
            let ptxas = support::ptxas(release);
            let mut direct = Command::new(&ptxas);
            direct
                .args(["-v", "-arch=sm_80", "-o", "/dev/null"])
                .arg(project.path(file));
            let log = run::finish(&mut direct).err;
            project.write("build.log", &log);

            let ours = run::report(project.command(file).env("PTXLINT_PTXAS", &ptxas));
            let logged = project.json(&format!("{file} --no-ptxas --ptxas-report build.log"));
            let kernel = ours.kernel(name);
            assert_eq!(kernel, logged.kernel(name), "{release}");
            assert!(log.contains(&format!("Used {} registers", kernel["regs_per_thread"])));
            let stores = log
                .split(" bytes spill stores")
                .filter_map(|before| before.rsplit(' ').next()?.parse::<u64>().ok());
            let stores: u64 = stores.sum();
            assert!(
                stores > 0 && kernel["spill_store_bytes"] == stores,
                "{release}: {log}"
            );
        }
    }
}
