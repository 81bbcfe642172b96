//! SARIF and GitLab's Code Quality report.

use std::collections::HashSet;
use std::path::PathBuf;

use ptxlint::model::{Entry, Report};
use ptxlint::report::{Context, Format, render};
use serde_json::{Value, json};

use crate::hostile;
use crate::sample::*;

fn results(report: &Report) -> Vec<Value> {
    parsed(Format::Sarif, report)["runs"][0]["results"]
        .as_array()
        .unwrap()
        .clone()
}

fn fingerprints(entries: Vec<Entry>) -> Vec<Value> {
    let fingerprint =
        |result: Value| result["partialFingerprints"]["primaryLocationLineHash"].clone();
    results(&comparison(entries))
        .into_iter()
        .map(fingerprint)
        .collect()
}

#[test]
fn a_fingerprint_outlives_rebuilds_and_moves_but_is_never_shared() {
    let built = |hash| {
        changed(
            &format!("_ZN35_GLOBAL__N__{hash}_4_a_cu__Z2goPf1kEPf"),
            spill(8),
        )
    };
    let moved = Entry {
        place: Some(place("other.cu", 70)),
        findings: vec![spill(64)],
        ..built("22222222")
    };
    assert_eq!(
        fingerprints(vec![built("11111111")]),
        fingerprints(vec![moved])
    );

    let mut entries = vec![built("11111111"); 3];
    entries[2].identity.arch = "sm_90".into();
    assert_eq!(HashSet::<Value>::from_iter(fingerprints(entries)).len(), 3);
}

#[test]
fn an_accepted_finding_is_suppressed_with_its_reason() {
    let results = results(&comparison(vec![
        changed("a", accepted(spill(8), "faster")),
        changed("b", spill(8)),
    ]));
    assert_eq!(results[0]["suppressions"], json!([]));
    let suppression =
        json!([{"kind": "external", "status": "accepted", "justification": "faster"}]);
    assert_eq!(results[1]["suppressions"], suppression);
}

#[test]
fn every_place_is_a_relative_uri_and_a_line() {
    let cases = [
        ("src/my k#1.cu", json!({"uri": "src/my%20k%231.cu"})),
        (
            "/build/é.cu",
            json!({"uri": "build/%C3%A9.cu", "uriBaseId": "FILESYSTEM"}),
        ),
        (
            "C:/k.cu",
            json!({"uri": "C%3A/k.cu", "uriBaseId": "FILESYSTEM"}),
        ),
    ];
    for (path, expected) in cases {
        let entry = Entry {
            place: Some(place(path, 0)),
            ..changed("k", spill(8))
        };
        let results = results(&comparison(vec![entry]));
        let location = &results[0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"], expected);
        assert_eq!(location["region"]["startLine"], 1);
    }
    let issues = parsed(Format::CodeQuality, &comparison(vec![broken_build()]));
    assert_eq!(
        issues[0]["location"],
        json!({"path": "head/k.ptx", "lines": {"begin": 1}})
    );
}

#[test]
fn the_worst_five_thousand_are_kept_under_the_jobs_category() {
    let context = Context {
        id: Some("sm90".into()),
        ..Context::default()
    };
    let sarif: Value =
        serde_json::from_str(&render(Format::Sarif, &many(5_100), &context)).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(run["automationDetails"]["id"], "ptxlint/sm90/");
    assert_eq!(run["results"].as_array().unwrap().len(), 5_000);
    assert_eq!(
        run["results"][4_999]["message"]["text"],
        "`k100<100>` (sm_80): now spills 101 B."
    );
    let notice = &run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"];
    assert_eq!(notice, "Only the worst 5000 of 5100 findings are listed.");
}

#[test]
#[ignore = "needs the official schemas"]
fn both_reports_pass_their_official_schemas() {
    let folder =
        PathBuf::from(std::env::var_os("PTXLINT_TEST_SCHEMAS").expect("set PTXLINT_TEST_SCHEMAS"));
    let schemas = [
        (Format::Sarif, "sarif-schema-2.1.0.json"),
        (Format::CodeQuality, "gitlab-codeclimate.json"),
    ];
    for (format, file) in schemas {
        let schema = serde_json::from_slice(&std::fs::read(folder.join(file)).unwrap()).unwrap();
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .build(&schema)
            .unwrap();
        let plain = [
            comparison(vec![]),
            comparison(vec![broken_build()]),
            many(3),
        ];
        for report in plain.into_iter().chain(hostile::TEXTS.map(hostile::report)) {
            let json = parsed(format, &report);
            let items = json.as_array().cloned().unwrap_or_else(|| vec![json]);
            items
                .iter()
                .for_each(|item| validator.validate(item).unwrap());
        }
    }
}
