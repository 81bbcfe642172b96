//! A function's basic blocks, the edges between them, and which of them repeat.

use std::ops::Range;

use super::graph::{Components, Graph};
use super::operation::{Kind, Operation};
use crate::ptx::{Body, Instruction, LabelKind, Value};

/// Blocks are numbered in the order of the text, from the entry block, 0.
pub struct Flow {
    /// Each block's first instruction, and then the count of instructions.
    starts: Vec<u32>,
    successors: Graph,
    components: Components,
}

impl Flow {
    pub fn of(body: &Body) -> Self {
        Self::with(body, &Operation::all(body))
    }

    pub(super) fn with(body: &Body, operations: &[Operation]) -> Self {
        let kind = |instruction: &Instruction| operations[instruction.opcode as usize].kind;
        let count = body.instructions.len() as u32;
        let mut starts = vec![0, count];
        for (instruction, next) in body.instructions.iter().zip(1..) {
            match kind(instruction) {
                Kind::Branch => starts.extend(targets(body, instruction).chain([next])),
                Kind::Stop => starts.push(next),
                _ => {}
            }
        }
        starts.sort_unstable();
        starts.dedup();

        let mut successors = Graph::default();
        for &end in &starts[1..] {
            let last = &body.instructions[end as usize - 1];
            let jumps = (kind(last) == Kind::Branch).then(|| targets(body, last));
            let leaves = matches!(kind(last), Kind::Branch | Kind::Stop);
            let next = (!leaves || body.guard(last).is_some()).then_some(end);
            let all = jumps.into_iter().flatten().chain(next);
            let inside = all.filter(|&target| target < count);
            successors.push(inside.map(|target| starts.partition_point(|&s| s < target) as u32));
        }
        let components = successors.components();
        Self {
            starts,
            successors,
            components,
        }
    }

    pub fn block_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn instructions(&self, block: u32) -> Range<usize> {
        self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize
    }

    pub fn block_of(&self, instruction: usize) -> u32 {
        let after = self
            .starts
            .partition_point(|&start| start as usize <= instruction);
        after as u32 - 1
    }

    pub fn successors(&self, block: u32) -> &[u32] {
        self.successors.from(block)
    }

    pub(super) fn predecessors(&self) -> Graph {
        self.successors.reversed()
    }

    /// The blocks that can run, each before its successors except around a loop.
    pub fn reachable(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.components.postorder.iter().rev().copied()
    }

    /// Whether the block can run again after it has run.
    pub fn in_loop(&self, block: u32) -> bool {
        self.components.is_cyclic[block as usize]
    }
}

/// The instructions that a `bra` or `brx.idx` may go to.
fn targets<'a>(body: &'a Body, branch: &Instruction) -> impl Iterator<Item = u32> + use<'a> {
    let label = |value| match value {
        Value::Label(index) => Some(&body.labels[index as usize].kind),
        _ => None,
    };
    let terms = body.terms_of(branch);
    let terms = match terms.last().and_then(|term| label(term.value)) {
        Some(LabelKind::BranchTargets(table)) => &body.terms[table.clone()],
        _ => terms,
    };
    terms
        .iter()
        .filter_map(move |term| match label(term.value)? {
            LabelKind::Code(instruction) => Some(*instruction),
            _ => None,
        })
}
