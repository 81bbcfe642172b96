//! The ELF structure of a cubin: its functions, and which sections describe each.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use super::attributes::{Attribute, Attributes};
use super::word_pairs;
use crate::model::Version;
use crate::ptx::MAX_NAME_BYTES;

type Header = FileHeader64<LE>;

/// The bit of a function symbol's `st_other` that makes it a kernel.
const KERNEL: u8 = 0x10;
/// The ABI of CUDA 13, and of CUDA 12 from sm_100.
const NEW_ABI: u8 = 8;

#[derive(Default)]
pub struct Cubin<'a> {
    pub arch: u32,
    /// `a`, `f` or nothing.
    pub variant: &'static str,
    pub relocatable: bool,
    pub functions: Vec<Function<'a>>,
    /// Symbols, with their index in `functions`.
    pub kernels: Vec<(&'a [u8], usize)>,
}

/// A section of code. Without separate compilation it holds the kernel's callees as well.
#[derive(Default)]
pub struct Function<'a> {
    pub code: &'a [u8],
    pub attributes: Attributes<'a>,
    pub registers: Option<u32>,
    pub frame: u32,
    /// With callees; absent before linking.
    pub stack: Option<u32>,
    pub shared_bytes: u64,
    /// Where the old ABI keeps the number of barriers.
    pub flagged_barriers: u32,
    pub callees: Vec<usize>,
    /// Where each callee within `code` starts, and whether it is one of ptxas's own.
    subroutines: BTreeMap<u64, bool>,
}

impl Function<'_> {
    /// Whether this is in a routine that ptxas supplies, such as FP64 division.
    pub fn is_builtin(&self, offset: u32) -> bool {
        let nearest = self.subroutines.range(..=u64::from(offset)).next_back();
        nearest.is_some_and(|(_, &is_builtin)| is_builtin)
    }

    pub fn toolkit(&self) -> Option<Version> {
        let release = self.attributes.value(Attribute::Toolkit)?;
        Some(Version::new(release / 10, release % 10))
    }
}

impl<'a> Cubin<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = Header::parse(bytes)?;
        ensure!(
            header.e_machine(LE) == elf::EM_CUDA,
            "it is not code for an NVIDIA GPU"
        );
        // They come last, so they show whether the file is whole.
        header.program_headers(LE, bytes)?;
        let mut reader = Reader {
            bytes,
            sections: header.sections(header.endian()?, bytes)?,
            allowance: bytes.len().saturating_mul(4),
            cubin: Cubin {
                relocatable: header.e_type(LE) == elf::ET_REL,
                ..Self::default()
            },
            by_section: HashMap::default(),
            by_symbol: HashMap::default(),
        };
        reader.header(header);
        reader.symbols()?;
        for section in reader.sections.iter() {
            reader.section(section)?;
        }
        Ok(reader.cubin)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    /// The bytes left to visit, since headers that all point at the same data would take forever.
    allowance: usize,
    cubin: Cubin<'a>,
    /// Indices into `cubin.functions`.
    by_section: HashMap<usize, usize>,
    /// The same, for the symbols at which a section starts.
    by_symbol: HashMap<u32, usize>,
}

impl<'a> Reader<'a> {
    fn header(&mut self, header: &Header) {
        let flags = header.e_flags(LE).0;
        let (arch, specific) = match header.e_ident.abi_version {
            NEW_ABI.. => (flags >> 8, flags & 0x8),
            _ => (flags, flags & 0x800),
        };
        self.cubin.arch = arch & 0xff;
        self.cubin.variant = if specific == 0 { "" } else { "a" };
    }

    fn symbols(&mut self) -> Result<()> {
        let symbols = self.sections.symbols(LE, self.bytes, elf::SHT_SYMTAB)?;
        ensure!(!symbols.is_empty(), "it has no symbol table");
        for (index, symbol) in symbols.enumerate() {
            if symbol.st_type() != elf::STT_FUNC {
                continue;
            }
            let Some(home) = symbols.symbol_section(LE, symbol, index)? else {
                continue;
            };
            let function = self.function_in(home)?;
            let name = self.visit(symbols.symbol_name(LE, symbol)?)?;
            if let offset @ 1.. = symbol.st_value(LE) {
                let is_builtin = name.starts_with(b"$__internal_");
                self.cubin.functions[function]
                    .subroutines
                    .insert(offset, is_builtin);
                continue;
            }
            self.by_symbol.insert(u32::try_from(index.0)?, function);
            if symbol.st_other().0 & KERNEL != 0 {
                ensure!(
                    (1..=MAX_NAME_BYTES).contains(&name.len()),
                    "a kernel's name is empty or over the limit of {MAX_NAME_BYTES} bytes"
                );
                self.cubin.kernels.push((name, function));
            }
        }
        Ok(())
    }

