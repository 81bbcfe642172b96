//! What each kind of instruction counts as, and what stays live, in the smallest PTX that shows it.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use proptest::collection::vec;
use ptxlint::analysis::estimate;
use ptxlint::model::{Bounds, Code, TensorFamily, Width};

use crate::{analyse, support};

fn module(before: &str, body: &str) -> String {
    format!(
        ".version 8.8\n.target sm_90a\n.address_size 64\n{before}\n\
         .visible .entry k(.param .u64 arg) {{\n\
         .reg .pred p; .reg .b16 h; .reg .b32 r<200>; .reg .b64 a<9>, d<9>; .reg .b128 q;\n\
         ld.param.u64 a0, [arg];\n{body}\nret;\n}}\n"
    )
}

fn code_after(before: &str, body: &str) -> Code {
    analyse(&module(before, body)).pop().unwrap().code
}

fn code(body: &str) -> Code {
    code_after("", body)
}

#[test]
fn fp64_is_what_calculates() {
    for (body, count) in [
        (
            "fma.rn.f64 d0, d1, d2, d3; setp.lt.f64 p, d0, d1; neg.f64 d4, d0;",
            3,
        ),
        ("cvt.f64.f32 d0, r0; cvt.rn.f32.f64 r1, d0;", 2),
        ("atom.global.add.f64 d0, [a0], d1;", 1),
        (
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0,d1}, {d2}, {d3}, {d4,d5};",
            1,
        ),
        (
            "ld.global.f64 d0, [a0]; mov.f64 d1, d0; selp.f64 d2, d0, d1, p; st.f64 [a0], d2;",
            0,
        ),
        (
            "mov.f64 d0, 0d3FF0000000000000; { cvt.rn.f16.f64 h, d0; }",
            0,
        ),
        (
            "mov.u32 r0, 3; cvt.rn.f64.s32 d0, r0; cvt.rn.f32.f64 r1, d0;",
            0,
        ),
        (
            "mov.f64 d0, 1.0; @p mov.f64 d0, 2.0; cvt.rn.f32.f64 r1, d0;",
            1,
        ),
        ("bra END; add.f64 d0, d1, d2; END:", 0),
    ] {
        assert_eq!(code(body).fp64.count, count, "{body}");
    }
}

#[test]
fn global_traffic_is_sorted_by_width() {
    let counts = |width: &Width| [width.wide.count, width.long, width.narrow.count];
    let (none, wide, long, narrow) = ([0; 3], [1, 0, 0], [0, 1, 0], [0, 0, 1]);
    for (body, loads, stores) in [
        (
            "ld.global.nc.L2::128B.v2.f32 {r0,r1}, [a0]; st.global.u32 [a0], r0;",
            wide,
            narrow,
        ),
        (
            "ld.global.v2.b16 {h,h}, [a0]; st.global.b128 [a0], q;",
            narrow,
            wide,
        ),
        (
            "ld.f64 d0, [a0]; st.v4.u32 [a0], {r0,r1,r2,r3};",
            long,
            wide,
        ),
        (
            "cp.async.cg.shared.global [r0], [a0], 16, r1; cp.async.wait_all;",
            wide,
            none,
        ),
        (
            "cp.async.ca.shared::cta.global [r0], [a0], 4;",
            narrow,
            none,
        ),
        (
            "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [r0], [a0, {r1}], [r2];",
            wide,
            none,
        ),
        (
            "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [a0], [r0], r1;",
            none,
            wide,
        ),
        ("cp.async.bulk.prefetch.L2.global [a0], r0;", none, none),
        (
            "wmma.load.a.sync.aligned.row.m8n8k4.global.f64 {d0}, [a0], r0;",
            long,
            none,
        ),
        (
            "ldmatrix.sync.aligned.m8n8.x2.b16 {r0,r1}, [a0];",
            none,
            none,
        ),
        (
            "ld.shared.v4.u32 {r0,r1,r2,r3}, [r4]; atom.global.add.u32 r5, [a0], 1;",
            none,
            none,
        ),
        (
            ".shared .b8 s[64]; cvta.shared.u64 a1, s; ld.v2.u32 {r0,r1}, [a1];",
            none,
            none,
        ),
    ] {
        let code = code(body);
        assert_eq!(
            [counts(&code.loads), counts(&code.stores)],
            [loads, stores],
            "{body}"
        );
    }
}

#[test]
fn a_generic_access_to_the_stack_is_local() {
    let code = code(
        ".local .b8 depot[64]; cvta.local.u64 a1, depot; st.u32 [a1+4], r0;\n\
         ld.u64 a2, [a0]; add.u64 a3, a1, a2;\nld.u32 r1, [a3];\nst.global.u32 [a0], r1;",
    );
    let counts = (
        code.local_accesses.count,
        code.generic_accesses.count,
        code.named_accesses,
    );
    assert_eq!(counts, (2, 1, 1));
    assert_eq!(code.local_accesses.sites[0].statement, "ld.u32 r1, [a3];");
}

