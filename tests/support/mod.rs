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
    nvidia_program("ptxas", wheel)
}

pub fn nvidia_program(name: &str, wheel: &str) -> PathBuf {
    let folder = from_pip(wheel, wheel, &["install", "--target"]);
    let places = ["nvidia/cuda_nvcc/bin", "nvidia/cu13/bin"];
    let mut paths = places.iter().map(|place| folder.join(place).join(name));
    paths.find(|path| path.is_file()).unwrap()
}

pub const LINUX: &str = "manylinux_2_24_x86_64";

pub fn bitsandbytes(version: &str, platform: &str) -> PathBuf {
    published(&format!("bitsandbytes=={version}"), platform)
}

/// A published wheel, downloaded on first use.
pub fn published(wheel: &str, platform: &str) -> PathBuf {
    let download = ["download", "--platform", platform, "--dest"];
    let folder = from_pip(wheel, &format!("{wheel}-{platform}"), &download);
    folder.read_dir().unwrap().next().unwrap().unwrap().path()
}

/// The folder that pip fills, once, when it is given as the last of `arguments`.
fn from_pip(wheel: &str, name: &str, arguments: &[&str]) -> PathBuf {
    let folder = scratch().join(name.replace("==", "-"));
    let lock = File::create(scratch().join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    if !folder.exists() {
        let partial = tempfile::tempdir_in(scratch()).unwrap();
        let status = Command::new("python3")
            .args(["-m", "pip"])
            .args(arguments)
            .arg(partial.path())
            .args(["--quiet", "--no-deps", "--only-binary=:all:", wheel])
            .env("PIP_ROOT_USER_ACTION", "ignore")
            .status()
            .expect("the tests need python3 with pip, to install ptxas");
        assert!(status.success(), "pip could not get {wheel}");
        fs::rename(partial.keep(), &folder).unwrap();
    }
    folder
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

pub fn scratch() -> &'static Path {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(folder).unwrap();
    folder
}
