//! The SARIF that the bot uploads, under Microsoft's validator with its rules for GitHub.

use std::process::Command;

use serde_json::json;

use super::node_modules;
use crate::rig::Rig;
use crate::stand_in::world::HEAD;

/// GitHub's rules are off by default, and SARIF2006 would request every address in the file.
fn policy() -> String {
    let github = [
        "GH1001.ProvideRequiredLocationProperties",
        "GH1002.InlineThreadFlowLocations",
        "GH1003.ProvideRequiredRegionProperties",
        "GH1004.ReviewArraysThatExceedConfigurableDefaults",
        "GH1005.LocationsMustBeRelativeUrisOrFilePaths",
        "GH1006.ProvideCheckoutPath",
        "GH1007.ProvideFullyFormattedMessageStrings",
    ];
    let states = github.iter().map(|rule| (*rule, "Error"));
    let rules = states.chain([("SARIF2006.UrisShouldBeReachable", "Disabled")]).map(|(rule, state)| {
        format!(
            "<Properties Key='{rule}.Options'>\
             <Property Key='RuleEnabled' Value='{state}' Type='Driver.RuleEnabledState'/></Properties>"
        )
    });
    format!("<Properties>{}</Properties>", rules.collect::<String>())
}

/// The rules that the workspace's SARIF file breaks.
fn errors(rig: &Rig) -> Vec<String> {
    rig.write("policy.xml", policy());
    let output =
        Command::new(node_modules().join("@microsoft/sarif-multitool-linux/Sarif.Multitool"))
            .args([
                "validate",
                "ptxlint.sarif",
                "--config",
                "policy.xml",
                "--rule-kind",
                "Sarif;Gh",
            ])
            .args(["--output", "result.sarif", "--log", "ForceOverwrite"])
            .current_dir(rig.path(""))
            .output()
            .unwrap();
    assert!(output.status.success(), "{output:?}");
    let result = rig.json("result.sarif");
    let results = result["runs"][0]["results"].as_array().unwrap().iter();
    results
        .filter(|result| result["level"] == "error")
        .map(|result| format!("{} {}", result["ruleId"], result["message"]))
        .collect()
}

#[test]
#[ignore = "needs the SARIF Multitool"]
fn sarif_passes_the_multitool_with_its_github_rules() {
    let mut rig = Rig::github(|_| {});
    rig.run().gives("blocked");
    assert_eq!(errors(&rig), [""; 0]);

    std::fs::remove_file(rig.path("src/ode.cu")).unwrap();
    rig.event("push", HEAD, "refs/heads/main", json!({}))
        .run()
        .gives("passed");
    assert_eq!(errors(&rig), [""; 0]);

    let mut broken = rig.json("ptxlint.sarif");
    broken["runs"][0]["results"][0]["locations"] = json!([]);
    rig.write("ptxlint.sarif", broken.to_string());
    assert!(
        errors(&rig).concat().contains("GH1001"),
        "the policy must switch GitHub's rules on"
    );
}
