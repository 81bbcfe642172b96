//! What cannot be checked exits 2, with the file and the cause.

use crate::run::{Project, SPILL, codes, edit, fixture, scenario};

#[test]
fn a_broken_head_is_named_with_its_cause() {
    let good = scenario(SPILL, "base");
    let wide: Vec<u8> = good.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&[u8], &str); 7] = [
        (b"", "empty"),
        (&good.as_bytes()[..good.len() / 2], "cut off"),
        (b"<!DOCTYPE html><title>404</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"__global__ void k() {}\n", "CUDA source"),
        (&wide, "UTF-16"),
        (b"hello", "not PTX"),
    ];
    for (bytes, cause) in cases {
        let project = Project::of(&good, &good);
        project
            .write("base/a.ptx", &good)
            .write("head/a.ptx", bytes);
        for arguments in [
            "head",
            "head --no-ptxas",
            "--baseline base head --deny regression",
        ] {
            project.run(arguments).refused(&["head/a.ptx", cause]);
        }
    }
}

#[test]
fn a_file_cut_anywhere_never_reads_as_a_gain() {
    let good = fixture("gate/base/wgmma.ptx");
    let last_kernel = good.rfind(".visible .entry").unwrap();
    for end in (last_kernel + 1..good.rfind('}').unwrap()).step_by(41) {
        Project::of(&good, &good[..end])
            .run("--baseline base head")
            .refused(&["head/k.ptx"]);
    }
}

#[test]
fn a_missing_or_empty_side_never_passes() {
    let project = Project::of_scenario(SPILL);
    std::fs::create_dir(project.path("empty")).unwrap();
    project.write(
        "header.ptx",
        ".version 8.0\n.target sm_80\n.address_size 64\n",
    );
    for bad in ["absent", "empty", "header.ptx"] {
        project.run(bad).refused(&[bad]);
        project
            .run(&format!("--baseline base {bad}"))
            .refused(&[bad]);
        project
            .run(&format!("--baseline {bad} head"))
            .refused(&[bad]);
    }
}

#[test]
fn a_syntax_error_in_the_head_gives_the_users_line() {
    let good = scenario(SPILL, "base");
    let line = good.lines().position(|line| line.contains("ret;")).unwrap() + 1;
    let project = Project::of(&good, &edit(&good, "ret;", "add.s32 %r1 %r1; ret;"));
    project
        .run("--baseline base head --ptxas --deny regression")
        .refused(&["head/k.ptx", &format!("line {line}")]);
    assert_ne!(
        project
            .run("--baseline base head --no-ptxas --deny regression")
            .code,
        0
    );
}

#[test]
fn a_module_that_ptxas_refuses_blocks_with_the_reason_or_exits_2() {
    let good = scenario("accidental-double-literal", "base");
    let project = Project::of(&good, &edit(&good, "ret;", "bra NOWHERE;"));
    let report = project.gate("--ptxas");
    assert_eq!(report.code, 1);
    assert!(codes(report.kernel("gelu"), true)[0] > "PTX100");
    report.notes("refuses it");
    for lenient in ["--baseline base head", "head", "head --deny PTX002"] {
        project.run(lenient).refused(&["head/k.ptx", "NOWHERE"]);
    }
}
