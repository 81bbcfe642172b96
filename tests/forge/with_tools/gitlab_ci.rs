//! The GitLab example and the component, run by gitlab-ci-local against the stand-in.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::node_modules;
use crate::rig::Rig;

/// Runs a pipeline whose `ptx` job builds the spilling source with the real nvcc.
fn assert_blocks(files: &[(&str, String)]) {
    let mut rig = Rig::gitlab(|_| {});
    // The jobs run in shells, and not in the folder that gitlab-ci-local names for an image.
    rig.set("CI_PROJECT_DIR", ".");
    for (name, text) in files {
        rig.write(name, text);
    }
    let git = "git init -q -b feature && git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm t";
    assert!(
        Command::new("sh")
            .args(["-c", git])
            .current_dir(rig.path(""))
            .status()
            .unwrap()
            .success()
    );

    let ptxlint = rig.command();
    let inherited = std::env::var("PATH").unwrap();
    let folder = Path::new(ptxlint.get_program()).parent().unwrap();
    let mut pipeline = Command::new("node");
    pipeline
        .arg(node_modules().join(".bin/gitlab-ci-local"))
        .args(["--force-shell-executor", "--shell-isolation", "--no-color"]);
    pipeline
        .env_clear()
        .env("PATH", format!("{}:{inherited}", folder.display()))
        .env("HOME", rig.path(".."));
    for (name, value) in ptxlint.get_envs() {
        pipeline.arg(format!(
            "--variable={}={}",
            name.display(),
            value.unwrap().display()
        ));
    }
    rig.run_as(pipeline.current_dir(rig.path("")))
        .gives("blocked");
    assert!(
        rig.comments()[0].contains("src/ode.cu#L"),
        "{:?}",
        rig.comments()
    );
}

fn file(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

#[test]
#[ignore = "needs gitlab-ci-local and nvcc"]
fn the_example_blocks_a_spill() {
    assert_blocks(&[(".gitlab-ci.yml", file("examples/workflows/gitlab-ci.yml"))]);
}

#[test]
#[ignore = "needs gitlab-ci-local and nvcc"]
fn the_component_blocks_a_spill() {
    let example = file("examples/workflows/gitlab-ci.yml");
    let (build, _) = example.split_once("\nptxlint:").unwrap();
    let pipeline =
        format!("include:\n  - local: component.yml\n    inputs: {{ deny: PTX002 }}\n{build}");
    assert_blocks(&[
        (".gitlab-ci.yml", pipeline),
        ("component.yml", file("templates/ptxlint.yml")),
    ]);
}