#[test]
fn the_largest_shared_array_comes_first() {
    let body = ".shared .b8 small[8]; st.shared.u32 [small], r0;\n\
                mov.u32 r1, large; add.u32 r2, r1, r0; ld.shared.u32 r3, [r2];";
    let accesses = code_after(".shared .b8 large[800];", body).shared_accesses;
    assert_eq!(accesses.sites[0].statement, "ld.shared.u32 r3, [r2];");
}

#[test]
fn only_multiplications_use_tensor_cores() {
    for (opcode, family) in [
        (
            "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32",
            Some(TensorFamily::Mma),
        ),
        (
            "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
            Some(TensorFamily::Mma),
        ),
        (
            "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16",
            Some(TensorFamily::Wgmma),
        ),
        (
            "tcgen05.mma.cta_group::1.kind::f16",
            Some(TensorFamily::Tcgen05),
        ),
        ("wmma.store.d.sync.aligned.row.m16n16k16.f32", None),
        ("wgmma.fence.sync.aligned", None),
        ("tcgen05.ld.sync.aligned.32x32b.x2.b32", None),
    ] {
        assert_eq!(
            code(&format!("{opcode} r0;")).tensor_family,
            family,
            "{opcode}"
        );
    }
}

#[test]
fn a_tally_keeps_eight_lines_with_loops_first() {
    let twice = |line| {
        format!(".loc 1 {line} 1\ndiv.u32 r0, r0, r1;\n.loc 1 {line} 9\nrem.u32 r0, r0, r1;\n")
    };
    let before: String = (1..20).map(twice).collect();
    let body = format!(
        "{before}T: .branchtargets LOOP, END; LOOP:\n{}brx.idx r0, T; END:",
        twice(20)
    );
    let division = code_after(".file 1 \"k.cu\"", &body).integer_division;
    let lines = division.sites.iter().map(|site| site.frames[0].line);
    assert_eq!(Vec::from_iter(lines), [20, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(division.count, 40);
    assert!(division.sites[0].in_loop && !division.sites[1].in_loop);
}

#[test]
fn frames_add_up_along_the_deepest_chain() {
    let functions = ".func leaf() { .local .b8 x[100]; ret; }\n\
                     .func middle() { .local .b8 x[20]; call leaf; ret; }\n\
                     .func side() { .local .b8 x[110]; ret; }\n\
                     .func unused() { .local .b8 x[999]; ret; }\n\
                     .extern .func outside();";
    let code = code_after(
        functions,
        ".local .b8 x[4]; call side; call middle; call leaf; call outside;",
    );
    assert_eq!((code.local_bytes, code.unbounded_stack), (124, false));
    assert_eq!(code.callees, ["leaf", "middle", "outside", "side"]);
    assert!(code_after(functions, "alloca.u64 a1, a0;").unbounded_stack);
}

#[test]
fn a_pointer_reaches_the_functions_of_its_prototype() {
    let functions = ".func fits(.param .b32 x) { .local .b8 y[8]; ret; }\n\
                     .func other(.param .b64 x) { .local .b8 y[64]; ret; }\n\
                     .func never_taken(.param .b32 x) { .local .b8 y[128]; ret; }\n\
                     .global .u64 table[2] = {fits, other};";
    let call = "P: .callprototype _ (.param .b32 _); .param .b32 x; call a0, (x), P;";
    assert_eq!(code_after(functions, call).local_bytes, 8);
    assert_eq!(code_after(functions, "mov.u64 a1, fits;").local_bytes, 0);
}

#[test]
fn shared_memory_is_laid_out_as_ptxas_does() {
    let folder = tempfile::tempdir().unwrap();
    let (odd, aligned) = (".shared .b8 x[3];", ".shared .align 16 .b8 y[32];");
    let (both, uses) = (
        format!("{odd}{aligned}"),
        "mov.u32 r0, x; mov.u32 r1, y; st.v2.u32 [a0], {r0,r1};",
    );
    for (before, declared, used) in [
        ("", both.as_str(), uses),
        ("", both.as_str(), ""),
        (odd, aligned, uses),
        (aligned, odd, uses),
        (aligned, odd, ""),
        (".extern .shared .align 64 .b8 y[];", odd, uses),
        (".extern .shared .align 4 .b8 y[];", odd, ""),
    ] {
        let text = module(before, &format!("{declared}{used}"));
        fs::write(folder.path().join("k.ptx"), &text).unwrap();
        let mut ptxas = Command::new(support::ptxas("13.2"));
        let ptxas = ptxas
            .args(["-v", "-arch=sm_90a", "k.ptx"])
            .current_dir(&folder);
        let log = String::from_utf8(ptxas.output().unwrap().stderr).unwrap();
        let bytes = analyse(&text)[0].code.shared_bytes;
        assert!(
            log.contains(&format!(" {bytes} bytes smem")),
            "{bytes}: {text}{log}"
        );
    }
}

#[test]
fn only_values_that_take_a_threads_register_are_pressure() {
    let store = "st.global.v2.u32 [a0], {r0, r1};";
    for (body, peak) in [
        ("ld.global.u32 r0, [a0]; ld.global.u32 r1, [a0+4];", 2),
        (
            "mov.u32 r0, 7; mov.u32 r2, %ctaid.x; mul.lo.u32 r1, r2, r2;",
            0,
        ),
        ("mov.u32 r0, %tid.x; add.u32 r1, r0, 4;", 1),
        ("mov.u32 r0, %tid.x; mov.u32 r1, %tid.x;", 1),
        ("mov.u32 r0, %tid.x; mov.u32 r1, %tid.y;", 2),
        (
            "ld.global.v2.u64 {d0, d1}, [a0]; mov.b64 {r0, r1}, d0; st.u64 [a0], d1;",
            4,
        ),
        // The first write starts a value, guarded or not; a later guarded write does not end it.
        (
            "ld.v2.u32 {r2, r3}, [a0]; add.u32 r0, r2, r3; @p ld.u32 r1, [a0];",
            2,
        ),
        (
            "ld.u32 r1, [a0]; ld.v2.u32 {r2, r3}, [a0]; add.u32 r0, r2, r3; @p ld.u32 r1, [a0];",
            3,
        ),
    ] {
        assert_eq!(
            code(&format!("{body}{store}")).pressure.peak,
            peak,
            "{body}"
        );
    }
}

#[test]
fn the_estimate_stays_within_the_bounds() {
    let loads: String = (0..200).map(|r| format!("ld.u32 r{r}, [a0];")).collect();
    let stores: String = (0..200).map(|r| format!("st.u32 [a0], r{r};")).collect();
    let code = code(&format!("{loads}{stores}"));
    let registers = |max_threads, min_blocks, max_registers, arch| {
        let bounds = Bounds {
            max_threads,
            min_blocks,
            max_registers,
            ..Bounds::default()
        };
        estimate(&code, &bounds, arch)
    };
    assert!((150..=255).contains(&registers(None, None, None, "sm_80")));
    assert_eq!(registers(None, None, Some(40), "sm_999"), 40);
    assert_eq!(registers(Some(1024), None, None, "sm_80"), 64);
    assert_eq!(registers(Some(256), Some(6), None, "sm_80"), 40);
    assert_eq!(registers(Some(1024), Some(2), None, "sm_86"), 64);
}

/// One step of a random program.
#[derive(Clone, Debug)]
enum Step {
    Write(usize),
    Read(usize),
    MaybeJump(usize),
}

/// Whether some path from step `from` reads `register` before it writes it.
fn is_live(steps: &[Step], register: usize, from: usize) -> bool {
    let (mut seen, mut pending) = (vec![false; steps.len()], vec![from]);
    while let Some(at) = pending.pop() {
        if at < steps.len() && !std::mem::replace(&mut seen[at], true) {
            match steps[at] {
                Step::Read(read) if read == register => return true,
                Step::Write(written) if written == register => {}
                Step::MaybeJump(to) => pending.extend([to, at + 1]),
                _ => pending.push(at + 1),
            }
        }
    }
    false
}

proptest::proptest! {
    #![proptest_config(crate::seeded(40))]

    /// More than 64 registers, so that they span words.
    #[test]
    fn liveness_agrees_with_a_search_of_every_path(choices in vec((0..5, 0..70_usize), 50)) {
        let mut steps: Vec<Step> = (0..70).map(Step::Write).collect();
        steps.extend(choices.into_iter().map(|(kind, number)| match kind {
            0 => Step::MaybeJump(60 + number % 60),
            1 => Step::Write(number),
            _ => Step::Read(number),
        }));
        let mut body = String::new();
        for (at, step) in steps.iter().enumerate() {
            match step {
                Step::Write(register) => writeln!(body, "L{at}: ld.u32 r{register}, [a0];"),
                Step::Read(register) => writeln!(body, "L{at}: st.u32 [a0], r{register};"),
                Step::MaybeJump(to) => writeln!(body, "L{at}: @p bra L{to};"),
            }
            .unwrap();
        }
        let profile = code(&body).pressure.profile;
        for (at, step) in steps.iter().enumerate() {
            let other = if let Step::MaybeJump(to) = step { *to } else { at + 1 };
            let live = (0..70).filter(|&r| is_live(&steps, r, at + 1) || is_live(&steps, r, other));
            assert_eq!(usize::from(profile[at + 1]), live.count(), "after L{at} of\n{body}");
        }
    }
}
