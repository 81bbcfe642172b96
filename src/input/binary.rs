//! Finds the fatbins in programs, libraries and objects, and makes units of their entries.

use anyhow::{Context, Result};
use object::elf::{ET_REL, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, FileKind, Object, ObjectKind, ObjectSection, ReadCache, ReadRef};
use rayon::prelude::*;

use super::name::Name;
use super::region::Region;
use super::scan::{File, Found, Scan, gather};
use super::{PtxSource, Unit, limits, merge};
use crate::cubin::fatbin::{self, Content, Entry};
use crate::cubin::{self, Compiled};

const DAMAGED: &str = "the binary is cut off or corrupt";

/// Where a host binary keeps its fatbins.
struct Layout {
    /// An object, rather than a library or a program.
    is_object: bool,
    sections: Vec<Section>,
}

struct Section {
    /// Input to the device linker (`-rdc`), rather than what the driver loads.
    relocatable: bool,
    offset: u64,
    size: u64,
}

pub fn cubin(name: &Name, bytes: &[u8]) -> Result<Unit> {
    let compiled = cubin::parse(bytes).context("the cubin is cut off or corrupt")?;
    Ok(Unit {
        size: bytes.len() as u64,
        relocatable: compiled.relocatable,
        cubin: Some(compiled),
        ..Unit::named(name)
    })
}

pub fn fatbin(file: &File, scan: Scan) -> Result<Found> {
    let sections = vec![Section {
        relocatable: false,
        offset: 0,
        size: file.region.len(),
    }];
    read(
        file,
        &Layout {
            is_object: true,
            sections,
        },
        scan,
    )
}

pub fn elf(file: &File, scan: Scan) -> Result<Found> {
    let data = ReadCache::new(file.region.open()?);
    let layout = match FileKind::parse(&data).context(DAMAGED)? {
        FileKind::Elf32 => elf_layout::<FileHeader32<Endianness>>(&data),
        _ => elf_layout::<FileHeader64<Endianness>>(&data),
    };
    read(file, &layout.context(DAMAGED)?, scan)
}

pub fn coff(file: &File, scan: Scan) -> Result<Found> {
    let data = ReadCache::new(file.region.open()?);
    let binary = object::File::parse(&data).context(DAMAGED)?;
    let sections = binary
        .sections()
        .filter_map(|section| Section::named(section.name_bytes().ok()?, section.file_range()?));
    let layout = Layout {
        is_object: binary.kind() == ObjectKind::Relocatable,
        sections: sections.collect(),
    };
    read(file, &layout, scan)
}

/// Reads section headers and their names only: a library's symbols can take hundreds of megabytes.
fn elf_layout<'a, Elf: FileHeader<Endian = Endianness>>(data: impl ReadRef<'a>) -> Result<Layout> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let headers = header.section_headers(endian, data)?;
    let mut layout = Layout {
        is_object: header.e_type(endian) == ET_REL,
        sections: Vec::new(),
    };
    if headers.is_empty() {
        return Ok(layout);
    }
    let names = headers
        .get(header.shstrndx(endian, data)? as usize)
        .context("it has no section names")?;
    let names = names.data(endian, data)?;
    for section in headers {
        let name = names
            .get(section.sh_name(endian) as usize..)
            .context("a section has no name")?;
        layout.sections.extend(
            section
                .file_range(endian)
                .and_then(|range| Section::named(name, range)),
        );
    }
    Ok(layout)
}

impl Section {
    fn named(name: &[u8], (offset, size): (u64, u64)) -> Option<Self> {
        // Windows cuts section names to eight characters.
        let relocatable = match name.first_chunk()? {
            b".nv_fatb" => false,
            b"__nv_rel" => true,
            _ => return None,
        };
        Some(Self {
            relocatable,
            offset,
            size,
        })
    }
}

