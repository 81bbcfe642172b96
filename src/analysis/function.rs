//! A function with what every analysis needs, computed once: operations, blocks and registers.

use std::ops::Range;

use super::Flow;
use super::operation::{Kind, Operation};
use crate::model::TensorFamily;
use crate::ptx::{Body, Declaration, Group, Instruction, Term, Value};

pub struct Function<'a> {
    pub body: &'a Body<'a>,
    pub flow: Flow,
    /// The registers that instructions name, in order of appearance.
    pub registers: Vec<Register>,
    operations: Vec<Operation>,
    /// The size of the registers of each declaration.
    sizes: Vec<u8>,
    /// From the parser's number for a register to ours plus one.
    numbers: Vec<u32>,
    /// What each instruction reads and then what it writes, one after another. A pass over a whole
    /// block is then one loop, which is much faster than a short loop for each instruction.
    operands: Vec<Operand>,
    /// Where in `operands` each instruction's reads, and then its writes, start.
    starts: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Register {
    /// In 32-bit machine registers; 0 for a predicate.
    pub size: u8,
    /// How many instructions write it, up to 255.
    pub writes: u8,
    pub first_write: u32,
    pub last_write: u32,
}

/// A register, as one instruction names it.
#[derive(Clone, Copy)]
pub struct Operand {
    pub register: u32,
    pub instruction: u32,
    pub is_read: bool,
    /// Whether it ends the register's earlier value. A guarded write may keep it, if there is one.
    pub overwrites: bool,
}

impl<'a> Function<'a> {
    pub fn new(body: &'a Body<'a>) -> Self {
        let operations = Operation::all(body);
        let mut function = Self {
            body,
            flow: Flow::with(body, &operations),
            registers: Vec::with_capacity(body.instructions.len()),
            operations,
            sizes: body.declarations.iter().map(size).collect(),
            numbers: vec![0; body.register_count as usize],
            operands: Vec::with_capacity(body.terms.len()),
            starts: Vec::with_capacity(body.instructions.len() * 2 + 1),
        };
        function.starts.push(0);
        for (index, instruction) in body.instructions.iter().enumerate() {
            function.add(index, instruction);
        }
        function
    }

    #[inline]
    pub fn operation(&self, instruction: usize) -> Operation {
        self.operations[self.body.instructions[instruction].opcode as usize]
    }

    pub fn terms(&self, instruction: usize) -> &'a [Term] {
        self.body.terms_of(&self.body.instructions[instruction])
    }

    /// The terms after its first operand.
    pub fn inputs(&self, instruction: usize) -> &'a [Term] {
        let terms = self.terms(instruction);
        &terms[terms.iter().take_while(|term| term.operand == 0).count()..]
    }

    /// Without its guard.
    pub fn reads(&self, instruction: usize) -> &[Operand] {
        self.between(instruction * 2, instruction * 2 + 1)
    }

    pub fn writes(&self, instruction: usize) -> &[Operand] {
        self.between(instruction * 2 + 1, instruction * 2 + 2)
    }

    /// All that these instructions read and write, in the order in which they do.
    pub fn operands(&self, instructions: Range<usize>) -> &[Operand] {
        self.between(instructions.start * 2, instructions.end * 2)
    }

    /// The index in `registers` of the register that an operand's term names.
    pub fn register(&self, term: &Term) -> Option<usize> {
        match term.value {
            Value::Register { id, .. } => Some(self.numbers[id as usize].checked_sub(1)? as usize),
            _ => None,
        }
    }

    fn between(&self, from: usize, to: usize) -> &[Operand] {
        &self.operands[self.starts[from] as usize..self.starts[to] as usize]
    }

    fn add(&mut self, index: usize, instruction: &Instruction) {
        let terms = self.body.terms_of(instruction);
        let kind = self.operation(index).kind;
        let results = terms.iter().take_while(|term| is_result(kind, term));
        let (results, mut read) = terms.split_at(results.count());
        // It accumulates in place.
        if kind == Kind::Tensor(TensorFamily::Wgmma) {
            read = terms;
        }
        let is_guarded = self.body.guard(instruction).is_some();
        let operand = |register, is_read, overwrites| Operand {
            register,
            instruction: index as u32,
            is_read,
            overwrites,
        };
        for term in read {
            if let Some(number) = self.number(term) {
                self.operands.push(operand(number, true, false));
            }
        }
        self.starts.push(self.operands.len() as u32);
        for term in results {
            if let Some(number) = self.number(term) {
                let register = &mut self.registers[number as usize];
                let is_first = register.writes == 0;
                if is_first {
                    register.first_write = index as u32;
                }
                register.writes = register.writes.saturating_add(1);
                register.last_write = index as u32;
                self.operands
                    .push(operand(number, false, is_first || !is_guarded));
            }
        }
        self.starts.push(self.operands.len() as u32);
    }

    /// The same as [`Self::register`], but gives a new register its number.
    #[inline(always)]
    fn number(&mut self, term: &Term) -> Option<u32> {
        let Value::Register { id, declaration } = term.value else {
            return None;
        };
        let number = &mut self.numbers[id as usize];
        if *number == 0 {
            self.registers.push(Register {
                size: self.sizes[declaration as usize],
                writes: 0,
                first_write: 0,
                last_write: 0,
            });
            *number = self.registers.len() as u32;
        }
        Some(*number - 1)
    }
}

fn is_result(kind: Kind, term: &Term) -> bool {
    term.operand == 0
        && match kind {
            Kind::Effect | Kind::Branch => false,
            Kind::Call => term.group == Group::List,
            _ => !matches!(term.group, Group::Address | Group::Coordinates),
        }
}

fn size(declaration: &Declaration) -> u8 {
    match declaration.element_bits() {
        ..=1 => 0,
        bits => bits.div_ceil(32) as u8,
    }
}
