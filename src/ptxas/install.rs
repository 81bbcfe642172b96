//! Gets ptxas from NVIDIA's own wheels through pip, since its licence does not let us ship it.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{locate, process};
use crate::model::{Release, Version};

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// For modules that name no release, oldest first, each with the SHA-256 of its wheels for x86-64
/// Linux, Arm Linux and Windows.
pub const PINNED: [(Release, [&str; 3]); 3] = [
    (
        Release {
            version: Version::new(11, 8),
            build: Some(89),
        },
        [
            "f8e1e995166c884f2f5bf94975d7abb89175363b8712f7f81cd38d0df1b2cd85",
            "8a33d735e6c374009dd8f965a26658956d4e98a4916e63fca4ac8df7a455c136",
            "bcfb622d2449982812eb0fa43b3de0593e877edd33790f423a228ed1be62378c",
        ],
    ),
    (
        Release {
            version: Version::new(12, 9),
            build: Some(86),
        },
        [
            "5d6a0d32fdc7ea39917c20065614ae93add6f577d840233237ff08e9a38f58f0",
            "44e1eca4d08926193a558d2434b1bf83d57b4d5743e0c431c0c83d51da1df62b",
            "8ed7f0b17dea662755395be029376db3b94fed5cbb17c2d35cc866c5b1b84099",
        ],
    ),
    (
        Release {
            version: Version::new(13, 5),
            build: Some(37),
        },
        [
            "f5c4f7ead5d964fb4af42bbf1e6d3ec3c1e6e9d83b53749f691d387e7fcaa3a7",
            "588eda18eb5076ae859fe272844b526459228af22df0b117f54eec3aa82bc9c8",
            "2e33114ed3109eabfaa820cf8ddd534d0b98c47065f8390a56e6eaae04dcca31",
        ],
    ),
];

/// The starts of the variables that pip may see: its settings and Python's, and no CI token.
const PIP_ENVIRONMENT: [&str; 21] = [
    "PIP_",
    "PYTHON",
    "PYENV_",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "LD_LIBRARY_PATH",
    "HOME",
    "NETRC",
    "XDG_CONFIG_",
    "SSL_CERT_",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "TMP",
    "TEMP",
    "SYSTEMROOT",
    "APPDATA",
    "USERPROFILE",
];

/// Where a release is kept, installed or not.
pub fn path(folder: &Path, release: Release) -> PathBuf {
    folder
        .join(format!("ptxas-{release}"))
        .join(locate::file_name("ptxas"))
}

/// Installs a release into `folder`, using `scratch` for the download.
pub fn install(release: Release, folder: &Path, scratch: &Path) -> Result<()> {
    let download = TempDir::new_in(scratch)?;
    let wheel = fs::read(fetch(release, download.path())?)?;
    if let Some((_, hashes)) = PINNED.iter().find(|(pinned, _)| *pinned == release) {
        let hash = hex::encode(Sha256::digest(&wheel));
        ensure!(
            hashes.contains(&&*hash),
            "the wheel of ptxas {release} is not NVIDIA's: its SHA-256 is {hash}"
        );
    }

    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(wheel))?;
    let suffix = format!("/bin/{}", locate::file_name("ptxas"));
    let is_ptxas = |index: &usize| matches!(archive.name_for_index(*index), Some(Ok(name)) if name.ends_with(&suffix));
    let index = (0..archive.len())
        .find(is_ptxas)
        .context("the wheel holds no ptxas")?;

    // A rename puts it in place whole, whatever kills us or runs beside us.
    let target = path(folder, release);
    let home = target.parent().context("the cache has no folder")?;
    fs::create_dir_all(home)?;
    let partial = tempfile::NamedTempFile::new_in(home)?.into_temp_path();
    std::io::copy(&mut archive.by_index(index)?, &mut File::create(&partial)?)?;
    #[cfg(unix)]
    fs::set_permissions(
        &partial,
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )?;
    Ok(partial.persist(target)?)
}

fn fetch(release: Release, folder: &Path) -> Result<PathBuf> {
    let package = match release.version.major {
        major @ (11 | 12) => format!("nvidia-cuda-nvcc-cu{major}"),
        _ => "nvidia-cuda-nvcc".to_owned(),
    };
    // The wildcard also finds a wheel that was published again as `.post1`.
    let requirement = format!("{package}=={release}.*");
    let search_path = locate::search_path();
    let pythons = ["python3", "python"].map(locate::file_name);
    let mut programs = pythons
        .iter()
        .flat_map(|name| search_path.iter().map(move |folder| folder.join(name)));
    let python = programs
        .find(|path| path.is_file())
        .context("there is no python3 with pip on PATH")?;

    let is_for_pip = |name: &str| {
        PIP_ENVIRONMENT
            .iter()
            .any(|start| name.to_uppercase().starts_with(start))
    };
    let mut command = Command::new(python);
    command
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| is_for_pip(&name.to_string_lossy())))
        .env("PATH", env::join_paths(&search_path)?)
        .current_dir(folder)
        .args([
            "-m",
            "pip",
            "download",
            "--quiet",
            "--no-input",
            "--no-deps",
            "--only-binary=:all:",
        ])
        .args([
            "--no-cache-dir",
            "--disable-pip-version-check",
            "--retries=2",
            "--dest=.",
            &requirement,
        ]);
    let finished = process::run(command, TIME_LIMIT).context("cannot run pip")?;
    let reason = finished.output.lines().last().unwrap_or_default();
    ensure!(
        finished.status.success(),
        "pip could not download {requirement}: {reason}"
    );
    let wheel = folder
        .read_dir()?
        .next()
        .context("pip downloaded nothing")?;
    Ok(wheel?.path())
}
