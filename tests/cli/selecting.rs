//! Which ptxas is used, and its installation.

use std::process::Command;

use crate::run::{self, Project, SPILL, edit, scenario};
use crate::support;

/// With only these releases on the path.
fn with_local(project: &Project, releases: &[&str], arguments: &str) -> Command {
    let folders = releases
        .iter()
        .map(|release| support::ptxas(release).parent().unwrap().to_owned());
    let mut command = project.command(arguments);
    command
        .env_clear()
        .env("PATH", std::env::join_paths(folders).unwrap());
    command
        .env("HOME", project.path("home"))
        .env("PTXLINT_CACHE_DIR", project.path("cache"));
    command
}

fn built_by(release: &str, version: &str) -> String {
    let module = edit(&scenario(SPILL, "head"), "13.2, V13.2.51", release);
    edit(&module, ".version 9.2", &format!(".version {version}"))
}

fn used(command: &mut Command) -> serde_json::Value {
    run::report(command).json["measured_with"].clone()
}

#[test]
fn the_release_in_the_header_comes_first_then_any_that_accepts() {
    let project = Project::of(
        &built_by("12.4, V12.4.131", "8.4"),
        &built_by("12.8, V12.8.93", "8.7"),
    );
    assert_eq!(
        used(&mut with_local(&project, &["13.2", "12.4"], "base"))[0],
        "ptxas 12.4.131"
    );
    assert_eq!(
        used(&mut with_local(&project, &["12.4", "13.2"], "head"))[0],
        "ptxas 13.2.51"
    );
}

#[test]
fn sides_from_different_toolkits_each_use_their_own() {
    let project = Project::of(
        &built_by("12.4, V12.4.131", "8.4"),
        &built_by("12.9, V12.9.86", "8.8"),
    );
    let used = used(&mut with_local(
        &project,
        &["12.9", "12.4"],
        "--baseline base head",
    ));
    assert_eq!(used, serde_json::json!(["ptxas 12.4.131", "ptxas 12.9.86"]));
}

#[test]
fn without_a_ptxas_figures_are_estimated_or_the_run_fails() {
    // No toolkit that this machine may have knows such a version.
    let project = Project::of(&built_by("99.0, V99.0.1", "99.0"), "");
    run::report(&mut with_local(&project, &["12.4"], "base")).notes("no suitable ptxas");
    run::finish(&mut with_local(
        &project,
        &["12.4"],
        "base --ptxas --offline",
    ))
    .refused(&["base/k.ptx", "found no ptxas"]);
    run::finish(&mut with_local(&project, &[], "base --ptxas")).refused(&["cannot install ptxas"]);
    run::finish(project.command("base").env("PTXLINT_PTXAS", "absent")).refused(&["PTXLINT_PTXAS"]);
}

#[test]
fn a_program_in_the_workspace_is_never_run() {
    let project = Project::of_scenario(SPILL);
    project.script(
        "bin/ptxas",
        &format!("echo > '{}'", project.path("ran").display()),
    );
    let mut command = with_local(&project, &[], "head");
    command.env("GITHUB_WORKSPACE", project.path(""));
    command.env(
        "PATH",
        std::env::join_paths([project.path("bin"), "bin".into()]).unwrap(),
    );
    assert_eq!(run::report(&mut command).code, 0);
    assert!(!project.path("ran").exists());
}

#[test]
#[ignore = "needs pip's index, and a machine without a ptxas of its own"]
fn the_named_release_or_a_pinned_one_is_installed_once() {
    let nameless = built_by("none", "8.4");
    let project = Project::of(&built_by("12.6, V12.6.85", "8.5"), &nameless);
    project.write(
        "old/k.ptx",
        built_by("none", "7.0")
            .replace("sm_86", "sm_37")
            .replace("sm_80", "sm_37"),
    );
    project.write("new/k.ptx", built_by("none", "9.2"));
    // The other tests' nvcc has a ptxas beside it, and so may a virtual environment.
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::split_paths(&path)
        .filter(|folder| !folder.join("ptxas").exists() && !folder.join("activate").exists());
    let path = std::env::join_paths(path).unwrap();
    for (side, release) in [
        ("base", "12.6.85"),
        ("head", "12.9.86"),
        ("old", "11.8.89"),
        ("new", "13.5.37"),
    ] {
        for flags in ["--ptxas", "--ptxas --offline"] {
            let mut command = project.command(&format!("{side} {flags}"));
            command.env_remove("PTXLINT_PTXAS").env("PATH", &path);
            assert_eq!(used(&mut command)[0], format!("ptxas {release}"));
        }
    }
}
