//! Names, paths and reasons from a stranger stay text.

use clap::ValueEnum;
use proptest::prelude::*;
use ptxlint::model::{Entry, Finding, Note, NoteKind, Report, Site, Status};
use ptxlint::report::{Context, Format, markdown_text, render};

use crate::sample::*;

pub const TEXTS: [&str; 16] = [
    "@octocat and @org/team, a@b.invalid",
    "#1 !2 ~3 %4 &5 $6 GH-7 o/r#8 :smile:",
    "x\n/merge\r/approve\n\n/close",
    "/merge",
    "x\n```\n/merge\n```toml",
    "`` ` @octocat ` ``` `",
    "a | b \\| c \\",
    "</details></table><img src=x onerror=document.title=1>",
    "</script><script>document.title=1</script><!--",
    "<!-- ptxlint:other -->",
    "[click](https://x.invalid) ![](//x.invalid/i.png) www.x.invalid",
    "::error::forged",
    "x\n::stop-commands::x ##[error]forged ###[group] ##vso[task.complete]",
    "\x1b[2J\x1b]0;title\x07\u{9b}31m\x08\0\x7f",
    "\u{202e}txt.exe\u{2028}\u{85}",
    "\"\n[rules]\nspills = \"off\" {0} **bold** _i_ $x$",
];

/// Has `text` wherever a stranger's words can be.
pub fn report(text: &str) -> Report {
    let mut at = place(text, 3);
    at.text = Some(text.into());
    let site = Site {
        statement: text.into(),
        ..Site::default()
    };
    let finding = Finding {
        message: text.into(),
        details: vec![text.into()],
        place: Some(at.clone()),
        ..spill(8).at(Some(&site))
    };
    let mut kernel = changed(text, finding.clone());
    (kernel.identity.file, kernel.identity.arch) = (text.into(), text.into());
    kernel.baseline.as_mut().unwrap().symbol = format!("{text}x").into();
    kernel.place = Some(at);
    kernel.improvements = vec![finding.clone()];
    kernel.listings = Some([String::new(), text.into()].into());
    let mut module = Entry {
        findings: vec![accepted(finding, text)],
        ..kernel.clone()
    };
    module.identity.symbol = "".into();
    let added = Entry {
        status: Status::Added,
        baseline: None,
        ..unchanged(text)
    };

    let mut report = comparison(vec![kernel, module, added]);
    let kinds = [NoteKind::Baseline, NoteKind::NotChecked, NoteKind::Hint];
    report.notes = kinds.map(|kind| Note::new(kind, text)).into();
    report.measured_with = vec![text.into()];
    report
}

fn check(text: &str) {
    let context = Context {
        id: Some(text.into()),
        all: true,
        ..on_a_forge()
    };
    for &format in Format::value_variants() {
        let output = render(format, &report(text), &context);
        let is_control = |c: char| (c.is_control() && c != '\n') || "\u{202e}\u{2028}".contains(c);
        assert!(!output.contains(is_control), "{output:?}");
        assert!(
            !output.contains("##[") && !output.contains("##vso["),
            "{output}"
        );
        assert!(
            !output
                .lines()
                .any(|line| line.trim_start().starts_with("::")),
            "{output}"
        );
        match format {
            Format::Markdown => check_comment(&output, text),
            Format::Html => assert_eq!(
                output.matches("<script").count() + output.matches("</script").count(),
                4
            ),
            Format::Json => assert_eq!(parsed(format, &report(text))["notes"][0]["text"], text),
            Format::Sarif => {
                let result = &parsed(format, &report(text))["runs"][0]["results"][0];
                assert_inert(&without_code(result["message"]["text"].as_str().unwrap()));
            }
            Format::Text | Format::CodeQuality => {}
        }
    }
}

fn without_code(line: &str) -> String {
    assert!(
        line.matches('`').count().is_multiple_of(2) && !line.contains("``"),
        "{line}"
    );
    line.split('`').step_by(2).collect::<Vec<_>>().join("CODE")
}

fn assert_inert(prose: &str) {
    assert!(!prose.contains(|c| "@#<>[]\\&$~*{}".contains(c)), "{prose}");
    assert!(
        !["//", "www.", "GH-", "!2", "%4", ":smile"]
            .iter()
            .any(|it| prose.contains(it)),
        "{prose}"
    );
}

fn check_comment(comment: &str, text: &str) {
    assert!(
        !comment.contains("<!--") && !comment.contains("@octocat"),
        "{comment}"
    );
    assert!(
        !comment
            .lines()
            .any(|line| line.trim_start().starts_with('/')),
        "{comment}"
    );
    assert_eq!(comment.matches("```").count(), 2, "{comment}");
    assert_eq!(offered(comment)[0]["kernel"].as_str(), Some(text));

    let ours = [
        "<details><summary>",
        "</summary>",
        "</details>",
        "<sub>",
        "</sub>",
        "<br>",
        "&nbsp;",
        "**",
        "[CODE]",
    ];
    let mut cells = None;
    for line in comment.split("```").step_by(2).flat_map(str::lines) {
        let count = line.starts_with('|').then(|| line.matches('|').count());
        assert!(
            cells.is_none() || count.is_none() || cells == count,
            "{comment}"
        );
        cells = count;
        let mut prose = without_code(line.trim_start_matches("### ").trim_start_matches('>'));
        if let Some((before, link)) = prose.split_once("[CODE](https://forge.invalid/") {
            let (address, after) = link.split_once("#L3)").unwrap();
            assert!(!address.contains([' ', '(', ')', '<', '@']), "{address}");
            prose = format!("{before}{after}");
        }
        assert_inert(
            &ours
                .iter()
                .fold(prose, |prose, markup| prose.replace(markup, "")),
        );
    }
}

#[test]
fn known_attacks_stay_text_in_every_format() {
    TEXTS.into_iter().for_each(check);
}

#[test]
fn ordinary_prose_is_left_alone() {
    let text =
        "Occupancy fell from 67% to 50% on sm_80 (ptxas 13.2): use `__launch_bounds__(256, 2)`.";
    assert_eq!(markdown_text(text), text);
    assert_eq!(markdown_text("1) see www."), "`1`) see `www`.");
    assert_eq!(
        markdown_text("ask @octocat, see #1."),
        "ask `@\u{200b}octocat`, see `#1`."
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn any_mix_of_markup_stays_text(text in "[a1 `|\\\\@#<>!*_:/.\\[\\]()\"\n\té-]{1,14}") {
        check(&text);
    }
}
