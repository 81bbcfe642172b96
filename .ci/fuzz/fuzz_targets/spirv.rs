//! A SPIR-V module, linted and compared.

#![no_main]

use std::sync::LazyLock;

use ptxlint::input::Shader;
use ptxlint::rules::spirv::entries;
use ptxlint::spirv::Module;
use ptxlint::validate::Policy;

fn shaders(bytes: &[u8]) -> Vec<Shader> {
    let shader = |module| Shader {
        path: "a.spv".into(),
        relative: "a.spv".into(),
        module,
    };
    Module::parse(bytes).into_iter().map(shader).collect()
}

static BASE: LazyLock<Vec<Shader>> =
    LazyLock::new(|| shaders(include_bytes!("../../../tests/fixtures/shaders/scale.spv")));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (head, policy) = (shaders(bytes), Policy::default());
    entries(Some(&BASE), &head, &policy);
    let unchanged = entries(Some(&head), &head, &policy);
    assert!(unchanged.iter().all(|entry| entry.findings.is_empty()));
});
