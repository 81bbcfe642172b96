//! The pull request comment.

use proptest::prelude::*;
use ptxlint::model::{
    Entry, Finding, Note, NoteKind, RegisterSource, Severity, Site, Status, Unit,
};
use ptxlint::pair::plain_name;
use ptxlint::report::{Context, Format, render};

use crate::sample::*;

fn comment(entries: Vec<Entry>) -> String {
    shown(Format::Markdown, &comparison(entries))
}

/// The rows of the tables that are not folded.
fn open_rows(comment: &str) -> Vec<&str> {
    let open = comment.split("<details>").next().unwrap();
    open.lines()
        .filter(|line| line.starts_with("| `"))
        .collect()
}

fn fall(percent: u64) -> Finding {
    let finding = Finding::regression(&OCCUPANCY, "occupancy fell");
    Finding {
        denied: true,
        ..finding.figure(Some(50), percent, Unit::Percent)
    }
}

#[test]
fn instances_and_architectures_share_a_row_and_an_acceptance() {
    let mut entries: Vec<_> = (1..=3)
        .map(|n| changed(&instance("norm", n), spill(8 * n as u64)))
        .collect();
    entries.push(entries[0].clone());
    entries[3].identity.arch = "sm_100".into();
    let comment = comment(entries);
    let row = "| `norm<3>` and 2 more instances | sm_80, sm_100 | **now spills 24 B** | 64&nbsp;→&nbsp;72 \
               | 50%&nbsp;→&nbsp;38% | [`k.cu:3`](https://forge.invalid/o/r/blob/e4f5a6b7c8/src/k.cu#L3) |";
    assert_eq!(open_rows(&comment), [row]);
    assert!(
        comment
            .contains("[[accept]]\nkernel = \"norm<*>\"\nrule = \"spills\"\nup-to = 24\nreason = ")
    );
    assert!(comment.ends_with("<sub>`a1b2c3d` → `e4f5a6b` · ptxas 13.2.51</sub>\n"));
}

#[test]
fn kernels_that_one_line_made_worse_share_a_row() {
    let at_line = |line| Finding {
        place: Some(place("common.cuh", line)),
        ..spill(8)
    };
    let comment = comment(vec![
        changed("a", at_line(1)),
        changed("b", at_line(1)),
        changed("c", at_line(2)),
    ]);
    let rows = open_rows(&comment);
    assert!(
        rows.len() == 2 && rows[0].starts_with("| `a` and 1 more kernel |"),
        "{rows:?}"
    );
    assert_eq!(offered(&comment).len(), 3);
}

#[test]
fn many_rows_that_say_the_same_become_one() {
    let same = |names: &[&str]| comment(names.iter().map(|name| changed(name, spill(8))).collect());
    assert_eq!(open_rows(&same(&["a", "b", "c"])).len(), 3);
    let comment = same(&["a", "b", "c", "d", "e", "f"]);
    assert_eq!(open_rows(&comment).len(), 1);
    assert!(comment.contains("Also in `b`, `c`, `d`, `e` and 1 more."));
}

#[test]
fn unrelated_kernels_in_one_row_are_named_and_share_no_figure_that_differs() {
    let mut entries = vec![changed("z", spill(8))];
    entries.extend(["a", "b", "c", "d"].map(|name| changed(name, division())));
    entries[4].head.as_mut().unwrap().figures.registers = 80;
    let row =
        "| now divides<br><sub>Also in `b`, `c`, `d`.</sub> | various | 50%&nbsp;→&nbsp;38% |";
    let comment = comment(entries);
    assert!(comment.contains(row), "{comment}");
}

#[test]
fn a_remark_is_left_out_where_a_graver_finding_has_its_figures() {
    let remark = Finding::new(&REGISTERS, Severity::Info, "registers 64 → 72; no room");
    let remark = remark.figure(Some(64), 72, Unit::Registers);
    for (cause, is_shown) in [
        ("registers 64 → 72", false),
        ("shared memory 64 → 72 B", true),
    ] {
        let message = format!("occupancy 50% → 38%: {cause}");
        let mut entry = changed(
            "a",
            Finding {
                message,
                ..fall(38)
            },
        );
        entry.findings.push(remark.clone());
        let report = comparison(vec![entry]);
        for format in [Format::Markdown, Format::Text] {
            assert_eq!(shown(format, &report).contains("no room"), is_shown);
        }
        assert!(
            shown(Format::Markdown, &report)
                .contains(&format!("| **occupancy 50% → 38%**: {cause} |"))
        );
    }
}

#[test]
fn remarks_on_an_added_kernel_are_no_changes() {
    let remark = Finding::new(&DIVISION, Severity::Info, "2 integer divisions");
    let comment = comment(vec![Entry {
        status: Status::Added,
        baseline: None,
        ..changed("new", remark)
    }]);
    assert!(
        comment.contains("| added; 2 integer divisions |"),
        "{comment}"
    );
    assert!(!comment.contains("smaller change"), "{comment}");
}

