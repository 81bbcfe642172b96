//! What an opcode does, as far as the analyses care. One that we do not know computes a value.

use crate::model::TensorFamily;
use crate::ptx::{Body, Space, type_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub kind: Kind,
    /// Whether it runs on the FP64 units.
    pub is_fp64: bool,
    /// Whether its type is a 64-bit integer, as that of an address is.
    pub is_long: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `mov` and `cvta`, which give their operand another name.
    Copy,
    /// Integer `add` and `sub`, which an address can absorb.
    Offset,
    /// A 64-bit result that is little more than an index, extended or scaled.
    Widen,
    /// Any other function of its operands alone.
    Compute,
    IntegerDivision,
    Access(Access),
    /// `cp.async` and its bulk forms.
    Transfer {
        from_global: bool,
        to_global: bool,
        is_bulk: bool,
    },
    Tensor(TensorFamily),
    Call,
    Branch,
    /// `ret`, `exit` and `trap`.
    Stop,
    Alloca,
    /// Its first operand is read, not written.
    Effect,
    /// Its result depends on more than its operands, or we do not know it.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub direction: Direction,
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Narrow,
    /// A scalar of 8 bytes, or a matrix fragment, whose width ptxas chooses.
    Long,
    Wide,
}

impl Operation {
    /// One for each of the body's distinct opcodes.
    pub fn all(body: &Body) -> Vec<Self> {
        body.opcodes.iter().map(|opcode| Self::of(opcode)).collect()
    }

    fn of(opcode: &str) -> Self {
        let (name, modifiers) = opcode.split_once('.').unwrap_or((opcode, ""));
        let kind = kind(name, modifiers);
        let calculates = match kind {
            Kind::Compute => !matches!(name, "selp" | "slct" | "copysign"),
            Kind::Tensor(_) => true,
            Kind::Access(access) => access.direction == Direction::Atomic,
            _ => false,
        };
        Self {
            kind,
            is_fp64: calculates && has(modifiers, "f64"),
            is_long: matches!(last(modifiers), "s64" | "u64" | "b64"),
        }
    }
}

fn kind(name: &str, modifiers: &str) -> Kind {
    let is_integer = || matches!(last(modifiers).as_bytes(), [b's' | b'u', ..]);
    let starts = |start| modifiers.starts_with(start);
    let access = |direction, shape| {
        Kind::Access(Access {
            direction,
            space: spaces(modifiers).next(),
            shape,
        })
    };
    match name {
        "mov" | "cvta" => Kind::Copy,
        "add" | "sub" if is_integer() => Kind::Offset,
        "cvt" if matches!(modifiers, "s64.s32" | "u64.u32") => Kind::Widen,
        "mul" if starts("wide") => Kind::Widen,
        "shl" if modifiers == "b64" => Kind::Widen,
        "div" | "rem" if is_integer() => Kind::IntegerDivision,
        "abs" | "add" | "and" | "bfe" | "bfi" | "copysign" | "cvt" | "div" | "fma" | "mad"
        | "max" | "min" | "mul" | "neg" | "not" | "or" | "prmt" | "rcp" | "rsqrt" | "selp"
        | "set" | "setp" | "shf" | "shl" | "shr" | "slct" | "sqrt" | "sub" | "testp" | "xor" => {
            Kind::Compute
        }
        "ld" | "ldu" => access(Direction::Load, shape(modifiers)),
        "st" if !starts("bulk") => access(Direction::Store, shape(modifiers)),
        "atom" | "red" => access(Direction::Atomic, shape(modifiers)),
        "wmma" if starts("load") => access(Direction::Load, Shape::Long),
        "wmma" if starts("store") => access(Direction::Store, Shape::Long),
        "ldmatrix" => shared_matrix(Direction::Load),
        "stmatrix" => shared_matrix(Direction::Store),
        "cp" => transfer(modifiers),
        "mma" | "wmma" => Kind::Tensor(TensorFamily::Mma),
        "wgmma" if starts("mma_async") => Kind::Tensor(TensorFamily::Wgmma),
        "tcgen05" if starts("mma") => Kind::Tensor(TensorFamily::Tcgen05),
        "call" => Kind::Call,
        "bra" | "brx" => Kind::Branch,
        "ret" | "exit" | "trap" => Kind::Stop,
        "alloca" => Kind::Alloca,
        "bar" | "barrier" if !has(modifiers, "red") => Kind::Effect,
        "tcgen05" if starts("dealloc") => Kind::Effect,
        "nanosleep" | "stackrestore" => Kind::Effect,
        _ => Kind::Opaque,
    }
}

/// These reach only shared memory, also through a generic address.
fn shared_matrix(direction: Direction) -> Kind {
    Kind::Access(Access {
        direction,
        space: Some(Space::Shared),
        shape: Shape::Long,
    })
}

/// A copy names its destination's space and then its source's; a wait or a prefetch does not.
fn transfer(modifiers: &str) -> Kind {
    let mut spaces = spaces(modifiers);
    match (spaces.next(), spaces.next()) {
        (Some(to), Some(from)) => Kind::Transfer {
            from_global: from == Space::Global,
            to_global: to == Space::Global,
            is_bulk: has(modifiers, "bulk"),
        },
        _ => Kind::Effect,
    }
}

fn spaces(modifiers: &str) -> impl Iterator<Item = Space> {
    modifiers.split('.').filter_map(|modifier| {
        Some(match modifier.split(':').next()? {
            "global" => Space::Global,
            "shared" => Space::Shared,
            "local" => Space::Local,
            "param" => Space::Param,
            "const" => Space::Const,
            _ => return None,
        })
    })
}

fn shape(modifiers: &str) -> Shape {
    let (mut lanes, mut bits) = (1, 0);
    for modifier in modifiers.split('.') {
        match modifier {
            "v2" => lanes = 2,
            "v4" => lanes = 4,
            "v8" => lanes = 8,
            _ => bits = type_bits(modifier).unwrap_or(bits),
        }
    }
    match (lanes, lanes * bits) {
        (_, ..64) => Shape::Narrow,
        (1, 64) => Shape::Long,
        _ => Shape::Wide,
    }
}

fn has(modifiers: &str, wanted: &str) -> bool {
    modifiers.split('.').any(|modifier| modifier == wanted)
}

fn last(modifiers: &str) -> &str {
    modifiers.rsplit('.').next().unwrap_or(modifiers)
}
