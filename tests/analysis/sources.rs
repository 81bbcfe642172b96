//! From the paths that a compiler recorded to the files of a checkout.

use std::fs;
use std::path::PathBuf;

use ptxlint::model::{Identity, Place, PlaceKind, Site, SourceLine};
use ptxlint::sources::Checkout;
use tempfile::TempDir;

const KERNEL: &str = "#include \"util.cuh\"\n\n__global__ void scale(float* p) {\n  *p *= 2;\n}\n";

/// A folder that holds the checkout, `repo`, and what lies outside it.
struct Machine(TempDir);

impl Machine {
    fn with(files: &[&str]) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for file in files {
            machine.write(file, KERNEL);
        }
        machine
    }

    fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn path(&self, below: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(below)
    }

    fn checkout(&self) -> Checkout {
        Checkout::new(&self.path("repo"))
    }

    fn locate(&self, symbol: &str, frames: &[&str]) -> Place {
        let identity = identity(symbol, "out/k.ptx");
        self.checkout().locate(&identity, Some(&site(frames)))
    }

    /// The file of the checkout that these frames lead to.
    fn file(&self, frames: &[&str]) -> Option<String> {
        let place = self.locate("unknown", frames);
        place.in_repository.then_some(place.path)
    }
}

fn identity(symbol: &str, module: &str) -> Identity {
    Identity {
        symbol: symbol.into(),
        file: module.into(),
        line: 15,
        ..Identity::default()
    }
}

/// Line 4 of each file, innermost first.
fn site(frames: &[&str]) -> Site {
    let frame = |path: &&str| SourceLine {
        path: (*path).into(),
        line: 4,
        column: 3,
    };
    Site {
        line: 40,
        statement: "add.f32 %f2, %f1, %f1".into(),
        frames: frames.iter().map(frame).collect(),
        in_loop: false,
    }
}

#[test]
fn builds_from_elsewhere_map_by_longest_suffix() {
    let machine = Machine::with(&[
        "repo/k.cu",
        "repo/a/src/k.cu",
        "repo/b/gpu/k.cu",
        "repo/c/only.cu",
    ]);
    let built_here = machine.path("repo/k.cu");
    for (recorded, expected) in [
        (built_here.to_str().unwrap(), "k.cu"),
        ("/home/runner/work/x/x/a/src/k.cu", "a/src/k.cu"),
        ("/container/src/k.cu", "a/src/k.cu"),
        ("/container/only.cu", "c/only.cu"),
        ("/build/out/../b/./gpu/k.cu", "b/gpu/k.cu"),
        ("../../gpu/k.cu", "b/gpu/k.cu"),
        (r"D:\\a\\x\\b\\gpu\\k.cu", "b/gpu/k.cu"),
        (r"d:\a\x\B\GPU\K.CU", "b/gpu/k.cu"),
        (
            "/venv/lib/python3.12/site-packages/b/gpu/k.cu",
            "b/gpu/k.cu",
        ),
    ] {
        let file = machine.file(&[recorded]);
        assert_eq!(file.as_deref(), Some(expected), "{recorded}");
    }
}

#[test]
fn a_place_quotes_its_line_however_the_file_was_saved() {
    let utf16 = KERNEL.encode_utf16().flat_map(u16::to_le_bytes);
    let machine = Machine::with(&[]);
    for bytes in [
        KERNEL.replace('\n', "\r\n").into_bytes(),
        [0xff, 0xfe].into_iter().chain(utf16).collect(),
        [b"/* \xe9 */ ", KERNEL.as_bytes()].concat(),
    ] {
        machine.write("repo/my kernels/ядро.cu", bytes);
        let expected = Place {
            kind: PlaceKind::Source,
            path: "my kernels/ядро.cu".into(),
            line: 4,
            column: 3,
            in_repository: true,
            text: Some("  *p *= 2;".into()),
        };
        assert_eq!(
            machine.locate("scale", &["/w/my kernels/ядро.cu"]),
            expected
        );
    }
}

#[test]
fn namesakes_are_told_apart_by_the_module_or_not_at_all() {
    let machine = Machine::with(&[
        "repo/base/src/k.cu",
        "repo/head/src/k.cu",
        "repo/head/k.ptx",
    ]);
    assert_eq!(machine.file(&["/b/src/k.cu"]), None);
    let module = machine.path("repo/head/k.ptx");
    for module in [module.to_str().unwrap(), "artifact/head/k.ptx"] {
        for recorded in ["src/k.cu", "/b/src/k.cu"] {
            let site = site(&[recorded]);
            let place = machine
                .checkout()
                .locate(&identity("scale", module), Some(&site));
            assert_eq!(place.path, "head/src/k.cu");
        }
    }
}

#[test]
fn inlined_code_climbs_to_the_projects_own_line() {
    let machine = Machine::with(&[
        "repo/src/k.cu",
        "repo/util.cuh",
        "repo/src/mma.h",
        "repo/third_party/lib/gemm.h",
        "repo/sub/.git",
        "repo/sub/tile.h",
        "repo/.venv/site-packages/lib/x.h",
    ]);
    for (inner, expected) in [
        ("/w/util.cuh", "util.cuh"),
        ("/opt/other/util.cuh", "src/k.cu"),
        ("/usr/local/cuda/include/crt/mma.h", "src/k.cu"),
        ("/w/third_party/lib/gemm.h", "src/k.cu"),
        ("/w/sub/tile.h", "src/k.cu"),
        ("/w/.venv/site-packages/lib/x.h", "src/k.cu"),
    ] {
        let file = machine.file(&[inner, "/w/src/k.cu"]);
        assert_eq!(file.as_deref(), Some(expected), "{inner}");
    }
    let vendored = machine.file(&["/usr/include/mma.h", "/w/third_party/lib/gemm.h"]);
    assert_eq!(vendored.as_deref(), Some("third_party/lib/gemm.h"));
    let functor = machine.file(&["/w/util.cuh", "/usr/local/cuda/include/cub/scan.cuh"]);
    assert_eq!(functor.as_deref(), Some("util.cuh"));
}

