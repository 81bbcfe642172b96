//! What all the test binaries need: our program, a real ptxas and the fixtures.

// Each test binary uses a different part.
#![allow(dead_code, clippy::unwrap_used)]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// NVIDIA's wheel for each release that the tests use. The fixtures' logs are from 13.2.51.
const WHEELS: [(&str, &str); 5] = [
    ("11.8", "nvidia-cuda-nvcc-cu11==11.8.89"),
    ("12.4", "nvidia-cuda-nvcc-cu12==12.4.131"),
    ("12.9", "nvidia-cuda-nvcc-cu12==12.9.86"),
    ("13.2", "nvidia-cuda-nvcc==13.2.51"),
    ("13.5", "nvidia-cuda-nvcc==13.5.37"),
];

/// A real ptxas of this release, installed through pip on first use.
pub fn ptxas(release: &str) -> PathBuf {
    let (_, wheel) = WHEELS.iter().find(|(name, _)| *name == release).unwrap();
    let folder = scratch().join(format!("cuda-{release}"));
    let lock = File::create(scratch().join(format!("cuda-{release}.lock"))).unwrap();
    lock.lock().unwrap();
    let find = || {
        let places = ["nvidia/cuda_nvcc/bin/ptxas", "nvidia/cu13/bin/ptxas"];
        let mut paths = places.iter().map(|place| folder.join(place));
        paths.find(|path| path.is_file())
    };
    find().unwrap_or_else(|| {
        let status = Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"])
            .args(["--only-binary=:all:", wheel, "--target"])
            .arg(&folder)
            .status()
            .expect("the tests need python3 with pip, to install ptxas");
        assert!(status.success(), "pip could not install {wheel}");
        find().unwrap()
    })
}

/// Our program, with ptxas 13.2 and a cache that only the tests use.
pub fn ptxlint() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlint"));
    command
        .env("PTXLINT_PTXAS", ptxas("13.2"))
        .env("PTXLINT_CACHE_DIR", scratch().join("cache"));
    command
}

pub fn fixture(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    root.join("tests/fixtures").join(path)
}

/// The folder of real compiler output that the ignored tests read; see `docs/architecture.md`.
pub fn corpus() -> PathBuf {
    let folder = std::env::var_os("PTXLINT_TEST_CORPUS");
    folder.expect("set PTXLINT_TEST_CORPUS").into()
}

fn scratch() -> &'static Path {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(folder).unwrap();
    folder
}
