//! Other people's code and whole toolchains: the corpus, nvcc's builds and published wheels.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use ptxlint::cubin;
use ptxlint::input::{Inputs, discover};
use ptxlint::model::Version;

use crate::build::{Build, KERNELS, load_all, outline};
use crate::cubins::assert_agrees;
use crate::support::{LINUX, bitsandbytes, corpus, fixture, ptxas};

/// Registers, stack and shared memory, by architecture number and symbol.
type Usage = BTreeMap<(u32, String), [u64; 3]>;

fn arch_number(arch: &str) -> u32 {
    arch.trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .unwrap()
}

fn ours(inputs: &Inputs, library: &str) -> Usage {
    let mut usage = Usage::new();
    let units = inputs
        .units
        .iter()
        .filter(|unit| unit.library.as_deref() == Some(library));
    for cubin in units.flat_map(|unit| &unit.cubin) {
        for cubin::Kernel {
            symbol, figures, ..
        } in &cubin.kernels
        {
            let stack = figures
                .stack
                .filter(|stack| !stack.unbounded)
                .map_or(0, |stack| stack.bytes);
            let figures = [figures.registers.into(), stack, figures.shared_bytes];
            let earlier = usage.insert((arch_number(&cubin.arch), symbol.clone()), figures);
            assert_eq!(earlier, None, "{symbol} is counted twice");
        }
    }
    usage
}

fn cuobjdump(path: &Path) -> Usage {
    let result = Command::new("cuobjdump")
        .arg("-res-usage")
        .arg(path)
        .output()
        .unwrap();
    let text = String::from_utf8(result.stdout).unwrap();
    let (mut usage, mut arch, mut symbol) = (Usage::new(), 0, "");
    for line in text.lines().map(str::trim) {
        let field = |name| {
            line.split_once(name)
                .unwrap()
                .1
                .split(' ')
                .next()
                .unwrap()
                .parse()
                .unwrap_or(0_u64)
        };
        if let Some(name) = line.strip_prefix("arch = ") {
            arch = arch_number(name);
        } else if let Some(name) = line.strip_prefix("Function ") {
            symbol = name.trim_end_matches(':');
        // Only kernels have a bank of parameters.
        } else if line.starts_with("REG:") && line.contains("CONSTANT[0]") {
            let reserved = if arch >= 90 { 1024 } else { 0 };
            usage.insert(
                (arch, symbol.to_owned()),
                [
                    field("REG:"),
                    field("STACK:"),
                    field("SHARED:").saturating_sub(reserved),
                ],
            );
        }
    }
    usage
}

#[test]
#[ignore = "needs cuobjdump, and pip to download the wheels"]
fn published_wheels_agree_with_cuobjdump() {
    for (version, platform, libraries, in_cuda128) in [
        ("0.49.2", LINUX, 11, 1408),
        ("0.50.0", LINUX, 7, 1616),
        ("0.50.0", "win_amd64", 7, 1616),
    ] {
        let (build, wheel) = (Build::new(), bitsandbytes(version, platform));
        let inputs = discover(std::slice::from_ref(&wheel), &|_| false).unwrap();
        let members: BTreeSet<_> = inputs
            .units
            .iter()
            .map(|unit| (&unit.relative, unit.library.as_ref().unwrap()))
            .collect();
        let mut archive = zip::ZipArchive::new(fs::File::open(wheel).unwrap()).unwrap();
        let (mut kernels, mut compared) = (0, 0);
        for (member, library) in &members {
            let mut bytes = Vec::new();
            archive
                .by_name(member)
                .unwrap()
                .read_to_end(&mut bytes)
                .unwrap();
            // On Linux, cuobjdump opens no DLL, but it does open a bare fatbin.
            let binary = object::File::parse(&bytes[..]).unwrap();
            let section = binary.section_by_name(".nv_fatb");
            build.write(
                "library",
                section.map_or(&bytes[..], |section| section.data().unwrap()),
            );
            let usage = ours(&inputs, library);
            let theirs = cuobjdump(&build.path("library"));
            assert!(
                theirs
                    .iter()
                    .all(|(key, figures)| usage.get(key) == Some(figures)),
                "{version} {member}"
            );
            // cuobjdump 13 gives up partway through what CUDA 12.0 to 12.2 linked.
            let is_partial = ["120", "121", "122"]
                .iter()
                .any(|release| library.ends_with(release))
                && !theirs.is_empty();
            assert!(
                usage.len() == theirs.len() || is_partial,
                "{version} {member}"
            );
            (kernels, compared) = (kernels + usage.len(), compared + theirs.len());
        }
        println!(
            "{version} {platform}: {compared} of {kernels} kernels in {} libraries compared",
            members.len()
        );
        assert_eq!(
            (
                members.len(),
                ours(&inputs, "libbitsandbytes_cuda128").len()
            ),
            (libraries, in_cuda128)
        );
    }
}

