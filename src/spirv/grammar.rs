//! Khronos's grammar: every instruction and enumerant, and what enables it.
//!
//! rspirv's copy lacks the versions in which extensions became core, so we embed our own.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use crate::model::Version;

pub const INSTRUCTION: &str = "Op";
pub const CAPABILITY: &str = "Capability";

/// An instruction or an enumerant.
#[derive(Debug)]
pub struct Item {
    pub kind: &'static str,
    /// Its name, then its aliases.
    pub names: Vec<&'static str>,
    /// The version that made it core, if one has.
    pub since: Option<Version>,
    pub until: Option<Version>,
    /// Any one enables it. For a capability, those that it implies.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<&'static str>,
    /// Their kinds. The last repeats if it ends in `*`.
    pub operands: Vec<&'static str>,
}

#[derive(Default)]
struct Grammar {
    items: HashMap<(&'static str, u32), Item>,
    /// The kinds whose values are sets of bits.
    masks: HashSet<&'static str>,
}

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    let mut grammar = Grammar::default();
    for line in include_str!("grammar.tsv")
        .lines()
        .filter(|line| !line.starts_with('#'))
    {
        let mut fields = line.split('\t');
        let [
            kind,
            value,
            names,
            since,
            until,
            capabilities,
            extensions,
            operands,
        ] = std::array::from_fn(|_| fields.next().unwrap_or_default());
        let value = match value.strip_prefix("0x") {
            Some(bit) => {
                grammar.masks.insert(kind);
                u32::from_str_radix(bit, 16)
            }
            None => value.parse(),
        };
        let item = Item {
            kind,
            names: names.split(' ').collect(),
            since: Version::parse(since),
            until: Version::parse(until),
            capabilities: capabilities
                .split_whitespace()
                .flat_map(str::parse)
                .collect(),
            extensions: extensions.split_whitespace().collect(),
            operands: operands.split_whitespace().collect(),
        };
        grammar
            .items
            .extend(value.map(|value| ((kind, value), item)));
    }
    grammar
});

pub fn find(kind: &'static str, value: u32) -> Option<&'static Item> {
    GRAMMAR.items.get(&(kind, value))
}

pub fn is_mask(kind: &str) -> bool {
    GRAMMAR.masks.contains(kind)
}

pub fn items() -> impl Iterator<Item = &'static Item> {
    GRAMMAR.items.values()
}

impl Item {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_and_agrees_with_rspirv() {
        let rows = include_str!("grammar.tsv")
            .lines()
            .filter(|line| !line.starts_with('#'));
        assert_eq!(items().count(), rows.count());
        for theirs in rspirv::grammar::INSTRUCTION_TABLE.iter() {
            let ours = find(INSTRUCTION, theirs.opcode as u32).unwrap();
            assert!(
                ours.names.contains(&&*format!("Op{}", theirs.opname)),
                "{ours:?}"
            );
        }
    }
}
