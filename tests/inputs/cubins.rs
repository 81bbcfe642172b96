//! Figures from cubins against the log of the ptxas that made them.

use std::collections::BTreeMap;

use ptxlint::cubin::{self, Compiled, Kernel};
use ptxlint::model::{Spills, Stack, Version};

use crate::build::{Build, KERNELS, kernels_ptx};
use crate::support::ptxas;

/// The number before `label`.
fn number(text: &str, label: &str) -> Option<u64> {
    text.split_once(label)?
        .0
        .split_whitespace()
        .last()?
        .parse()
        .ok()
}

/// Each kernel's part of a log, which holds its callees too unless it is of `-c` or `-g`.
fn parts(log: &str) -> BTreeMap<&str, &str> {
    let parts = log.split("Compiling entry function '").skip(1);
    parts.map(|part| part.split_once('\'').unwrap()).collect()
}

/// Returns the kernels that were compared, and those of them with recorded spills.
pub fn assert_agrees(compiled: &Compiled, log: &str, context: &str) -> (usize, usize) {
    let parts = parts(log);
    assert_eq!(compiled.kernels.len(), parts.len(), "{context}");
    let mut spilling = 0;
    for Kernel {
        symbol, figures, ..
    } in &compiled.kernels
    {
        let (part, context) = (parts[&**symbol], format!("{context}: {symbol}"));
        assert_eq!(
            Some(figures.registers.into()),
            number(part, "registers"),
            "{context}"
        );
        assert_eq!(
            figures.shared_bytes,
            number(part, "bytes smem").unwrap_or(0),
            "{context}"
        );
        if let Some(barriers) = number(part, "barriers") {
            assert_eq!(figures.barriers.map(u64::from), Some(barriers), "{context}");
        }
        let stack = figures.stack.unwrap();
        let frame = number(part, "bytes stack frame").unwrap();
        match number(part, "bytes cumulative stack") {
            Some(bytes) if !stack.unbounded => assert_eq!(stack.bytes, bytes, "{context}"),
            _ if part.matches("stack frame").count() == 1
                && !compiled.relocatable
                && !stack.unbounded =>
            {
                assert_eq!(stack.bytes, frame, "{context}")
            }
            _ => assert!(stack.bytes >= frame, "{context}"),
        }
        let is_recorded = compiled.toolkit >= Some(Version::new(12, 6));
        assert_eq!(figures.spills.is_some(), is_recorded, "{context}");
        if let Some(spills) = figures.spills {
            let lines = part.lines().filter(|line| line.contains("spill stores"));
            let pairs: Vec<_> = lines
                .map(|line| {
                    ["bytes spill stores", "bytes spill loads"]
                        .map(|label| number(line, label).unwrap())
                })
                .collect();
            let with_callees = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum());
            // The registers that a recursive callee saves are in the log, but are not marked.
            assert!(
                [pairs[0], with_callees].contains(&[spills.store_bytes, spills.load_bytes]),
                "{context}: {spills:?}\n{part}"
            );
            spilling += usize::from(spills.any());
        }
    }
    (parts.len(), spilling)
}

fn assemble(release: &str, arch: &str, options: &str) -> (Compiled, String) {
    let build = Build::new();
    build.write("k.ptx", kernels_ptx("7.0", "sm_50"));
    let log = build.run(
        ptxas(release),
        &format!("-v -arch={arch} {options} k.ptx -o k.cubin"),
    );
    (cubin::parse(&build.read("k.cubin")).unwrap(), log)
}

fn kernel<'a>(compiled: &'a Compiled, symbol: &str) -> &'a Kernel {
    compiled
        .kernels
        .iter()
        .find(|kernel| kernel.symbol == symbol)
        .unwrap()
}

