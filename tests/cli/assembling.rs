//! What reaches ptxas, what the cache remembers, and what happens when ptxas fails.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::run::{self, Project, Report, SPILL, fixture, scenario};
use crate::support;

/// A ptxas that does `first` before it assembles anything.
fn wrapped(project: &Project, first: &str) -> PathBuf {
    let real = support::ptxas("13.2");
    let body = format!(
        "[ \"$1\" = --version ] || {{ {first}; }}\nexec '{}' \"$@\"",
        real.display()
    );
    project.script("bin/ptxas", &body)
}

/// The report, and how many kernels ptxas was given.
fn counted(project: &Project, arguments: &str) -> (Report, usize) {
    let given = project.write("given", "").path("given");
    let record = format!(
        "for a; do case $a in *.ptx) /bin/cat \"$a\" >> '{}';; esac; done",
        given.display()
    );
    let report = run::report(
        project
            .command(arguments)
            .env("PTXLINT_PTXAS", wrapped(project, &record)),
    );
    (
        report,
        fs::read_to_string(given).unwrap().matches(".entry").count(),
    )
}

#[test]
fn only_a_changed_kernel_reaches_ptxas() {
    assert_eq!(
        counted(&Project::of_scenario(SPILL), "--baseline base head").1,
        2
    );
    for name in [
        "comment-only-edit",
        "anonymous-namespace-hash",
        "file-renamed",
    ] {
        assert_eq!(
            counted(&Project::of_scenario(name), "--baseline base head").1,
            0,
            "{name}"
        );
    }
}

#[test]
fn equal_kernels_are_assembled_once() {
    let project = Project::of(
        &scenario(SPILL, "head"),
        &scenario(SPILL, "head").replace("5saxpy", "5other"),
    );
    let (report, given) = counted(&project, "base head --jobs 1");
    assert_eq!((report.measured(), given), (4, 2));
}

#[test]
fn the_cache_spares_ptxas_and_is_harmless_when_damaged() {
    let project = Project::of_scenario(SPILL);
    let (cold, given) = counted(&project, "head");
    assert_eq!(given, 2);
    let check = |arguments, expected| {
        let (report, given) = counted(&project, arguments);
        assert_eq!((&report.json, given), (&cold.json, expected));
    };
    check("head", 0);
    check("head --no-cache", 2);
    for entry in walkdir::WalkDir::new(project.path("cache")).min_depth(3) {
        let path = entry.unwrap().into_path();
        fs::write(
            &path,
            fs::read_to_string(&path)
                .unwrap()
                .replace("\"registers\":", "\"registers\":1"),
        )
        .unwrap();
    }
    check("head", 2);
    fs::remove_dir_all(project.path("cache")).unwrap();
    project.write("cache", "no folder can be made here");
    check("head", 2);
}

#[test]
fn the_cache_keeps_architectures_and_flags_apart() {
    let project = Project::of_scenario(SPILL);
    counted(&project, "head");
    assert_eq!(counted(&project, "head --arch sm_90").1, 2);
    assert_eq!(
        counted(
            project.write("ptxlint.toml", "ptxas-args = ['-O1']"),
            "head"
        )
        .1,
        2
    );
}

#[test]
fn parallel_runs_share_a_cache_and_slices_agree_with_the_whole_module() {
    let project = Project::new();
    project.write("k.ptx", fixture("gate/head/gate.ptx"));
    let mut whole = Command::new(support::ptxas("13.2"));
    whole
        .args(["-v", "-arch=sm_80", "-o", "/dev/null"])
        .arg(project.path("k.ptx"));
    project.write("whole.log", run::finish(&mut whole).err);
    let expected = project.json("k.ptx --no-ptxas --ptxas-report whole.log");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(project.json("k.ptx").kernels(), expected.kernels()));
        }
    });
    assert_eq!(project.json("k.ptx").kernels(), expected.kernels());
}

#[test]
fn a_ptxas_that_crashes_or_says_nothing_exits_2() {
    let project = Project::of_scenario(SPILL);
    for (first, words) in [
        ("kill -SEGV $$", "crashed"),
        ("exit 0", "printed no figures"),
    ] {
        let mut command = project.command("--baseline base head");
        run::finish(command.env("PTXLINT_PTXAS", wrapped(&project, first)))
            .refused(&["head/k.ptx", words]);
    }
}

#[test]
fn an_interrupt_leaves_no_ptxas_no_report_and_no_files() {
    let project = Project::of_scenario(SPILL);
    let started = project.path("started");
    let ptxas = wrapped(
        &project,
        &format!("echo $$ > '{}'; exec /bin/sleep 60", started.display()),
    );
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command("head --output report.txt");
    command
        .env("PTXLINT_PTXAS", ptxas)
        .env("TMPDIR", project.path("tmp"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let ptxas_id = loop {
        match fs::read_to_string(&started) {
            Ok(id) if id.ends_with('\n') => break id,
            _ => assert!(child.try_wait().unwrap().is_none()),
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    let interrupt = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &interrupt])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!Path::new("/proc").join(ptxas_id.trim()).exists());
    assert!(!project.path("report.txt").exists());
    assert_eq!(project.path("tmp").read_dir().unwrap().count(), 0);
}
