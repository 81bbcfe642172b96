//! Turns paths, archives and binaries into named modules, within limits.
//!
//! `walk` lists files, `scan` opens each by its content, and `merge` sees to it that a kernel
//! which the build left in several files is counted once. PTX stays on disk until it is loaded.

mod archive;
mod binary;
mod dump;
mod kind;
mod limits;
mod merge;
mod name;
mod region;
mod scan;
mod source;
mod text;
mod triton;
mod walk;

use std::path::PathBuf;

use anyhow::{Result, bail};

pub use crate::cubin::Compiled;
pub use source::PtxSource;
pub use text::decode;
pub use triton::TritonLaunch;

use crate::spirv;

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
    /// As shown to users, and shared by the units of one binary. A `!` leads into an archive.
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
    pub module: spirv::Module,
}

/// Whether to leave out the file or archive member with this relative path.
pub type Skip<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// Finds the GPU code in files, folders and `-`. To find none is an error.
pub fn discover(paths: &[PathBuf], skip: Skip) -> Result<Inputs> {
    let spool = region::Spool::default();
    let listing = walk::list(paths, skip, &spool)?;
    let mut found = scan::files(listing.files, skip, &spool)?;
    triton::attach(
        &mut found.units,
        found.metadata.into_iter().chain(listing.metadata),
    );
    let mut inputs = Inputs {
        units: merge::count_once(found.units)?,
        shaders: found.shaders,
        notes: [listing.notes, found.notes].concat(),
    };
    inputs.units.sort_by(|a, b| a.path.cmp(&b.path));
    inputs.shaders.sort_by(|a, b| a.path.cmp(&b.path));
    inputs.notes.sort();
    inputs.notes.dedup();
    if inputs.units.is_empty() && inputs.shaders.is_empty() {
        let paths: Vec<_> = paths.iter().map(|path| name::shown(path)).collect();
        let reason = inputs.notes.first().map_or("", String::as_str);
        let message = format!(
            "found no GPU code in {}: no PTX, cubin, fatbin or SPIR-V with a kernel. {reason}",
            paths.join(", ")
        );
        bail!("{}", message.trim_end());
    }
    Ok(inputs)
}

impl Unit {
    /// The launch that Triton recorded beside the module, if it did.
    pub fn triton(&self) -> Result<Option<TritonLaunch>> {
        self.triton
            .as_ref()
            .map_or(Ok(None), triton::Metadata::launch)
    }

    fn named(name: &name::Name) -> Self {
        Self {
            path: name.path.clone(),
            relative: name.relative.clone(),
            ..Self::default()
        }
    }

    fn with_ptx(self, ptx: PtxSource) -> Self {
        Self {
            size: ptx.len(),
            ptx: Some(ptx),
            ..self
        }
    }

    fn with_options(mut self, options: &str) -> Self {
        self.ptxas_args = options.split_whitespace().map(str::to_owned).collect();
        self.relocatable |= self
            .ptxas_args
            .iter()
            .any(|arg| arg == "--compile-only" || arg == "-c");
        self
    }

    /// Takes over the PTX of `lender`, from which this unit's cubin was made.
    fn with_ptx_of(self, lender: &Self) -> Self {
        Self {
            size: lender.size,
            ptx: lender.ptx.clone(),
            ptxas_args: lender.ptxas_args.clone(),
            relocatable: self.relocatable || lender.relocatable,
            ..self
        }
    }
}