    fn function_in(&mut self, index: object::SectionIndex) -> Result<usize> {
        if let Some(&function) = self.by_section.get(&index.0) {
            return Ok(function);
        }
        let section = self.sections.section(index)?;
        let function = Function {
            code: self.data(section)?,
            flagged_barriers: (section.sh_flags(LE).0 >> 20) as u32 & 0x1f,
            ..Function::default()
        };
        self.by_section.insert(index.0, self.cubin.functions.len());
        self.cubin.functions.push(function);
        Ok(self.cubin.functions.len() - 1)
    }

    fn section(&mut self, section: &elf::SectionHeader64<LE>) -> Result<()> {
        let name = self.visit(self.sections.section_name(LE, section)?)?;
        let owner = self.by_section.get(&section.info_link(LE).0).copied();
        match (name, owner) {
            (b".nv.info", _) => {
                let attributes = Attributes::parse(self.data(section)?)?;
                self.assign(&attributes, Attribute::Registers, |function, count| {
                    function.registers = Some(count)
                });
                self.assign(&attributes, Attribute::Frame, |function, bytes| {
                    function.frame = bytes
                });
                self.assign(&attributes, Attribute::Stack, |function, bytes| {
                    function.stack = Some(bytes)
                });
            }
            (b".nv.callgraph", _) => {
                let graph = self.data(section)?;
                self.calls(graph);
            }
            (b".nv.compat", _) => {
                let attributes = Attributes::parse(self.data(section)?)?;
                if attributes.value(Attribute::ArchitectureSpecific) == Some(1) {
                    self.cubin.variant = "a";
                }
            }
            // Only the assembler's recorded command line tells a family target.
            (b".note.nv.tkinfo", _) => {
                let option = format!("-arch sm_{}f", self.cubin.arch);
                if memchr::memmem::find(self.data(section)?, option.as_bytes()).is_some() {
                    self.cubin.variant = "f";
                }
            }
            (_, Some(owner)) if name.starts_with(b".nv.info.") => {
                self.cubin.functions[owner].attributes = Attributes::parse(self.data(section)?)?;
            }
            (_, Some(owner)) if name.starts_with(b".nv.shared.") => {
                self.cubin.functions[owner].shared_bytes = section.sh_size(LE);
            }
            _ => {}
        }
        Ok(())
    }

    fn assign(
        &mut self,
        attributes: &Attributes,
        attribute: Attribute,
        set: fn(&mut Function, u32),
    ) {
        for (symbol, value) in attributes.payloads(attribute).flat_map(word_pairs) {
            if let Some(&function) = self.by_symbol.get(&symbol) {
                set(&mut self.cubin.functions[function], value);
            }
        }
    }

    /// The graph has parts, each opened by `(0, -n)`.
    fn calls(&mut self, graph: &[u8]) {
        const DIRECT_CALLS: i32 = -1;
        let mut part = 0;
        for (caller, callee) in word_pairs(graph) {
            if caller == 0 {
                part = callee.cast_signed();
            } else if part == DIRECT_CALLS
                && let (Some(&caller), Some(&callee)) =
                    (self.by_symbol.get(&caller), self.by_symbol.get(&callee))
            {
                self.cubin.functions[caller].callees.push(callee);
            }
        }
    }

    fn data(&mut self, section: &elf::SectionHeader64<LE>) -> Result<&'a [u8]> {
        self.visit(section.data(LE, self.bytes)?)
    }

    fn visit(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        self.allowance = self
            .allowance
            .checked_sub(bytes.len())
            .context("its sections or names overlap")?;
        Ok(bytes)
    }
}
