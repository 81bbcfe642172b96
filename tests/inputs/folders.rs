//! Walking folders: what is passed over, links, and Triton's metadata.

use std::os::unix::fs::symlink;

use ptxlint::input::{TritonLaunch, discover};

use crate::build::{Build, outline, tiny_ptx, zip};

#[test]
fn other_files_are_passed_over_and_finding_nothing_is_an_error() {
    let build = Build::new();
    build.write("README.md", "<h1>Kernels</h1>");
    build.write("libc.so", "GROUP ( libc.so.6 )");
    build.write("notes.ptx.txt", tiny_ptx("k", 1));
    build.write("._k.ptx", [0, 5, 0x16, 7]);
    build.write("docs.zip", zip(&[("index.html", b"<html>")]));
    build.write("main.c", "int main() {}");
    build.run("cc", "main.c -o program");
    build.run("mkfifo", "pipe.ptx");
    assert!(build.refusal("").starts_with("found no GPU code in "));
    assert!(
        build
            .refusal("program")
            .starts_with("found no GPU code in program")
    );
    assert!(
        build
            .refusal("missing")
            .starts_with("cannot read missing: No such file")
    );

    build.write(".hidden/k.ptx", tiny_ptx("k", 1));
    assert_eq!(outline(&build.discover("")), [".hidden/k.ptx ptx"]);
    assert_eq!(outline(&build.discover(".hidden\\k.ptx")), ["k.ptx ptx"]);
    assert_eq!(
        outline(&build.discover("notes.ptx.txt")),
        ["notes.ptx.txt ptx"]
    );
}

#[test]
fn links_lead_to_each_file_once() {
    let build = Build::new();
    build.write("head/real/k.ptx", tiny_ptx("k", 1));
    build.write("base/k.ptx", tiny_ptx("k", 2));
    build.write("cache/out.ptx", tiny_ptx("k", 3));
    for (target, link) in [
        ("real/k.ptx", "head/alias.ptx"),
        ("real", "head/mirror"),
        (".", "head/real/here"),
        ("..", "head/up"),
        ("../cache", "head/outside"),
        ("../head", "cache/back"),
        ("itself.ptx", "head/itself.ptx"),
        ("nowhere", "head/dangling"),
    ] {
        symlink(target, build.path(link)).unwrap();
    }
    let inputs = discover(
        &[build.path("head"), build.path("head/real/k.ptx")],
        &|_| false,
    )
    .unwrap();
    assert_eq!(outline(&inputs), ["outside/out.ptx ptx", "real/k.ptx ptx"]);
    assert!(matches!(&inputs.notes[..], [note] if note.contains("itself.ptx was not checked")));

    symlink("nowhere", build.path("head/lost.ptx")).unwrap();
    assert!(
        build
            .refusal("head")
            .starts_with("head/lost.ptx: the link leads nowhere")
    );
}

#[test]
fn skipped_files_are_not_opened() {
    let build = Build::new();
    build.write("vendor/broken.cubin", "no");
    build.write(
        "a.zip",
        zip(&[
            ("vendor/broken.cubin", b"no"),
            ("k.ptx", tiny_ptx("k", 1).as_bytes()),
        ]),
    );
    let inputs = discover(&[build.path("")], &|path| path.contains("vendor/")).unwrap();
    assert_eq!(outline(&inputs), ["a.zip!k.ptx ptx"]);
}

#[test]
fn a_triton_cache_gives_one_unit_for_each_specialisation() {
    let build = Build::new();
    for (folder, shared) in [("cache/AAA", 1024), ("cache/BBB", 2048)] {
        build.write(&format!("{folder}/add.ptx"), tiny_ptx("add", 1));
        build.write(
            &format!("{folder}/add.json"),
            format!(r#"{{"num_warps": 4, "shared": {shared}}}"#),
        );
        build.write(&format!("{folder}/__grp__add.json"), "{}");
        build.cuda(
            "ptxas",
            &format!("-arch=sm_80 {folder}/add.ptx -o {folder}/add.cubin"),
        );
    }
    build.run("tar", "-czf cache.tgz -C cache .");
    let launch = |shared_bytes| {
        Some(TritonLaunch {
            block_size: 128,
            shared_bytes,
        })
    };
    for given in ["cache", "cache.tgz"] {
        let inputs = build.discover(given);
        assert_eq!(
            outline(&inputs),
            ["AAA/add.ptx ptx sm_80(add)", "BBB/add.ptx ptx sm_80(add)"]
        );
        let launches: Vec<_> = inputs
            .units
            .iter()
            .map(|unit| unit.triton().unwrap())
            .collect();
        assert_eq!(launches, [launch(1024), launch(2048)]);
    }
    assert_eq!(
        build.discover("cache/BBB/add.ptx").units[0]
            .triton()
            .unwrap(),
        launch(2048)
    );
}

#[test]
fn another_tools_json_is_ignored_and_broken_metadata_is_not() {
    let build = Build::new();
    build.write("k.ptx", tiny_ptx("k", 1));
    let launch = |json: &str| {
        build.write("k.json", json);
        build.discover("").units[0].triton()
    };
    assert_eq!(launch("// settings\n{}").unwrap(), None);
    for broken in [
        r#"{"num_warps": 4, "sha"#,
        r#"{"num_warps": -1, "shared": 0}"#,
    ] {
        assert!(
            launch(broken)
                .unwrap_err()
                .to_string()
                .ends_with("k.json: cannot read Triton's metadata")
        );
    }
}
