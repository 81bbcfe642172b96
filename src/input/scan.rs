//! Opens files by their content, down through archives, and gathers the modules in them.

use std::fmt;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::kind::{self, Kind};
use super::limits::{self, Budget};
use super::name::Name;
use super::region::{Region, Spool};
use super::triton::Metadata;
use super::{PtxSource, Shader, Skip, Unit, archive, binary, dump};
use crate::spirv;

/// A file on disk, or an archive's member.
pub struct File {
    pub name: Name,
    pub region: Region,
}

#[derive(Default)]
pub struct Found {
    pub units: Vec<Unit>,
    pub shaders: Vec<Shader>,
    pub metadata: Vec<Metadata>,
    pub notes: Vec<String>,
}

/// The state of looking into one file on disk.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub skip: Skip<'a>,
    pub spool: &'a Spool,
    pub budget: &'a Budget,
    depth: u32,
}

pub fn files(files: Vec<File>, skip: Skip, spool: &Spool) -> Result<Found> {
    gather(files.into_par_iter().map(|file| {
        let budget = Budget::for_file(file.region.len());
        Scan {
            skip,
            spool,
            budget: &budget,
            depth: 0,
        }
        .file(&file)
    }))
}

/// Joins results in order, so that the same input always gives the same error.
pub fn gather(results: impl ParallelIterator<Item = Result<Found>>) -> Result<Found> {
    let mut all = Found::default();
    for found in results.collect::<Vec<_>>() {
        let found = found?;
        all.units.extend(found.units);
        all.shaders.extend(found.shaders);
        all.metadata.extend(found.metadata);
        all.notes.extend(found.notes);
    }
    Ok(all)
}

impl Scan<'_> {
    pub fn file(self, file: &File) -> Result<Found> {
        let name = &file.name;
        let head = match file.region.head(kind::HEAD_BYTES) {
            Ok(head) => head,
            Err(error) if kind::is_promised(name) => bail!("cannot read {}: {error}", name.path),
            Err(error) => return Ok(Found::not_checked(name, error)),
        };
        let found = kind::of(name, &head).and_then(|kind| match kind {
            Some(kind) => self.open(kind, file),
            None => Ok(Found::default()),
        });
        found.map_err(|error| blame(name, error))
    }

    /// The scan of what is inside an archive.
    pub fn deeper(self) -> Result<Self> {
        limits::nesting(self.depth + 1)?;
        Ok(Self {
            depth: self.depth + 1,
            ..self
        })
    }

    fn open(self, kind: Kind, file: &File) -> Result<Found> {
        let File { name, region } = file;
        match kind {
            Kind::Ptx => {
                limits::module(region.len())?;
                let ptx = PtxSource::file(&name.path, region.clone());
                Ok(vec![Unit::named(name).with_ptx(ptx)].into())
            }
            Kind::Dump => Ok(dump::units(file, self.spool)?.into()),
            Kind::Json => {
                let metadata = vec![Metadata {
                    path: name.path.clone(),
                    region: region.clone(),
                }];
                Ok(Found {
                    metadata,
                    ..Found::default()
                })
            }
            Kind::Spirv => {
                let module = spirv::Module::parse(&region.read()?)
                    .context("the SPIR-V module is cut off or corrupt")?;
                let shaders = vec![Shader {
                    path: name.path.clone(),
                    relative: name.relative.clone(),
                    module,
                }];
                Ok(Found {
                    shaders,
                    ..Found::default()
                })
            }
            Kind::Cubin => Ok(vec![binary::cubin(name, &region.read()?)?].into()),
            Kind::Fatbin => binary::fatbin(file, self),
            Kind::Elf => binary::elf(file, self),
            Kind::Coff => binary::coff(file, self),
            Kind::StaticLibrary => archive::static_library(file, self.deeper()?),
            Kind::Zip => archive::zip(file, self.deeper()?),
            Kind::Tar => archive::tar(name, &mut region.stream()?, self.deeper()?),
            Kind::Gzip | Kind::Zstd => archive::compressed(file, kind, self.deeper()?),
            Kind::Sealed(format) => Ok(Found::not_checked(
                name,
                format!("{format} is not supported; use .tar.gz, .tar.zst or .zip"),
            )),
        }
    }
}

impl Found {
    pub fn not_checked(name: &Name, reason: impl fmt::Display) -> Self {
        let notes = vec![format!("{} was not checked: {reason}.", name.path)];
        Self {
            notes,
            ..Self::default()
        }
    }
}

impl From<Vec<Unit>> for Found {
    fn from(units: Vec<Unit>) -> Self {
        Self {
            units,
            ..Self::default()
        }
    }
}

/// Names the innermost file that an error is about, whose path holds those of all the others.
pub fn blame(name: &Name, error: anyhow::Error) -> anyhow::Error {
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Culprit(String);

    if error.is::<Culprit>() {
        error
    } else {
        error.context(Culprit(name.path.clone()))
    }
}
