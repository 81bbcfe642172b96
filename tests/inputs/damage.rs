//! Binaries that are cut off, corrupt or untruthful give an error, and never a panic.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::build::{Build, kernels_ptx, load_all};
use crate::support::fixture;

/// A cubin, fatbins of each compression, an object, a library, a static library and a shader.
static SAMPLES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let build = Build::new();
    build.module("k", &kernels_ptx("7.0", "sm_80"), "");
    for mode in ["speed", "size"] {
        let options = format!("--compress-all --compress-mode={mode}");
        build.fatbin(
            mode,
            "elf,sm=80,file=k.cubin ptx,sm=80,file=k.ptx",
            &options,
        );
    }
    build.object("k", ".nv_fatbin");
    build.run("cc", "-shared k.o -o libk.so");
    build.run("ar", "rc libk.a k.o");
    std::fs::copy(fixture("shaders/scale.spv"), build.path("k.spv")).unwrap();
    let names = [
        "k.cubin",
        "k.fatbin",
        "speed.fatbin",
        "size.fatbin",
        "k.o",
        "libk.so",
        "libk.a",
        "k.spv",
    ];
    names.map(|name| (name, build.read(name))).into()
});

fn sample(name: &str) -> Vec<u8> {
    SAMPLES
        .iter()
        .find(|(other, _)| *other == name)
        .unwrap()
        .1
        .clone()
}

#[test]
fn a_cut_off_binary_is_refused_even_beside_a_good_file() {
    for (name, bytes) in &*SAMPLES {
        let build = Build::new();
        build.write("good.ptx", crate::build::tiny_ptx("k", 1));
        for length in (24..bytes.len())
            .step_by(bytes.len() / 50)
            .chain([bytes.len() - 4])
        {
            build.write(name, &bytes[..length]);
            assert!(
                load_all(&build.path("")).is_err(),
                "{name} at {length} of {}",
                bytes.len()
            );
            let refusal = build.refusal("");
            assert!(
                refusal.starts_with(name) && refusal.contains("cut off"),
                "{refusal}"
            );
        }
    }
}

#[test]
fn a_fatbin_with_an_untrue_size_says_which() {
    const ENTRY: usize = 16;
    for name in ["speed.fatbin", "size.fatbin"] {
        for (offset, value, cause) in [
            (8, u32::MAX, "declares 4294967295 bytes, but"),
            (ENTRY + 4, 0, "its header declares 0 bytes"),
            (ENTRY + 8, u32::MAX, "more than its fatbin holds"),
            (ENTRY + 16, u32::MAX, "compressed bytes, but holds"),
            (ENTRY + 16, 100, "its code for sm_80"),
            (ENTRY + 56, 100, "its code for sm_80"),
            (
                ENTRY + 56,
                400 << 20,
                "does not unpack to the 419430400 bytes",
            ),
            (ENTRY + 60, 1, "over the limit of 512 MiB"),
        ] {
            let (build, mut bytes) = (Build::new(), sample(name));
            bytes[offset..][..4].copy_from_slice(&value.to_le_bytes());
            build.write(name, bytes);
            let refusal = build.refusal(name);
            assert!(
                refusal.starts_with(name) && refusal.contains(cause),
                "{offset}: {refusal}"
            );
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn overwritten_bytes_give_a_result_or_name_the_file(which: Index, edits in prop::collection::vec(any::<(Index, u8)>(), 1..20)) {
        let (name, mut bytes) = which.get(&SAMPLES).clone();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Err(error) = load_all(&Build::new().write(name, bytes)) {
            prop_assert!(error.to_string().contains(name), "{error:#}");
        }
    }
}
