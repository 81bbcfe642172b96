//! Needs that only the specification's text gives, as they depend on types.

use rspirv::spirv::{Capability as C, Decoration, Dim, FPEncoding, ImageFormat, Op, StorageClass};

use super::{NON_SEMANTIC_SET, Needs};
use crate::model::Version;
use crate::spirv::feature::{Feature, NON_SEMANTIC_INFO};
use crate::spirv::types::{Image, Shape, Small};

impl Needs<'_> {
    pub(super) fn unlisted(&mut self, op: Op) {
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
            Op::ExtInstImport
                if instruction
                    .text
                    .as_ref()
                    .is_some_and(|set| set.starts_with(NON_SEMANTIC_SET)) =>
            {
                self.need(
                    "a non-semantic instruction set",
                    [
                        Feature::extension(NON_SEMANTIC_INFO),
                        Feature::Since(Version::new(1, 6)),
                    ],
                );
            }
            Op::ExtInst if self.set == "GLSL.std.450" => {
                let known = rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(word(3));
                if let Some(known) = known.filter(|known| !known.capabilities.is_empty()) {
                    self.need(known.opname, known.capabilities.iter().copied());
                }
            }
            Op::Select | Op::Phi | Op::PtrAccessChain | Op::ConstantNull | Op::FunctionCall => {
                self.chosen_pointer(types.get(word(0)).shape)
            }
            Op::Variable => self.variable(word(2), types.pointee(types.get(word(0))).shape),
            Op::TypeCooperativeMatrixKHR => self.cooperative_matrix(types.get(word(1)).shape),
            Op::Dot
                if types.get(word(0)).shape == Shape::Encoded(FPEncoding::BFloat16KHR as u32) =>
            {
                self.need("a dot product of bfloat16", [C::BFloat16DotProductKHR]);
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot_product(types.of_value(word(2)).shape);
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
            Shape::Int(8) => self.small_declaration(Small::Int8),
            Shape::Int(16) => self.small_declaration(Small::Int16),
            Shape::Int(32) | Shape::Vector(2..=4, _) => {}
            Shape::Int(64) => self.need("a 64-bit integer", [C::Int64, C::Int64ImageEXT]),
            Shape::Int(bits) => self.need(
                format!("an integer of {bits} bits"),
                [C::ArbitraryPrecisionIntegersALTERA],
            ),
            Shape::Float(16) => self.small_declaration(Small::Float16),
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
            _ => {}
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

    fn variable(&mut self, class: u32, content: Shape) {
        if class == StorageClass::Workgroup as u32 && self.block == Some(Decoration::Block) {
            self.need(
                "a block in Workgroup storage",
                [C::WorkgroupMemoryExplicitLayoutKHR],
            );
        } else if content == Shape::RuntimeArray {
            self.need(
                "an array of descriptors without a length",
                [C::RuntimeDescriptorArray, C::DescriptorHeapEXT, C::Kernel],
            );
        }
    }

    fn cooperative_matrix(&mut self, component: Shape) {
        self.need("a cooperative matrix", [C::VulkanMemoryModel, C::Kernel]);
        let Shape::Encoded(encoding) = component else {
            return;
        };
        match FPEncoding::from_u32(encoding) {
            Some(FPEncoding::BFloat16KHR) => self.need(
                "a cooperative matrix of bfloat16",
                [C::BFloat16CooperativeMatrixKHR],
            ),
            Some(FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT) => self.need(
                "a cooperative matrix of 8-bit floats",
                [C::Float8CooperativeMatrixEXT],
            ),
            _ => {}
        }
    }

    fn integer_dot_product(&mut self, input: Shape) {
        match input {
            Shape::Int(_) => self.need(
                "a dot product of packed bytes",
                [C::DotProductInput4x8BitPacked],
            ),
            Shape::Vector(4, component) if self.types.get(component).shape == Shape::Int(8) => {
                self.need(
                    "a dot product of four bytes",
                    [C::DotProductInput4x8Bit, C::DotProductInputAll],
                );
            }
            Shape::Vector(..) => {
                self.need("a dot product of integer vectors", [C::DotProductInputAll])
            }
            _ => {}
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
}

/// Attachments are declared like storage images, but follow rules of their own.
fn is_storage(image: Image) -> bool {
    image.storage
        && image.dim != Dim::DimSubpassData as u32
        && image.dim != Dim::DimTileImageDataEXT as u32
}
