//! Symbols as nvcc, clang, rustc and Numba write them.

use proptest::prelude::*;
use ptxlint::pair::{display_name, function_name, plain_name, stable_name};

use crate::support;

#[test]
fn every_producer_gets_a_name_without_its_build() {
    #[rustfmt::skip]
    let cases = [
        ("saxpy", "saxpy", "saxpy", "saxpy"),
        ("_ZN5flash7forwardILi128EEEvPf", "flash::forward<128>(float*)", "flash::forward<128>", "forward"),
        ("_ZN2ns35_GLOBAL__N__41cf7266_4_a_cu__Z2goPf2inEPf", "ns::in(float*)", "ns::in", "in"),
        ("__nv_static_24__41cf7266_4_a_cu__Z2goPf__Z2stIfEvPT_", "st<float>(float*)", "st<float>", "st"),
        ("__nv_static_24__41cf7266_4_a_cu__Z2goPf__ZN35_GLOBAL__N__41cf7266_4_a_cu__Z2goPf4anonEPf", "anon(float*)", "anon", "anon"),
        ("_ZN39_INTERNAL_02ddb1ae_9_reduce_cu_6c9b1a614hexpE6__half", "hexp(__half)", "hexp", "hexp"),
        ("_ZL4statPf__intern__9f3c2a71d0b4e658", "stat(float*)", "stat", "stat"),
        ("_Z5applyPFffE", "apply(float (*)(float))", "apply", "apply"),
        ("_ZN3cub16_V_300200_SM_8006detail11EmptyKernelIvEEvv", "cub::detail::EmptyKernel<void>()", "cub::detail::EmptyKernel<void>", "EmptyKernel"),
        ("_ZN3cub17CUB_200302_860_NS11EmptyKernelIvEEvv", "cub::EmptyKernel<void>()", "cub::EmptyKernel<void>", "EmptyKernel"),
        ("_ZN11gpu_kernels3ode6lorenz17hc74e93c503e611a8E", "gpu_kernels::ode::lorenz", "gpu_kernels::ode::lorenz", "lorenz"),
        ("_RINvNtCs6awSNP0YgLE_11gpu_kernels3ode6lorenzfKj8_EB4_", "gpu_kernels::ode::lorenz::<f32, 8>", "gpu_kernels::ode::lorenz::<f32, 8>", "lorenz"),
        ("_ZN1m5saxpyB2v1B8cw51cXTLEf5ArrayIfLi1E1C7mutable7alignedE", "m::saxpy(float, Array<float, 1, C, mutable, aligned>)", "m::saxpy", "saxpy"),
        ("step_1a2b3c4d_cuda_kernel_forward", "step_cuda_kernel_forward", "step_cuda_kernel_forward", "step_cuda_kernel_forward"),
        // Types have manglings too, but these are names.
        ("f", "f", "f", "f"),
        ("Pi", "Pi", "Pi", "Pi"),
    ];
    for (symbol, stable, plain, function) in cases {
        assert_eq!(stable_name(symbol), stable);
        assert_eq!(plain_name(symbol), plain);
        assert_eq!(function_name(symbol), function);
    }
}

#[test]
fn the_display_name_keeps_the_anonymous_namespace() {
    let symbol = "_ZN35_GLOBAL__N__41cf7266_4_a_cu__Z2goPf2atILi3EEEvPf";
    assert_eq!(display_name(symbol), "(anonymous namespace)::at<3>(float*)");
}

#[test]
fn a_lambda_in_a_static_function_loses_the_hash() {
    let symbol = "_Z5applyIZN33_INTERNAL_41cf7266_4_a_cu__Z2goPf3go2EPfEUlfE_EvT_S1_";
    assert_eq!(plain_name(symbol), "apply<go2(float*)::{lambda(float)#1}>");
}

#[test]
fn an_unreadable_symbol_is_still_stable() {
    let built = |hash| format!("_ZN35_GLOBAL__N__{hash}_4_a_cu__Z2goPf4anonE$$");
    assert_eq!(stable_name(&built("41cf7266")), "_ZN_GLOBAL__N_4anonE$$");
    assert_eq!(stable_name(&built("00000000")), "_ZN_GLOBAL__N_4anonE$$");
}

#[test]
fn symbols_that_explode_or_nest_deeply_are_shown_as_written() {
    let doubling = ('1'..='9')
        .chain('A'..='Z')
        .map(|id| format!("S_IS{id}_S{id}_E"));
    let bomb = format!("_Z1f1AIiES_IS0_S0_E{}", doubling.collect::<String>());
    let deep = format!("_Z1f{}i{}", "1AI".repeat(5000), "E".repeat(5000));
    for symbol in [bomb, deep] {
        assert_eq!(display_name(&symbol), symbol);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_kernel_of_the_corpus_is_demangled() {
    let truth = std::fs::read_to_string(support::corpus().join("ptx/truth.jsonl")).unwrap();
    for line in truth.lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let symbol = row["name"].as_str().unwrap();
        let name = stable_name(symbol);
        for mark in ["_ZN", "_GLOBAL_", "_INTERNAL_", "nv_static", "abi:", "_SM_"] {
            assert!(!name.contains(mark), "{name}");
        }
        assert!(!name.starts_with("_Z") && !name.starts_with("_R"), "{name}");
        let function = function_name(symbol);
        assert!(!function.is_empty() && symbol.contains(&function), "{name}");
    }
}

proptest! {
    #![proptest_config(crate::sample::seeded())]

    #[test]
    fn any_symbol_has_a_name(
        symbol in "(_Z|_ZN|_R|__nv_static_)?([0-9]{1,2}|[A-Z_é<>()]|_GLOBAL__N_|_INTERNAL_|abc){1,12}"
    ) {
        prop_assert!(stable_name(&symbol).starts_with(&plain_name(&symbol)));
        prop_assert!(function_name(&symbol).len() <= plain_name(&symbol).len());
    }
}
