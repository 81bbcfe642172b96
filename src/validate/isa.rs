//! The table that `scripts/isa/derive.py` wrote by probing ptxas. `docs/validation.md` has its format.
//!
//! It is only indexed at first. The rows of an instruction are parsed when a module uses it.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::kind::{Class, Kind};
use super::need::{Need, corner};
use crate::gpu::Target;
use crate::model::Version;

pub static ISA: LazyLock<Isa> = LazyLock::new(|| Isa::index(include_str!("isa.txt")));

#[derive(Default)]
pub struct Isa {
    /// Every PTX version, oldest first.
    pub versions: Vec<Version>,
    /// Every target, with the first version that can name it.
    targets: Vec<(Target, Version)>,
    /// Directives and other things that are not instructions.
    features: HashMap<&'static str, Need>,
    specials: HashMap<&'static str, Special>,
    /// By instruction: the modifiers that go with any of its forms.
    modifiers: HashMap<&'static str, Vec<(&'static str, Need)>>,
    classes: Vec<(&'static str, OnceLock<Class>)>,
    /// By the first word of their names.
    sections: HashMap<&'static str, Vec<Section>>,
}

pub struct Special {
    pub kind: Kind,
    /// Whether it has `.x`, `.y` and `.z`.
    pub is_vector: bool,
    pub need: Need,
}

/// All combinations of some modifiers of one instruction. Those in no row are refused.
pub struct Section {
    /// Such as `cp.async.bulk`.
    pub name: &'static str,
    heading: &'static str,
    slots: OnceLock<Vec<Slot>>,
    text: &'static str,
    rows: OnceLock<Vec<Row>>,
}

struct Slot {
    /// `-` stands for no word.
    words: Vec<&'static str>,
    keeps_order: bool,
}

pub struct Row {
    /// For each slot, a bit for each of its words that the row covers.
    words: Vec<u64>,
    /// What it needs, and its operands. `None` where probing was not conclusive.
    pub outcome: Option<(Need, &'static str)>,
}

impl Isa {
    fn index(text: &'static str) -> Self {
        const SECTION: &str = "\ninstruction ";
        let mut isa = Self::default();
        let mut starts = memchr::memmem::find_iter(text.as_bytes(), SECTION).peekable();
        let head = &text[..starts.peek().copied().unwrap_or(0)];
        for line in head.lines() {
            isa.read(line);
        }
        while let Some(start) = starts.next() {
            let end = starts.peek().copied().unwrap_or(text.len());
            let (first, rows) = split(&text[start + SECTION.len()..end], "\n");
            let (name, heading) = split(first, " ");
            let section = Section {
                name,
                heading,
                slots: OnceLock::new(),
                text: rows,
                rows: OnceLock::new(),
            };
            isa.sections
                .entry(split(name, ".").0)
                .or_default()
                .push(section);
        }
        isa
    }

    fn read(&mut self, line: &'static str) -> Option<()> {
        let (key, value) = split(line, "; ");
        let mut words = key.split(' ');
        match words.next()? {
            "versions" => self.versions = words.filter_map(Version::parse).collect(),
            "target" => self.targets.push(corner(words.next()?)?),
            "class" => self.classes.push((value, OnceLock::new())),
            "feature" => drop(self.features.insert(words.next()?, Need::parse(value))),
            "modifier" => {
                let modifiers = self.modifiers.entry(words.next()?).or_default();
                modifiers.push((words.next()?, Need::parse(value)));
            }
            "special" => {
                let (name, (kind, component)) = (words.next()?, split(words.next()?, "."));
                let (kind, is_vector) = (Kind::named(kind)?, !component.is_empty());
                self.specials.insert(
                    name,
                    Special {
                        kind,
                        is_vector,
                        need: Need::parse(value),
                    },
                );
            }
            _ => {}
        }
        Some(())
    }

    /// The first version that can name a target; `None` for a target that we do not know.
    pub fn first_version(&self, target: Target) -> Option<Version> {
        self.targets
            .iter()
            .find(|row| row.0 == target)
            .map(|row| row.1)
    }

    pub fn newest_version(&self) -> Version {
        self.versions.last().copied().unwrap_or_default()
    }

    pub fn newest_target(&self) -> u32 {
        self.targets.last().map_or(0, |row| row.0.number)
    }

    pub fn feature(&self, name: &str) -> Option<&Need> {
        self.features.get(name)
    }

    pub fn special(&self, name: &str) -> Option<&Special> {
        self.specials.get(name)
    }

    pub fn class(&self, number: usize) -> Option<&Class> {
        let (text, class) = self.classes.get(number)?;
        Some(class.get_or_init(|| Class::parse(text)))
    }

