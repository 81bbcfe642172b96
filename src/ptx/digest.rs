//! A kernel's digest: equal digests mean that ptxas is given the same program.
//!
//! It covers the header, the kernel's tokens and those of all that it reaches. Names that the
//! module defines are numbered in order of use, so their spelling does not count. Registers keep
//! their spelling, because their order can steer allocation. When in doubt, digests differ.

use foldhash::HashMap;

use super::shape::Shape;
use super::{ItemId, ItemKind, Linkage, Module};

pub type Digest = [u8; 32];

/// What one pass over an item's tokens tells.
#[derive(Debug)]
pub struct Scan {
    hash: Digest,
    /// The items that it names, itself included, in order of first use.
    pub references: Vec<ItemId>,
    /// The functions that it names other than to call them.
    pub addresses: Vec<ItemId>,
    pub calls_indirectly: bool,
}

impl Module {
    pub fn digest(&self, kernel: ItemId) -> Digest {
        let reach = self.reach(kernel);
        let numbers: HashMap<ItemId, u32> = reach.items.iter().copied().zip(0..).collect();
        let header = &self.header;
        let mut bytes = Vec::with_capacity(256);
        let options = header.target_options.join(",");
        let header = format!(
            "{} {} {options} {:?};",
            header.version, header.target, header.address_size
        );
        bytes.extend(header.as_bytes());
        for &id in &reach.items {
            let scan = self.scan(id);
            bytes.extend(scan.hash);
            // A slice holds every declaration of a name, and ptxas checks them all.
            let others = self.with_earlier(self.last_named[self.name(id)]);
            for other in others.filter(|&other| other != id) {
                bytes.extend(self.scan(other).hash);
            }
            bytes.extend(
                scan.references
                    .iter()
                    .flat_map(|id| numbers[id].to_le_bytes()),
            );
        }
        // The order of variables decides their padding.
        let is_variable = |id: &&ItemId| matches!(self.item(**id).kind, ItemKind::Variable(_));
        let mut variables: Vec<_> = reach.items.iter().filter(is_variable).collect();
        variables.sort_unstable();
        bytes.extend(
            variables
                .into_iter()
                .flat_map(|id| numbers[id].to_le_bytes()),
        );
        bytes.extend(self.ambient_hash.get_or_init(|| self.hash_ambient()));
        blake3::hash(&bytes).into()
    }

    /// Covers what items can do to a kernel that does not name them.
    fn hash_ambient(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        for &id in self
            .ambient
            .iter()
            .filter(|&&id| !self.is_dynamic_shared(id))
        {
            hasher.update(self.span(&self.item(id).span).as_bytes());
        }
        let alignment = self.dynamic_shared_alignment().unwrap_or(0);
        hasher.update(&alignment.to_le_bytes()).finalize().into()
    }

    pub(super) fn scan(&self, id: ItemId) -> &Scan {
        let item = self.item(id);
        item.scan
            .get_or_init(|| self.conclude(id, &Shape::of(self.lexer(item.span.clone()))))
    }

    /// Prepares the digests of an item and of its namesake in another build of this module, for
    /// about the cost of one if they differ only in names.
    pub fn scan_with_namesake(&self, id: ItemId, other: &Self) {
        let Some(namesake) = other.find(self.name(id)) else {
            return;
        };
        let (own, theirs) = (self.item(id), other.item(namesake));
        let shape = Shape::of(self.lexer(own.span.clone()));
        own.scan.get_or_init(|| self.conclude(id, &shape));
        if let Some(shape) = shape.respelt(other.lexer(theirs.span.clone())) {
            theirs.scan.get_or_init(|| other.conclude(namesake, &shape));
        }
    }

    /// Says what each name is, now that all declarations have been seen.
    fn conclude(&self, id: ItemId, shape: &Shape) -> Scan {
        let (mut references, mut addresses) = (Vec::new(), Vec::new());
        let mut calls_indirectly = shape.calls_register;
        let mut bytes = shape.hash.to_vec();
        for name in &shape.names {
            let global = self.find(name.spelling);
            let item = global.map(|global| self.item(global));
            let is_function = item.is_some_and(|item| !matches!(item.kind, ItemKind::Variable(_)));
            calls_indirectly |= name.called && !is_function;
            references.extend(global);
            // A function's own head names it once.
            if is_function && name.mentions > u32::from(global == Some(id)) {
                addresses.extend(global);
            }
            match item {
                Some(item) if item.linkage != Linkage::Extern => bytes.push(1),
                None if name.declared => bytes.push(2),
                _ => bytes.extend(name.spelling.bytes().chain([3])),
            }
        }
        let hash = blake3::hash(&bytes).into();
        Scan {
            hash,
            references,
            addresses,
            calls_indirectly,
        }
    }
}
