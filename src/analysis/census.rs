//! Sorts a function's instructions into the kinds that rules ask about.

use super::function::Function;
use super::operation::{Access, Direction, Kind, Shape};
use super::slow_path::{self, SlowPath};
use super::values::{Pointer, Values, Variation};
use crate::model::TensorFamily;
use crate::ptx::{Space, Value};

/// An instruction that can run.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub instruction: usize,
    pub in_loop: bool,
    /// How likely it is the cause: for local memory how it is indexed, for shared the array's size.
    pub weight: u32,
}

#[derive(Default)]
pub struct Widths {
    pub wide: Vec<Occurrence>,
    pub long: u64,
    pub narrow: Vec<Occurrence>,
}

#[derive(Default)]
pub struct Census {
    pub local: Vec<Occurrence>,
    /// The frame slots that `local` reaches.
    pub local_slots: Vec<u32>,
    pub shared: Vec<Occurrence>,
    pub fp64: Vec<Occurrence>,
    pub slow_path_fp64: Vec<Occurrence>,
    pub integer_division: Vec<Occurrence>,
    pub calls: Vec<Occurrence>,
    pub loads: Widths,
    pub stores: Widths,
    pub generic: Vec<Occurrence>,
    pub named_accesses: u64,
    pub tensor: Vec<Occurrence>,
    pub tensor_family: Option<TensorFamily>,
    pub allocates: bool,
}

impl Census {
    pub fn take(function: &Function, values: &Values, slow_path: &SlowPath) -> Self {
        let mut census = Self::default();
        let mut blocks: Vec<u32> = function.flow.reachable().collect();
        blocks.sort_unstable();
        for block in blocks {
            let (in_loop, is_slow) = (function.flow.in_loop(block), slow_path.holds(block));
            for instruction in function.flow.instructions(block) {
                let here = Occurrence {
                    instruction,
                    in_loop,
                    weight: 0,
                };
                let operation = function.operation(instruction);
                if operation.is_fp64 && !is_folded(function, values, instruction) {
                    match is_slow {
                        true => census.slow_path_fp64.push(here),
                        false => census.fp64.push(here),
                    }
                }
                match operation.kind {
                    Kind::Access(access) if !is_slow && access.space != Some(Space::Param) => {
                        let pointer = values.address(instruction);
                        if !slow_path.owns(pointer) {
                            census.access(access, pointer, here);
                        }
                    }
                    kind => census.other(kind, function, values, here),
                }
            }
        }
        census
    }

    fn access(&mut self, access: Access, pointer: Pointer, here: Occurrence) {
        let is_plain = access.direction != Direction::Atomic;
        match (access.space, pointer) {
            (Some(Space::Local) | None, Pointer::Local { index, .. }) => {
                self.local.push(Occurrence {
                    weight: index as u32,
                    ..here
                });
                self.local_slots.extend(slow_path::slot(pointer));
                return;
            }
            // A callee's access to its caller's array.
            (Some(Space::Local), _) => return self.local.push(here),
            (_, Pointer::ReductionTable | Pointer::LibraryTable) => return,
            (Some(Space::Shared) | None, Pointer::Shared { bytes }) => {
                self.shared.push(Occurrence {
                    weight: bytes,
                    ..here
                })
            }
            (Some(Space::Shared), _) => self.shared.push(here),
            (Some(Space::Global) | None, _) => self.width(access.direction, access.shape, here),
            _ => return,
        }
        match access.space {
            None if is_plain => self.generic.push(here),
            _ => self.named_accesses += u64::from(is_plain),
        }
    }

    fn width(&mut self, direction: Direction, shape: Shape, here: Occurrence) {
        let widths = match direction {
            Direction::Load => &mut self.loads,
            Direction::Store => &mut self.stores,
            Direction::Atomic => return,
        };
        match shape {
            Shape::Narrow => widths.narrow.push(here),
            Shape::Long => widths.long += 1,
            Shape::Wide => widths.wide.push(here),
        }
    }

    #[inline]
    fn other(&mut self, kind: Kind, function: &Function, values: &Values, here: Occurrence) {
        let operand = |number| {
            let mut terms = function.terms(here.instruction).iter();
            terms.find(|term| term.operand == number)
        };
        match kind {
            Kind::IntegerDivision => {
                let divisor = operand(2).map(|term| values.of_term(term).variation);
                if divisor != Some(Variation::Literal) {
                    self.integer_division.push(here);
                }
            }
            Kind::Transfer {
                from_global,
                to_global,
                is_bulk,
            } => {
                let is_narrow =
                    !is_bulk && operand(2).is_some_and(|size| size.value == Value::Integer(4));
                let shape = if is_narrow {
                    Shape::Narrow
                } else {
                    Shape::Wide
                };
                if from_global {
                    self.width(Direction::Load, shape, here);
                }
                if to_global {
                    self.width(Direction::Store, shape, here);
                }
                self.shared.push(here);
                self.named_accesses += 1;
            }
            Kind::Tensor(family) => {
                self.tensor.push(here);
                self.tensor_family = self.tensor_family.max(Some(family));
            }
            Kind::Call => self.calls.push(here),
            Kind::Alloca => self.allocates = true,
            _ => {}
        }
    }
}

/// Whether ptxas works the result out itself, as when a constant is converted.
fn is_folded(function: &Function, values: &Values, instruction: usize) -> bool {
    function.operation(instruction).kind == Kind::Compute
        && values.variation(function.inputs(instruction)) == Variation::Literal
}
