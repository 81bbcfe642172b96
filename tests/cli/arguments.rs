//! Flags and commands.

use std::process::Stdio;

use crate::run::{Project, SPILL};

#[test]
fn a_mistake_never_passes() {
    let project = Project::of_scenario(SPILL);
    for (arguments, words) in [
        ("head --deny erorr", "did you mean `error`"),
        ("head --deny regression", "--baseline"),
        ("head --deny=", "empty"),
        ("head --block-size 0", "1 to 1024"),
        ("head --block-size 2048", "1 to 1024"),
        ("head --arch ampere", "sm_80"),
        ("head --ptxas --no-ptxas", "--no-ptxas"),
        ("head --json --format sarif", "--json"),
        ("head --jobs 0", "--jobs"),
        ("head --config absent.toml", "absent.toml"),
        ("head --baseline-config x.toml", "--baseline"),
        ("head --jsno", "--json"),
        ("explain spils", "spills"),
        ("", "PATH"),
    ] {
        project.run(arguments).refused(&[words]);
    }
}

#[test]
fn the_commands_that_only_print_exit_0() {
    let project = Project::new();
    for (arguments, words) in [
        ("--list-lints", "PTX017"),
        ("--help", "--ptxas-report"),
        ("--version", env!("CARGO_PKG_VERSION")),
        ("explain ptx002", "Triton"),
        ("explain occupancy", "down-to"),
        ("completions bash", "--baseline"),
        ("schema", "dynamic-shared"),
    ] {
        let outcome = project.run(arguments);
        assert!(
            outcome.code == 0 && outcome.out.contains(words),
            "{arguments}"
        );
    }
}

#[test]
fn every_format_gives_the_same_exit_code_and_goes_where_it_is_told() {
    let project = Project::of_scenario(SPILL);
    for format in ["text", "json", "sarif", "markdown", "html", "code-quality"] {
        let outcome = project.run(&format!(
            "--baseline base head --deny regression --format {format} --output out/report --jobs 1"
        ));
        assert_eq!((outcome.code, &*outcome.out), (1, ""), "{format}");
        let report = std::fs::read_to_string(project.path("out/report")).unwrap();
        assert!(report.contains("lorenz96"), "{format}");
    }
}

#[test]
fn all_lists_unchanged_kernels_too() {
    let project = Project::of_scenario(SPILL);
    assert!(
        !project
            .run("--baseline base head --no-color")
            .out
            .contains("saxpy")
    );
    assert!(
        project
            .run("--baseline base head --all")
            .out
            .contains("saxpy")
    );
}

#[test]
fn a_closed_pipe_changes_no_verdict() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::of_scenario(SPILL);
    let mut command = project.command("--baseline base head --deny regression");
    let status = command
        .stdout(writer)
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(1));
}
