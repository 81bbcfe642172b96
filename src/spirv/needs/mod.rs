//! What an instruction needs. This file applies the grammar.

mod small;
mod unlisted;

use rspirv::spirv::{BuiltIn, Capability as C, Decoration, GroupOperation, Op, Scope};

use super::decode::Instruction;
use super::feature::{Declared, Feature, Need};
use super::grammar::{self, CAPABILITY, INSTRUCTION, Item};
use super::types::Types;
use crate::model::Version;

pub const NON_SEMANTIC_SET: &str = "NonSemantic.";
const AMD_BALLOT: &str = "SPV_AMD_shader_ballot";

/// Collects the needs of one instruction.
pub struct Needs<'a> {
    pub instruction: &'a Instruction<'a>,
    pub declared: &'a Declared,
    pub types: &'a Types,
    /// The name of the set that an `OpExtInst` is from.
    pub set: &'a str,
    /// How the structure that an `OpVariable` holds is decorated.
    pub block: Option<Decoration>,
    pub found: Vec<Need>,
}

impl Needs<'_> {
    pub fn collect(mut self) -> Vec<Need> {
        for item in &self.instruction.items {
            self.listed(item);
        }
        for &(kind, id) in &self.instruction.ids {
            self.scope_or_semantics(kind, id);
        }
        if let Some(op) = self.instruction.op {
            self.unlisted(op);
            if self.declared.has(&C::Shader.into()) && !self.set.starts_with(NON_SEMANTIC_SET) {
                self.small_types(op);
            }
        }
        self.found
    }

    fn listed(&mut self, item: &Item) {
        let is =
            |kind, value| grammar::find(kind, value).is_some_and(|other| std::ptr::eq(item, other));
        // Compilers declare all of `gl_PerVertex`, so these count only where they are used.
        let unused = [
            BuiltIn::PointSize,
            BuiltIn::ClipDistance,
            BuiltIn::CullDistance,
        ];
        if item.kind == "BuiltIn"
            && unused
                .iter()
                .any(|&built_in| is(item.kind, built_in as u32))
        {
            return;
        }
        let subject = || match item.kind {
            INSTRUCTION => item.name().to_owned(),
            kind => format!("{kind} {}", item.name()),
        };
        let has_capabilities = item.kind != CAPABILITY && !item.capabilities.is_empty();
        if has_capabilities {
            let mut any_of: Vec<_> = item
                .capabilities
                .iter()
                .copied()
                .map(Feature::Capability)
                .collect();
            let scans = [
                GroupOperation::Reduce,
                GroupOperation::InclusiveScan,
                GroupOperation::ExclusiveScan,
            ];
            if item.extensions.contains(&AMD_BALLOT)
                || scans.iter().any(|&scan| is("GroupOperation", scan as u32))
            {
                any_of.push(Feature::extension(AMD_BALLOT));
            }
            self.need(subject(), any_of);
        }
        // The capabilities of these answer for their extensions, which the grammar does not list.
        if has_capabilities && matches!(item.kind, "Scope" | "MemorySemantics") {
            return;
        }
        if let Some(version) = item.until {
            self.need(subject(), [Feature::Until(version)]);
        }
        // An instruction's capability answers for its extension.
        let is_covered = item.kind == INSTRUCTION
            && has_capabilities
            && self.instruction.op != Some(Op::TerminateInvocation);
        if !is_covered
            && item.since != Some(Version::new(1, 0))
            && (item.since.is_some() || !item.extensions.is_empty())
        {
            let extensions = item.extensions.iter().map(|name| Feature::extension(name));
            self.need(subject(), extensions.chain(item.since.map(Feature::Since)));
        }
    }

    /// These enumerants are passed as constants.
    fn scope_or_semantics(&mut self, kind: &str, id: u32) {
        match (kind, self.types.constant(id)) {
            ("IdScope", Some(scope)) => {
                grammar::find("Scope", scope)
                    .into_iter()
                    .for_each(|item| self.listed(item));
                if scope == Scope::Device as u32 && self.declared.has(&C::VulkanMemoryModel.into())
                {
                    self.need(
                        "device scope in Vulkan's memory model",
                        [C::VulkanMemoryModelDeviceScope],
                    );
                }
            }
            ("IdMemorySemantics", Some(mask)) => {
                let items =
                    (0..32).filter_map(|bit| grammar::find("MemorySemantics", mask & 1 << bit));
                // glslang sets this bit in every barrier, and Vulkan ignores it.
                items
                    .filter(|item| item.name() != "AtomicCounterMemory")
                    .for_each(|item| self.listed(item));
            }
            _ => {}
        }
    }

    fn need(
        &mut self,
        subject: impl Into<String>,
        any_of: impl IntoIterator<Item = impl Into<Feature>>,
    ) {
        self.found.push(Need {
            subject: subject.into(),
            any_of: any_of.into_iter().map(Into::into).collect(),
        });
    }
}
