//! An indexed module: its header, and where each function and variable stands in the text.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::digest::{Digest, Scan};
use super::lexer::Lexer;
use super::{Declaration, Signature, Space, declaration, index};
use crate::model::{Release, Version};

/// Whether ptxas resolves an external function by itself.
pub fn is_provided_by_ptxas(name: &str) -> bool {
    matches!(
        name,
        "vprintf" | "vfprintf" | "malloc" | "free" | "__assertfail" | "__profile"
    ) || name.starts_with("__cuda_syscall")
}

/// Why a text cannot be read as PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub line: u32,
    pub message: String,
}

/// A syntax error that the reader stepped over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub offset: u32,
    pub message: &'static str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub version: Version,
    /// The architecture in `.target`, such as `sm_90a`.
    pub target: String,
    /// The other words in `.target`, such as `debug`.
    pub target_options: Vec<String>,
    pub address_size: Option<u64>,
    /// The CUDA release that NVIDIA's compilers name in their opening comment.
    pub toolkit: Option<Release>,
    /// Where `.version` and `.target` stand.
    pub version_offset: u32,
    pub target_offset: u32,
}

/// An index into [`Module::items`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub u32);

/// A top-level statement. One that declares several variables gives an item for each.
#[derive(Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub linkage: Linkage,
    /// Empty for a pragma or an unknown directive.
    pub name: Range<u32>,
    pub span: Range<u32>,
    /// The line on which `span` starts.
    pub line: u32,
    /// A function's body with its braces; `None` for a declaration.
    pub body: Option<Range<u32>>,
    /// The nearest earlier item of the same name.
    pub earlier: Option<ItemId>,
    pub(super) scan: OnceLock<Scan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Kernel,
    Function,
    Variable(Space),
    /// `.alias name, other;`
    Alias,
    Pragma,
    /// A directive that we do not know.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    Visible,
    Extern,
    Weak,
    Common,
}

#[derive(Debug, Default)]
pub struct Module {
    pub header: Header,
    pub items: Vec<Item>,
    pub faults: Vec<Fault>,
    pub(super) text: String,
    /// The paths that `.file` numbers.
    pub(super) files: HashMap<u64, Arc<str>>,
    /// The last item of each name.
    pub(super) last_named: HashMap<Box<str>, ItemId>,
    /// Items that can affect a kernel which does not name them.
    pub(super) ambient: Vec<ItemId>,
    pub(super) ambient_hash: OnceLock<Digest>,
    pub(super) address_taken: OnceLock<Vec<ItemId>>,
}

impl Header {
    pub fn is_debug(&self) -> bool {
        self.target_options.iter().any(|option| option == "debug")
    }
}

impl Module {
    /// Indexes a module. Fails on text that is not PTX, is cut off or is past a limit.
    pub fn parse(text: String) -> Result<Self, Error> {
        let mut module = index::index(&text)?;
        module.text = text;
        Ok(module)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn item(&self, id: ItemId) -> &Item {
        &self.items[id.0 as usize]
    }

    pub fn name(&self, id: ItemId) -> &str {
        self.span(&self.item(id).name)
    }

    pub fn span(&self, span: &Range<u32>) -> &str {
        &self.text[span.start as usize..span.end as usize]
    }

    pub fn ids(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..self.items.len() as u32).map(ItemId)
    }

    /// The kernels and functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = ItemId> {
        self.ids().filter(|&id| self.item(id).body.is_some())
    }

    /// The kernels that have a body.
    pub fn kernels(&self) -> impl Iterator<Item = ItemId> {
        self.definitions()
            .filter(|&id| self.item(id).kind == ItemKind::Kernel)
    }

    /// The item that defines a name, else its last declaration.
    pub fn find(&self, name: &str) -> Option<ItemId> {
        let last = *self.last_named.get(name)?;
        let defines = |&id: &ItemId| match self.item(id).kind {
            ItemKind::Variable(_) => self.item(id).linkage != Linkage::Extern,
            kind => kind == ItemKind::Alias || self.item(id).body.is_some(),
        };
        self.with_earlier(last).find(defines).or(Some(last))
    }

    /// This item and the earlier ones of its name, last first.
    pub fn with_earlier(&self, id: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(id), |&id| self.item(id).earlier)
    }

    /// The function that an alias stands for; any other item stands for itself.
    pub fn through_alias(&self, id: ItemId) -> ItemId {
        match self.item(id).kind {
            ItemKind::Alias => {
                let mut others = self.scan(id).references.iter().copied();
                others.find(|&other| other != id).unwrap_or(id)
            }
            _ => id,
        }
    }

    /// The parameters and directives of a kernel or function; empty for any other item.
    pub fn signature(&self, id: ItemId) -> Signature<'_> {
        let item = self.item(id);
        if !matches!(item.kind, ItemKind::Kernel | ItemKind::Function) {
            return Signature::default();
        }
        let end = item.body.as_ref().map_or(item.span.end, |body| body.start);
        Signature::parse(&mut self.lexer(item.span.start..end))
    }

    pub fn variable(&self, id: ItemId) -> Option<Declaration<'_>> {
        let item = self.item(id);
        let ItemKind::Variable(_) = item.kind else {
            return None;
        };
        declaration::parse_one(&mut self.lexer(item.span.clone()), item.name.start)
    }

    /// The bytes of `.const` variables that the module defines.
    pub fn constant_bytes(&self) -> u64 {
        let constants = self.ids().filter(|&id| {
            let item = self.item(id);
            item.kind == ItemKind::Variable(Space::Const) && item.linkage != Linkage::Extern
        });
        let variables = constants.filter_map(|id| self.variable(id));
        variables.fold(0, |end, variable| variable.place_after(end))
    }

    /// The largest alignment of an `.extern .shared` array. ptxas pads every kernel's static
    /// shared memory to it, whether or not the kernel uses the array.
    pub fn dynamic_shared_alignment(&self) -> Option<u64> {
        let arrays = self
            .ambient
            .iter()
            .filter(|&&id| self.is_dynamic_shared(id));
        arrays
            .filter_map(|&id| Some(self.variable(id)?.alignment()))
            .max()
    }

    pub(super) fn is_dynamic_shared(&self, id: ItemId) -> bool {
        let item = self.item(id);
        item.kind == ItemKind::Variable(Space::Shared) && item.linkage == Linkage::Extern
    }

    /// Whether it shows that it was built to be linked with others (`-rdc`). NVIDIA's compilers
    /// export more than kernels only for the linker or the debugger. Numba, which uses their back
    /// end, exports in any module, and alone writes `.common`.
    pub fn is_relocatable(&self) -> bool {
        let is_export =
            |item: &Item| item.kind != ItemKind::Kernel && item.linkage == Linkage::Visible;
        let is_numbas = self
            .items
            .iter()
            .any(|item| item.linkage == Linkage::Common);
        self.header.toolkit.is_some()
            && !self.header.is_debug()
            && !is_numbas
            && self.items.iter().any(is_export)
    }

    /// Whether it declares a function that only a linker could supply. ptxas then needs `-c`.
    pub fn has_unresolved_externs(&self) -> bool {
        self.ids().any(|id| {
            let item = self.item(id);
            item.linkage == Linkage::Extern
                && matches!(item.kind, ItemKind::Function | ItemKind::Kernel)
                && !is_provided_by_ptxas(self.name(id))
                && self.find(self.name(id)) == Some(id)
        })
    }

    pub(super) fn lexer(&self, span: Range<u32>) -> Lexer<'_> {
        Lexer::new(&self.text, span)
    }
}
