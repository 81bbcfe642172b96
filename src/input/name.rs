//! What files, archive members and libraries are called.

use std::path::{MAIN_SEPARATOR, Path};

/// The name of a file or of an archive's member.
#[derive(Clone, Debug)]
pub struct Name {
    pub path: String,
    pub relative: String,
    /// Given by the user, rather than found in a folder or an archive.
    pub given: bool,
}

pub fn shown(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

impl Name {
    /// A given archive counts as a folder, so that its own, often versioned, name does not
    /// disturb pairing.
    pub fn member(&self, member: &[u8]) -> Self {
        // PowerShell writes backslashes into ZIP files.
        let member = String::from_utf8_lossy(member).replace('\\', "/");
        let member = member.trim_start_matches("./");
        Self {
            path: format!("{}!{member}", self.path),
            relative: if self.given {
                member.to_owned()
            } else {
                format!("{}!{member}", self.relative)
            },
            given: false,
        }
    }

    /// In lower case. That of `libx.so.1` is `so`, and that of `x.ptx.gz` is `ptx`.
    pub fn extension(&self) -> String {
        let parts = file_name(&self.path)
            .split('.')
            .skip(1)
            .map(str::to_ascii_lowercase);
        let telling = parts.filter(|part| !is_number(part) && part != "gz" && part != "zst");
        telling.last().unwrap_or_default()
    }

    /// The file's name without what changes from release to release.
    ///
    /// Versions in `libx.so.1.2`, `libx-1.2.so` and `libx.1.2.so` go, as do Python's tag in
    /// `_x.cpython-312-x86_64-linux-gnu.so` and the hash that auditwheel or Cargo appends.
    /// Digits within a word stay: `libx_cuda118` and `libx_cuda128` ship side by side.
    pub fn library(&self) -> String {
        let file = file_name(&self.path);
        let (mut name, rest) = file.split_once('.').unwrap_or((file, ""));
        if rest.starts_with(|c: char| c.is_ascii_digit())
            && let Some((head, major)) = name.rsplit_once(['-', '_'])
            && is_number(major.trim_start_matches('v'))
        {
            name = head;
        }
        while let Some((head, tail)) = name.rsplit_once('-')
            && (is_number(tail)
                || tail.len() >= 7 && tail.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            name = head;
        }
        if name.is_empty() { file } else { name }.to_owned()
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '!']).next().unwrap_or(path)
}

pub fn without_extension(path: &str) -> &str {
    let file = file_name(path);
    file.rfind('.')
        .map_or(path, |dot| &path[..path.len() - file.len() + dot])
}

/// What `x.compute_80.ptx`, `x.sm_80.cubin` and `x.cu.o` have in common.
pub fn without_extensions(path: &str) -> &str {
    let file = file_name(path);
    file.find('.')
        .map_or(path, |dot| &path[..path.len() - file.len() + dot])
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn library_names_lose_versions_only() {
        for (path, library) in [
            ("lib/libsim.so.1.2.3", "libsim"),
            ("libsim-1.2.3.so", "libsim"),
            ("libsim_v2.0.so", "libsim"),
            ("libsim-2.so", "libsim"),
            ("sim-1.0.whl!sim.libs/libsim-0a1b2c3d.so.1", "libsim"),
            ("libsim.a", "libsim"),
            ("_C.cpython-312-x86_64-linux-gnu.so", "_C"),
            ("libsim_cuda128.so", "libsim_cuda128"),
            ("libsim_80.so", "libsim_80"),
            ("bin/ray-tracer", "ray-tracer"),
            (".hidden", ".hidden"),
        ] {
            let name = Name {
                path: path.into(),
                relative: String::new(),
                given: false,
            };
            assert_eq!(name.library(), library, "{path}");
        }
    }
}
