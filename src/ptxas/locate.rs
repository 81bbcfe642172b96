//! Where this machine may have a ptxas. Nothing is run to find out.

use std::env;
use std::path::{Path, PathBuf};

/// Where Python packages keep it.
const IN_PACKAGES: [&str; 3] = [
    "nvidia/cu13/bin",
    "nvidia/cuda_nvcc/bin",
    "triton/backends/nvidia/bin",
];

pub fn file_name(program: &str) -> String {
    format!("{program}{}", env::consts::EXE_SUFFIX)
}

/// The folders on `PATH`, but for those that a pull request could fill.
pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .filter(|folder| is_trusted(folder))
        .collect()
}

/// Whether a path lies outside the working folder of a CI job, and does not depend on ours.
pub fn is_trusted(path: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let mut workspaces = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"]
        .into_iter()
        .filter_map(variable);
    path.is_absolute() && !workspaces.any(|workspace| real(path).starts_with(real(&workspace)))
}

/// Every ptxas on `PATH`, in a CUDA toolkit, and in conda's and pip's folders, in that order.
pub fn candidates() -> Vec<PathBuf> {
    let search_path = search_path();
    let homes = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(variable);
    let toolkits = homes.chain(children(Path::new("/usr/local"), "cuda"));
    let folders = search_path
        .iter()
        .cloned()
        .chain(toolkits.map(|home| home.join("bin")));
    let packages = python_prefixes(&search_path)
        .into_iter()
        .flat_map(|prefix| site_packages(&prefix));
    let in_packages = packages.flat_map(|site| IN_PACKAGES.map(|folder| site.join(folder)));

    let mut found = Vec::new();
    for folder in folders.chain(in_packages) {
        if let Ok(program) = folder.join(file_name("ptxas")).canonicalize()
            && is_trusted(&folder)
            && !found.contains(&program)
        {
            found.push(program);
        }
    }
    found
}

fn python_prefixes(search_path: &[PathBuf]) -> Vec<PathBuf> {
    let mut prefixes: Vec<_> = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(variable)
        .collect();
    for parent in search_path.iter().filter_map(|folder| folder.parent()) {
        prefixes.push(parent.into());
        // pyenv puts only its shims on the path.
        prefixes.extend(children(&parent.join("versions"), ""));
    }
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes
}

fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let pythons = children(&prefix.join("lib"), "python3")
        .into_iter()
        .chain([prefix.join("Lib")]);
    pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)))
        .collect()
}

fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A path from the environment; an empty value counts as none.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
