//! Which values are live at each instruction, and how many machine registers they take.
//!
//! Registers are solved 64 at a time, and only over the blocks in which one of them is live, so
//! the work follows the size of the answer rather than blocks times registers.

use super::function::{Function, Operand};
use super::operation::Kind;
use super::values::{Values, Variation};
use crate::ptx::{Group, Value};

/// Visits to blocks allowed for each instruction. A function that needs more has thousands of
/// values live at once, and a lower bound on its pressure says as much.
const VISITS_PER_INSTRUCTION: usize = 16;
const THREAD_INDEX: [&str; 3] = ["%tid.x", "%tid.y", "%tid.z"];

/// How a register is held in the machine.
#[derive(Clone, Copy)]
struct Storage {
    /// The register that stands for it: itself, or the one that it copies or lies an offset from.
    root: u32,
    /// In machine registers.
    size: u8,
}

/// Some of the 64 registers from `64 * word`.
#[derive(Clone, Copy)]
struct Bits {
    word: u32,
    mask: u64,
}

/// What one block does with the 64 registers of one word.
#[derive(Clone, Copy, Default)]
struct Mention {
    block: u32,
    read_first: u64,
    overwritten: u64,
}

/// What is known so far of one word in one block.
#[derive(Clone, Copy, Default)]
struct Progress {
    overwritten: u64,
    live_out: u64,
    /// Live at its start, which its predecessors have yet to learn.
    unsent: u64,
}

pub struct Liveness<'a> {
    function: &'a Function<'a>,
    storage: Vec<Storage>,
    /// By block.
    live_out: Vec<(u32, Bits)>,
}

/// The registers live at one point.
struct Live {
    /// For each register, the block in which it is live, plus one. No block has to clear it.
    marks: Vec<u32>,
    mark: u32,
}

impl<'a> Liveness<'a> {
    pub fn of(function: &'a Function<'a>, values: &Values) -> Self {
        let mut liveness = Self {
            function,
            storage: storage(function, values),
            live_out: Vec::new(),
        };
        liveness.solve();
        liveness
    }

    /// The machine registers in use after each instruction; 0 where it cannot run.
    pub fn pressure(&self) -> Vec<u32> {
        let mut pressure = vec![0; self.function.body.instructions.len()];
        let mut live = self.nothing();
        for block in self.function.flow.reachable() {
            let instructions = self.function.flow.instructions(block);
            let mut size = self.enter_from_below(block, &mut live);
            // Each instruction's entry first holds how much more is live before it than after.
            for operand in self.function.operands(instructions.clone()).iter().rev() {
                let change = &mut pressure[operand.instruction as usize];
                *change = self.step_back(operand, &mut live).wrapping_add(*change);
            }
            for entry in pressure[instructions].iter_mut().rev() {
                size = size.wrapping_add(std::mem::replace(entry, size));
            }
        }
        pressure
    }

    /// The registers live after an instruction, each with its size.
    pub fn live_after(&self, instruction: usize) -> Vec<(u32, u32)> {
        let block = self.function.flow.block_of(instruction);
        let mut live = self.nothing();
        self.enter_from_below(block, &mut live);
        let later = instruction + 1..self.function.flow.instructions(block).end;
        for operand in self.function.operands(later).iter().rev() {
            self.step_back(operand, &mut live);
        }
        let all = 0..self.storage.len() as u32;
        let registers = all.filter(|&register| live.marks[register as usize] == live.mark);
        registers
            .map(|register| (register, self.size(register)))
            .collect()
    }

    fn nothing(&self) -> Live {
        Live {
            marks: vec![0; self.storage.len()],
            mark: 0,
        }
    }

    fn size(&self, register: u32) -> u32 {
        self.storage[register as usize].size.into()
    }

    /// The register that an operand keeps alive or ends.
    #[inline]
    fn stored(&self, operand: &Operand) -> u32 {
        let root = self.storage[operand.register as usize].root;
        std::hint::select_unpredictable(operand.is_read, root, operand.register)
    }

    fn live_out(&self, block: u32) -> impl Iterator<Item = Bits> {
        let rest = &self.live_out[self.live_out.partition_point(|(other, _)| *other < block)..];
        let own = rest.iter().take_while(move |(other, _)| *other == block);
        own.map(|(_, bits)| *bits)
    }

    /// Returns the machine registers in use at the block's end.
    fn enter_from_below(&self, block: u32, live: &mut Live) -> u32 {
        live.mark = block + 1;
        let mut size = 0;
        for bits in self.live_out(block) {
            for register in bits.registers() {
                live.marks[register as usize] = live.mark;
                size += self.size(register);
            }
        }
        size
    }

    /// Returns by how many machine registers what is live grows, as a wrapping difference.
    #[inline(always)]
    fn step_back(&self, operand: &Operand, live: &mut Live) -> u32 {
        let register = self.stored(operand);
        let mark = &mut live.marks[register as usize];
        let was_live = *mark == live.mark;
        let is_live = operand.is_read | (was_live & !operand.overwrites);
        *mark = live.mark * u32::from(is_live);
        let change = u32::from(is_live).wrapping_sub(was_live.into());
        change.wrapping_mul(self.size(register))
    }

