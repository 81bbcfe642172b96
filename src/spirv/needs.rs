//! What an instruction needs: what the grammar lists, and what only the specification's text says.

use rspirv::spirv::{
    BuiltIn, Capability as C, Dim, GroupOperation, ImageFormat, Op, Scope, StorageClass,
};

use super::decode::Instruction;
use super::feature::{
    AMD_HALF_FLOAT, AMD_INT16, AMD_SETS, Declared, Feature, NON_SEMANTIC_INFO, Need,
};
use super::grammar::{self, CAPABILITY, INSTRUCTION, Item};
use super::types::{Image, Shape, Small, Type, Types};
use crate::model::Version;

pub const NON_SEMANTIC_SET: &str = "NonSemantic.";
const AMD_BALLOT: &str = AMD_SETS[1];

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

/// Collects the needs of one instruction.
pub struct Needs<'a> {
    pub instruction: &'a Instruction<'a>,
    pub declared: &'a Declared,
    pub types: &'a Types,
    /// The name of the set that an `OpExtInst` is from.
    pub set: &'a str,
    /// Whether an `OpVariable` is a storage buffer of the old kind, in `Uniform`.
    pub is_buffer_block: bool,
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

    fn unlisted(&mut self, op: Op) {
        let (instruction, types) = (self.instruction, self.types);
        let word = |index| instruction.word(index);
        match op {
            Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeImage => {
                self.declaration(types.get(word(0)).shape)
            }
            Op::ImageRead | Op::ImageSparseRead => {
                self.image_access(word(2), "reading", C::StorageImageReadWithoutFormat)
            }
            Op::ImageWrite => {
                self.image_access(word(0), "writing", C::StorageImageWriteWithoutFormat)
            }
            Op::ExtInstImport => match instruction.text.as_deref().unwrap_or_default() {
                set if set.starts_with(NON_SEMANTIC_SET) => {
                    self.need(
                        "a non-semantic instruction set",
                        [
                            Feature::extension(NON_SEMANTIC_INFO),
                            Feature::Since(Version::new(1, 6)),
                        ],
                    );
                }
                set if AMD_SETS.contains(&set) => {
                    self.need("an instruction set of AMD's", [Feature::extension(set)])
                }
                _ => {}
            },
            Op::ExtInst if self.set == "GLSL.std.450" => {
                let known = rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(word(3));
                if let Some(known) = known.filter(|known| !known.capabilities.is_empty()) {
                    self.need(known.opname, known.capabilities.iter().copied());
                }
            }
            Op::Select | Op::Phi | Op::PtrAccessChain | Op::ConstantNull | Op::FunctionCall => {
                self.chosen_pointer(types.get(word(0)).shape)
            }
            Op::AtomicStore => self.atomic(op, types.of_value(word(3)).shape),
            _ if instruction.name().starts_with("OpAtomic") => {
                self.atomic(op, types.get(word(0)).shape)
            }
            _ => {}
        }
    }

    fn declaration(&mut self, shape: Shape) {
        match shape {
            Shape::Int(4) => self.need(
                "a 4-bit integer",
                [C::Int4TypeINTEL, C::ArbitraryPrecisionIntegersALTERA],
            ),
            Shape::Int(8) => self.small_need("an 8-bit integer", Small::Int8, &STORAGE_8),
            Shape::Int(16) => self.small_need("a 16-bit integer", Small::Int16, &STORAGE_16),
            Shape::Int(32) | Shape::Vector(2..=4, _) => {}
            Shape::Int(64) => self.need("a 64-bit integer", [C::Int64]),
            Shape::Int(bits) => self.need(
                format!("an integer of {bits} bits"),
                [C::ArbitraryPrecisionIntegersALTERA],
            ),
            Shape::Float(16) => self.small_need(
                "a 16-bit float",
                Small::Float16,
                &[&STORAGE_16[..], &[C::Float16Buffer]].concat(),
            ),
            Shape::Float(64) => self.need("a 64-bit float", [C::Float64]),
            Shape::Vector(count, _) => {
                let wide = matches!(count, 8 | 16).then_some(C::Vector16);
                self.need(
                    format!("a vector of {count} components"),
                    wide.into_iter()
                        .chain([C::LongVectorEXT, C::VectorAnyINTEL]),
                );
            }
            Shape::Image(image) => {
                if self.types.get(image.texel).shape == Shape::Int(64) {
                    self.need("an image of 64-bit integers", [C::Int64ImageEXT]);
                }
                if image.multisampled && is_storage(image) {
                    self.need("a multisampled storage image", [C::StorageImageMultisample]);
                }
            }
            Shape::Float(_) | Shape::Pointer { .. } | Shape::Other => {}
        }
    }

    fn image_access(&mut self, image: u32, verb: &str, without_format: C) {
        let Shape::Image(image) = self.types.of_value(image).shape else {
            return;
        };
        if !is_storage(image) {
            return;
        }
        match Dim::from_u32(image.dim) {
            Some(Dim::Dim1D) => self.need("a one-dimensional storage image", [C::Image1D]),
            Some(Dim::DimRect) => self.need("a rectangle storage image", [C::ImageRect]),
            Some(Dim::DimBuffer) => self.need("a buffer storage image", [C::ImageBuffer]),
            Some(Dim::DimCube) if image.arrayed => {
                self.need("an array of cube storage images", [C::ImageCubeArray])
            }
            _ if image.multisampled && image.arrayed => {
                self.need("an array of multisampled storage images", [C::ImageMSArray])
            }
            _ => {}
        }
        if image.format == ImageFormat::Unknown as u32 {
            self.need(
                format!("{verb} an image without a format"),
                [without_format],
            );
        }
    }

    fn atomic(&mut self, op: Op, shape: Shape) {
        let for_floats = match op {
            Op::AtomicFAddEXT => Some([
                C::AtomicFloat16AddEXT,
                C::AtomicFloat32AddEXT,
                C::AtomicFloat64AddEXT,
            ]),
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => Some([
                C::AtomicFloat16MinMaxEXT,
                C::AtomicFloat32MinMaxEXT,
                C::AtomicFloat64MinMaxEXT,
            ]),
            _ => None,
        };
        match (shape, for_floats) {
            (Shape::Int(64), _) => self.need("a 64-bit atomic", [C::Int64Atomics]),
            (Shape::Vector(..), _) => {
                self.need("an atomic on a vector", [C::AtomicFloat16VectorNV])
            }
            (Shape::Float(bits @ (16 | 32 | 64)), Some(by_width)) => {
                self.need(
                    format!("{} on {bits} bits", self.instruction.name()),
                    [by_width[bits as usize / 32]],
                );
            }
            _ => {}
        }
    }

    /// Under logical addressing, a pointer's target must be known when compiling.
    fn chosen_pointer(&mut self, shape: Shape) {
        let Shape::Pointer { class, .. } = shape else {
            return;
        };
        let enabler = match StorageClass::from_u32(class) {
            Some(StorageClass::StorageBuffer) => C::VariablePointersStorageBuffer,
            Some(StorageClass::Workgroup) => C::VariablePointers,
            _ => return,
        };
        self.need(
            "a pointer that is chosen at run time",
            [enabler, C::Addresses],
        );
    }

    /// Storage capabilities allow loading, storing and widening only, each in its storage class.
    fn small_types(&mut self, op: Op) {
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
            Some(S::Uniform) if self.is_buffer_block && small != Small::Int8 => {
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

/// Attachments are declared like storage images, but follow rules of their own.
fn is_storage(image: Image) -> bool {
    image.storage
        && image.dim != Dim::DimSubpassData as u32
        && image.dim != Dim::DimTileImageDataEXT as u32
}

fn plural(small: Small) -> &'static str {
    match small {
        Small::Int8 => "8-bit integers",
        Small::Int16 => "16-bit integers",
        Small::Float16 => "16-bit floats",
    }
}
