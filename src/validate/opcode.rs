//! What the table says about one opcode, worked out once for the whole run.

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use foldhash::HashMap;

use super::isa::{ISA, Section};
use super::kind::{Class, Kind, Kinds};
use super::need::Need;

static KNOWN: LazyLock<RwLock<HashMap<Box<str>, Arc<Opcode>>>> = LazyLock::new(RwLock::default);

#[derive(Default)]
pub struct Opcode {
    /// The operand lists that it takes. Empty if it is refused or unknown.
    pub forms: Vec<Form>,
    /// Whether ptxas refuses this combination of modifiers, whatever the operands.
    pub is_refused: bool,
    /// Its modifiers that have needs of their own.
    pub extras: Vec<&'static (&'static str, Need)>,
    pub role: Role,
    /// Whether its address is global or generic, and so has 64 bits.
    pub has_wide_address: bool,
}

/// What else there is to check.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Other,
    Call,
    Branch,
    Load,
    Store,
    Move,
}

pub struct Form {
    pub operands: Vec<Operand>,
    /// Whether any further operands may follow, which we do not judge.
    pub is_open: bool,
    /// For each operand, the kinds that fit it whatever their value and the module's header.
    pub sure: Vec<Kinds>,
    pub need: &'static Need,
    /// The instruction's name, if all its forms need as much as this one.
    pub plain_name: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Value {
        class: &'static Class,
        /// 1 for a scalar.
        length: usize,
        /// Whether `|p` follows.
        paired: bool,
    },
    /// An address of this many parts, such as `[map, {x, y}]`.
    Tuple(usize),
}

impl Operand {
    fn sure_kinds(self, has_wide_address: bool) -> Kinds {
        let Self::Value {
            class,
            paired: false,
            ..
        } = self
        else {
            return Kinds::default();
        };
        let is_in_doubt = |kind: Kind| match kind.base() {
            Some(base) => has_wide_address && base.is_32_bit_integer(),
            None => kind == Kind::INTEGER && !class.refused_values.is_empty(),
        };
        class
            .bare
            .iter()
            .filter(|&kind| !is_in_doubt(kind))
            .collect()
    }

    /// Reads a class's number with `*4` or `|`, or a tuple's count of commas in brackets.
    pub fn parse(word: &str) -> Option<Self> {
        if let Some(commas) = word.strip_prefix('[') {
            return Some(Self::Tuple(
                commas.strip_suffix(']')?.parse::<usize>().ok()? + 1,
            ));
        }
        let value = word.trim_end_matches('|');
        let (class, length) = value.split_once('*').unwrap_or((value, "1"));
        let class = ISA.class(class.parse().ok()?)?;
        Some(Self::Value {
            class,
            length: length.parse().ok()?,
            paired: value != word,
        })
    }
}

impl Opcode {
    pub fn of_each<'a>(spellings: impl Iterator<Item = &'a str> + Clone) -> Vec<Arc<Self>> {
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        let found: Vec<_> = spellings
            .clone()
            .map(|spelling| known.get(spelling).cloned())
            .collect();
        drop(known);
        let learn = |spelling: &str| {
            let opcode = Arc::new(Self::look_up(spelling));
            let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
            known.insert(spelling.into(), opcode.clone());
            opcode
        };
        let pairs = found.into_iter().zip(spellings);
        pairs
            .map(|(found, spelling)| found.unwrap_or_else(|| learn(spelling)))
            .collect()
    }

    fn look_up(spelling: &str) -> Self {
        let first_word = spelling.split('.').next().unwrap_or(spelling);
        let role = match first_word {
            "call" => Role::Call,
            "bra" | "brx" => Role::Branch,
            "ld" => Role::Load,
            "st" => Role::Store,
            "mov" => Role::Move,
            _ => Role::Other,
        };
        let mut opcode = Self {
            role,
            ..Self::default()
        };
        let (mut was_probed, mut is_in_doubt) = (false, false);
        let sections = ISA.sections(first_word);
        for section in sections {
            let Some(fit) = section.fit(spelling) else {
                continue;
            };
            was_probed = true;
            opcode.has_wide_address = has_wide_address(section.name, spelling);
            for row in section.rows().iter().filter(|row| row.covers(&fit)) {
                let Some((need, operands)) = &row.outcome else {
                    is_in_doubt = true;
                    continue;
                };
                opcode.extras.clone_from(&fit.extras);
                let is_open = operands.ends_with("...");
                let operands = operands.split_ascii_whitespace().filter_map(Operand::parse);
                let sure = |operand: Operand| operand.sure_kinds(opcode.has_wide_address);
                opcode.forms.push(Form {
                    sure: operands.clone().map(sure).collect(),
                    operands: operands.collect(),
                    is_open,
                    need,
                    plain_name: is_least(need, section.name, sections).then_some(section.name),
                });
            }
        }
        opcode.is_refused = was_probed && !is_in_doubt && opcode.forms.is_empty();
        opcode
    }
}

/// Whether no form of the instruction has an older target or version than this.
fn is_least(need: &Need, name: &str, sections: &[Section]) -> bool {
    let floor = |need: &Need| (need.targets().next(), need.first_version());
    let (target, version) = floor(need);
    let own = sections.iter().filter(|section| section.name == name);
    let mut needs = own
        .flat_map(Section::rows)
        .filter_map(|row| row.outcome.as_ref());
    needs.all(|(other, _)| floor(other).0 >= target && floor(other).1 >= version)
}

/// ptxas minds a 32-bit address only when it generates code, so the table cannot tell.
fn has_wide_address(name: &str, spelling: &str) -> bool {
    let is_narrow = |word: &str| {
        ["shared", "local", "const", "param"]
            .iter()
            .any(|space| word.starts_with(space))
    };
    matches!(name, "ld" | "ldu" | "st" | "atom" | "red" | "prefetch")
        && !spelling.split('.').any(is_narrow)
}
