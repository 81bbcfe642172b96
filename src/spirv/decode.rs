//! Splits a module into instructions, and those into operands.
//!
//! rspirv's parser stops at anything newer than itself, which here is only worth a note.

use anyhow::{Context, Result, bail, ensure};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::grammar::{self, INSTRUCTION, Item};
use crate::model::Version;

const HEADER_WORDS: usize = 5;

pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// The module's version and the words after its header, in either byte order.
pub fn words(bytes: &[u8]) -> Result<(Version, Vec<u32>)> {
    let (words, rest) = bytes.as_chunks();
    ensure!(has_magic(bytes), "it lacks SPIR-V's magic number");
    ensure!(
        rest.is_empty() && words.len() >= HEADER_WORDS,
        "it ends within a word or its header"
    );
    let read = if words[0] == MAGIC_NUMBER.to_le_bytes() {
        u32::from_le_bytes
    } else {
        u32::from_be_bytes
    };
    let [_, major, minor, _] = read(words[1]).to_be_bytes();
    let version = Version::new(major.into(), minor.into());
    ensure!(major > 0, "its header gives version {version}");
    Ok((
        version,
        words[HEADER_WORDS..].iter().copied().map(read).collect(),
    ))
}

#[derive(Default)]
pub struct Instruction<'a> {
    /// `None` if rspirv does not know it; the grammar may.
    pub op: Option<Op>,
    /// All words after the opcode.
    pub words: &'a [u32],
    pub result: Option<u32>,
    pub result_type: Option<u32>,
    /// The ids that it refers to, with the kind of each operand.
    pub ids: Vec<(&'static str, u32)>,
    /// The instruction itself, then its enumerants.
    pub items: Vec<&'static Item>,
    /// Its first string.
    pub text: Option<String>,
    /// The opcode or enumerant at which reading had to stop.
    pub unknown: Option<(&'static str, u32)>,
}

/// Takes the first instruction off `words`.
pub fn next<'a>(words: &mut &'a [u32]) -> Result<Instruction<'a>> {
    let first = words.first().context("it ends early")?;
    let (count, opcode) = ((first >> 16) as usize, first & 0xffff);
    let Some((own @ [_, ..], rest)) = words.split_at_checked(count) else {
        bail!("it declares {count} words, and {} are left", words.len());
    };
    *words = rest;
    let mut instruction = Instruction {
        op: Op::from_u32(opcode),
        words: &own[1..],
        ..Instruction::default()
    };
    if let Some(item) = instruction.look_up(INSTRUCTION, opcode) {
        instruction.read(&item.operands, &mut &own[1..])?;
    }
    Ok(instruction)
}

impl Instruction<'_> {
    /// The operand word at `index`, or 0, which is no id.
    pub fn word(&self, index: usize) -> u32 {
        self.words.get(index).copied().unwrap_or(0)
    }

    pub fn name(&self) -> &'static str {
        self.items.first().map_or("", |item| item.name())
    }

    fn read(&mut self, kinds: &[&'static str], words: &mut &[u32]) -> Result<()> {
        for kind in kinds {
            let repeated = kind.strip_suffix('*');
            while !words.is_empty() && self.unknown.is_none() {
                self.operand(repeated.unwrap_or(kind), words)?;
                if repeated.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn operand(&mut self, kind: &'static str, words: &mut &[u32]) -> Result<()> {
        if kind == "LiteralString" {
            let bytes: Vec<_> = words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .take_while(|&byte| byte != 0)
                .collect();
            *words = words
                .get(bytes.len() / 4 + 1..)
                .context("a string has no end")?;
            self.text
                .get_or_insert_with(|| String::from_utf8_lossy(&bytes).into_owned());
            return Ok(());
        }
        let Some(&word) = words.split_off_first() else {
            return Ok(());
        };
        match kind {
            "IdResult" => self.result = Some(word),
            "IdResultType" => self.result_type = Some(word),
            "PairIdRefIdRef" => self.ids.push((kind, word)),
            _ if kind.starts_with("Id") => self.ids.push((kind, word)),
            "LiteralSpecConstantOpInteger" => {
                let inner =
                    grammar::find(INSTRUCTION, word).filter(|_| word != Op::SpecConstantOp as u32);
                let kinds = inner.and_then(|inner| inner.operands.get(2..));
                self.read(kinds.unwrap_or_default(), words)?;
                *words = &[];
            }
            _ if kind.starts_with("Literal") || kind.starts_with("Pair") => {}
            _ if grammar::is_mask(kind) => {
                for bit in (0..32).map(|bit| 1 << bit).filter(|bit| word & bit != 0) {
                    self.enumerant(kind, bit, words)?;
                }
            }
            _ => self.enumerant(kind, word, words)?,
        }
        Ok(())
    }

    fn enumerant(&mut self, kind: &'static str, value: u32, words: &mut &[u32]) -> Result<()> {
        self.look_up(kind, value)
            .map_or(Ok(()), |item| self.read(&item.operands, words))
    }

    fn look_up(&mut self, kind: &'static str, value: u32) -> Option<&'static Item> {
        let item = grammar::find(kind, value);
        match item {
            Some(item) => self.items.push(item),
            None => self.unknown = self.unknown.or(Some((kind, value))),
        }
        item
    }
}
