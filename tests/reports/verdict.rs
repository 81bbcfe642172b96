//! No format disagrees with the verdict.

use ptxlint::model::{Finding, Note, NoteKind, Report, Status, Verdict};
use ptxlint::report::{Format, has_news, headline};

use crate::sample::*;

#[test]
fn every_format_gives_the_same_verdict() {
    let one = |finding| comparison(vec![changed("a", finding), unchanged("b")]);
    let let_through = Finding {
        denied: false,
        ..spill(8)
    };
    let denied = Finding {
        denied: true,
        ..division()
    };
    let first_run = Report {
        verdict: Verdict::NoBaseline,
        ..lint(one(let_through.clone()).entries)
    };
    #[rustfmt::skip]
    let cases = [
        (one(spill(8)), "❌", "1 of 2 kernels regressed", "error"),
        (one(let_through.clone()), "⚠️", "1 of 2 kernels regressed, but regressions are not denied", "error"),
        (one(accepted(spill(8), "faster")), "☑️", "1 of 2 kernels regressed, all accepted", "note"),
        (one(division()), "✅", "no regressions in 2 kernels, 1 warning", "warning"),
        (one(denied), "❌", "1 new finding denied in 2 kernels", "error"),
        (comparison(vec![unchanged("a"), broken_build()]), "❌", "the build regressed", "error"),
        (lint(one(spill(8)).entries), "❌", "1 error in 2 kernels, 1 denied", "error"),
        (lint(one(let_through).entries), "⚠️", "1 error in 2 kernels", "error"),
        (first_run, "ℹ️", "no baseline to compare 2 kernels with", "warning"),
    ];
    for (report, sign, words, level) in cases {
        let verdict = report.verdict.name();
        assert_eq!(headline(&report), words);
        let comment = shown(Format::Markdown, &report);
        assert_eq!(
            comment.lines().next().unwrap(),
            format!("### {sign} ptxlint: {words}")
        );
        assert!(shown(Format::Text, &report).ends_with(&format!("\n{verdict}: {words}\n")));
        assert!(shown(Format::Html, &report).contains(&format!(">ptxlint: {words}</h1>")));
        assert_eq!(parsed(Format::Json, &report)["verdict"], verdict);
        let run = &parsed(Format::Sarif, &report)["runs"][0];
        assert_eq!(run["properties"]["verdict"], verdict);
        assert_eq!(run["results"][0]["level"], level, "{words}");
    }
}

#[test]
fn the_headline_says_when_a_change_accepts_its_own_regression() {
    let mut report = comparison(vec![changed("a", accepted(spill(8), "faster"))]);
    report
        .notes
        .push(Note::new(NoteKind::NewAcceptance, "It adds one."));
    assert!(headline(&report).ends_with("(this change adds acceptances)"));
}

#[test]
fn what_was_not_checked_is_named_in_every_format_that_has_a_verdict() {
    let mut report = comparison(vec![unchanged("a")]);
    report
        .notes
        .push(Note::new(NoteKind::NotChecked, "Spills were not checked."));
    for format in [
        Format::Text,
        Format::Json,
        Format::Markdown,
        Format::Sarif,
        Format::Html,
    ] {
        assert!(
            shown(format, &report).contains("Spills were not checked."),
            "{format:?}"
        );
    }
}

#[test]
fn only_a_change_is_news() {
    let mut report = comparison(vec![unchanged("a")]);
    report
        .notes
        .push(Note::new(NoteKind::Hint, "Build with line information."));
    assert!(!has_news(&report));
    report.entries[0].status = Status::Added;
    assert!(has_news(&report));
    assert!(has_news(&comparison(vec![changed("a", division())])));
}
