//! The facts of kernels that nvcc compiled, and their agreement with the machine code.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use ptxlint::model::{Code, Site};

use crate::estimate::corpus_kernels;
use crate::{analyse, output_of, support};

const SOURCE: &str = include_str!("../fixtures/analysis/facts.cu");
const PTX: &str = include_str!("../fixtures/analysis/facts.ptx");

fn kernels(ptx: &str) -> HashMap<String, Code> {
    analyse(ptx).into_iter().map(|k| (k.name, k.code)).collect()
}

/// The word in the comment on a line of the source.
fn mark(line: u32) -> &'static str {
    let text = SOURCE.lines().nth(line as usize - 1).unwrap();
    text.split_once("// ").map_or(text, |(_, word)| word)
}

fn marks(site: &Site) -> Vec<&'static str> {
    site.frames.iter().map(|frame| mark(frame.line)).collect()
}

fn own_local_bytes(code: &Code) -> u64 {
    code.local_bytes - code.slow_path_local_bytes
}

fn accesses_local(code: &Code, mark: &str) -> bool {
    code.local_accesses
        .sites
        .iter()
        .any(|site| marks(site) == [mark])
}

fn check_slow_path(kernels: &HashMap<String, Code>) {
    let sine = &kernels["sine"];
    assert!(sine.slow_path_local_bytes >= 28 && sine.slow_path_fp64.count > 0);
    assert_eq!(
        (
            own_local_bytes(sine),
            sine.local_accesses.count,
            sine.fp64.count
        ),
        (0, 0, 0)
    );

    let double = &kernels["double_sine"];
    assert!(double.slow_path_local_bytes >= 40 && double.fp64.count > 0);
    assert_eq!(
        (own_local_bytes(double), double.local_accesses.count),
        (0, 0)
    );
    assert_eq!(
        double.loads.wide.count, 0,
        "the library's tables are not the user's loads"
    );

    let beside = &kernels["sine_beside_array"];
    assert_eq!((own_local_bytes(beside), beside.fp64.count), (64, 0));
    assert!(accesses_local(beside, "beside"));

    let before = &kernels["sine_before_array"];
    assert!(own_local_bytes(before) >= 16);
    assert!(accesses_local(before, "before"));

    let literal = &kernels["sine_beside_double"].fp64;
    assert_eq!(literal.count, 3);
    assert_eq!(
        Vec::from_iter(literal.sites.iter().flat_map(marks)),
        ["literal"]
    );
}

#[test]
fn the_slow_path_is_told_apart_from_the_programmers_own_code() {
    let kernels = kernels(PTX);
    check_slow_path(&kernels);
    let first = &kernels["sine_beside_array"].local_accesses.sites[0];
    assert_eq!(marks(first), ["beside"]);
    assert_eq!(kernels["double_sine"].calls.count, 0);
    assert_eq!(kernels["moves_doubles"].fp64.count, 0);
}

#[test]
fn a_callee_counts_for_its_callers_alone() {
    let kernels = kernels(PTX);
    let code = &kernels["calls_in_loop"];
    assert_eq!((code.local_bytes, code.unbounded_stack), (256, false));
    assert_eq!(code.callees, ["_Z7look_upPKfi"]);
    for site in [&code.local_accesses.sites[0], &code.fp64.sites[0]] {
        assert_eq!(marks(site), ["callee", "caller"]);
        assert!(site.in_loop);
    }
    assert!(kernels["recurses"].unbounded_stack);
    assert_eq!(kernels["recurses"].local_bytes, 0);
}

#[test]
fn only_integer_division_by_a_variable_counts() {
    let division = &kernels(PTX)["divides"].integer_division;
    assert_eq!(
        (division.count, marks(&division.sites[0])),
        (1, vec!["remainder"])
    );
}

#[test]
fn shared_arrays_count_where_they_are_used() {
    let kernels = kernels(PTX);
    let shared = |name: &str| {
        (
            kernels[name].shared_bytes,
            kernels[name].uses_dynamic_shared,
        )
    };
    assert_eq!(shared("sine"), (0, false));
    assert_eq!(shared("uses_tile"), (2048, false));
    assert_eq!(shared("uses_dynamic"), (16, true));
}

#[test]
fn the_peak_names_the_lines_that_fill_the_registers() {
    let pressure = &kernels(PTX)["keeps_values"].pressure;
    assert_eq!(
        pressure.peak,
        20 + 8 + 1 + 1,
        "the values, the index and a counter"
    );
    assert!(pressure.peak_site.as_ref().unwrap().in_loop);
    let lines = pressure
        .live_from
        .iter()
        .map(|(line, size)| (mark(line.line), *size));
    assert_eq!(
        Vec::from_iter(lines.take(2)),
        [("twenty", 20), ("eight", 8 + 1)],
        "the index is first read on the line of the eight"
    );
    assert_eq!(pressure.profile.iter().max(), Some(&30));
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn other_builds_agree_with_their_machine_code() {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &[&str]| {
        output_of(Command::new(program).args(arguments).current_dir(&folder))
    };
    fs::copy(
        support::fixture("analysis/facts.cu"),
        folder.path().join("facts.cu"),
    )
    .unwrap();
    let compile = |flags: &[&str]| {
        run("nvcc", &[flags, &["-ptx", "facts.cu"]].concat());
        let kernels = kernels(&fs::read_to_string(folder.path().join("facts.ptx")).unwrap());
        check_slow_path(&kernels);
        kernels
    };
    compile(&["-arch=sm_90", "-G"]);
    compile(&["-arch=sm_90", "-lineinfo", "-rdc=true"]);

    for arch in ["-arch=sm_75", "-arch=sm_90", "-arch=sm_120"] {
        let kernels = compile(&[arch, "-lineinfo"]);
        run("ptxas", &[arch, "facts.ptx", "-o", "facts.cubin"]);
        let listing = run("nvdisasm", &["-c", "facts.cubin"]);
        for (name, code) in &kernels {
            let mut sections = listing.split(".section\t.text.");
            let sass = sections
                .find(|text| text.starts_with(&format!("{name},")))
                .unwrap();
            let has = |opcodes: &[&str]| opcodes.iter().any(|opcode| sass.contains(opcode));
            let fp64 = code.fp64.count + code.slow_path_fp64.count;
            assert_eq!(fp64 > 0, has(&[" DADD", " DMUL", " DFMA"]), "{name} {arch}");
            assert_eq!(
                code.stores.wide.count > 0,
                has(&["STG.E.128"]),
                "{name} {arch}"
            );
            assert_eq!(
                code.shared_accesses.count > 0,
                has(&[" LDS"]),
                "{name} {arch}"
            );
            assert!(
                code.local_bytes > 0 || code.unbounded_stack || !has(&[" LDL"]),
                "{name} {arch}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn declared_memory_agrees_with_ptxas_over_the_corpus() {
    let kernels = corpus_kernels();
    // Where functions are assembled apart, ptxas leaves the layout of memory to the linker.
    let whole = kernels
        .iter()
        .filter(|(_, truth)| !truth["callees"].is_null());
    assert!(whole.clone().count() > 1600);
    for (kernel, truth) in whole {
        let (code, figure) = (&kernel.code, |key| truth[key].as_u64().unwrap());
        assert_eq!(code.shared_bytes, figure("shared_bytes"), "{truth}");
        if figure("spill_store_bytes") == 0 && code.calls.count == 0 {
            assert!(
                figure("stack_bytes") <= code.local_bytes.next_multiple_of(16),
                "{truth}"
            );
        }
    }
}
