//! Finds the maths library's slow path, which `sinf` and its kin take only for huge angles.
//!
//! It brings a local array and a little FP64 that the programmer never wrote. In single precision
//! it is inlined: it starts by reading a table of 2/π and ends by scaling with π/2 · 2⁻⁶⁴. In
//! double precision it is a function of its own.

use foldhash::HashSet;

use super::function::Function;
use super::operation::{Access, Direction, Kind};
use super::values::{Pointer, Values};
use crate::ptx::{ItemId, Module, Space, Value};

const FINAL_SCALE: &str = "0d3BF921FB54442D19";
/// The inlined path has 3 blocks, or about 12 in a debug build.
const MOST_BLOCKS: usize = 24;
const ARRAY_BYTES: u64 = 28;
/// Before CUDA 13, the double-precision function returned an `int` through a pointer.
const QUADRANT_BYTES: u64 = 4;
const LARGEST_PADDING: u64 = 15;

#[derive(Default)]
pub struct SlowPath {
    is_whole_function: bool,
    blocks: HashSet<u32>,
    /// The offsets in the frame of its arrays, and of its quadrants.
    arrays: HashSet<u32>,
    quadrants: HashSet<u32>,
}

impl SlowPath {
    pub fn find(function: &Function, values: &Values) -> Self {
        let module = function.body.module;
        let mut found = Self {
            is_whole_function: is_slow_function(module, function.body.item),
            ..Self::default()
        };
        let mut declarations = function.body.declarations.iter();
        if found.is_whole_function || !declarations.any(|d| d.space == Space::Local) {
            return found;
        }
        for block in function.flow.reachable() {
            let (mut reads_table, mut stored, mut passed) = (false, None, None);
            for instruction in function.flow.instructions(block) {
                let terms = function.terms(instruction);
                match (function.operation(instruction).kind, values.address(instruction)) {
                    (Kind::Access(_), Pointer::ReductionTable) => reads_table = true,
                    (Kind::Access(_), Pointer::Local { slot, .. }) if reads_table => {
                        stored = stored.or(Some(slot.unwrap_or(0)));
                    }
                    (Kind::Access(Access { direction: Direction::Store, space: Some(Space::Param), .. }), _) => {
                        passed = terms.last().and_then(|term| slot(values.of_term(term).pointer));
                    }
                    (Kind::Call, _) if terms.iter().any(|term| matches!(term.value, Value::Global(id) if is_slow_function(module, id))) => {
                        found.quadrants.extend(passed);
                    }
                    _ => {}
                }
            }
            if reads_table {
                found.arrays.extend(stored);
                found.blocks.extend(blocks_from(function, block));
            }
        }
        found
    }

    pub fn holds(&self, block: u32) -> bool {
        self.is_whole_function || self.blocks.contains(&block)
    }

    /// Whether an access outside its blocks is still the library's.
    pub fn owns(&self, pointer: Pointer) -> bool {
        slot(pointer).is_some_and(|slot| self.quadrants.contains(&slot))
    }

    /// Its part of a frame, given the slots that the programmer's own accesses reach. A compiler
    /// lets objects that are never live together share a slot, which is then the programmer's.
    pub fn bytes(&self, values: &Values, frame: u64, mut own_slots: Vec<u32>) -> u64 {
        if self.is_whole_function {
            return frame;
        }
        if self.arrays.is_empty() && self.quadrants.is_empty() {
            return 0;
        }
        let mut slots: Vec<u32> = values
            .held
            .iter()
            .filter_map(|held| slot(held.pointer))
            .collect();
        slots.sort_unstable();
        own_slots.sort_unstable();
        let first_from = |slots: &[u32], from: u64| {
            let found = slots.get(slots.partition_point(|&slot| u64::from(slot) < from));
            found.map_or(frame, |&slot| slot.into())
        };
        let arrays = self.arrays.iter().map(|&start| (start, ARRAY_BYTES));
        let quadrants = self
            .quadrants
            .difference(&self.arrays)
            .map(|&start| (start, QUADRANT_BYTES));
        let parts = arrays.chain(quadrants).map(|(start, size)| {
            let (start, end) = (u64::from(start), u64::from(start) + size);
            let next = first_from(&slots, end);
            match next.saturating_sub(end) {
                _ if first_from(&own_slots, start) < end => 0,
                padding @ ..=LARGEST_PADDING => size + padding,
                _ => size,
            }
        });
        parts.sum::<u64>().min(frame)
    }
}

pub fn slot(pointer: Pointer) -> Option<u32> {
    match pointer {
        Pointer::Local { slot, .. } => slot,
        _ => None,
    }
}

fn is_slow_function(module: &Module, id: ItemId) -> bool {
    module
        .name(id)
        .contains("__internal_trig_reduction_slowpath")
}

/// The blocks from `first` to the final scaling; `first` alone where none follows closely.
fn blocks_from(function: &Function, first: u32) -> Vec<u32> {
    let scales = |instruction| {
        let mut literals = function
            .inputs(instruction)
            .iter()
            .filter(|term| term.value == Value::Float { bits: 64 });
        literals.any(|term| {
            function
                .body
                .spelling(term)
                .eq_ignore_ascii_case(FINAL_SCALE)
        })
    };
    let (mut blocks, mut next, mut has_ended) = (vec![first], 0, false);
    while let Some(&block) = blocks.get(next) {
        next += 1;
        if function.flow.instructions(block).any(scales) {
            has_ended = true;
            continue;
        }
        for successor in function.flow.successors(block) {
            if blocks.len() > MOST_BLOCKS {
                return vec![first];
            }
            if !blocks.contains(successor) {
                blocks.push(*successor);
            }
        }
    }
    if has_ended { blocks } else { vec![first] }
}