#[test]
#[ignore = "needs nvcc and cuobjdump"]
fn what_nvcc_builds_is_read_and_counted_once() {
    let build = Build::new();
    fs::copy(fixture("inputs/kernels.cu"), build.path("kernels.cu")).unwrap();
    for (name, constant) in [("a", "__device__ int early;"), ("b", "")] {
        let template =
            "template <class T> __global__ void fill(T *out) { printf(\"%d\", int(*out)); }";
        let user = format!(
            "__global__ void only_{name}() {{ printf(\"{name}\"); }} void run_{name}() {{ fill<int><<<1, 1>>>(0); }}"
        );
        build.write(
            &format!("{name}.cu"),
            format!("#include <cstdio>\n{constant}\n{template}\n{user}\n"),
        );
    }
    for (folder, options) in [("whole", "-lineinfo"), ("rdc", "-rdc=true")] {
        fs::create_dir(build.path(folder)).unwrap();
        let targets =
            "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]";
        let common = format!("{options} {targets} -Xcompiler=-fPIC");
        build.run(
            "nvcc",
            &format!("{common} -c kernels.cu a.cu b.cu --keep --keep-dir={folder} -odir={folder}"),
        );
        let objects = format!("{folder}/kernels.o {folder}/a.o {folder}/b.o");
        build.run("nvcc", &format!("{common} -dlink -cudadevrt=none -Xnvlink=-ignore-host-info {objects} -o {folder}/link.o"));
        build.run(
            "cc",
            &format!("-shared {objects} {folder}/link.o -o {folder}/libsim.so.1"),
        );
        let inputs = build.discover(folder);
        let cubins = inputs.units.iter().map(|unit| {
            unit.cubin
                .as_ref()
                .unwrap_or_else(|| panic!("{:#?}", outline(&inputs)))
        });
        let expected = cuobjdump(&build.path(&format!("{folder}/libsim.so.1")));
        assert_eq!(
            cubins.map(|cubin| cubin.kernels.len()).sum::<usize>(),
            expected.len(),
            "{:#?}",
            outline(&inputs)
        );
        assert_eq!(expected.len(), 2 * (KERNELS.len() + 3));
        assert_eq!(
            ours(&build.discover(&format!("{folder}/libsim.so.1")), "libsim"),
            expected
        );
    }

    build.write("dump.ptx", build.run("cuobjdump", "-ptx whole/libsim.so.1"));
    let kernels = |text: &String| {
        ptxlint::ptx::Module::parse(text.clone())
            .unwrap()
            .kernels()
            .count()
    };
    assert_eq!(
        load_all(&build.path("dump.ptx"))
            .unwrap()
            .iter()
            .map(kernels)
            .collect::<Vec<_>>(),
        [6, 2, 2]
    );

    build.run(
        "nvcc",
        "-dc -gencode=arch=compute_80,code=lto_80 a.cu -o lto.o",
    );
    assert!(build.refusal("lto.o").contains("intermediate code only"));
}

/// `PTXLINT_TEST_CUBIN_SECONDS` leaves out the modules that ptxas takes longer on.
#[test]
#[ignore = "needs the corpus"]
fn cubins_of_the_corpus_agree_with_their_logs() {
    let seconds: f64 =
        std::env::var("PTXLINT_TEST_CUBIN_SECONDS").map_or(0.3, |text| text.parse().unwrap());
    let (build, root) = (Build::new(), corpus().join("ptx"));
    let modules = fs::read_to_string(root.join("modules.jsonl")).unwrap();
    let modules: Vec<serde_json::Value> = modules
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for (release, newest_ptx) in [
        ("11.8", "7.8"),
        ("12.4", "8.4"),
        ("12.9", "8.8"),
        ("13.2", "9.2"),
        ("13.5", "9.2"),
    ] {
        let (mut assembled, mut kernels, mut spilling) = (0, 0, 0);
        for module in modules
            .iter()
            .filter(|module| module["ptxas_cpu_seconds"].as_f64().unwrap() <= seconds)
        {
            let [file, arch, version] =
                ["file", "arch", "ptx_version"].map(|key| module[key].as_str().unwrap());
            let mut ptx = load_all(&root.join(file)).unwrap().remove(0);
            if Version::parse(version) > Version::parse(newest_ptx) {
                ptx = ptx.replacen(
                    &format!(".version {version}"),
                    &format!(".version {newest_ptx}"),
                    1,
                );
            }
            let mut command = Command::new(ptxas(release));
            command
                .args(["-v", "-arch", arch])
                .arg(build.write("k.ptx", ptx))
                .arg("-o")
                .arg(build.path("k.cubin"));
            let result = command
                .args(file.contains(".rdc.").then_some("-c"))
                .output()
                .unwrap();
            // Old releases lack new architectures and instructions, and new ones old architectures.
            if result.status.success() {
                let compiled = cubin::parse(&build.read("k.cubin")).unwrap();
                assert_eq!(compiled.arch, arch);
                let counts = assert_agrees(
                    &compiled,
                    &String::from_utf8_lossy(&result.stderr),
                    &format!("{release} {file}"),
                );
                (assembled, kernels, spilling) =
                    (assembled + 1, kernels + counts.0, spilling + counts.1);
            }
        }
        println!(
            "ptxas {release}: {kernels} kernels of {assembled} modules agree, {spilling} with recorded spills"
        );
        assert!(assembled >= 15);
    }
}