#[test]
fn the_worst_comes_first_and_a_loop_makes_it_worse() {
    let in_loop = spill(4).at(Some(&Site {
        in_loop: true,
        ..Site::default()
    }));
    let findings = [
        ("d", fall(38)),
        ("c", spill(8)),
        ("b", spill(64)),
        ("a", in_loop),
        ("e", division()),
    ];
    let comment = comment(
        findings
            .map(|(name, finding)| changed(name, finding))
            .into(),
    );
    let order: String = open_rows(&comment).iter().map(|row| &row[3..4]).collect();
    assert_eq!(order, "abcd");
    assert!(open_rows(&comment)[0].ends_with(" in&nbsp;a&nbsp;loop |"));
}

#[test]
fn each_kind_of_finding_gets_its_kind_of_bound() {
    let entries = offered(&comment(vec![broken_build(), changed("a", fall(38))]));
    assert_eq!(entries[0]["kernel"].as_str(), Some("*"));
    assert_eq!(entries[0].as_table().unwrap().len(), 3);
    assert_eq!(entries[1]["down-to"].as_integer(), Some(38));
}

#[test]
fn an_accepted_regression_stays_visible_with_its_reason() {
    let comment = comment(vec![changed("a", accepted(spill(8), "8% faster on H100"))]);
    assert!(open_rows(&comment)[0].contains("8% faster on H100"));
    assert!(!comment.contains("[[accept]]"));
}

#[test]
fn long_names_are_shortened_without_becoming_equal() {
    let long = "a_very_long_name_".repeat(8);
    let symbols = ["x", "y"]
        .into_iter()
        .flat_map(|middle| ["p", "q"].map(|end| format!("{long}{middle}{long}{end}")));
    let entries = symbols
        .zip(1..)
        .map(|(symbol, bytes)| changed(&symbol, spill(bytes)));
    let comment = comment(entries.collect());
    let mut labels: Vec<_> = open_rows(&comment)
        .iter()
        .map(|row| row.split('`').nth(1).unwrap())
        .collect();
    assert!(
        labels.iter().all(|label| label.chars().count() <= 50),
        "{labels:?}"
    );
    labels.sort_unstable();
    labels.dedup();
    assert_eq!(labels.len(), 4);
}

#[test]
fn estimates_and_renames_are_labelled() {
    let mut entry = changed(&instance("k", 2), spill(8));
    entry.baseline.as_mut().unwrap().symbol = instance("k", 1).into();
    entry.head.as_mut().unwrap().figures.source = RegisterSource::Virtual;
    let added = Entry {
        status: Status::Added,
        baseline: None,
        ..unchanged("new")
    };
    let comment = comment(vec![entry, added]);
    for words in [
        "≈72",
        "≈ estimated without ptxas",
        "Compared with `k<1>`.",
        "<summary>1 added, 1 renamed<",
    ] {
        assert!(comment.contains(words), "{words} in {comment}");
    }
}

#[test]
fn shaders_are_told_apart_by_their_files() {
    let shader = |file: &str| {
        let mut entry = changed("main", spill(8));
        (entry.identity.file, entry.identity.arch) = (file.into(), "spirv".into());
        entry
    };
    let comment = comment(vec![shader("x/a.spv"), shader("x/b.spv")]);
    assert!(open_rows(&comment)[1].starts_with("| `b.spv:main` |"));
    assert_eq!(offered(&comment)[1]["kernel"].as_str(), Some("b.spv:main"));
}

#[test]
fn five_thousand_regressions_fit_and_the_rest_is_counted() {
    let mut report = many(5_000);
    let comment = shown(Format::Markdown, &report);
    assert!(comment.len() <= 65_000);
    assert!(open_rows(&comment).len() == 10 && open_rows(&comment)[0].contains("5000 B"));
    let listed = comment
        .lines()
        .filter(|line| line.starts_with("| `"))
        .count();
    assert!(comment.contains(&format!(
        "Left out for space: {} more kernels",
        5_000 - listed
    )));

    report.entries.truncate(100);
    report.notes = vec![Note::new(NoteKind::NotChecked, "long ".repeat(9_000)); 100];
    for budget in [20_000, 5_000, 1_000, 60] {
        let context = Context {
            max_chars: Some(budget),
            ..on_a_forge()
        };
        let comment = render(Format::Markdown, &report, &context);
        assert!(comment.len() <= budget);
        assert!(comment.starts_with("### ❌ ptxlint: 100 of 100 kernels regressed"));
        assert_eq!(
            comment.matches("<details>").count(),
            comment.matches("</details>").count()
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_offered_acceptances_cover_every_regression(
        kernels in prop::collection::vec(("[kj](<(é|a{700}|[a-c1]{0,3})(, [12]{1,2})?>)?", 1..99_u64), 1..9)
    ) {
        let entries = kernels.iter().map(|(symbol, bytes)| changed(symbol, spill(*bytes)));
        let offers = offered(&comment(entries.collect()));
        for (symbol, bytes) in kernels {
            let covers = |offer: &toml::Value| {
                let glob = globset::Glob::new(offer["kernel"].as_str().unwrap()).unwrap();
                glob.compile_matcher().is_match(plain_name(&symbol)) && offer["up-to"].as_integer() >= Some(bytes as i64)
            };
            prop_assert!(offers.iter().any(covers), "{symbol} in {offers:?}");
        }
    }
}
