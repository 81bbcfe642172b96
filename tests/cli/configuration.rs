//! `ptxlint.toml`: levels, launches, exclusions, acceptances, and mistakes in it.

use crate::run::{Project, Report, SPILL, codes, finding, fixture, scenario};

const OCCUPANCY: &str = "registers-cross-occupancy-step";

fn gate(scenario: &str, config: &str) -> Report {
    Project::of_scenario(scenario)
        .write("ptxlint.toml", config)
        .gate("")
}

fn accept(kernel: &str, rule: &str, bound: &str) -> String {
    format!("[[accept]]\nkernel = '{kernel}'\nrule = '{rule}'\n{bound}\nreason = 'it is faster'\n")
}

#[test]
fn the_stored_format_still_opens() {
    let report = gate(SPILL, &fixture("configuration/version-1.toml"));
    assert_eq!(report.json["verdict"], "accepted");
    assert_eq!(report.kernel("lorenz96")["dynamic_shared_bytes"], 1024);
}

#[test]
fn a_level_warns_silences_or_blocks() {
    let warned = gate(SPILL, "rules.spills = 'warn'");
    assert_eq!(
        finding(warned.kernel("lorenz96"), "PTX002")["severity"],
        "warning"
    );
    let off = gate(SPILL, "rules.PTX002 = { level = 'off' }");
    assert!(!codes(off.kernel("lorenz96"), false).contains(&"PTX002"));
    let strict = gate("registers-up-by-two", "rules.register-pressure = 'block'");
    assert_eq!([warned.code, off.code, strict.code], [0, 0, 1]);
}

#[test]
fn a_threshold_moves_the_gate() {
    assert_eq!(gate(OCCUPANCY, "rules.occupancy.fall = '70%'").code, 0);
    assert_eq!(gate(OCCUPANCY, "rules.occupancy.fall = '60%'").code, 1);
}

#[test]
fn an_acceptance_holds_up_to_its_bound_and_stays_visible() {
    let report = gate(SPILL, &accept("lorenz*", "spills", "up-to = 228"));
    assert_eq!(
        (report.code, &report.json["verdict"]),
        (0, &"accepted".into())
    );
    assert_eq!(
        finding(report.kernel("lorenz96"), "PTX002")["accepted"],
        "it is faster"
    );
    assert_eq!(
        gate(SPILL, &accept("lorenz*", "spills", "up-to = 227")).code,
        1
    );
    assert_eq!(
        gate(SPILL, &accept("saxpy", "spills", "up-to = 999")).code,
        1
    );
    assert_eq!(
        gate(OCCUPANCY, &accept("top_k", "occupancy", "down-to = 33")).code,
        0
    );
    assert_eq!(
        gate(OCCUPANCY, &accept("top_k", "occupancy", "down-to = '34%'")).code,
        1
    );
}

#[test]
fn an_acceptance_that_matches_nothing_is_reported() {
    gate(SPILL, &accept("gone", "fp64", "")).notes("`gone` matches no kernel");
}

#[test]
fn the_entry_that_the_comment_prints_accepts_each_blocking_scenario() {
    for name in [
        SPILL,
        OCCUPANCY,
        "target-raised",
        "lost-tensor-cores",
        "template-argument-change-spills",
        "dynamic-index-local-array",
        "accidental-double-literal",
    ] {
        let project = Project::of_scenario(name);
        let comment = project
            .run("--baseline base head --deny regression --format markdown")
            .out;
        let entries = comment
            .split("```toml")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let filled = entries.replace("reason = \"\"", "reason = \"measured\"");
        assert_eq!(
            project.write("ptxlint.toml", filled).gate("").json["verdict"],
            "accepted",
            "{name}"
        );
    }
}

