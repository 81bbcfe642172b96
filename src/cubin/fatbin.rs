//! The container in which a program carries a module for several architectures.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use object::ReadRef;

use super::bytes_at;

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

const HEADER_BYTES: u64 = 16;
const ENTRY_HEADER_BYTES: u64 = 64;
/// An entry's header grows by its source's name and its options only.
const MAX_ENTRY_HEADER_BYTES: u64 = 1 << 20;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ARCHITECTURE_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;

#[derive(Clone, Debug)]
pub struct Entry {
    pub content: Content,
    /// Such as `sm_90a`.
    pub arch: String,
    /// The options for ptxas, with PTX.
    pub options: String,
    /// Where the payload starts in the data that was parsed.
    pub offset: u64,
    pub stored_bytes: u64,
    pub packing: Packing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Ptx,
    Cubin,
    /// Intermediate code for link-time optimisation, or a kind that is newer than this reader.
    Other,
}

/// How a payload is stored, with the size that it claims to have when unpacked.
#[derive(Clone, Copy, Debug, Default)]
pub enum Packing {
    #[default]
    Plain,
    Lz4(u64),
    Zstd(u64),
}

/// The entries of each of the fatbins that follow one another in `data`. Reads headers only.
pub fn parse<'a>(data: impl ReadRef<'a>) -> Result<Vec<Vec<Entry>>> {
    let end = data.len().map_err(|()| anyhow!("cannot read it"))?;
    let mut fatbins = Vec::new();
    let mut offset = 0;
    while offset < end {
        let ahead = Fields::read(data, offset, (end - offset).min(64))?;
        // Linkers pad between fatbins.
        let padding = ahead.0.iter().take_while(|&&byte| byte == 0).count();
        if padding > 0 {
            offset += padding as u64;
            continue;
        }
        ensure!(
            ahead.0.starts_with(&MAGIC),
            "byte {offset} starts no fatbin"
        );
        let (header_bytes, size) = (ahead.number::<2>(6)?, ahead.number::<8>(8)?);
        let start = offset + header_bytes;
        let stop = start.saturating_add(size);
        ensure!(
            header_bytes >= HEADER_BYTES && stop <= end,
            "the fatbin at byte {offset} declares {size} bytes, but {} follow",
            end.saturating_sub(start)
        );
        fatbins.push(entries(data, start, stop)?);
        offset = stop;
    }
    Ok(fatbins)
}

fn entries<'a>(data: impl ReadRef<'a>, mut offset: u64, end: u64) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    while offset < end {
        let (entry, next) =
            entry(data, offset, end).with_context(|| format!("the entry at byte {offset}"))?;
        entries.push(entry);
        offset = next;
    }
    Ok(entries)
}

/// The entry at `offset`, and where the next one starts.
fn entry<'a>(data: impl ReadRef<'a>, offset: u64, end: u64) -> Result<(Entry, u64)> {
    let header = Fields::read(data, offset, ENTRY_HEADER_BYTES)?;
    let (header_bytes, padded_bytes) = (header.number::<4>(4)?, header.number::<8>(8)?);
    ensure!(
        (ENTRY_HEADER_BYTES..=MAX_ENTRY_HEADER_BYTES).contains(&header_bytes),
        "its header declares {header_bytes} bytes"
    );
    let payload = offset + header_bytes;
    let next = payload.saturating_add(padded_bytes);
    ensure!(
        next <= end,
        "it declares {padded_bytes} bytes, more than its fatbin holds"
    );

    let flags = header.number::<8>(40)?;
    let (stored_bytes, packing) = match flags & (LZ4 | ZSTD) {
        0 => (padded_bytes, Packing::Plain),
        LZ4 => (
            header.number::<4>(16)?,
            Packing::Lz4(header.number::<8>(56)?),
        ),
        _ => (
            header.number::<4>(16)?,
            Packing::Zstd(header.number::<8>(56)?),
        ),
    };
    ensure!(
        stored_bytes <= padded_bytes,
        "it declares {stored_bytes} compressed bytes, but holds {padded_bytes}"
    );
    let content = match header.number::<2>(0)? {
        1 => Content::Ptx,
        2 => Content::Cubin,
        _ => Content::Other,
    };
    let variant = match flags & (ARCHITECTURE_SPECIFIC | FAMILY_SPECIFIC) {
        0 => "",
        FAMILY_SPECIFIC => "f",
        _ => "a",
    };
    let options = match header.number::<4>(20)? {
        at @ 1.. if content == Content::Ptx => {
            Fields::read(data, offset, header_bytes)?.text(at)?
        }
        _ => String::new(),
    };
    let arch = format!("sm_{}{variant}", header.number::<4>(28)?);
    Ok((
        Entry {
            content,
            arch,
            options,
            offset: payload,
            stored_bytes,
            packing,
        },
        next,
    ))
}

impl Entry {
    pub fn unpacked_bytes(&self) -> u64 {
        match self.packing {
            Packing::Plain => self.stored_bytes,
            Packing::Lz4(bytes) | Packing::Zstd(bytes) => bytes,
        }
    }
}

impl Packing {
    /// Takes up to the declared size in memory, which the caller should have bounded.
    pub fn unpack(self, stored: Vec<u8>) -> Result<Vec<u8>> {
        let (unpacked, declared) = match self {
            Self::Plain => return Ok(stored),
            Self::Lz4(declared) => {
                // No byte of an LZ4 block stands for more than 255.
                let room = usize::try_from(declared)?.min(stored.len().saturating_mul(255));
                (
                    lz4_flex::block::decompress(&stored, room)
                        .context("its LZ4 data is corrupt")?,
                    declared,
                )
            }
            Self::Zstd(declared) => {
                let mut unpacked = Vec::new();
                unpacked.try_reserve_exact(usize::try_from(declared)?)?;
                let mut stream =
                    zstd::Decoder::with_buffer(&stored[..])?.take(declared.saturating_add(1));
                stream
                    .read_to_end(&mut unpacked)
                    .context("its zstd data is corrupt")?;
                (unpacked, declared)
            }
        };
        if unpacked.len() as u64 != declared {
            bail!("it does not unpack to the {declared} bytes that it declares");
        }
        Ok(unpacked)
    }
}

/// The bytes of a header.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn read(data: impl ReadRef<'a>, offset: u64, size: u64) -> Result<Self> {
        data.read_bytes_at(offset, size)
            .map(Self)
            .map_err(|()| anyhow!("a header is cut off"))
    }

    fn number<const BYTES: usize>(&self, offset: u64) -> Result<u64> {
        let bytes: [u8; BYTES] =
            bytes_at(self.0, usize::try_from(offset)?).context("a header is cut off")?;
        Ok(bytes
            .iter()
            .rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The text whose offset and length stand at `offset`.
    fn text(&self, offset: u64) -> Result<String> {
        let text = Self::read(
            self.0,
            self.number::<4>(offset)?,
            self.number::<4>(offset + 4)?,
        )?;
        Ok(String::from_utf8_lossy(text.0).replace('\0', " "))
    }
}
