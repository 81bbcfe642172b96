//! Reads NVIDIA's binary formats: cubins, and the fatbins that hold them.
//!
//! Neither is documented. What is relied on here is checked against `ptxas -v` and `cuobjdump`
//! in `tests/inputs`.

mod attributes;
mod calls;
pub mod fatbin;
mod file;
mod sass;

use anyhow::{Context, Result};

use crate::model::{Bounds, Figures, RegisterSource, Stack, Version};
use crate::ptx::Digest;
use attributes::Attribute;
use file::{Cubin, Function};

/// From sm_90 the driver's part of shared memory is counted into a linked kernel's section.
const RESERVED_SHARED_BYTES: u64 = 1024;
/// The first release whose ptxas marks spill instructions.
const MARKS_SPILLS: Version = Version::new(12, 6);
const UNKNOWN_STACK: u32 = u32::MAX;
const NO_REGISTER_CAP: u32 = 255;

/// The machine code of one module, for one architecture.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// Such as `sm_90a`.
    pub arch: String,
    pub toolkit: Option<Version>,
    /// Not linked yet, so registers do not cover callees, which may be in other modules.
    pub relocatable: bool,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub symbol: String,
    /// A cubin records no `min_blocks`, only the cap on registers that follows from it.
    pub bounds: Bounds,
    pub parameter_bytes: u64,
    pub figures: Figures,
    /// It accesses shared memory and has no static part. Beside a static part, only PTX tells.
    pub uses_dynamic_shared: bool,
    /// Covers the code, with callees, and the figures, but not the name.
    pub digest: Digest,
}

/// Reads the kernels of a cubin.
pub fn parse(bytes: &[u8]) -> Result<Compiled> {
    let cubin = Cubin::parse(bytes)?;
    let mut graph = calls::Graph::new(&cubin);
    let mut kernels = Vec::with_capacity(cubin.kernels.len());
    for &(symbol, index) in &cubin.kernels {
        let symbol = String::from_utf8_lossy(symbol).into_owned();
        kernels.push(kernel(
            &cubin,
            &cubin.functions[index],
            graph.reach(index)?,
            symbol,
        )?);
    }
    Ok(Compiled {
        arch: format!("sm_{}{}", cubin.arch, cubin.variant),
        toolkit: cubin
            .kernels
            .iter()
            .filter_map(|&(_, index)| cubin.functions[index].toolkit())
            .max(),
        relocatable: cubin.relocatable,
        kernels,
    })
}

fn kernel(
    cubin: &Cubin,
    function: &Function,
    reach: calls::Reach,
    symbol: String,
) -> Result<Kernel> {
    let attributes = &function.attributes;
    let threads = |attribute| {
        let sizes = attributes.words(attribute);
        sizes
            .reduce(u32::saturating_mul)
            .filter(|&threads| threads > 0)
    };
    let bounds = Bounds {
        max_threads: threads(Attribute::MaxThreads),
        required_threads: threads(Attribute::RequiredThreads),
        min_blocks: None,
        max_registers: attributes
            .value(Attribute::RegisterCap)
            .filter(|&cap| cap != NO_REGISTER_CAP),
    };
    let reserved = if cubin.arch >= 90 && !cubin.relocatable {
        RESERVED_SHARED_BYTES
    } else {
        0
    };
    let stack = match function.stack {
        Some(UNKNOWN_STACK) => Stack {
            unbounded: true,
            ..reach.stack
        },
        Some(bytes) => Stack {
            bytes: bytes.into(),
            ..reach.stack
        },
        None => reach.stack,
    };
    let figures = Figures {
        source: RegisterSource::Cubin,
        registers: function
            .registers
            .with_context(|| format!("it records no register count for {symbol}"))?,
        shared_bytes: function.shared_bytes.saturating_sub(reserved),
        stack: Some(stack),
        spills: reach
            .spills
            .filter(|_| function.toolkit() >= Some(MARKS_SPILLS)),
        barriers: Some(
            attributes
                .value(Attribute::Barriers)
                .unwrap_or(function.flagged_barriers),
        ),
        code_bytes: Some(function.code.len() as u64),
        ..Figures::default()
    };
    let parameter_bytes = attributes
        .value(Attribute::ParameterBytes)
        .unwrap_or(0)
        .into();
    let mut kernel = Kernel {
        symbol,
        bounds,
        parameter_bytes,
        uses_dynamic_shared: reach.accesses_shared && figures.shared_bytes == 0,
        figures,
        digest: Digest::default(),
    };
    let numbers = kernel.numbers().map(u64::to_le_bytes);
    let mut code = reach.code;
    kernel.digest = code.update(numbers.as_flattened()).finalize().into();
    Ok(kernel)
}

impl Kernel {
    /// All that is known of it, apart from its name and code.
    pub fn numbers(&self) -> [u64; 12] {
        let (bounds, figures) = (&self.bounds, &self.figures);
        let numbers = [
            bounds.max_threads.map(u64::from),
            bounds.required_threads.map(u64::from),
            bounds.max_registers.map(u64::from),
            Some(self.parameter_bytes),
            Some(figures.registers.into()),
            Some(figures.shared_bytes),
            figures.stack.map(|stack| stack.bytes),
            figures.stack.map(|stack| stack.unbounded.into()),
            figures.spills.map(|spills| spills.store_bytes),
            figures.spills.map(|spills| spills.load_bytes),
            figures.barriers.map(u64::from),
            figures.code_bytes,
        ];
        numbers.map(|number| number.unwrap_or(u64::MAX))
    }
}

/// The `N` bytes at `offset`, if there are that many.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_le_bytes(*word))
}

fn word_pairs(bytes: &[u8]) -> impl Iterator<Item = (u32, u32)> {
    let mut words = words(bytes);
    std::iter::from_fn(move || words.next().zip(words.next()))
}
