//! We refuse what ptxas refuses, and nothing else.

use std::collections::BTreeMap;
use std::path::Path;

use ptxlint::ptx::Module;

use crate::mutate::{MUTATIONS, Random};
use crate::{Assembler, modules_in, our_objection, support, validate};

/// Larger texts take ptxas too long.
const MOST_BYTES: usize = 120_000;

#[test]
fn the_fixtures_are_valid_and_known() {
    assert_valid_and_known(&support::fixture(""));
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_is_valid_and_known() {
    assert_valid_and_known(&support::corpus());
}

#[test]
fn we_agree_with_ptxas_on_mutants_of_the_fixtures() {
    assert_agreement(&support::fixture("validation"), 1, 300);
}

/// `PTXLINT_TEST_SEED` gives other mutants.
#[test]
#[ignore = "needs the corpus"]
fn we_agree_with_ptxas_on_mutants_of_the_corpus() {
    let seed = std::env::var("PTXLINT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    assert_agreement(&support::corpus(), seed, 3000);
}

fn assert_valid_and_known(folder: &Path) {
    let modules = modules_in(folder);
    assert!(!modules.is_empty());
    let mut complaints = Vec::new();
    for (path, module) in modules {
        let all = our_objection(module.text()).into_iter();
        let all = all.chain(validate(&module).1);
        complaints.extend(all.map(|complaint| format!("{}: {complaint}", path.display())));
    }
    complaints.dedup();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

/// One kernel with all that it needs; or the whole module, where a slice would lose something.
fn piece(module: &Module, random: &mut Random) -> Option<String> {
    let text = match random.pick(module.kernels()) {
        Some(kernel) if !module.header.is_debug() => module.slice(&[kernel]),
        _ => module.text().to_owned(),
    };
    (text.len() <= MOST_BYTES).then_some(text)
}

#[derive(Debug, Default)]
struct Tally {
    accepted: usize,
    refused: usize,
    caught: usize,
}

fn assert_agreement(folder: &Path, seed: u64, mutants: usize) {
    let (modules, mut random) = (modules_in(folder), Random(seed));
    let mut tallies = BTreeMap::<_, Tally>::new();
    let (mut made, mut false_errors) = (0, 0);
    while made < mutants {
        let (path, module) = &modules[random.below(modules.len())];
        let (kind, mutation) = MUTATIONS[made % MUTATIONS.len()];
        let Some(text) = piece(module, &mut random) else {
            continue;
        };
        let code = text.lines().map(|line| line.split("//").next().unwrap());
        let code: Vec<_> = code.map(|line| line.trim().replace('\t', " ")).collect();
        let mut lines: Vec<_> = code.iter().map(String::as_str).collect();
        let Some((at, new)) = mutation(&lines, &mut random).filter(|(at, new)| lines[*at] != new)
        else {
            continue;
        };
        let old = std::mem::replace(&mut lines[at], &new);
        let mutant = lines.join("\n");
        let report = |what, why: &str| {
            println!("{what}, {}:\n  {old}\n  {new}\n  {why}", path.display());
        };
        let tally = tallies.entry(kind).or_default();
        match (
            Assembler::of(module).objection(&mutant),
            our_objection(&mutant),
        ) {
            // A crash is no verdict.
            (Some(theirs), _) if theirs.is_empty() => continue,
            (None, None) => tally.accepted += 1,
            (None, Some(ours)) => {
                false_errors += 1;
                report("FALSE ERROR", &ours);
            }
            (Some(theirs), ours) => {
                tally.refused += 1;
                tally.caught += usize::from(ours.is_some());
                ours.is_none().then(|| report("missed", &theirs));
            }
        }
        made += 1;
    }
    for (kind, tally) in &tallies {
        println!("{kind}: {tally:?}");
    }
    let refused: usize = tallies.values().map(|tally| tally.refused).sum();
    let caught: usize = tallies.values().map(|tally| tally.caught).sum();
    println!("of {mutants} mutants ptxas refuses {refused}, and we {caught} of those");
    assert_eq!(false_errors, 0);
    assert!(refused > mutants / 2 && caught * 100 >= refused * 98);
}