#[test]
fn without_a_usable_line_the_definition_is_found_by_name() {
    let machine = Machine::with(&["repo/src/scale.cu"]);
    machine.write(
        "repo/py/ops.py",
        "import triton\n\n@triton.jit\ndef softmax(x):\n  pass\n",
    );
    machine.write(
        "repo/py/a.py",
        "from numba import cuda\n@cuda.jit\ndef axpy(x): pass\n",
    );
    machine.write(
        "repo/py/b.py",
        "from numba import cuda\n@cuda.jit\ndef axpy(x): pass\n",
    );
    machine.write(
        "repo/src/lib.rs",
        "\npub unsafe extern \"ptx-kernel\" fn mean() {}\n",
    );
    for (symbol, path, line) in [
        ("_Z5scalePf", "src/scale.cu", 3),
        ("_ZN2ns5scaleIfLi4EEEvPT_", "src/scale.cu", 3),
        ("softmax", "py/ops.py", 4),
        (
            "_ZN1b4axpyB2v1B8cw51cXTLE5ArrayIfLi1E1C7mutable7alignedE",
            "py/b.py",
            3,
        ),
        (
            "_ZN11gpu_kernels5stats4mean17h9133b813993fee96E",
            "src/lib.rs",
            2,
        ),
        (
            "_RNvNtCs6awSNP0YgLE_11gpu_kernels5stats4mean",
            "src/lib.rs",
            2,
        ),
    ] {
        for frames in [&[][..], &["default_program"]] {
            let place = machine.locate(symbol, frames);
            let found = (place.kind, place.path.as_str(), place.line);
            assert_eq!(found, (PlaceKind::Definition, path, line), "{symbol}");
        }
    }
    assert_eq!(machine.locate("axpy", &[]).kind, PlaceKind::Module);
}

#[test]
fn without_sources_the_recorded_line_or_the_module_is_named() {
    let machine = Machine::with(&[]);
    machine.write(
        "repo/src/k.cu",
        "// Too short to be the file that was compiled.",
    );
    let place = machine.locate("scale", &["/usr/include/x.h", "/w/src/k.cu"]);
    assert_eq!((place.path.as_str(), place.line), ("/w/src/k.cu", 4));
    assert!(!place.in_repository);

    let place = machine.locate("scale", &["/usr/include/x.h"]);
    assert_eq!((place.path.as_str(), place.line), ("out/k.ptx", 40));
    assert_eq!(place.text.as_deref(), Some("add.f32 %f2, %f1, %f1"));
    let place = machine
        .checkout()
        .locate(&identity("scale", "out/k.ptx"), None);
    assert_eq!((place.kind, place.line), (PlaceKind::Module, 15));
}

#[test]
fn sources_beside_an_input_are_read_only_if_the_user_named_it() {
    let machine = Machine::with(&["repo/x.txt", "other/k.ptx", "other/src/k.cu", "up.cu"]);
    let module = machine.path("other/k.ptx");
    let identity = identity("unknown", module.to_str().unwrap());
    let locate = |checkout: &Checkout, path| checkout.locate(&identity, Some(&site(&[path])));
    assert_eq!(locate(&machine.checkout(), "src/k.cu").text, None);
    for input in [module.clone(), machine.path("other")] {
        let checkout = machine.checkout().beside(&[input]);
        let place = locate(&checkout, "src/k.cu");
        assert_eq!(PathBuf::from(place.path), machine.path("other/src/k.cu"));
        assert!(place.text.is_some() && !place.in_repository);
        assert_eq!(locate(&checkout, "../up.cu").text, None);
    }
}

#[cfg(unix)]
#[test]
fn nothing_but_the_checkouts_sources_is_quoted() {
    use std::os::unix::fs::symlink;

    let private = [
        "private/k.cu",
        "repo/.git/config",
        "repo/.hidden/h.py",
        "repo/settings.json",
    ];
    let machine = Machine::with(&private);
    machine.write("repo/k.ptx", "");
    for (target, link) in [
        ("../private/k.cu", "link.cu"),
        ("../private", "folder"),
        (".git/config", "config.cu"),
        ("settings.json", "settings.cu"),
        (".", "loop"),
    ] {
        symlink(target, machine.path("repo").join(link)).unwrap();
    }
    let (outside, module) = (machine.path("private/k.cu"), machine.path("repo/k.ptx"));
    let through_root = machine.path("repo/../private/k.cu");
    for path in [
        outside.to_str().unwrap(),
        through_root.to_str().unwrap(),
        "../private/k.cu",
        "link.cu",
        "folder/k.cu",
        "loop/loop/link.cu",
        "config.cu",
        "settings.cu",
        ".git/config",
        ".hidden/h.py",
        "settings.json",
    ] {
        let identity = identity("scale", module.to_str().unwrap());
        let place = machine.checkout().locate(&identity, Some(&site(&[path])));
        assert_eq!((place.text, place.in_repository), (None, false), "{path}");
    }
}