#[test]
fn every_release_and_architecture_agrees_with_its_log() {
    for (release, architectures) in [
        ("11.8", "sm_50 sm_80 sm_90"),
        ("12.4", "sm_70 sm_90a"),
        ("12.9", "sm_61 sm_70 sm_90 sm_90a sm_100a sm_100f sm_120"),
        ("13.2", "sm_80 sm_90 sm_90a sm_100 sm_100f sm_120a"),
    ] {
        for arch in architectures.split(' ') {
            let (compiled, log) = assemble(release, arch, "");
            let context = format!("{release} {arch}");
            assert_eq!(
                (&*compiled.arch, compiled.toolkit),
                (arch, Version::parse(release))
            );
            let records_spills = !matches!(release, "11.8" | "12.4");
            assert_eq!(
                assert_agrees(&compiled, &log, &context),
                (6, records_spills.into()),
                "{context}"
            );
            for symbol in KERNELS {
                assert_eq!(
                    kernel(&compiled, symbol).uses_dynamic_shared,
                    symbol == "dynamic",
                    "{context} {symbol}"
                );
            }
            let tiled = kernel(&compiled, "tiled");
            assert_eq!(
                (
                    tiled.bounds.max_threads,
                    tiled.figures.barriers,
                    tiled.figures.shared_bytes
                ),
                (Some(128), Some(3), 400),
                "{context}"
            );
            assert_eq!(
                kernel(&compiled, "calls").figures.stack.unwrap().bytes,
                64,
                "{context}"
            );
            assert_eq!(kernel(&compiled, "plain").parameter_bytes, 12);
            assert_eq!(
                kernel(&compiled, "spills").bounds.max_registers,
                Some(40),
                "{context}"
            );
        }
    }
}

#[test]
fn separate_callees_count_before_and_after_linking() {
    let build = Build::new();
    build.write("k.ptx", kernels_ptx("7.0", "sm_50"));
    build.cuda("ptxas", "-c -arch=sm_90 k.ptx -o k.cubin");
    build.cuda("nvlink", "-arch=sm_90 k.cubin -o linked.cubin");
    for (name, relocatable, registers) in [("k.cubin", true, 24), ("linked.cubin", false, 60)] {
        let compiled = cubin::parse(&build.read(name)).unwrap();
        assert_eq!(compiled.relocatable, relocatable);
        let figures = |symbol| &kernel(&compiled, symbol).figures;
        assert_eq!(figures("calls").registers, registers);
        assert_eq!(
            figures("calls").stack,
            Some(Stack {
                bytes: 72,
                unbounded: false
            })
        );
        assert_eq!(
            figures("recurses").stack,
            Some(Stack {
                bytes: 16,
                unbounded: true
            })
        );
        assert_eq!(
            (figures("tiled").shared_bytes, figures("tiled").barriers),
            (400, Some(3))
        );
        assert_eq!(
            (figures("plain").spills, figures("plain").barriers),
            (Some(Spills::default()), Some(0))
        );
    }
}

#[test]
fn required_threads_are_the_product_of_their_dimensions() {
    let build = Build::new();
    build.module(
        "k",
        &crate::build::tiny_ptx("k", 1).replace("{\n", ".reqntid 32, 4, 2\n{\n"),
        "",
    );
    let compiled = cubin::parse(&build.read("k.cubin")).unwrap();
    assert_eq!(compiled.kernels[0].bounds.required_threads, Some(256));
}

#[test]
fn a_digest_follows_callees_but_not_names() {
    let build = Build::new();
    let digest = |ptx: &str, symbol| {
        build.module("k", ptx, "-c");
        kernel(&cubin::parse(&build.read("k.cubin")).unwrap(), symbol).digest
    };
    let ptx = kernels_ptx("7.0", "sm_80");
    assert_eq!(
        digest(&ptx, "plain"),
        digest(&ptx.replace("plain", "renamed"), "renamed")
    );
    let changed = ptx.replace(", 60;", ", 28;");
    assert_ne!(digest(&ptx, "calls"), digest(&changed, "calls"));
    assert_eq!(digest(&ptx, "tiled"), digest(&changed, "tiled"));
}
