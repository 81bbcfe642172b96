//! Tells what a file is from its first bytes. Only PTX and Triton's metadata need their names.

use anyhow::{Result, bail};

use super::name::{Name, file_name};
use super::{dump, text};
use crate::cubin::fatbin;
use crate::spirv;

/// Enough for a tar header.
pub const HEAD_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    /// The output of `cuobjdump -ptx`.
    Dump,
    Json,
    Cubin,
    Fatbin,
    Spirv,
    Elf,
    /// A Windows program, library or object.
    Coff,
    StaticLibrary,
    Zip,
    Tar,
    Gzip,
    Zstd,
    /// An archive that we cannot open, by the name of its format.
    Sealed(&'static str),
}

/// Files with these extensions should be binaries, so a placeholder among them is an error.
const BINARIES: [&str; 11] = [
    "so", "o", "a", "dll", "pyd", "exe", "obj", "whl", "zip", "tar", "tgz",
];

/// `None` for a file to pass over.
pub fn of(name: &Name, head: &[u8]) -> Result<Option<Kind>> {
    let extension = name.extension();
    let kind = match head {
        [0x7f, b'E', b'L', b'F', ..] if head.get(18..20) == Some(&[190, 0]) => Kind::Cubin,
        [0x7f, b'E', b'L', b'F', ..] => Kind::Elf,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Kind::Zip,
        [0x1f, 0x8b, 8, ..] => Kind::Gzip,
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Kind::Zstd,
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Kind::Sealed("xz"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Kind::Sealed("bzip2"),
        [b'7', b'z', 0xbc, 0xaf, ..] => Kind::Sealed("7z"),
        _ if head.starts_with(&fatbin::MAGIC) => Kind::Fatbin,
        _ if head.starts_with(b"!<arch>\n") => Kind::StaticLibrary,
        _ if head.starts_with(b"!<thin>\n") && name.given => {
            bail!("this is a thin archive, which only names its objects; pass those")
        }
        _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) => Kind::Tar,
        _ if spirv::has_magic(head) => Kind::Spirv,
        _ if is_coff(head, &extension) => Kind::Coff,
        _ => return by_name(name, &extension, head),
    };
    Ok(Some(kind))
}

/// Whether a file's name promises GPU code, so that failing to read it must not go unnoticed.
pub fn is_promised(name: &Name) -> bool {
    let extension = name.extension();
    name.given
        || ["ptx", "cubin", "fatbin", "spv"].contains(&&*extension)
        || BINARIES.contains(&&*extension)
}

fn by_name(name: &Name, extension: &str, head: &[u8]) -> Result<Option<Kind>> {
    // macOS keeps a file's attributes in a twin, when it writes archives.
    if file_name(&name.path).starts_with("._") && !name.given {
        return Ok(None);
    }
    let expected = match extension {
        "json" if !name.given => return Ok(Some(Kind::Json)),
        "cubin" | "fatbin" => extension,
        "spv" => "SPIR-V module",
        "whl" | "zip" | "tar" | "tgz" => "archive",
        _ if BINARIES.contains(&extension) => "binary",
        _ if extension == "ptx" || name.given => {
            let is_dump = dump::starts(&text::decode(head.to_vec()));
            return Ok(Some(if is_dump { Kind::Dump } else { Kind::Ptx }));
        }
        _ => return Ok(None),
    };
    if let Some(cause) = text::placeholder(&text::decode(head.to_vec())) {
        bail!("{cause}");
    }
    match expected {
        // Linker scripts, bitcode and Mach-O files have these names too.
        "binary" => Ok(None),
        _ => bail!("this is no {expected}: it does not start like one"),
    }
}

/// These have short magic numbers, so more than that must fit.
fn is_coff(head: &[u8], extension: &str) -> bool {
    match head {
        [b'M', b'Z', ..] => head.windows(4).any(|window| window == b"PE\0\0"),
        [0x64, 0x86, ..] | [0, 0, 0xff, 0xff, 2, 0, ..] => extension == "obj" || extension == "o",
        _ => false,
    }
}
