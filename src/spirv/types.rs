//! The types and constants of a module, as far as needs and workgroups depend on them.

use foldhash::HashMap;
use rspirv::spirv::Op;

use super::decode::Instruction;

/// The number types that a shader may store without being able to compute with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Small {
    Int8,
    Int16,
    Float16,
}

#[derive(Clone, Copy, Default)]
pub struct Type {
    pub shape: Shape,
    /// Whether it holds each [`Small`] type, other than behind a pointer.
    small: [bool; 3],
    pub layout: Option<Layout>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    Int(u32),
    Float(u32),
    /// A float that is not IEEE 754, by its encoding.
    Encoded(u32),
    RuntimeArray,
    /// Of this many components of this type.
    Vector(u32, u32),
    Pointer {
        class: u32,
        pointee: u32,
    },
    Image(Image),
    #[default]
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Image {
    pub texel: u32,
    pub dim: u32,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Read and written without a sampler.
    pub storage: bool,
    pub format: u32,
}

/// By the std430 rules, by which Vulkan bounds workgroup memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub bytes: u64,
    alignment: u64,
}

#[derive(Default)]
pub struct Types {
    types: HashMap<u32, Type>,
    types_of_values: HashMap<u32, u32>,
    /// Integers and vectors of them. Specialisation constants have their default.
    constants: HashMap<u32, Vec<u32>>,
}

impl Types {
    pub fn get(&self, id: u32) -> Type {
        self.types.get(&id).copied().unwrap_or_default()
    }

    pub fn of_value(&self, id: u32) -> Type {
        self.types_of_values
            .get(&id)
            .map(|&id| self.get(id))
            .unwrap_or_default()
    }

    pub fn pointee(&self, pointer: Type) -> Type {
        match pointer.shape {
            Shape::Pointer { pointee, .. } => self.get(pointee),
            _ => Type::default(),
        }
    }

    pub fn constant(&self, id: u32) -> Option<u32> {
        self.constants.get(&id)?.first().copied()
    }

    pub fn triple(&self, id: u32) -> Option<[u32; 3]> {
        self.constants.get(&id)?.first_chunk().copied()
    }

    pub fn add(&mut self, instruction: &Instruction) {
        let Some(id) = instruction.result else { return };
        if let Some(result_type) = instruction.result_type {
            self.types_of_values.insert(id, result_type);
            self.constants
                .extend(self.evaluate(instruction).map(|value| (id, value)));
        } else if let Some(defined) = self.define(instruction) {
            self.types.insert(id, defined);
        }
    }

    fn define(&self, instruction: &Instruction) -> Option<Type> {
        let word = |index| instruction.word(index);
        let element = self.get(word(1));
        let scalar = |shape, bits: u32| Type {
            shape,
            small: [Shape::Int(8), Shape::Int(16), Shape::Float(16)].map(|small| small == shape),
            layout: Some(Layout {
                bytes: (bits / 8).into(),
                alignment: (bits / 8).max(1).into(),
            }),
        };
        let repeated = |count: Option<u32>| Type {
            shape: Shape::Other,
            layout: element
                .layout
                .zip(count)
                .and_then(|(layout, count)| layout.repeated(count)),
            ..element
        };
        Some(match instruction.op? {
            Op::TypeBool => scalar(Shape::Other, 32),
            Op::TypeInt => scalar(Shape::Int(word(1)), word(1)),
            Op::TypeFloat if instruction.words.len() == 2 => scalar(Shape::Float(word(1)), word(1)),
            Op::TypeFloat => scalar(Shape::Encoded(word(2)), word(1)),
            Op::TypeVector => Type {
                shape: Shape::Vector(word(2), word(1)),
                layout: element.layout.and_then(|layout| layout.vector(word(2))),
                ..element
            },
            Op::TypeMatrix => repeated(Some(word(2))),
            Op::TypeArray => repeated(self.constant(word(2))),
            Op::TypeRuntimeArray => Type {
                shape: Shape::RuntimeArray,
                ..repeated(None)
            },
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV | Op::TypeVectorIdEXT => {
                repeated(None)
            }
            Op::TypeStruct => instruction.words[1..]
                .iter()
                .map(|&id| self.get(id))
                .fold(scalar(Shape::Other, 0), Type::with_member)
                .padded(),
            Op::TypePointer => scalar(
                Shape::Pointer {
                    class: word(1),
                    pointee: word(2),
                },
                64,
            ),
            Op::TypeImage => Type {
                shape: Shape::Image(Image {
                    texel: word(1),
                    dim: word(2),
                    arrayed: word(4) == 1,
                    multisampled: word(5) == 1,
                    storage: word(6) == 2,
                    format: word(7),
                }),
                ..Type::default()
            },
            _ => return None,
        })
    }

    fn evaluate(&self, instruction: &Instruction) -> Option<Vec<u32>> {
        let operand = |index| self.constant(instruction.word(index));
        let value = match instruction.op? {
            Op::Constant | Op::SpecConstant => instruction.word(2),
            Op::ConstantNull => 0,
            Op::ConstantComposite | Op::SpecConstantComposite if instruction.words.len() == 5 => {
                return (2..5).map(operand).collect();
            }
            Op::SpecConstantOp => match Op::from_u32(instruction.word(2))? {
                Op::IAdd => operand(3)?.wrapping_add(operand(4)?),
                Op::ISub => operand(3)?.wrapping_sub(operand(4)?),
                Op::IMul => operand(3)?.wrapping_mul(operand(4)?),
                Op::UDiv | Op::SDiv => operand(3)?.checked_div(operand(4)?)?,
                Op::ShiftLeftLogical => operand(3)?.checked_shl(operand(4)?)?,
                Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                    operand(3)?.checked_shr(operand(4)?)?
                }
                Op::CompositeExtract => *self
                    .triple(instruction.word(3))?
                    .get(instruction.word(4) as usize)?,
                _ => return None,
            },
            _ => return None,
        };
        Some(vec![value])
    }
}

impl Type {
    pub fn small(self) -> impl Iterator<Item = Small> {
        [Small::Int8, Small::Int16, Small::Float16]
            .into_iter()
            .filter(move |&small| self.small[small as usize])
    }

    fn with_member(self, member: Self) -> Self {
        let place = |(whole, member): (Layout, Layout)| {
            Some(Layout {
                bytes: whole
                    .bytes
                    .checked_next_multiple_of(member.alignment)?
                    .checked_add(member.bytes)?,
                alignment: whole.alignment.max(member.alignment),
            })
        };
        Self {
            shape: Shape::Other,
            small: std::array::from_fn(|index| self.small[index] || member.small[index]),
            layout: self.layout.zip(member.layout).and_then(place),
        }
    }

    fn padded(self) -> Self {
        Self {
            layout: self.layout.and_then(|layout| layout.repeated(1)),
            ..self
        }
    }
}

impl Layout {
    fn repeated(self, count: u32) -> Option<Self> {
        let stride = self.bytes.checked_next_multiple_of(self.alignment)?;
        Some(Self {
            bytes: stride.checked_mul(count.into())?,
            ..self
        })
    }

    fn vector(self, count: u32) -> Option<Self> {
        let alignment = self
            .alignment
            .checked_mul(u64::from(count).next_power_of_two())?;
        Some(Self {
            alignment,
            ..self.repeated(count)?
        })
    }
}