#[test]
fn a_change_cannot_loosen_its_own_gate_but_may_accept() {
    let project = Project::of_scenario(SPILL);
    project.write("old.toml", "");
    for loosened in [
        "rules.spills = 'off'",
        "exclude.kernels = ['lorenz*']",
        "exclude.files = ['k.ptx']",
    ] {
        assert_eq!(
            project
                .write("ptxlint.toml", loosened)
                .gate("--baseline-config old.toml")
                .code,
            1
        );
    }
    project.write("ptxlint.toml", accept("lorenz96", "spills", "up-to = 300"));
    let report = project.gate("--baseline-config old.toml");
    assert_eq!(
        (report.code, &report.json["notes"][0]["kind"]),
        (0, &"new-acceptance".into())
    );
}

#[test]
fn each_side_has_its_own_flags_and_launches() {
    let module = fixture("gate/head/gate.ptx");
    let project = Project::of(&module, &module);
    project
        .write("old.toml", "")
        .write("ptxlint.toml", "ptxas-args = ['-maxrregcount=32']");
    let report = project.gate("--baseline-config old.toml");
    assert_eq!(
        codes(report.kernel("unbounded_falls_at_every_size"), true),
        ["PTX002"]
    );

    let launch = |bytes| {
        format!(
            "[[kernel]]\nmatch = 'dynamic_shared_app*'\nblock-size = 128\ndynamic-shared = {bytes}"
        )
    };
    project
        .write("old.toml", launch(1024))
        .write("ptxlint.toml", launch(49152));
    let report = project.gate("--baseline-config old.toml");
    assert_eq!(
        codes(report.kernel("dynamic_shared_appears"), true),
        ["PTX006"]
    );
    assert_eq!(report.measured(), 1);
}

#[test]
fn what_is_left_out_is_not_read_and_is_counted() {
    let project = Project::of_scenario(SPILL);
    project.write("head/vendor/broken.ptx", "<html>");
    project.write(
        "ptxlint.toml",
        "[exclude]\nfiles = ['vendor/**']\nkernels = ['lorenz96']",
    );
    let report = project.gate("");
    assert_eq!((report.code, report.kernels().len()), (0, 1));
    report.notes("leaves out 2");
}

#[test]
fn a_mistake_gives_its_line_and_a_suggestion() {
    let project = Project::of(&scenario(SPILL, "base"), &scenario(SPILL, "base"));
    for (config, line, words) in [
        ("\nptxas_args = []", 2, "`ptxas-args`"),
        ("[rules]\nspils = 'warn'", 2, "`spills`"),
        ("[rules]\nspills = 'warning'", 2, "`warn`"),
        ("[rules]\n\nspills = { fall = '5%' }", 3, "`growth`"),
        (
            "[rules]\noccupancy = { level = 'off', fall = '5%' }",
            2,
            "is off",
        ),
        ("[[kernel]]\nmatch = 'k'\nblocksize = 1", 3, "`block-size`"),
        ("[[kernel]]\nmatch = 'k'\nblock-size = 4096", 1, "1 to 1024"),
        ("ptxas-args = ['-O1', '-O3']", 1, "contradicts"),
        (
            "ptxas-args = ['--options-file=secrets']",
            1,
            "-maxrregcount",
        ),
        (&accept("k", "spills", ""), 1, "`up-to`"),
        (&accept("k", "occupancy", "up-to = 3"), 1, "`down-to`"),
        ("[[accept]]\nkernel = 'k'\nrule = 'fp64'", 1, "`reason`"),
    ] {
        let outcome = project.write("ptxlint.toml", config).run("head");
        outcome.refused(&[&format!("ptxlint.toml, line {line}:"), words]);
    }
}

#[test]
fn it_is_read_as_people_save_it() {
    let clean = "# réglage\n[rules]\nspills = 'warn'\n";
    let wide = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let project = Project::of_scenario(SPILL);
    for bytes in [
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        wide.into_bytes(),
        clean.chars().map(|latin| latin as u8).collect(),
        format!("{clean}\0").into_bytes(),
        clean.trim_end().into(),
    ] {
        assert_eq!(project.write("ptxlint.toml", bytes).gate("").code, 0);
    }
}
