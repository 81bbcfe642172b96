//! The HTML report in real Chromium.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use ptxlint::report::Format;
use serde_json::{Value, json};

use crate::hostile;
use crate::sample::*;

/// The page once its scripts have run, with no way to the network.
fn loaded(page: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.html");
    std::fs::write(&file, page).unwrap();
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--no-first-run",
            "--dump-dom",
        ])
        .args([
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ])
        .arg(format!("--user-data-dir={}", folder.path().display()))
        .args(flags)
        .arg(&file)
        .output()
        .expect("chromium must be on PATH");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn driven(page: &str, flags: &[&str]) -> Value {
    // The page's policy would refuse the driver.
    let page = page.replace("Content-Security-Policy", "none");
    let dom = loaded(
        &format!(
            "{page}<script type=module>{}</script>",
            include_str!("drive.js")
        ),
        flags,
    );
    serde_json::from_slice(
        &BASE64_STANDARD
            .decode(dom.split("SEEN").nth(1).unwrap())
            .unwrap(),
    )
    .unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn ten_thousand_kernels_sort_filter_and_open_in_light_and_dark() {
    let mut report = many(9_999);
    report.entries.push(unchanged("same"));
    report.entries[42].head.as_mut().unwrap().figures.registers = 200;
    report.entries[9_998].listings = Some(["a;\nb;\n".into(), "a;\nc;\n".into()].into());
    let page = shown(Format::Html, &report);

    for (scheme, background) in [(1, "rgb(255, 255, 255)"), (0, "rgb(18, 21, 26)")] {
        let mut seen = driven(
            &page,
            &[&format!("--blink-settings=preferredColorScheme={scheme}")],
        );
        let mut take = |key| {
            serde_json::from_value::<Vec<f64>>(seen.as_object_mut().unwrap().remove(key).unwrap())
                .unwrap()
        };
        let (marks, milliseconds) = (take("marks"), take("milliseconds"));
        println!("milliseconds to load, then for each step: {milliseconds:.0?}");
        assert!(marks.len() == 2 && marks[0] < marks[1]);
        let expected = json!({
            "first": "k9998<9998>", "rows": 200, "lines": 4, "diff": ["-b;", "+c;"],
            "background": background, "more": 400, "byName": ["k0<0>", "k1<1>", "k2<2>"],
            "byRegisters": "k42<42>", "filtered": 11, "opened": ["now spills 7779 B"],
            "cleared": 200, "unchanged": ["same"],
        });
        assert_eq!(seen, expected);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_text_makes_no_elements() {
    let page = shown(Format::Html, &hostile::report(&hostile::TEXTS.join(" ")));
    // As written, and without the policy that is its second defence.
    for page in [
        page.clone(),
        page.replace("Content-Security-Policy", "none"),
    ] {
        let dom = loaded(&page, &[]);
        assert!(dom.contains("<tr class=\"detail\">") && dom.contains("&lt;img src=x"));
        assert!(!dom.contains("<img") && dom.contains("<title>ptxlint: "));
    }
}
