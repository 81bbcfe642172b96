//! Large and deep inputs: right answers, and no recursion.

use ptxlint::model::Code;

use crate::analyse;

fn module(functions: &str, registers: usize, body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"k.cu\"\n{functions}\n\
         .entry k() {{ .reg .pred p; .reg .b64 a; .reg .b32 r<{registers}>;\n{body}\nret; }}"
    )
}

fn repeat(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn last_kernel(text: &str) -> Code {
    analyse(text).pop().unwrap().code
}

#[test]
fn one_kernel_of_many_blocks_and_lines() {
    let size = 8_000;
    let block = |n| {
        format!(
            ".loc 1 {n} 1, function_name f, inlined_at 1 1 1\n\
                 L{n}: ld.u32 r{n}, [a]; @p bra L{n}; st.u32 [a], r{n};\n"
        )
    };
    let code = last_kernel(&module("", size, &repeat(size, block)));
    assert_eq!(
        (code.generic_accesses.count, code.pressure.peak),
        (16_000, 1)
    );
}

#[test]
fn many_values_live_through_many_blocks() {
    let size = 8_000;
    let loads = repeat(size, |n| format!("ld.u32 r{n}, [a];\n"));
    let stores = repeat(size, |n| format!("@p bra L{n}; st.u32 [a], r{n}; L{n}:\n"));
    let code = last_kernel(&module("", size, &(loads + &stores)));
    assert!(code.pressure.peak > 255);
}

#[test]
fn many_branches_through_one_large_table() {
    let size = 5_000;
    let labels = repeat(size, |n| format!("L{n}, "));
    let blocks = repeat(size, |n| {
        format!("L{n}: div.u32 r0, r0, r1; brx.idx r0, T;\n")
    });
    let code = last_kernel(&module(
        "",
        2,
        &format!("T: .branchtargets {labels} END;\n{blocks} END:"),
    ));
    assert_eq!(code.integer_division.count, 5_000);
    assert!(code.integer_division.sites[0].in_loop);
}

#[test]
fn a_deep_chain_of_calls() {
    let size = 5_000;
    let link = |n| {
        format!(
            ".func f{}() {{ .local .b8 x[4]; call f{n}; call f{n}; }}\n",
            n + 1
        )
    };
    let functions = format!(".func f0() {{ ret; }}\n{}", repeat(size, link));
    let code = last_kernel(&module(&functions, 1, &format!("call f{size};")));
    assert_eq!((code.local_bytes, code.callees.len()), (20_000, 5_001));
}

#[test]
fn one_kernel_with_many_callees() {
    let size = 5_000;
    let functions = repeat(size, |n| format!(".func f{n}() {{ ret; }}\n"));
    let call = |n| format!(".loc 1 {n} 1, function_name f, inlined_at 1 1 1\ncall f{n};\n");
    let code = last_kernel(&module(&functions, 1, &repeat(size, call)));
    assert_eq!(code.callees.len(), 5_000);
}
