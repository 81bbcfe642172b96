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
        let ends_block = |instruction| matches!(kind(instruction), Kind::Branch | Kind::Stop);
        let count = body.instructions.len() as u32;
        let numbered = body.instructions.iter().zip(1..);
        let mut starts = vec![0, count];
        starts.extend(numbered.filter_map(|(at, next)| ends_block(at).then_some(next)));
        // Most labels only serve debug information.
        let branches = body
            .instructions
            .iter()
            .filter(|at| kind(at) == Kind::Branch);
        let mut tables = Vec::new();
        for label in branches.filter_map(|branch| destination(body, branch)) {
            match body.labels[label as usize].kind {
                LabelKind::Code(instruction) => starts.push(instruction),
                _ => tables.push(label),
            }
        }
        tables.sort_unstable();
        tables.dedup();
        starts.extend(tables.iter().flat_map(|&table| entries(body, table)));
        starts.sort_unstable();
        starts.dedup();

        // A jump table is an empty block after the others, since many branches may share one.
        let first_table = starts.len() - 1;
        let block_at = |instruction: u32| {
            let block = starts.partition_point(|&start| start < instruction);
            (instruction < count).then_some(block as u32)
        };
        let mut successors = Graph::default();
        for (block, &end) in (1..).zip(&starts[1..]) {
            let last = &body.instructions[end as usize - 1];
            let label = destination(body, last).filter(|_| kind(last) == Kind::Branch);
            let jump = label.and_then(|label| match body.labels[label as usize].kind {
                LabelKind::Code(instruction) => block_at(instruction),
                _ => Some((first_table + tables.binary_search(&label).ok()?) as u32),
            });
            let goes_on = end < count && (!ends_block(last) || body.guard(last).is_some());
            successors.push(jump.into_iter().chain(goes_on.then_some(block)));
        }
        for &table in &tables {
            successors.push(entries(body, table).filter_map(block_at));
        }
        starts.resize(starts.len() + tables.len(), count);
        Self {
            starts,
            components: successors.components(),
            successors,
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

    /// The blocks whose instructions can run, each before its successors except around a loop.
    pub fn reachable(&self) -> impl DoubleEndedIterator<Item = u32> {
        let blocks = self.components.postorder.iter().rev().copied();
        blocks.filter(|&block| !self.instructions(block).is_empty())
    }

    /// Whether the block can run again after it has run.
    pub fn in_loop(&self, block: u32) -> bool {
        self.components.is_cyclic[block as usize]
    }
}

/// The label or jump table that a `bra` or `brx.idx` names.
fn destination(body: &Body, branch: &Instruction) -> Option<u32> {
    match body.terms_of(branch).last()?.value {
        Value::Label(label) => Some(label),
        _ => None,
    }
}

/// The instructions that a jump table leads to.
fn entries(body: &Body, table: u32) -> impl Iterator<Item = u32> {
    let terms = match &body.labels[table as usize].kind {
        LabelKind::BranchTargets(terms) => &body.terms[terms.clone()],
        _ => &[],
    };
    terms.iter().filter_map(|term| match term.value {
        Value::Label(label) => match body.labels[label as usize].kind {
            LabelKind::Code(instruction) => Some(instruction),
            _ => None,
        },
        _ => None,
    })
}
