//! Which values are live at each instruction, and how many machine registers they take.
//!
//! Registers are solved 64 at a time, and only over the blocks in which one of them is live, so
//! the work follows the size of the answer rather than blocks times registers.

use super::function::Function;
use super::operation::Kind;
use super::values::{Values, Variation};
use crate::ptx::Term;

/// Visits to blocks allowed for each instruction. A function that needs more has thousands of
/// values live at once, and a lower bound on its pressure says as much.
const VISITS_PER_INSTRUCTION: usize = 32;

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
#[derive(Clone, Copy)]
struct Mention {
    block: u32,
    read_first: u64,
    overwritten: u64,
}

pub struct Liveness<'a> {
    function: &'a Function<'a>,
    storage: Vec<Storage>,
    /// By block.
    live_out: Vec<(u32, Bits)>,
}

/// The registers live at one point.
struct Live {
    words: Vec<u64>,
    size: u32,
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
            self.enter_from_below(block, &mut live);
            let instructions = self.function.flow.instructions(block);
            for instruction in instructions.clone().rev() {
                pressure[instruction] = live.size;
                self.step_back(instruction, &mut live);
            }
            for bits in self.live_out(block) {
                live.words[bits.word as usize] = 0;
            }
            for register in instructions.flat_map(|instruction| self.reads(instruction)) {
                live.words[register as usize / 64] = 0;
            }
        }
        pressure
    }

    /// The registers live after an instruction, each with its size.
    pub fn live_after(&self, instruction: usize) -> Vec<(u32, u32)> {
        let block = self.function.flow.block_of(instruction);
        let mut live = self.nothing();
        self.enter_from_below(block, &mut live);
        for later in (instruction + 1..self.function.flow.instructions(block).end).rev() {
            self.step_back(later, &mut live);
        }
        let words = live.words.into_iter().zip(0..);
        let registers = words.flat_map(|(mask, word)| Bits { word, mask }.registers());
        registers
            .map(|register| (register, self.size(register)))
            .collect()
    }

    fn nothing(&self) -> Live {
        Live {
            words: vec![0; self.storage.len().div_ceil(64)],
            size: 0,
        }
    }

    fn size(&self, register: u32) -> u32 {
        self.storage[register as usize].size.into()
    }

    /// The stored values that an instruction needs.
    #[inline]
    fn reads(&self, instruction: usize) -> impl Iterator<Item = u32> {
        let all = self.function.reads(instruction).iter();
        let stored = all.map(|&register| self.storage[register as usize]);
        stored
            .filter(|storage| storage.size > 0)
            .map(|storage| storage.root)
    }

    /// The registers whose earlier values an instruction ends. A guarded write may keep the old
    /// value, if there is one.
    #[inline]
    fn overwrites(&self, instruction: usize) -> impl Iterator<Item = u32> {
        let body = self.function.body;
        let is_guarded = body.guard(&body.instructions[instruction]).is_some();
        let is_first = move |register: u32| {
            self.function.registers[register as usize].first_write as usize == instruction
        };
        let all = self.function.writes(instruction).iter().copied();
        all.filter(move |&register| !is_guarded || is_first(register))
    }

    fn live_out(&self, block: u32) -> impl Iterator<Item = Bits> {
        let rest = &self.live_out[self.live_out.partition_point(|(other, _)| *other < block)..];
        let own = rest.iter().take_while(move |(other, _)| *other == block);
        own.map(|(_, bits)| *bits)
    }

    fn enter_from_below(&self, block: u32, live: &mut Live) {
        live.size = 0;
        for bits in self.live_out(block) {
            live.words[bits.word as usize] = bits.mask;
            live.size += bits
                .registers()
                .map(|register| self.size(register))
                .sum::<u32>();
        }
    }

    #[inline]
    fn step_back(&self, instruction: usize, live: &mut Live) {
        for register in self.overwrites(instruction) {
            let (word, bit) = (&mut live.words[register as usize / 64], bit(register));
            live.size -= self.size(register) * u32::from(*word & bit != 0);
            *word &= !bit;
        }
        for register in self.reads(instruction) {
            let (word, bit) = (&mut live.words[register as usize / 64], bit(register));
            live.size += self.size(register) * u32::from(*word & bit == 0);
            *word |= bit;
        }
    }

    /// For each word, the blocks that mention it.
    fn mentions(&self) -> Vec<Vec<Mention>> {
        fn latest(all: &mut [Vec<Mention>], block: u32, register: u32) -> &mut Mention {
            let mentions = &mut all[register as usize / 64];
            if mentions.last().is_none_or(|last| last.block != block) {
                mentions.push(Mention {
                    block,
                    read_first: 0,
                    overwritten: 0,
                });
            }
            let last = mentions.len() - 1;
            &mut mentions[last]
        }
        let mut all = vec![Vec::new(); self.storage.len().div_ceil(64)];
        for block in self.function.flow.reachable() {
            for instruction in self.function.flow.instructions(block) {
                for register in self.reads(instruction) {
                    let mention = latest(&mut all, block, register);
                    mention.read_first |= bit(register) & !mention.overwritten;
                }
                for register in self.overwrites(instruction) {
                    latest(&mut all, block, register).overwritten |= bit(register);
                }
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
        let mut overwritten = vec![0; flow.block_count()];
        let mut live_out = vec![0_u64; flow.block_count()];
        let (mut pending, mut touched) = (Vec::new(), Vec::new());
        for (mentions, word) in self.mentions().iter().zip(0..) {
            for mention in mentions {
                overwritten[mention.block as usize] = mention.overwritten;
                pending.push((mention.block, mention.read_first));
            }
            while let Some((block, live_in)) = pending.pop() {
                for &earlier in predecessors.from(block) {
                    let known = &mut live_out[earlier as usize];
                    let new = live_in & !*known;
                    if new != 0 && visits_left > 0 {
                        visits_left -= 1;
                        touched.extend((*known == 0).then_some(earlier));
                        *known |= new;
                        pending.push((earlier, new & !overwritten[earlier as usize]));
                    }
                }
            }
            for block in touched.drain(..) {
                let mask = std::mem::take(&mut live_out[block as usize]);
                self.live_out.push((block, Bits { word, mask }));
            }
            for mention in mentions {
                overwritten[mention.block as usize] = 0;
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

fn bit(register: u32) -> u64 {
    1 << (register % 64)
}

/// Leaves out what ptxas never keeps in a register of its own.
fn storage(function: &Function, values: &Values) -> Vec<Storage> {
    let mut all: Vec<Storage> = Vec::with_capacity(function.registers.len());
    for (register, held) in function.registers.iter().zip(&values.held) {
        let mut storage = Storage {
            root: all.len() as u32,
            size: register.size,
        };
        if register.writes == 0 || held.variation <= Variation::Constant {
            storage.size = 0;
        } else if register.writes == 1 {
            let instruction = register.first_write as usize;
            let is_free = |term: &Term| values.of_term(term).variation == Variation::Literal;
            let source = match (
                function.operation(instruction).kind,
                function.terms(instruction),
            ) {
                (Kind::Copy | Kind::Widen, [_, source]) => function.register(source),
                (Kind::Offset | Kind::Widen, [_, source, other]) if is_free(other) => {
                    function.register(source)
                }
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
