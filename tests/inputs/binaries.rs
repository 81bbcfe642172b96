//! Fatbins, objects and libraries, and counting their kernels once.

use std::os::unix::fs::symlink;

use crate::build::{Build, load_all, outline, tiny_ptx, zip};

#[test]
fn every_compression_gives_the_same_kernels_and_options() {
    let build = Build::new();
    build.module("k", &crate::build::kernels_ptx("7.0", "sm_80"), "");
    let expected = build
        .discover("k.cubin")
        .units
        .remove(0)
        .cubin
        .unwrap()
        .kernels;
    let mut sizes = std::collections::BTreeSet::new();
    for mode in ["none", "speed", "size"] {
        let options = format!("--compress-mode={mode} --compress-all --cmdline=-maxrregcount=64");
        build.fatbin("k", "elf,sm=80,file=k.cubin ptx,sm=80,file=k.ptx", &options);
        let [unit] = build.discover("k.fatbin").units.try_into().unwrap();
        let kernels = unit.cubin.unwrap().kernels;
        assert!(
            kernels
                .iter()
                .map(|kernel| kernel.digest)
                .eq(expected.iter().map(|kernel| kernel.digest))
        );
        assert_eq!(unit.ptxas_args, ["-maxrregcount=64"]);
        assert_eq!(
            ptxlint::ptx::Module::parse(unit.ptx.unwrap().load().unwrap())
                .unwrap()
                .kernels()
                .count(),
            6
        );
        sizes.insert(build.read("k.fatbin").len());
    }
    assert_eq!(sizes.len(), 3);
}

#[test]
fn ptx_joins_the_cubin_of_its_architecture_only() {
    let build = Build::new();
    build.module("k", &tiny_ptx("k", 1), "");
    for target in ["90", "90a"] {
        build.write(
            &format!("{target}.ptx"),
            tiny_ptx("k", 1)
                .replace("7.0", "8.0")
                .replace("sm_80", &format!("sm_{target}")),
        );
    }
    build.cuda("ptxas", "-arch=sm_90a 90a.ptx -o 90a.cubin");
    build.fatbin("all", "elf,sm=80,file=k.cubin ptx,sm=90,file=90.ptx ptx,sm=90a,file=90a.ptx elf,sm=90a,file=90a.cubin", "");
    assert_eq!(
        outline(&build.discover("all.fatbin")),
        [
            "all.fatbin sm_80(k)",
            "all.fatbin ptx sm_90a(k)",
            "all.fatbin ptx"
        ]
    );
}

#[test]
fn a_build_folder_counts_a_kernel_once_for_each_library() {
    let build = Build::new();
    for (name, kernel) in [
        ("a", "first"),
        ("b", "second"),
        ("copy", "first"),
        ("unlinked", "third"),
    ] {
        build.module(name, &tiny_ptx(kernel, 1), "");
        build.object(name, ".nv_fatbin");
    }
    build.run("cc", "-shared a.o b.o copy.o -o libsim.so.1.2");
    symlink("libsim.so.1.2", build.path("libsim.so")).unwrap();
    build.run("ar", "rc libsim.a a.o b.o");
    build.write("main.c", "int main() {}");
    build.run("cc", "-s main.c b.o -o tool");
    let expected = [
        "libsim.a!a.o in libsim ptx sm_80(first)",
        "libsim.a!b.o in libsim ptx sm_80(second)",
        "tool in tool ptx sm_80(second)",
        "unlinked.fatbin ptx sm_80(third)",
    ];
    assert_eq!(outline(&build.discover("")), expected);

    let library = build.read("libsim.so.1.2");
    build.write(
        "sim-1.2.whl",
        zip(&[("sim/libsim.so", &library), ("sim/libsim.so.1", &library)]),
    );
    let expected = [
        "sim/libsim.so in libsim ptx sm_80(first)",
        "sim/libsim.so in libsim ptx sm_80(second)",
    ];
    assert_eq!(outline(&build.discover("sim-1.2.whl")), expected);
}

#[test]
fn different_code_under_one_name_is_kept() {
    let build = Build::new();
    build.module("a", &tiny_ptx("k", 1), "");
    build.module("b", &tiny_ptx("k", 2), "");
    build.write("c.ptx", tiny_ptx("k", 3));
    assert_eq!(
        outline(&build.discover("")),
        [
            "a.fatbin ptx sm_80(k)",
            "b.fatbin ptx sm_80(k)",
            "c.ptx ptx"
        ]
    );
}

#[test]
fn a_cubin_joins_only_the_ptx_that_it_can_be_from() {
    let build = Build::new();
    for (name, value) in [("k.v1", 1), ("k.v2", 2), ("stale", 3)] {
        build.write(&format!("{name}.ptx"), tiny_ptx("k", value));
        build.cuda("ptxas", &format!("-arch=sm_80 {name}.ptx -o {name}.cubin"));
    }
    build.write("stale.ptx", tiny_ptx("newer", 3));
    let inputs = build.discover("");
    assert_eq!(
        outline(&inputs),
        [
            "k.v1.ptx ptx sm_80(k)",
            "k.v2.ptx ptx sm_80(k)",
            "stale.cubin sm_80(k)",
            "stale.ptx ptx"
        ]
    );
    let digest = |unit: &ptxlint::input::Unit| unit.cubin.as_ref().unwrap().kernels[0].digest;
    assert_eq!(
        digest(&inputs.units[1]),
        digest(&build.discover("k.v2.cubin").units[0])
    );
}

#[test]
fn separate_compilation_gives_linked_figures_with_each_sources_ptx() {
    let build = Build::new();
    for (name, kernel) in [("a", "first"), ("b", "second")] {
        build.module(name, &tiny_ptx(kernel, 1), "-c");
        build.object(name, "__nv_relfatbin");
    }
    build.cuda("nvlink", "-arch=sm_80 a.cubin b.cubin -o link.cubin");
    build.fatbin("link", "elf,sm=80,file=link.cubin", "");
    build.object("link", ".nv_fatbin");
    build.run("cc", "-shared a.o b.o link.o -o libsim.so");
    build.run("ar", "rc libsim.a a.o b.o link.o");
    build.run("tar", "-cf objects.tar a.o b.o link.o");
    for given in ["libsim.so", "libsim.a", "objects.tar", ""] {
        let inputs = build.discover(given);
        assert_eq!(inputs.units.len(), 2, "{:?}", outline(&inputs));
        for (unit, symbol) in inputs.units.iter().zip(["first", "second"]) {
            let cubin = unit.cubin.as_ref().unwrap();
            assert!(!cubin.relocatable && unit.relocatable);
            assert!(matches!(&cubin.kernels[..], [kernel] if kernel.symbol == symbol));
            assert!(unit.ptx.as_ref().unwrap().load().unwrap().contains(symbol));
        }
    }
    assert_eq!(outline(&build.discover("a.o")), ["a.o ptx sm_80(first)"]);
}

#[test]
fn ptx_alone_is_counted_once_across_a_build_folder() {
    let build = Build::new();
    build.write("k.ptx", tiny_ptx("k", 1));
    build.fatbin("k", "ptx,sm=80,file=k.ptx", "");
    build.object("k", ".nv_fatbin");
    build.run("cc", "-shared k.o -o libk.so");
    assert_eq!(outline(&build.discover("")), ["libk.so in libk ptx"]);
    assert!(load_all(&build.path("")).unwrap()[0].contains(".entry k"));
}
