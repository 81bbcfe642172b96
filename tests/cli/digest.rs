//! Seeded properties of the digest: no harmless edit changes it, and every other edit does.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use ptxlint::ptx::{Digest, Module};

use crate::run::{Project, modules_in};
use crate::support;

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

fn any_module() -> impl Strategy<Value = String> {
    let folders = ["scenarios", "gate", "modes"].map(support::fixture);
    let paths: Vec<_> = folders
        .iter()
        .flat_map(|folder| modules_in(folder))
        .collect();
    select(paths).prop_map(|path| std::fs::read_to_string(path).unwrap())
}

fn digests(module: &Module) -> BTreeMap<String, Digest> {
    module
        .kernels()
        .map(|id| (module.name(id).to_owned(), module.digest(id)))
        .collect()
}

/// Also asserts that sharing work with another build changes no digest.
fn digests_beside(other: &Module, text: String) -> BTreeMap<String, Digest> {
    let [alone, beside] = [text.clone(), text].map(|text| Module::parse(text).unwrap());
    other
        .definitions()
        .for_each(|id| other.scan_with_namesake(id, &beside));
    assert_eq!(digests(&alone), digests(&beside));
    digests(&alone)
}

#[test]
fn names_may_be_spelt_anew_but_not_confused() {
    let text = ".version 8.0 .target sm_80 .global .b32 x, y; .entry k() { A: B: mov.b64 %rd1, x; @%p1 bra A; bra B; ret; }";
    let base = Module::parse(text.into()).unwrap();
    for (edits, is_same) in [
        (&[("A", "Longer"), ("x", "z")][..], true),
        (&[("A", "?"), ("B", "A"), ("?", "B")], true),
        (&[("A", "B")], false),
        (&[("bra A", "bra B")], false),
        (&[("bra B", "bra BB")], false),
        (&[("A", "%A")], false),
        (&[("ret;", "exit;")], false),
        (&[("bra", "call")], false),
        (&[("ret; }", "ret; ret; }")], false),
    ] {
        let head = edits
            .iter()
            .fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
        assert_eq!(
            digests_beside(&base, head) == digests(&base),
            is_same,
            "{edits:?}"
        );
    }
}

/// The module with its kernels rotated, its labels renumbered and its layout changed.
fn disguised(text: &str, turn: Index, shift: u8) -> String {
    let module = Module::parse(text.to_owned()).unwrap();
    let spans: Vec<_> = module
        .kernels()
        .map(|id| module.item(id).span.clone())
        .collect();
    let mut kernels: Vec<_> = spans.iter().map(|span| module.span(span)).collect();
    kernels.rotate_left(turn.index(spans.len()));
    let mut rest = text.to_owned();
    for span in spans.iter().rev() {
        rest.replace_range(span.start as usize..span.end as usize, "");
    }
    (rest + &kernels.join("\n// } ;\n"))
        .replace("$L__BB", &format!("$L__BB{shift}"))
        .replace(";\n\t", " ; /* { */\r\n  ")
}

/// One line with a meaning changed: dropped, doubled, or with another digit.
fn mutated(line: &str, kind: u8, pick: Index) -> Option<String> {
    let code = line.split("//").next()?.trim();
    if !code.ends_with(';') || code == ";" || code.contains(['(', ')']) || code.starts_with(".loc")
    {
        return None;
    }
    // A name that the module defines may be spelt in any way.
    let is_in_name = |at: usize| {
        let word = code[..at]
            .rsplit([' ', '\t', '[', '+', '<'])
            .next()
            .unwrap_or_default();
        word.starts_with(['_', '$'])
            || (code.starts_with('.') && word.starts_with(char::is_alphabetic))
    };
    let digits: Vec<_> = code
        .match_indices(|c: char| c.is_ascii_digit())
        .filter(|(at, _)| !is_in_name(*at))
        .collect();
    match kind {
        0 => Some(String::new()),
        1 => Some(format!("{code} {code}")),
        _ if digits.is_empty() => None,
        _ => {
            let (at, digit) = *pick.get(&digits);
            Some(format!(
                "{}{}{}",
                &code[..at],
                if digit == "1" { 2 } else { 1 },
                &code[at + 1..]
            ))
        }
    }
}

proptest! {
    #![proptest_config(seeded(24))]
    #[test]
    fn a_module_in_disguise_shows_no_change(text in any_module(), turn: Index, shift: u8) {
        let project = Project::new();
        project.write("base/k.ptx", &text).write("head/other/name.ptx", disguised(&text, turn, shift));
        let report = project.json("--baseline base head --deny all");
        prop_assert_eq!((report.code, report.measured()), (0, 0));
        prop_assert!(report.verdicts().iter().all(|verdict| *verdict == "unchanged"));
    }
}

proptest! {
    #![proptest_config(seeded(600))]
    #[test]
    fn an_edit_changes_the_digest_of_each_kernel_that_reaches_it(text in any_module(), item: Index, place: Index, kind in 0..4_u8, pick: Index) {
        let module = Module::parse(text.clone()).unwrap();
        let mut reached: Vec<_> = module.kernels().flat_map(|kernel| module.reach(kernel).items).collect();
        reached.dedup();
        let edited = *item.get(&reached);
        let span = &module.item(edited).span;
        let mut lines: Vec<_> = module.span(span).lines().map(str::to_owned).collect();
        let edits = lines.iter().enumerate().filter_map(|(at, line)| Some((at, mutated(line, kind, pick)?)));
        let edits: Vec<_> = edits.collect();
        prop_assume!(!edits.is_empty());
        let (at, line) = place.get(&edits).clone();
        let description = format!("{} became {line}", lines[at]);
        lines[at] = line;
        let mut text = text;
        text.replace_range(span.start as usize..span.end as usize, &lines.join("\n"));

        let (before, after) = (digests(&module), digests_beside(&module, text));
        for kernel in module.kernels().filter(|&kernel| module.reach(kernel).items.contains(&edited)) {
            let name = module.name(kernel);
            prop_assert_ne!(before[name], after[name], "{}", description);
        }
    }
}
