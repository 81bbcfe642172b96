//! ZIP files, tar files and static libraries. Only members that may hold GPU code are unpacked.

use std::cell::Cell;
use std::io::{self, Read};

use anyhow::{Context, Result, anyhow, ensure};
use object::ReadCache;
use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use super::kind::{self, Kind};
use super::limits::{self, MIB};
use super::name::Name;
use super::scan::{File, Found, Scan, blame, gather};
use super::{merge, triton};

const DAMAGED: &str = "the archive is cut off or corrupt";

pub fn zip(file: &File, scan: Scan) -> Result<Found> {
    let mut archive = zip::ZipArchive::new(file.region.open()?).context(DAMAGED)?;
    let mut wanted = Vec::new();
    // All is charged before anything is unpacked.
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).context(DAMAGED)?;
        let Some(name) = member_name(&file.name, entry.name_raw(), scan)? else {
            continue;
        };
        if entry.is_file() {
            let size = entry.size();
            let mut look = || is_wanted(&name, &head(&mut archive.by_index(index)?)?, size);
            if look().map_err(|error| blame(&name, error))? {
                scan.budget.unpack(size)?;
                wanted.push((index, name, size));
            }
        }
    }
    gather(wanted.into_par_iter().map(|(index, name, size)| {
        let unpack = || {
            scan.spool
                .store(&mut archive.clone().by_index(index)?, size)
        };
        let region = unpack().map_err(|error| blame(&name, error.context("cannot unpack it")))?;
        scan.file(&File { name, region })
    }))
}

pub fn tar(name: &Name, stream: &mut dyn Read, scan: Scan) -> Result<Found> {
    // The tar reader holds long names in memory, whatever size they declare.
    let allowance = Cell::new(MIB);
    let mut archive = tar::Archive::new(Metered {
        stream,
        allowance: &allowance,
    });
    let mut members = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry.context(DAMAGED)?;
        let size = entry.size();
        // Getting past a member costs as much as unpacking it.
        scan.budget
            .unpack(size.saturating_add(MIB - allowance.get().min(MIB)))?;
        allowance.set(size.saturating_add(MIB));
        let kind = entry.header().entry_type();
        if let Some(name) = member_name(name, &entry.path_bytes(), scan)?
            && (kind.is_file() || kind.is_gnu_sparse())
        {
            let mut keep = || {
                let head = head(&mut entry).context(DAMAGED)?;
                // What is cut off in its head would be taken for another kind of file.
                ensure!(head.len() as u64 == size.min(kind::HEAD_BYTES), DAMAGED);
                let wanted = is_wanted(&name, &head, size)?;
                wanted
                    .then(|| {
                        scan.spool
                            .store(&mut head.chain(&mut entry), size)
                            .context(DAMAGED)
                    })
                    .transpose()
            };
            let region = keep().map_err(|error| blame(&name, error))?;
            members.extend(region.map(|region| File { name, region }));
        }
        io::copy(&mut entry, &mut io::sink()).context(DAMAGED)?;
        allowance.set(MIB);
    }
    // Reading to the end verifies the checksum, and shows a cut between two members.
    let mut rest = archive
        .into_inner()
        .stream
        .take(scan.budget.bytes_left() + 1);
    let trailer = io::copy(&mut rest, &mut io::sink()).context(DAMAGED)?;
    ensure!(trailer > 0, "the archive is cut off");
    scan.budget.unpack(trailer)?;
    gather(members.par_iter().map(|member| scan.file(member)))
}

/// A tar file or a single file under gzip or zstd.
pub fn compressed(file: &File, kind: Kind, scan: Scan) -> Result<Found> {
    let open = || -> io::Result<Box<dyn Read>> {
        let stream = file.region.stream()?;
        Ok(match kind {
            Kind::Zstd => Box::new(zstd::Decoder::with_buffer(stream)?),
            _ => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        })
    };
    match kind::of(&file.name, &head(&mut open()?).context(DAMAGED)?)? {
        None | Some(Kind::Json) => Ok(Found::default()),
        Some(Kind::Tar) => tar(&file.name, &mut open()?, scan),
        Some(_) => {
            // Neither format declares its size reliably, so a first pass measures it.
            let size = io::copy(
                &mut open()?.take(scan.budget.bytes_left() + 1),
                &mut io::sink(),
            )
            .context(DAMAGED)?;
            scan.budget.unpack(size)?;
            let region = scan.spool.store(&mut open()?, size)?;
            scan.file(&File {
                name: file.name.clone(),
                region,
            })
        }
    }
}

pub fn static_library(file: &File, scan: Scan) -> Result<Found> {
    let data = ReadCache::new(file.region.open()?);
    let mut members = Vec::new();
    for member in ArchiveFile::parse(&data).context(DAMAGED)?.members() {
        let member = member.context(DAMAGED)?;
        let (offset, size) = member.file_range();
        let region = file
            .region
            .part(offset, size)
            .ok_or_else(|| anyhow!(DAMAGED))?;
        members.extend(
            member_name(&file.name, member.name(), scan)?.map(|name| File { name, region }),
        );
    }
    let mut found = gather(members.par_iter().map(|member| scan.file(member)))?;
    // A Debian package has this format too, with libraries of its own inside.
    let library = file.name.library();
    for unit in &mut found.units {
        unit.library.get_or_insert_with(|| library.clone());
    }
    found.units = merge::follow_linker(found.units)?;
    Ok(found)
}

/// `None` if the member is to be skipped.
fn member_name(archive: &Name, member: &[u8], scan: Scan) -> Result<Option<Name>> {
    scan.budget.member(member)?;
    Ok(Some(archive.member(member)).filter(|name| !(scan.skip)(&name.relative)))
}

fn is_wanted(name: &Name, head: &[u8], size: u64) -> Result<bool> {
    Ok(match kind::of(name, head)? {
        None => false,
        Some(Kind::Json) => size <= triton::MAX_BYTES,
        Some(Kind::Ptx | Kind::Dump | Kind::Cubin | Kind::Spirv) => {
            limits::module(size).map(|()| true)?
        }
        Some(_) => true,
    })
}

fn head(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(kind::HEAD_BYTES as usize);
    stream.take(kind::HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// A stream that fails once more than `allowance` is read from it.
struct Metered<'a> {
    stream: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("a member's headers are over 1 MiB"))?);
        Ok(count)
    }
}