    /// For each word, the blocks that mention it.
    fn mentions(&self) -> Vec<Vec<Mention>> {
        let words = self.storage.len().div_ceil(64);
        let mut all = vec![Vec::new(); words];
        let mut current = vec![Mention::default(); words];
        let mut touched = Vec::new();
        for block in self.function.flow.reachable() {
            for operand in self
                .function
                .operands(self.function.flow.instructions(block))
            {
                let register = self.stored(operand);
                let bit = |is_set: bool| u64::from(is_set) << (register % 64);
                let mention = &mut current[register as usize / 64];
                if mention.read_first | mention.overwritten == 0
                    && (operand.is_read | operand.overwrites)
                {
                    touched.push(register as usize / 64);
                }
                mention.read_first |= bit(operand.is_read) & !mention.overwritten;
                mention.overwritten |= bit(operand.overwrites);
            }
            for word in touched.drain(..) {
                all[word].push(Mention {
                    block,
                    ..std::mem::take(&mut current[word])
                });
            }
        }
        all
    }

    fn solve(&mut self) {
        let flow = &self.function.flow;
        if flow.block_count() == 1 && !flow.in_loop(0) {
            return;
        }
        let predecessors = flow.predecessors();
        let mut visits_left = self.function.body.instructions.len() * VISITS_PER_INSTRUCTION;
        let mut blocks = vec![Progress::default(); flow.block_count()];
        let (mut pending, mut touched) = (Vec::new(), Vec::new());
        for (mentions, word) in self.mentions().iter().zip(0..) {
            let sizes = self.storage[word as usize * 64..].iter().take(64).rev();
            let stored = sizes.fold(0, |mask, storage| mask << 1 | u64::from(storage.size > 0));
            for mention in mentions {
                let progress = &mut blocks[mention.block as usize];
                progress.overwritten = mention.overwritten;
                progress.unsent = mention.read_first & stored;
                pending.extend((progress.unsent != 0).then_some(mention.block));
            }
            // Later blocks go first, and take the earlier blocks' registers along on their way up.
            while let Some(block) = pending.pop() {
                let live_in = std::mem::take(&mut blocks[block as usize].unsent);
                for &earlier in predecessors.from(block).iter().filter(|_| live_in != 0) {
                    let progress = &mut blocks[earlier as usize];
                    let new = live_in & !progress.live_out;
                    if new != 0 && visits_left > 0 {
                        visits_left -= 1;
                        touched.extend((progress.live_out == 0).then_some(earlier));
                        progress.live_out |= new;
                        progress.unsent |= new & !progress.overwritten;
                        pending.push(earlier);
                    }
                }
            }
            for block in touched.drain(..) {
                let mask = std::mem::take(&mut blocks[block as usize].live_out);
                self.live_out.push((block, Bits { word, mask }));
            }
            for mention in mentions {
                blocks[mention.block as usize].overwritten = 0;
            }
        }
        self.live_out.sort_unstable_by_key(|(block, _)| *block);
    }
}

impl Bits {
    fn registers(mut self) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let lowest = (self.mask != 0).then(|| self.mask.trailing_zeros())?;
            self.mask &= self.mask - 1;
            Some(self.word * 64 + lowest)
        })
    }
}

/// Leaves out what seldom takes a thread's own register: constants, values that are the same in
/// every thread, and copies or offsets of another value, which ptxas folds or recomputes.
fn storage(function: &Function, values: &Values) -> Vec<Storage> {
    let mut all: Vec<Storage> = Vec::with_capacity(function.registers.len());
    let mut thread_index = [None; THREAD_INDEX.len()];
    for (register, held) in function.registers.iter().zip(&values.held) {
        let mut storage = Storage {
            root: all.len() as u32,
            size: register.size,
        };
        if register.writes == 0 || held.variation < Variation::Varying {
            storage.size = 0;
        } else if register.writes == 1 {
            let instruction = register.first_write as usize;
            let inputs = function.inputs(instruction).iter();
            let mut varying =
                inputs.filter(|term| values.of_term(term).variation == Variation::Varying);
            let is_cheap = matches!(
                function.operation(instruction).kind,
                Kind::Copy | Kind::Offset | Kind::Widen
            );
            let is_whole = function.terms(instruction)[0].group == Group::Bare;
            let source = match (varying.next(), varying.next()) {
                // nvcc reads `%tid` afresh for each address, and ptxas merges the results again.
                (Some(source), None) if is_cheap && source.value == Value::Unresolved => {
                    let axis = THREAD_INDEX
                        .iter()
                        .position(|&name| name == function.body.spelling(source));
                    axis.map(|axis| *thread_index[axis].get_or_insert(all.len()))
                }
                (Some(source), None) if is_cheap && is_whole => function.register(source),
                _ => None,
            };
            let source = source.filter(|&source| function.registers[source].writes == 1);
            storage = source
                .and_then(|source| all.get(source).copied())
                .unwrap_or(storage);
        }
        all.push(storage);
    }
    all
}
