//! Text for a terminal or a job's log.

use ptxlint::model::{Entry, Finding, Place, PlaceKind, Site, Status};
use ptxlint::report::{Context, Format, render};

use crate::sample::*;

#[test]
fn a_finding_quotes_its_source_line() {
    let finding = spill(8).explained(["Pressure peaks here.".to_owned()]);
    let expected = "\
error[PTX002]: `k<4>` (sm_80): now spills 8 B
 --> src/k.cu:3:5
  |
3 |     y[i] = f(x[i]);
  |     ^^^^^^^^^^^^^^^
  |
  = note: Pressure peaks here.
  = help: Do less.

Kernel  GPU    Registers  Occupancy  Spills  Local  Shared  Change
k<4>    sm_80    64 → 72  50% → 38%     0 B    0 B     0 B  regressed

checked: 1 regressed, 1 unchanged; ptxas 13.2.51
blocked: 1 of 2 kernels regressed
";
    let report = comparison(vec![changed(&instance("k", 4), finding), unchanged("same")]);
    assert_eq!(shown(Format::Text, &report), expected);
}

#[test]
fn without_the_source_it_quotes_the_ptx() {
    let site = Site {
        line: 41,
        statement: "div.s32 %r1, %r2, %r3;".into(),
        ..Site::default()
    };
    let places = [
        Place {
            kind: PlaceKind::Module,
            text: None,
            ..place("head/k.ptx", 41)
        },
        Place {
            text: None,
            ..place("/elsewhere/k.cu", 7)
        },
        Place {
            kind: PlaceKind::Definition,
            ..place("src/k.cu", 3)
        },
    ];
    for place in places {
        let at = format!("{}:{}", place.path, place.line);
        let finding = Finding {
            place: Some(place),
            ..division().at(Some(&site))
        };
        let text = shown(Format::Text, &lint(vec![changed("k", finding)]));
        assert!(text.contains(&at) && !text.contains(":::"), "{text}");
        assert_eq!(
            text.matches("41 | div.s32 %r1, %r2, %r3;").count(),
            1,
            "{text}"
        );
    }
}

#[test]
fn seven_hundred_kernels_stay_readable_unless_all_are_asked_for() {
    let entries: Vec<Entry> = (0..700)
        .map(|n| {
            changed(
                &format!("k{n}"),
                Finding {
                    message: format!("{n} divisions"),
                    ..division()
                },
            )
        })
        .collect();
    let report = lint(entries);
    let text = shown(Format::Text, &report);
    assert!(text.lines().count() < 70, "{text}");
    assert!(text.contains("697 more findings of PTX004"));

    let all = render(
        Format::Text,
        &report,
        &Context {
            all: true,
            ..Context::default()
        },
    );
    assert_eq!(all.matches("warning[PTX004]").count(), 700);
}

#[test]
fn colour_is_used_only_on_request() {
    for color in [false, true] {
        let text = render(
            Format::Text,
            &many(1),
            &Context {
                color,
                ..Context::default()
            },
        );
        assert_eq!(text.contains('\x1b'), color);
    }
}

#[test]
fn the_tally_calls_regressed_only_what_the_headline_does() {
    let warned = Entry {
        status: Status::Regressed,
        ..changed("b", division())
    };
    let text = shown(
        Format::Text,
        &comparison(vec![changed("a", spill(8)), warned]),
    );
    assert!(text.contains("checked: 1 regressed, 1 edited;"), "{text}");
    assert!(text.ends_with("1 of 2 kernels regressed\n"), "{text}");
}
