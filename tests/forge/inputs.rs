//! The action's inputs and the flags of `ci`.

use std::fs;
use std::path::Path;

use crate::rig::Rig;
use crate::stand_in::TOKEN;
use crate::stand_in::world::Code;
use crate::support;

/// The names in a section of `action.yml`, each with its default.
fn declared(section: &str) -> Vec<(String, String)> {
    let action =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("action.yml")).unwrap();
    let lines = action.lines().skip_while(|line| *line != section).skip(1);
    let mut names: Vec<(String, String)> = Vec::new();
    for line in lines.take_while(|line| !line.is_empty()) {
        if let Some(default) = line.strip_prefix("    default: ") {
            names.last_mut().unwrap().1 = default
                .trim_matches('"')
                .replace("${{ github.token }}", TOKEN);
        } else if !line.starts_with("    ") {
            names.push((line.trim_matches([' ', ':']).into(), String::new()));
        }
    }
    names
}

#[test]
fn the_action_declares_exactly_the_flags_and_outputs_that_exist() {
    let help = support::ptxlint()
        .args(["ci", "-h"])
        .output()
        .unwrap()
        .stdout;
    let help = String::from_utf8(help).unwrap();
    let flags = help
        .lines()
        .filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next());
    let inputs = declared("inputs:");
    assert_eq!(
        flags.collect::<Vec<_>>(),
        inputs.iter().map(|(name, _)| name).collect::<Vec<_>>()
    );

    let mut rig = Rig::github(|_| {});
    for (name, default) in &inputs {
        rig.input(name, default);
    }
    let mut outputs: Vec<_> = declared("outputs:")
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    outputs.sort();
    assert_eq!(
        rig.run()
            .gives("blocked")
            .outputs
            .into_keys()
            .collect::<Vec<_>>(),
        outputs
    );
}

#[test]
fn inputs_are_read_as_people_type_them() {
    let mut rig = Rig::github(|_| {});
    rig.input("token", &format!(" {TOKEN}\n"))
        .input("artifact", " ptx ,\n");
    rig.input("comment", "False ")
        .input("sarif", " NO")
        .input("missing-baseline", " Fail");
    rig.input("deny", " PTX003,\r\n PTX002 \n")
        .input("arch", "SM_80 ")
        .input("block-size", " 256");
    let job = rig
        .input("sarif-file", " out/my report.json\n")
        .run()
        .gives("blocked");
    assert!(job.requests.iter().all(|request| request.method == "GET"));
    assert_eq!(rig.json("out/my report.json")["version"], "2.1.0");
    assert_eq!(job.outputs["json-file"], "out/my report.report.json");
}

#[test]
fn only_the_word_none_opens_the_gate() {
    let mut rig = Rig::github(|_| {});
    rig.input("deny", " \n").run().gives("blocked");
    rig.input("deny", "None")
        .run()
        .gives("passed")
        .says("::warning file=src/ode.cu");
}

#[test]
fn a_mistyped_input_is_named() {
    let typos = [
        ("comment", "flase"),
        ("deny", "regresion"),
        ("missing-baseline", "skip"),
        ("block-size", "256 threads"),
        ("block-size", "0"),
        ("arch", "ampere"),
        ("artifact", "ptx-["),
        ("path", "nowhere/*.ptx"),
        ("token", "two words"),
    ];
    for (name, value) in typos {
        let words = name.split('-').next().unwrap();
        Rig::github(|_| {})
            .input(name, value)
            .run()
            .exits(2)
            .says(words);
    }
}

#[test]
fn local_files_take_the_place_of_either_artifact_and_flags_outrank_inputs() {
    let mut rig = Rig::github(|_| {});
    rig.write("new/deep/ode.ptx", Code::Spilling.ptx());
    rig.write("old/ode.ptx", Code::Spilling.ptx());
    rig.input("path", "new/**/*.ptx").run().gives("blocked");
    let job = rig.input("baseline-path", "old").run().gives("passed");
    assert!(
        job.api_requests()
            .iter()
            .all(|route| !route.contains("/actions/"))
    );
    rig.run_as(rig.command().args(["--baseline-path", "absent"]))
        .exits(2)
        .says("absent");
}

#[test]
fn outside_a_job_the_command_line_is_suggested() {
    let mut rig = Rig::github(|_| {});
    rig.variables.clear();
    rig.run().exits(2).says("ptxlint --baseline");
}

#[cfg(unix)]
#[test]
fn reports_replace_links_and_are_readable_by_later_steps() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let rig = Rig::github(|_| {});
    rig.write("../precious", "kept");
    symlink("../precious", rig.path("ptxlint.sarif")).unwrap();
    rig.run().gives("blocked");
    assert_eq!(fs::read_to_string(rig.path("../precious")).unwrap(), "kept");
    let mode = |path| {
        rig.path(path)
            .symlink_metadata()
            .unwrap()
            .permissions()
            .mode()
    };
    assert_eq!(mode("ptxlint.sarif"), mode("src/ode.cu"));
    assert_eq!(fs::read_dir(rig.path("")).unwrap().count(), 4);
}
