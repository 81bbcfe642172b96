//! What each register holds, as far as one pass can tell: how much it varies and where it points.

use super::function::{Function, Operand};
use super::operation::{Access, Direction, Kind};
use crate::ptx::{Group, ItemKind, Space, Term, Value};

/// Least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variation {
    /// ptxas folds it.
    Literal,
    /// A kernel's parameter, a symbol's address or the launch's size: read from constant memory.
    Constant,
    /// The same in all threads of a block.
    Uniform,
    Varying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    Unknown,
    /// Into a `.local` variable. Compilers put all of a function's objects in one, and `slot` is
    /// the offset of the object, once that has been added.
    Local {
        slot: Option<u32>,
        index: Index,
    },
    /// Into a `.shared` variable of this size, which is 0 if the launch decides.
    Shared {
        bytes: u32,
    },
    /// Into the table with which the maths library reduces huge angles.
    ReductionTable,
    /// Into another of the maths library's tables.
    LibraryTable,
}

/// How an element of a local array is chosen, by how surely that keeps it out of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Index {
    Fixed,
    /// By a pointer that a loop advances.
    Stepped,
    Computed,
}

#[derive(Clone, Copy)]
pub struct Held {
    pub variation: Variation,
    pub pointer: Pointer,
}

const UNKNOWN: Held = Held {
    variation: Variation::Varying,
    pointer: Pointer::Unknown,
};

pub struct Values<'a> {
    function: &'a Function<'a>,
    /// One for each of the function's registers.
    pub held: Vec<Held>,
    is_kernel: bool,
}

impl<'a> Values<'a> {
    pub fn of(function: &'a Function<'a>) -> Self {
        let body = function.body;
        let mut values = Self {
            function,
            held: vec![UNKNOWN; function.registers.len()],
            is_kernel: body.module.item(body.item).kind == ItemKind::Kernel,
        };
        for block in function.flow.reachable() {
            for instruction in function.flow.instructions(block) {
                values.follow(instruction);
            }
        }
        values
    }

    #[inline(always)]
    pub fn of_term(&self, term: &Term) -> Held {
        match term.value {
            Value::Register { .. } => self
                .function
                .register(term)
                .map_or(UNKNOWN, |r| self.held[r]),
            Value::Integer(_) | Value::Float { .. } => Held {
                variation: Variation::Literal,
                ..UNKNOWN
            },
            _ => self.of_name(term),
        }
    }

    /// The most that any of these terms varies.
    pub fn variation(&self, terms: &[Term]) -> Variation {
        let all = terms.iter().map(|term| self.of_term(term).variation);
        all.max().unwrap_or(Variation::Varying)
    }

    /// Where the instruction's first `[address]` points.
    pub fn address(&self, instruction: usize) -> Pointer {
        let mut operands = self
            .function
            .terms(instruction)
            .chunk_by(|a, b| a.operand == b.operand);
        let address = operands.find(|terms| terms[0].group == Group::Address);
        address.map_or(Pointer::Unknown, |terms| self.sum(terms).pointer)
    }

    #[inline(never)]
    fn of_name(&self, term: &Term) -> Held {
        let body = self.function.body;
        let (space, name) = match term.value {
            Value::Variable(index) => (Some(body.declarations[index as usize].space), ""),
            Value::Global(id) => match body.module.item(id).kind {
                ItemKind::Variable(space) => (Some(space), body.module.name(id)),
                _ => (None, ""),
            },
            _ => {
                let variation = match body.spelling(term).split('.').next() {
                    Some("WARP_SZ") => Variation::Literal,
                    Some("%ntid" | "%nctaid") => Variation::Constant,
                    Some("%ctaid") => Variation::Uniform,
                    _ => Variation::Varying,
                };
                return Held {
                    variation,
                    ..UNKNOWN
                };
            }
        };
        let pointer = match space {
            Some(Space::Local) => Pointer::Local {
                slot: None,
                index: Index::Fixed,
            },
            Some(Space::Shared) => Pointer::Shared {
                bytes: self
                    .bytes_of(term)
                    .and_then(|bytes| bytes.try_into().ok())
                    .unwrap_or(u32::MAX),
            },
            // Relocatable builds put a prefix before the names.
            _ if name.contains("__cudart_i2opi") => Pointer::ReductionTable,
            _ if name.contains("__cudart_") => Pointer::LibraryTable,
            _ => Pointer::Unknown,
        };
        let variation = Variation::Constant;
        Held { variation, pointer }
    }

    fn bytes_of(&self, variable: &Term) -> Option<u64> {
        let body = self.function.body;
        match variable.value {
            Value::Variable(index) => Some(body.declarations[index as usize].bytes()),
            Value::Global(id) => Some(body.module.variable(id)?.bytes()),
            _ => None,
        }
    }

    fn follow(&mut self, instruction: usize) {
        let function = self.function;
        let inputs = || function.inputs(instruction);
        let result = match function.operation(instruction).kind {
            Kind::Copy => self.sum(inputs()),
            Kind::Offset | Kind::Widen | Kind::Compute | Kind::IntegerDivision => {
                let mut result = self.sum(inputs());
                if result.variation == Variation::Constant {
                    result.variation = Variation::Uniform;
                }
                result
            }
            Kind::Access(access) if self.reads_constant_bank(access, inputs()) => Held {
                variation: self.variation(inputs()).max(Variation::Constant),
                ..UNKNOWN
            },
            _ => return,
        };
        for &Operand { register, .. } in function.writes(instruction) {
            let held = &mut self.held[register as usize];
            if function.registers[register as usize].writes == 1 {
                *held = result;
            } else if let Pointer::Local { slot, index } = result.pointer {
                let index = index.max(Index::Stepped);
                held.pointer = Pointer::Local { slot, index };
            } else if result.pointer != Pointer::Unknown {
                held.pointer = result.pointer;
            }
        }
    }

    fn reads_constant_bank(&self, access: Access, address: &[Term]) -> bool {
        let parameters = self.function.body.signature.parameters.len();
        // A kernel declares more `.param` variables for the results of its calls.
        let is_result = |term: &Term| matches!(term.value, Value::Variable(index) if index as usize >= parameters);
        access.direction == Direction::Load
            && match access.space {
                Some(Space::Param) => self.is_kernel && !address.first().is_some_and(is_result),
                space => space == Some(Space::Const),
            }
    }

    /// What comes of combining these terms: a pointer among them stays one.
    #[inline]
    fn sum(&self, terms: &[Term]) -> Held {
        let mut result = Held {
            variation: Variation::Literal,
            ..UNKNOWN
        };
        let mut others = Variation::Literal;
        for term in terms {
            let held = self.of_term(term);
            result.variation = result.variation.max(held.variation);
            match (result.pointer, held.pointer) {
                (Pointer::Unknown, pointer) if pointer != Pointer::Unknown => {
                    result.pointer = pointer
                }
                _ => others = others.max(held.variation),
            }
        }
        if let Pointer::Local { slot, index } = &mut result.pointer {
            if others != Variation::Literal {
                *index = Index::Computed;
            }
            if let (
                None,
                [
                    _,
                    Term {
                        value: Value::Integer(offset),
                        ..
                    },
                ],
            ) = (*slot, terms)
            {
                *slot = u32::try_from(*offset).ok();
            }
        }
        result
    }
}
