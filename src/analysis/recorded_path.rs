//! Paths as a compiler recorded them, on whatever machine, and whose code they name.

use crate::model::SourceLine;

/// Runs of folders below which compilers, toolkits and package managers install code.
const INSTALLED: [&[&str]; 19] = [
    &["usr", "include"],
    &["usr", "lib"],
    &["usr", "lib64"],
    &["usr", "local", "include"],
    &["usr", "local", "cuda*"],
    &["opt", "cuda*"],
    &["opt", "nvidia"],
    &["nix", "store"],
    &["targets", "*", "include"],
    &["nvidia", "cu*", "include"],
    &["Program Files*"],
    &["site-packages"],
    &["dist-packages"],
    &["node_modules"],
    &["_deps"],
    &[".cargo"],
    &["rustlib"],
    &["rustc", "*", "library"],
    &["vcpkg_installed"],
];

const VENDORED: [&str; 8] = [
    "3rdparty",
    "deps",
    "extern",
    "external",
    "third-party",
    "third_party",
    "thirdparty",
    "vendor",
];

/// Whose code a file is, by how much a reviewer can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Project,
    Vendored,
    Installed,
}

/// A path without `.`, `..`, its drive and the difference between the slashes.
#[derive(Debug)]
pub struct Recorded<'a> {
    pub parts: Vec<&'a str>,
    pub is_absolute: bool,
}

impl<'a> Recorded<'a> {
    pub fn new(path: &'a str) -> Self {
        let mut parts = Vec::new();
        let mut is_absolute = path.starts_with(['/', '\\']);
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                drive if drive.ends_with(':') => is_absolute = true,
                name => parts.push(name),
            }
        }
        Self { parts, is_absolute }
    }

    pub fn owner(&self) -> Owner {
        self.foreign_part()
            .map_or(Owner::Project, |(owner, _)| owner)
    }

    /// How many of the last parts a file must share to be this one. Somebody else's header must
    /// not pass for a file of ours with the same name, but our package may have been installed.
    pub fn parts_to_match(&self) -> usize {
        self.foreign_part()
            .map_or(1, |(_, below)| below.saturating_sub(1).max(2))
    }

    /// Who owns the innermost foreign folder, and how many parts lie below it.
    fn foreign_part(&self) -> Option<(Owner, usize)> {
        let ends = || (1..self.parts.len()).rev();
        let installed = ends().find(|&end| is_installed(&self.parts[..end]));
        let vendored = || ends().find(|&end| VENDORED.contains(&self.parts[end - 1]));
        let (owner, end) = match installed {
            Some(end) => (Owner::Installed, end),
            None => (Owner::Vendored, vendored()?),
        };
        Some((owner, self.parts.len() - end))
    }

    /// How many last parts it shares with `other`. Windows ignores case.
    pub fn shared_suffix(&self, other: &str) -> usize {
        let pairs = self.parts.iter().rev().zip(other.rsplit('/'));
        pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
    }
}

/// The innermost of the frames that are most the project's own; the kernel's if all are installed.
pub fn own_line(frames: &[SourceLine]) -> Option<&SourceLine> {
    if frames.len() < 2 {
        return frames.first();
    }
    let owned = frames
        .iter()
        .map(|frame| (Recorded::new(&frame.path).owner(), frame));
    match owned.min_by_key(|(owner, _)| *owner)? {
        (Owner::Installed, _) => frames.last(),
        (_, frame) => Some(frame),
    }
}

/// Whether code is installed below the folder with these parts.
pub fn is_installed(folder: &[&str]) -> bool {
    INSTALLED.iter().any(|run| {
        let mut pairs = run.iter().rev().zip(folder.iter().rev());
        run.len() <= folder.len()
            && pairs.all(|(pattern, name)| match pattern.strip_suffix('*') {
                Some(start) => name.starts_with(start),
                None => name == pattern,
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_every_system_become_plain_parts() {
        for (path, parts, is_absolute) in [
            ("/a/bin/../b/./k.cu", "a b k.cu", true),
            (r"C:\\work\\my repo\\k.cu", "work my repo k.cu", true),
            ("../../src/k.cu", "src k.cu", false),
        ] {
            let recorded = Recorded::new(path);
            assert_eq!(recorded.parts.join(" "), parts);
            assert_eq!(recorded.is_absolute, is_absolute);
        }
    }

    #[test]
    fn owners_are_told_from_folders() {
        for path in [
            "/usr/local/cuda-12.4/bin/../include/mma.h",
            "/conda/envs/a/targets/x86_64-linux/include/cuda_fp16.hpp",
            r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.4\include\mma.h",
            "/w/.venv/lib/python3.11/site-packages/triton/language/standard.py",
            "/rustc/59807616e/library/core/src/ptr/mod.rs",
            "build/_deps/cutlass-src/include/cutlass/array.h",
        ] {
            assert_eq!(Recorded::new(path).owner(), Owner::Installed, "{path}");
        }
        assert_eq!(Recorded::new("third_party/a/b.h").owner(), Owner::Vendored);
        for path in ["/usr/src/app/k.cu", "src/cuda/include/k.cuh", "vendor"] {
            assert_eq!(Recorded::new(path).owner(), Owner::Project, "{path}");
        }
    }
}