    /// The sections whose names start with this word.
    pub fn sections(&self, first_word: &str) -> &[Section] {
        self.sections.get(first_word).map_or(&[], Vec::as_slice)
    }

    fn modifiers(&self, instruction: &str) -> &[(&'static str, Need)] {
        self.modifiers.get(instruction).map_or(&[], Vec::as_slice)
    }

    /// Whether any instruction has this modifier.
    pub fn has_modifier(&self, word: &str) -> bool {
        self.sections
            .values()
            .flatten()
            .any(|section| section.has_word(word))
    }
}

/// How an opcode fills the slots of a section.
pub struct Fit {
    words: Vec<u64>,
    /// Its modifiers that stand outside the slots.
    pub extras: Vec<&'static (&'static str, Need)>,
}

impl Section {
    fn slots(&self) -> &[Slot] {
        let slot = |text: &'static str| Slot {
            words: text.trim_start_matches(':').split('|').collect(),
            keeps_order: text.starts_with(':'),
        };
        self.slots
            .get_or_init(|| self.heading.split_ascii_whitespace().map(slot).collect())
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.name.split('.').any(|own| own == word)
            || self.slots().iter().any(|slot| slot.bit(word).is_some())
            || ISA.modifiers(self.name).iter().any(|extra| extra.0 == word)
    }

    /// Modifiers may come in any order, except that types keep theirs.
    pub fn fit(&self, opcode: &str) -> Option<Fit> {
        let mut modifiers = opcode.strip_prefix(self.name)?.split('.');
        modifiers
            .next()
            .filter(|rest_of_name| rest_of_name.is_empty())?;
        let mut fit = Fit {
            words: vec![0; self.slots().len()],
            extras: Vec::new(),
        };
        let mut first_free = 0;
        for word in modifiers {
            let found = self.slots().iter().enumerate().find_map(|(index, slot)| {
                let is_free = fit.words[index] == 0 && (!slot.keeps_order || index >= first_free);
                Some((index, slot.keeps_order, is_free.then(|| slot.bit(word))??))
            });
            if let Some((index, ordered, bit)) = found {
                fit.words[index] = bit;
                first_free = if ordered { index + 1 } else { first_free };
            } else {
                fit.extras.push(
                    ISA.modifiers(self.name)
                        .iter()
                        .find(|extra| extra.0 == word)?,
                );
            }
        }
        for (word, slot) in fit.words.iter_mut().zip(self.slots()) {
            if *word == 0 {
                *word = slot.bit("-")?;
            }
        }
        Some(fit)
    }

    pub fn rows(&self) -> &[Row] {
        self.rows
            .get_or_init(|| self.text.lines().map(|line| self.row(line)).collect())
    }

    fn row(&self, line: &'static str) -> Row {
        let (choices, outcome) = split(line, "; ");
        let words = choices.split_ascii_whitespace().zip(self.slots());
        let words = words.map(|(choice, slot)| match choice {
            "*" => u64::MAX,
            _ => choice.split('|').filter_map(|word| slot.bit(word)).sum(),
        });
        let outcome = outcome.split_once(';');
        Row {
            words: words.collect(),
            outcome: outcome.map(|(need, operands)| (Need::parse(need), operands)),
        }
    }
}

impl Row {
    pub fn covers(&self, fit: &Fit) -> bool {
        self.words
            .iter()
            .zip(&fit.words)
            .all(|(row, word)| row & word != 0)
    }
}

impl Slot {
    fn bit(&self, word: &str) -> Option<u64> {
        Some(1 << self.words.iter().position(|&own| own == word)?)
    }
}

fn split<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    text.split_once(separator).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::validate::opcode::Operand;

    /// The reader skips what it cannot parse, so this holds it to every word of the table.
    #[test]
    fn the_whole_table_is_understood() {
        for (text, _) in &ISA.classes {
            for word in text.split_ascii_whitespace() {
                assert_ne!(Class::parse(word), Class::default(), "{word}");
            }
        }
        for section in ISA.sections.values().flatten() {
            assert!(section.slots().iter().all(|slot| slot.words.len() <= 64));
            for (row, line) in section.rows().iter().zip(section.text.lines()) {
                assert_eq!(row.words.len(), section.slots().len(), "{line}");
                assert!(!row.words.contains(&0), "{line}");
                let Some((need, operands)) = &row.outcome else {
                    continue;
                };
                assert!(need.targets().next().is_some(), "{line}");
                for operand in operands.split_ascii_whitespace() {
                    assert!(
                        operand == "..." || Operand::parse(operand).is_some(),
                        "{line}"
                    );
                }
            }
        }
    }
}
