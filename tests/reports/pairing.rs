//! Which base kernel is which head kernel.

use proptest::prelude::*;
use ptxlint::pair::{Candidate, Pairing, pair};

use crate::sample::seeded;

/// Reads `symbol code [sm_NN] [lib...] [file]`. Kernels with one `code` have one digest.
fn candidate(text: &str) -> Candidate<'_> {
    let words: Vec<_> = text.split(' ').collect();
    let find = |test: fn(&str) -> bool| words[2..].iter().copied().find(|word| test(word));
    Candidate {
        symbol: words[0],
        digest: *blake3::hash(words[1].as_bytes()).as_bytes(),
        arch: find(|word| word.starts_with("sm_")).unwrap_or("sm_80"),
        library: find(|word| word.starts_with("lib")),
        file: find(|word| word.ends_with(".ptx")).unwrap_or("k.ptx"),
    }
}

fn paired(base: &[impl AsRef<str>], head: &[impl AsRef<str>]) -> Pairing {
    let base: Vec<_> = base.iter().map(|text| candidate(text.as_ref())).collect();
    let head: Vec<_> = head.iter().map(|text| candidate(text.as_ref())).collect();
    pair(&base, &head)
}

/// `0=1` is a pair, `[0, 1]~[2]` a group, `-0` removed and `+0` added.
#[track_caller]
fn check(base: &[&str], head: &[&str], expected: &str) {
    let found = paired(base, head);
    let pairs = found.pairs.iter().map(|(b, h)| format!("{b}={h}"));
    let groups = found.groups.iter();
    let parts: Vec<_> = pairs
        .chain(groups.map(|group| format!("{:?}~{:?}", group.base, group.head)))
        .chain(found.removed.iter().map(|index| format!("-{index}")))
        .chain(found.added.iter().map(|index| format!("+{index}")))
        .collect();
    assert_eq!(parts.join(" "), expected);
}

#[test]
fn a_name_pairs_whatever_its_file() {
    check(&["a 1", "b 2"], &["b 3 x.ptx", "a 4 y.ptx"], "0=1 1=0");
    check(&["a 1"], &["b 2"], "-0 +0");
}

#[test]
fn a_name_outranks_a_digest() {
    check(&["a 1", "b 2"], &["a 2", "b 1"], "0=0 1=1");
}

#[test]
fn a_repeated_symbol_goes_by_digest_and_then_by_file() {
    let base = ["k 1 a/k.ptx", "k 2 b/k.ptx"];
    check(&base, &["k 2 x/k.ptx", "k 3 y/k.ptx"], "0=1 1=0");
    check(&base, &["k 3 b/k.ptx", "k 4 a/k.ptx"], "0=1 1=0");
    check(&base, &["k 3 new/b/k.ptx", "k 4 new/a/k.ptx"], "0=1 1=0");
    check(&base, &["k 3 b/j.ptx", "k 4 a/j.ptx"], "0=1 1=0");
    check(&base, &["k 3 b/k.ptx"], "1=0 -0");
}

#[test]
fn specialisations_in_hashed_folders_form_a_group() {
    let base = ["mm 1 AA/mm.ptx", "mm 2 BB/mm.ptx", "mm 3 CC/mm.ptx"];
    let head = ["mm 4 DD/mm.ptx", "mm 2 EE/mm.ptx", "mm 5 FF/mm.ptx"];
    check(&base, &head, "1=1 [0, 2]~[0, 2]");
}

#[test]
fn build_hashes_do_not_matter() {
    let anonymous = |hash, rest| format!("_ZN35_GLOBAL__N__{hash}_4_a_cu__Z2goPf1kEPf {rest}");
    let base = [("11111111", "1 a.ptx"), ("22222222", "2 b.ptx")].map(|(h, r)| anonymous(h, r));
    let head = [("33333333", "3 b.ptx"), ("44444444", "4 a.ptx")].map(|(h, r)| anonymous(h, r));
    assert_eq!(paired(&base, &head).pairs, [(0, 1), (1, 0)]);

    let rust = |hash: u8, code| format!("_ZN1m1k17h{hash:016x}E {code}");
    let found = paired(&[rust(1, 1), rust(2, 2)], &[rust(3, 2), rust(4, 3)]);
    assert_eq!(found.pairs, [(0, 1), (1, 0)]);
}

#[test]
fn a_new_lambda_does_not_displace_the_others() {
    let lambda = |number, code| format!("_Z5applyIZ2govEUlfE{number}_EvT_ {code}");
    let base = [lambda("", 1), lambda("0", 2)];
    let found = paired(&base, &[lambda("", 9), lambda("0", 1), lambda("1", 2)]);
    assert_eq!((found.pairs, found.added), (vec![(0, 1), (1, 2)], vec![0]));
}

#[test]
fn architectures_pair_with_their_own() {
    let base = ["k 1 sm_70", "k 2 sm_80"];
    check(&base, &["k 3 sm_80", "k 4 sm_70"], "0=1 1=0");
    check(&base, &["k 2 sm_80", "k 4 sm_90"], "1=0 -0 +1");
    check(&base, &["k 4 sm_90"], "-0 -1 +0");
    let variant = ["k 1 sm_80", "k 3 sm_90a"];
    check(&["k 1 sm_80", "k 2 sm_90"], &variant, "0=0 1=1");
}

#[test]
fn a_single_architecture_may_change() {
    check(&["k 1 sm_70"], &["k 2 sm_80"], "0=0");
    check(&["_Z1kILi1EEvv 1 sm_70"], &["_Z1kILi2EEvv 2 sm_80"], "0=0");
}

