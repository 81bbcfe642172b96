//! The `[policy]` table, through the real program.

use crate::cases::module;
use crate::{Project, findings};

fn with_policy(policy: &str) -> Project {
    Project::new().with("ptxlint.toml", &format!("[policy]\n{policy}"))
}

fn judge(policy: &str, case: &str) -> Vec<String> {
    let project = with_policy(policy).with("k.ptx", &module(case));
    findings(&project.report(&["k.ptx"]), "PTX1")
}

#[test]
fn every_kernel_needs_a_build_for_the_oldest_gpu() {
    let (policy, case) = ("oldest-gpu = 'sm_70'", "## redux.sync.add.s32 r, r, -1;");
    assert_eq!(
        judge(policy, case),
        ["PTX118 line 5: needs sm_80 for `redux`, but the policy promises sm_70"]
    );
    assert_eq!(
        judge(policy, "##"),
        ["PTX118 line 3: is built for sm_80 at the oldest, but the policy promises sm_70"]
    );
    assert!(judge("oldest-gpu = 'sm_86'", case).is_empty());
    let project = with_policy(policy).with("new.ptx", &module(case)).with(
        "old.ptx",
        &module(".version 7.0 .target sm_70 .address_size 64 ##"),
    );
    assert!(findings(&project.report(&["."]), "PTX1").is_empty());
}

#[test]
fn no_module_may_be_newer_than_promised() {
    assert_eq!(
        judge("newest-ptx = '8.4'", "##"),
        [
            "PTX118 line 1: the module declares PTX 8.8, which needs driver R575, \
        but the policy promises PTX 8.4"
        ]
    );
    assert!(judge("newest-ptx = '8.8'", "##").is_empty());
}

#[test]
fn features_can_be_denied_or_allowed() {
    let case = "## add.s32 r, r, r;\n atom.global.add.f64 g, [d], g;\n mov.u64 d, %clock64;\n \
        redux.sync.add.s32 r, r, -1;";
    for (policy, lines) in [
        ("", ""),
        ("deny-features = ['atom.f32', 'wgmma']", ""),
        ("deny-features = ['atom.f64', '%clock64']", "67"),
        ("deny-features = ['.s32']", "58"),
        ("allow-features = []", "68"),
        ("allow-features = ['redux']", "6"),
    ] {
        let found = judge(policy, case);
        let line = |finding: &String| finding.strip_prefix("PTX119 line ").unwrap()[..1].to_owned();
        assert_eq!(
            found.iter().map(line).collect::<String>(),
            lines,
            "{policy}"
        );
    }
}

#[test]
fn externs_are_allowed_by_prefix() {
    let case = ".extern .func plugin_run(); .extern .func cudaDeviceSynchronize(); \
        ## call plugin_run; call cudaDeviceSynchronize;";
    assert!(judge("allow-externs = ['plugin_']", case).is_empty());
    assert_eq!(
        judge("allow-externs = []", case),
        ["PTX119 line 5: the extern `plugin_run` is not in the policy's allow-externs"]
    );
}

#[test]
fn a_malformed_or_contradictory_policy_is_refused_with_its_reason() {
    for (policy, reason) in [
        ("oldest-gpu = 'volta'", "write it as `sm_70`"),
        ("oldest-gpu = 'sm_90a'", "write `sm_90`"),
        ("oldest-gpu = 'sm_77'", "no such GPU"),
        ("newest-ptx = '12.4'", "looks like a CUDA release"),
        (
            "oldest-gpu = 'sm_90'\nnewest-ptx = '7.0'",
            "raise newest-ptx to 7.8",
        ),
        (
            "deny-features = ['wgmmma']",
            "`wgmmma` is not an instruction",
        ),
        (
            "allow-features = ['mma.f64']\ndeny-features = ['mma']",
            "forbids",
        ),
        (
            "allow-features = ['wgmma']\nnewest-ptx = '7.8'",
            "needs PTX 8.0",
        ),
        ("allow-externs = ['plugin_*']", "prefixes, not patterns"),
    ] {
        let output = with_policy(policy)
            .with("k.ptx", &module("##"))
            .run(&["k.ptx"]);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{policy}");
        assert!(message.contains(reason), "{policy}: {message}");
    }
}