fn read(file: &File, layout: &Layout, scan: Scan) -> Result<Found> {
    let is_linked = layout.sections.iter().any(|section| !section.relocatable);
    let mut fatbins = Vec::new();
    for section in &layout.sections {
        let region = file
            .region
            .part(section.offset, section.size)
            .context(DAMAGED)?;
        scan.budget.unpack(section.size)?;
        for entries in fatbin::parse(&ReadCache::new(region.open()?))
            .context("a fatbin is cut off or corrupt")?
        {
            let fatbin = Fatbin {
                name: &file.name,
                region: region.clone(),
                entries,
                relocatable: section.relocatable,
                superseded: section.relocatable && is_linked,
            };
            fatbin.charge(scan)?;
            fatbins.push(fatbin);
        }
    }
    let mut found = gather(fatbins.par_iter().map(Fatbin::read))?;
    if !layout.is_object {
        let library = file.name.library();
        for unit in &mut found.units {
            unit.library = Some(library.clone());
        }
        found.units = merge::follow_linker(found.units)?;
    }
    Ok(found)
}

/// One source file's code, for several architectures.
struct Fatbin<'a> {
    name: &'a Name,
    region: Region,
    entries: Vec<Entry>,
    relocatable: bool,
    /// The same file has the linker's output, which lacks only the PTX.
    superseded: bool,
}

impl Fatbin<'_> {
    fn charge(&self, scan: Scan) -> Result<()> {
        for entry in self
            .entries
            .iter()
            .filter(|entry| entry.content != Content::Other)
        {
            scan.budget.member(&[])?;
            limits::module(entry.unpacked_bytes())
                .with_context(|| format!("its code for {}", entry.arch))?;
            scan.budget.unpack(entry.unpacked_bytes())?;
        }
        Ok(())
    }

    fn read(&self) -> Result<Found> {
        let of = |content| {
            self.entries
                .iter()
                .filter(move |entry| entry.content == content)
        };
        if !self.superseded
            && !self.entries.is_empty()
            && of(Content::Other).count() == self.entries.len()
        {
            let reason = "it holds intermediate code only, as `-dlto` leaves it; pass the linked library or program";
            return Ok(Found::not_checked(self.name, reason));
        }
        let cubins: Vec<_> = of(Content::Cubin).collect();
        let cubins = cubins.par_iter().map(|entry| {
            let unit = self
                .cubin(entry)
                .with_context(|| format!("its code for {}", entry.arch))?;
            Ok(vec![unit].into())
        });
        let mut found = gather(cubins)?;
        let mut by_arch: foldhash::HashMap<_, _> = of(Content::Cubin)
            .map(|entry| &entry.arch)
            .zip(0..)
            .collect();
        for entry in of(Content::Ptx) {
            let ptx = self.ptx(entry)?;
            match by_arch
                .remove(&entry.arch)
                .and_then(|index: usize| found.units.get_mut(index))
            {
                Some(unit) => *unit = std::mem::take(unit).with_ptx_of(&ptx),
                None => found.units.push(ptx),
            }
        }
        Ok(found)
    }

    fn cubin(&self, entry: &Entry) -> Result<Unit> {
        if self.superseded {
            let unread = Compiled {
                arch: entry.arch.clone(),
                relocatable: true,
                ..Compiled::default()
            };
            return Ok(Unit {
                cubin: Some(unread),
                ..Unit::named(self.name)
            });
        }
        cubin(
            self.name,
            &entry.packing.unpack(self.payload(entry)?.read()?)?,
        )
    }

    fn ptx(&self, entry: &Entry) -> Result<Unit> {
        let source = PtxSource::embedded(&self.name.path, self.payload(entry)?, entry);
        let unit = Unit {
            relocatable: self.relocatable,
            ..Unit::named(self.name)
        };
        Ok(unit.with_ptx(source).with_options(&entry.options))
    }

    fn payload(&self, entry: &Entry) -> Result<Region> {
        self.region
            .part(entry.offset, entry.stored_bytes)
            .context(DAMAGED)
    }
}
