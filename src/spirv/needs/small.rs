//! Numbers of 8 and 16 bits, which a device may be able to store but not to compute with.

use rspirv::spirv::{Capability as C, Decoration, Op, StorageClass};

use super::Needs;
use crate::spirv::feature::{AMD_HALF_FLOAT, AMD_INT16, Feature};
use crate::spirv::grammar::{self, Item};
use crate::spirv::types::{Small, Type};

const STORAGE_8: [C; 3] = [
    C::StorageBuffer8BitAccess,
    C::StoragePushConstant8,
    C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
];
const STORAGE_16: [C; 4] = [
    C::StorageBuffer16BitAccess,
    C::StoragePushConstant16,
    C::StorageInputOutput16,
    C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];

impl Needs<'_> {
    pub(super) fn small_declaration(&mut self, small: Small) {
        match small {
            Small::Int8 => self.small_need("an 8-bit integer", small, &STORAGE_8),
            Small::Int16 => self.small_need("a 16-bit integer", small, &STORAGE_16),
            Small::Float16 => self.small_need(
                "a 16-bit float",
                small,
                &[&STORAGE_16[..], &[C::Float16Buffer]].concat(),
            ),
        }
    }

    /// Storage capabilities allow loading, storing and widening only, each in its storage class.
    pub(super) fn small_types(&mut self, op: Op) {
        let (instruction, types) = (self.instruction, self.types);
        let result = types.get(instruction.result_type.unwrap_or(0));
        match op {
            Op::Variable => {
                for small in types.pointee(result).small() {
                    self.stored(small, instruction.word(2));
                }
            }
            Op::Load | Op::Store | Op::CopyObject | Op::FConvert | Op::SConvert | Op::UConvert => {}
            Op::Name | Op::Decorate | Op::DecorateId => {}
            _ => {
                let operands = instruction.ids.iter().map(|&(_, id)| types.of_value(id));
                for small in operands.chain([result]).flat_map(Type::small) {
                    self.small_need(format!("computing with {}", plural(small)), small, &[]);
                }
            }
        }
    }

    fn stored(&mut self, small: Small, class: u32) {
        use StorageClass as S;
        let by_width = |eight, sixteen| Some(if small == Small::Int8 { eight } else { sixteen });
        let enabler = match S::from_u32(class) {
            Some(S::Uniform)
                if self.block == Some(Decoration::BufferBlock) && small != Small::Int8 =>
            {
                Some(C::StorageBuffer16BitAccess)
            }
            Some(S::StorageBuffer | S::PhysicalStorageBuffer) => {
                by_width(C::StorageBuffer8BitAccess, C::StorageBuffer16BitAccess)
            }
            Some(S::Uniform) => by_width(
                C::UniformAndStorageBuffer8BitAccess,
                C::UniformAndStorageBuffer16BitAccess,
            ),
            Some(S::PushConstant) => by_width(C::StoragePushConstant8, C::StoragePushConstant16),
            Some(S::Workgroup) => by_width(
                C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
                C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
            ),
            Some(S::Input | S::Output) if small != Small::Int8 => Some(C::StorageInputOutput16),
            _ => None,
        };
        let class = grammar::find("StorageClass", class).map_or("unknown", Item::name);
        self.small_need(
            format!("keeping {} in {class} storage", plural(small)),
            small,
            enabler.as_slice(),
        );
    }

    /// Needs full support for the type, or one of `others`.
    fn small_need(&mut self, subject: impl Into<String>, small: Small, others: &[C]) {
        let (full, extension) = match small {
            Small::Int8 => (C::Int8, None),
            Small::Int16 => (C::Int16, Some(AMD_INT16)),
            Small::Float16 => (C::Float16, Some(AMD_HALF_FLOAT)),
        };
        let capabilities = [full]
            .into_iter()
            .chain(others.iter().copied())
            .map(Feature::from);
        self.need(
            subject,
            capabilities.chain(extension.map(Feature::extension)),
        );
    }
}

fn plural(small: Small) -> &'static str {
    match small {
        Small::Int8 => "8-bit integers",
        Small::Int16 => "16-bit integers",
        Small::Float16 => "16-bit floats",
    }
}