#[test]
fn a_pure_rename_goes_by_digest() {
    check(&["a 1", "b 2"], &["c 2", "d 1"], "0=1 1=0");
    // Either base kernel could be `c`, but only one can be the changed instance.
    let head = ["c 1", "_Z1kILi2EEvv 2"];
    check(&["_Z1kILi1EEvv 1", "b 1"], &head, "0=1 1=0");
}

#[test]
fn changed_arguments_and_parameters_go_to_the_closest() {
    let base = ["_Z1kIfLi64EEvPT_ 1", "_Z1kIdLi64EEvPT_ 2"];
    let resized = ["_Z1kIdLi128EEvPT_ 3", "_Z1kIfLi128EEvPT_ 4"];
    check(&base, &resized, "0=1 1=0");
    let new_parameter = ["_Z1kIdLi64EEvPT_i 3", "_Z1kIfLi64EEvPT_i 4"];
    check(&base, &new_parameter, "0=1 1=0");
    let new_first = ["_Z1kILb1EdLi64EEvPT0_ 3", "_Z1kILb1EfLi64EEvPT0_ 4"];
    check(&base, &new_first, "0=1 1=0");
    let one_of_each = ["_Z1kIdLi64EEvPT_ 3", "_Z1kIfLi128EEvPT_ 4"];
    check(&base[..1], &one_of_each, "0=1 +0");
    let overloads = ["_Z1kPdi 3", "_Z1kPfi 4"];
    check(&["_Z1kPf 1", "_Z1kPd 2"], &overloads, "0=1 1=0");
    check(&["k 1"], &["_Z1kPf 2"], "0=0");
}

#[test]
fn a_new_instance_is_added_and_another_function_is_no_match() {
    let head = ["_Z1kILi1EEvv 1", "_Z1kILi2EEvv 2"];
    check(&head[..1], &head, "0=0 +1");
    check(&["_ZN1a1kEv 1"], &["_ZN1b1kEv 2"], "-0 +0");
}

#[test]
fn equally_close_instances_form_groups_of_their_like() {
    let instances = |sizes: [u32; 2]| -> Vec<String> {
        let of = |ty| sizes.map(|size| format!("_Z1kI{ty}Li{size}EEvv {ty}{size}"));
        ["f", "d"].into_iter().flat_map(of).collect()
    };
    let found = paired(&instances([1, 2]), &instances([3, 4]));
    let groups: Vec<_> = found.groups.iter().map(|group| &group.head[..]).collect();
    assert_eq!((found.pairs.len(), groups), (0, vec![&[0, 1][..], &[2, 3]]));
}

#[test]
fn a_library_is_part_of_the_identity_unless_it_was_renamed() {
    let base = ["k 1 liba", "k 2 libb"];
    check(&base, &["k 1 libb", "k 2 liba"], "0=1 1=0");
    check(&base, &["k 1 liba", "k 3 libc"], "0=0 1=1");
    check(&base, &["k 3 libc", "k 4 libd"], "-0 -1 +0 +1");
}

#[test]
fn ten_thousand_renamed_kernels_pair_one_to_one() {
    const COUNT: usize = 10_000;
    type Shape = fn(usize, usize) -> String;
    let shapes: [Shape; 4] = [
        |side, n| format!("k{side}_{n} {n}"),
        |side, n| format!("k{side}_{n} same"),
        |side, n| format!("_Z1kILi{n}ELi{side}EEvPf {side}.{n}"),
        |side, n| format!("_Z1kILi{side}ELi{}ELi{}EEvPf {side}.{n}", n / 50, n % 50),
    ];
    for shape in shapes {
        let [base, head] = [0, 1].map(|side| Vec::from_iter((0..COUNT).map(|n| shape(side, n))));
        let found = paired(&base, &head);
        assert!(found.pairs.into_iter().eq((0..COUNT).map(|n| (n, n))));
    }
}

fn kernels() -> impl Strategy<Value = Vec<String>> {
    let kernel = "([ab]|_Z1[kj]I[fd]Li[1-3]EEv(v|PT_)|_ZN1m1k17h000000000000000[12]E) [1-9] \
                  sm_(80|90|90a) (lib[ab] )?([xy]/)?[pq]\\.ptx";
    prop::collection::vec(kernel, 0..14)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_kernel_is_placed_exactly_once(base in kernels(), head in kernels()) {
        let found = paired(&base, &head);
        let (mut old, mut new): (Vec<_>, Vec<_>) = found.pairs.into_iter().unzip();
        for group in found.groups {
            prop_assert!(!group.base.is_empty() && !group.head.is_empty());
            old.extend(group.base);
            new.extend(group.head);
        }
        for (mut seen, rest, all) in [(old, found.removed, base), (new, found.added, head)] {
            seen.extend(rest);
            seen.sort_unstable();
            prop_assert!(seen.into_iter().eq(0..all.len()));
        }
    }

    #[test]
    fn reordering_and_moving_files_changes_nothing(
        (base, head) in kernels().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))
    ) {
        let head: Vec<_> = head.iter().map(|text| text.replace(".ptx", "2.ptx")).collect();
        let found = paired(&base, &head);
        prop_assert_eq!(found.pairs.len(), base.len());
        for (old, new) in found.pairs {
            let (old, new) = (candidate(&base[old]), candidate(&head[new]));
            prop_assert_eq!((old.symbol, old.arch, old.digest), (new.symbol, new.arch, new.digest));
        }
    }

    #[test]
    fn swapping_the_sides_mirrors_the_pairing(base in kernels(), head in kernels()) {
        let (forward, backward) = (paired(&base, &head), paired(&head, &base));
        let mut mirrored: Vec<_> = backward.pairs.iter().map(|&(old, new)| (new, old)).collect();
        mirrored.sort_unstable();
        prop_assert_eq!(forward.pairs, mirrored);
        prop_assert_eq!((forward.added, forward.removed), (backward.removed, backward.added));
    }
}
