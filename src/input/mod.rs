//! Turns paths, archives and binaries into named modules, within limits.

mod limits;
mod region;
mod source;
mod text;
mod triton;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use crate::cubin::Compiled;
pub use source::PtxSource;
pub use text::decode;
pub use triton::TritonLaunch;

use region::Region;

/// The GPU code found under some paths, sorted by path.
#[derive(Debug, Default)]
pub struct Inputs {
    pub units: Vec<Unit>,
    pub shaders: Vec<Shader>,
    /// What could not be checked, a sentence each.
    pub notes: Vec<String>,
}

/// One module for one architecture: PTX, machine code, or both.
///
/// With both, the kernels and their figures are the cubin's, and the PTX shows their
/// instructions. It may define further kernels, which are not this unit's.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// As shown to users. A `!` leads into an archive.
    pub path: String,
    /// Below the given folder or archive; for a single file, its name.
    pub relative: String,
    /// The name of its library or program without versions, which is part of a kernel's identity.
    pub library: Option<String>,
    /// The bytes of its PTX, or else of its cubin.
    pub size: u64,
    pub ptx: Option<PtxSource>,
    /// As the fatbin recorded them: a stranger's words, to be filtered before ptxas sees them.
    pub ptxas_args: Vec<String>,
    /// Built for separate compilation, so externs are expected.
    pub relocatable: bool,
    pub cubin: Option<Compiled>,
    triton: Option<triton::Metadata>,
}

/// A SPIR-V module.
#[derive(Clone, Debug)]
pub struct Shader {
    pub path: String,
    pub relative: String,
}

impl Unit {
    /// The launch that Triton recorded beside the PTX, if it did.
    pub fn triton(&self) -> Result<Option<TritonLaunch>> {
        self.triton
            .as_ref()
            .map_or(Ok(None), triton::Metadata::launch)
    }
}

/// Finds the GPU code in files, folders and `-`, but for those whose relative path is to be skipped.
pub fn discover(paths: &[PathBuf], skip: &(dyn Fn(&str) -> bool + Sync)) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    let spool = region::Spool::default();
    for root in paths {
        if root == Path::new("-") {
            let bytes = std::io::read_to_string(std::io::stdin())?;
            let region = spool.store(&mut bytes.as_bytes(), bytes.len() as u64)?;
            inputs
                .units
                .push(unit("<stdin>".into(), "<stdin>".into(), region));
            continue;
        }
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = entry.with_context(|| format!("cannot read {}", root.display()))?;
            let path = entry.path();
            let is_ptx = path
                .extension()
                .is_some_and(|e| e.eq_ignore_ascii_case("ptx"));
            if path.is_dir() || !(is_ptx || entry.depth() == 0) {
                continue;
            }
            let relative = match entry.depth() {
                0 => entry.file_name().to_string_lossy(),
                _ => path.strip_prefix(root)?.to_string_lossy(),
            };
            if skip(&relative) {
                continue;
            }
            let mut unit = unit(
                path.display().to_string(),
                relative.into(),
                Region::file(path)?,
            );
            let json = path.with_extension("json");
            unit.triton = Region::file(&json).ok().map(|region| triton::Metadata {
                path: json.display().to_string(),
                region,
            });
            inputs.units.push(unit);
        }
    }
    ensure!(!inputs.units.is_empty(), "found no GPU code");
    Ok(inputs)
}

fn unit(path: String, relative: String, region: Region) -> Unit {
    Unit {
        size: region.len(),
        ptx: Some(PtxSource::file(&path, region)),
        path,
        relative,
        ..Unit::default()
    }
}
