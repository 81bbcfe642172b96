//! A kernel: who it is, how it is launched and what it costs.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Code, Version};
use crate::gpu::{Architecture, Occupancy, Usage};

/// What names a kernel. Known for every kernel, measured or not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// The symbol as written.
    pub symbol: Arc<str>,
    /// The architecture that it is judged for: `--arch`, else its target, such as `sm_90a`.
    pub arch: Arc<str>,
    /// Its module, as shown to users.
    pub file: Arc<str>,
    /// The line of its definition in the PTX; 0 in a binary.
    pub line: u32,
}

impl Identity {
    pub fn is_shader(&self) -> bool {
        !self.symbol.is_empty() && &*self.arch == "spirv"
    }

    /// Nearly all shaders are called `main`, so their file's name is part of theirs.
    pub fn qualified_symbol(&self) -> Cow<'_, str> {
        match self.file.rsplit('/').next() {
            Some(file) if self.is_shader() => format!("{file}:{}", self.symbol).into(),
            _ => (*self.symbol).into(),
        }
    }
}

/// A measured kernel.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub identity: Identity,
    /// The oldest architecture that it is built for, whatever `--arch` says.
    pub target: Arc<str>,
    /// Its module's `.version`; `None` without PTX.
    pub ptx_version: Option<Version>,
    pub bounds: Bounds,
    pub launch: Launch,
    pub parameter_bytes: u64,
    pub figures: Figures,
    /// Static shared memory that `figures` lacks, because the linker has yet to place it.
    pub unlinked_shared_bytes: u64,
    /// At `launch.block_size`; `None` for an unknown architecture.
    pub occupancy: Option<Occupancy>,
    /// What its PTX shows; `None` for a cubin with no PTX beside it.
    pub code: Option<Code>,
}

/// The launch bounds that a kernel declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// The product of `.maxntid`.
    pub max_threads: Option<u32>,
    /// The product of `.reqntid`.
    pub required_threads: Option<u32>,
    /// `.minnctapersm`.
    pub min_blocks: Option<u32>,
    /// `.maxnreg`.
    pub max_registers: Option<u32>,
}

impl Bounds {
    pub fn threads(&self) -> Option<u32> {
        self.required_threads.or(self.max_threads)
    }
}

/// How a kernel is launched, as far as we know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub block_size: BlockSize,
    pub dynamic_shared: DynamicShared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockSize {
    /// From the flag, the configuration, Triton's metadata or the launch bounds.
    Known(u32),
    #[default]
    Assumed,
}

impl BlockSize {
    pub fn threads(self) -> u32 {
        match self {
            Self::Known(threads) => threads,
            Self::Assumed => 256,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DynamicShared {
    #[default]
    Unused,
    Known(u64),
    /// Used, but nothing gives its size: occupancy is an upper bound.
    Unknown,
}

impl DynamicShared {
    /// The bytes that it takes at least.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Known(bytes) => bytes,
            Self::Unused | Self::Unknown => 0,
        }
    }
}

/// What a kernel costs once assembled, callees included. `None` means not measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Figures {
    pub source: RegisterSource,
    pub registers: u32,
    /// Static shared memory, without the driver's reserved part.
    pub shared_bytes: u64,
    pub stack: Option<Stack>,
    pub spills: Option<Spills>,
    pub barriers: Option<u32>,
    /// Machine code; only a cubin tells.
    pub code_bytes: Option<u64>,
    pub notices: Vec<Notice>,
    /// ptxas's words, when the kernel needs more than the architecture has.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegisterSource {
    Ptxas,
    Cubin,
    /// Our estimate, which never blocks.
    #[default]
    Virtual,
}

impl RegisterSource {
    pub fn is_exact(self) -> bool {
        self != Self::Virtual
    }
}

/// The stack frame with callees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stack {
    pub bytes: u64,
    /// Recursion or `alloca` leaves the true size unknown; `bytes` is then a lower bound.
    pub unbounded: bool,
}

/// Spill traffic, not slots: never subtract it from the frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Spills {
    pub store_bytes: u64,
    pub load_bytes: u64,
}

impl Spills {
    pub fn any(self) -> bool {
        self.store_bytes > 0 || self.load_bytes > 0
    }
}

/// Something that ptxas said about a kernel, without names and line numbers.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Notice {
    pub text: String,
    pub performance_loss: bool,
}

impl Kernel {
    /// Bytes of local memory that are not spill slots; `None` when nothing tells.
    ///
    /// Without ptxas these are the declared bytes, some of which it might keep in registers.
    pub fn local_bytes(&self) -> Option<u64> {
        let declared = self.code.as_ref().map(|code| code.local_bytes);
        let spills = self.figures.spills.is_some_and(Spills::any);
        match (self.figures.stack, declared) {
            (Some(stack), Some(declared)) if spills => Some(stack.bytes.min(declared)),
            (Some(stack), _) => Some(stack.bytes),
            (None, declared) => declared,
        }
    }

    /// Its occupancy if it had this block size and this many registers.
    pub fn occupancy_with(&self, block_size: u32, registers: u32) -> Option<Occupancy> {
        Some(Architecture::find(&self.identity.arch)?.occupancy(Usage {
            block_size,
            registers,
            shared_bytes: self.shared_bytes(),
            barriers: self.figures.barriers.unwrap_or(1),
        }))
    }

    /// Static and known dynamic shared memory of a block.
    pub fn shared_bytes(&self) -> u64 {
        self.static_shared_bytes()
            .saturating_add(self.launch.dynamic_shared.bytes())
    }

    pub fn static_shared_bytes(&self) -> u64 {
        self.figures.shared_bytes + self.unlinked_shared_bytes
    }
}
